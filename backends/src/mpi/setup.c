/* Adds an object for the points from (i0, j0) up to (i1, j1), unless there are none. */
static inline int foehn_mpi_add_part(foehn_mpi_runner *self, int64_t i0, int64_t i1, int64_t j0, int64_t j1) {
  const int64_t skipped[2][2] = {{i0, self->points[0] - i1}, {j0, self->points[1] - j1}};
  foehn_domain domain = self->domain;
  if (i0 >= i1 || j0 >= j1) return FOEHN_OK;
  for (int axis = 0; axis < 2; axis++) {
    domain.halo_low[axis] += skipped[axis][0];
    domain.before[axis] += skipped[axis][0];
    domain.halo_high[axis] += skipped[axis][1];
    domain.after[axis] += skipped[axis][1];
    if (domain.halo_low[axis] < 0 || domain.halo_high[axis] < 0)
      return foehn_mpi_fail(self, FOEHN_BAD_DOMAIN, "the halo along %c is narrower than the margin that a block computes", "ij"[axis]);
  }
  const char *const error = self->stencil->error(self->parts[self->part_count++] = self->stencil->create(&domain));
  if (!error) return FOEHN_OK;
  return foehn_mpi_fail(self, strstr(error, "out of memory") ? FOEHN_NO_MEMORY : FOEHN_BAD_DOMAIN, "%s", error);
}

static inline int foehn_mpi_add_parts(foehn_mpi_runner *self) {
  const foehn_mpi_stencil *const stencil = self->stencil;
  const foehn_domain *const domain = &self->domain;
  const int64_t ni = self->points[0], nj = self->points[1];
  int64_t rim[2][2] = {{0, 0}, {0, 0}};
  int status = foehn_mpi_add_part(
      self, -foehn_mpi_min(stencil->margin[0][0], domain->before[0]), ni + foehn_mpi_min(stencil->margin[0][1], domain->after[0]),
      -foehn_mpi_min(stencil->margin[1][0], domain->before[1]), nj + foehn_mpi_min(stencil->margin[1][1], domain->after[1]));
  for (int n = 0; n < stencil->patch_count; n++)
    for (int axis = 0; axis < 2; axis++) {
      const int end = stencil->patches[n].side[axis] > 0;
      if (!foehn_mpi_is_edge(self, axis, end)) rim[axis][end] = foehn_mpi_max(rim[axis][end], stencil->patches[n].depth[axis]);
    }
  const int64_t i0 = (rim[0][0] + FOEHN_MPI_RIM - 1) / FOEHN_MPI_RIM * FOEHN_MPI_RIM, j0 = rim[1][0], j1 = nj - rim[1][1];
  const int64_t i1 = rim[0][1] ? (ni - rim[0][1]) / FOEHN_MPI_RIM * FOEHN_MPI_RIM : ni;
  if (!stencil->is_divisible || i0 >= i1 || j0 >= j1 || (i1 - i0 == ni && j1 - j0 == nj)) return status;
  const int64_t parts[5][4] = {{i0, i1, j0, j1}, {0, ni, 0, j0}, {0, i0, j0, j1}, {i1, ni, j0, j1}, {0, ni, j1, nj}};
  for (int n = 0; n < 5 && status == FOEHN_OK; n++) status = foehn_mpi_add_part(self, parts[n][0], parts[n][1], parts[n][2], parts[n][3]);
  return status;
}

static inline int foehn_mpi_take_block(foehn_mpi_runner *self, const foehn_domain *block) {
  if (!block) return foehn_mpi_fail(self, FOEHN_BAD_DOMAIN, "the domain is a null pointer");
  self->domain = *block;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t size = block->size[axis], low = block->halo_low[axis], high = block->halo_high[axis];
    if (size < 1 || size > 1 << 30 || low < 0 || high < 0 || low >= size || high >= size - low)
      return foehn_mpi_fail(self, FOEHN_BAD_DOMAIN, "the size along %c is %lld, which does not suit halos of %lld and %lld",
                            "ijk"[axis], (long long)size, (long long)low, (long long)high);
    self->points[axis] = size - low - high;
  }
  return FOEHN_OK;
}

/* Finds the neighbours, and the place of the block in the whole grid. */
static inline int foehn_mpi_place(foehn_mpi_runner *self) {
  int dims[2], is_periodic[2], coords[2], status = FOEHN_OK;
  MPI_Cart_get(self->comm, 2, dims, is_periodic, coords);
  for (int side = 0; side < FOEHN_MPI_SIDES; side++) {
    int there[2] = {coords[0] + side % 3 - 1, coords[1] + side / 3 - 1};
    bool exists = true;
    for (int axis = 0; axis < 2; axis++) exists = exists && (is_periodic[axis] || (0 <= there[axis] && there[axis] < dims[axis]));
    self->neighbours[side] = MPI_PROC_NULL;
    if (exists) MPI_Cart_rank(self->comm, there, &self->neighbours[side]);
  }
  for (int axis = 0; axis < 2; axis++) {
    int along[2] = {axis == 0, axis == 1};
    int64_t through, total, widest;
    MPI_Comm line;
    MPI_Cart_sub(self->comm, along, &line);
    MPI_Scan(&self->points[axis], &through, 1, MPI_INT64_T, MPI_SUM, line);
    MPI_Allreduce(&self->points[axis], &total, 1, MPI_INT64_T, MPI_SUM, line);
    MPI_Allreduce(&self->points[1 - axis], &widest, 1, MPI_INT64_T, MPI_MAX, line);
    MPI_Comm_free(&line);
    self->domain.before[axis] = through - self->points[axis];
    self->domain.after[axis] = total - through;
    if (widest != self->points[1 - axis])
      status = foehn_mpi_fail(self, FOEHN_BAD_DOMAIN, "the block has %d points along %c, but one beside it along %c has %d",
                              (int)self->points[1 - axis], "ji"[axis], "ij"[axis], (int)widest);
  }
  return status;
}

static inline void foehn_mpi_release(foehn_mpi_runner *self) {
  int is_finalized;
  while (self->part_count > 0) self->stencil->destroy(self->parts[--self->part_count]);
  for (int side = 0; side < FOEHN_MPI_SIDES; side++) {
    free(self->incoming[side]);
    free(self->outgoing[side]);
    self->incoming[side] = self->outgoing[side] = NULL;
  }
  /* A destructor may well run after MPI has ended. */
  MPI_Finalized(&is_finalized);
  if (self->comm != MPI_COMM_NULL && !is_finalized) MPI_Comm_free(&self->comm);
}

static inline int foehn_mpi_set_up(foehn_mpi_runner *self, MPI_Comm comm, const foehn_domain *block, bool has_memory) {
  int has_started, topology = MPI_UNDEFINED, dimensions = 0, status;
  int64_t votes[3];
  const char *const what[] = {"the number of levels"};
  MPI_Initialized(&has_started);
  if (has_started && comm != MPI_COMM_NULL) MPI_Topo_test(comm, &topology);
  if (topology == MPI_CART) MPI_Cartdim_get(comm, &dimensions);
  if (dimensions != 2) {
    strcpy(self->message, has_started ? "the communicator must be Cartesian, with two dimensions" : "MPI_Init has not been called");
    return FOEHN_BAD_DOMAIN;
  }
  /* On a copy, its messages cannot meet the caller's, and a fault in MPI itself ends the job. */
  if (MPI_Comm_dup(comm, &self->comm) != MPI_SUCCESS) MPI_Abort(comm, 1);
  MPI_Comm_set_errhandler(self->comm, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(self->comm, &self->rank);
  MPI_Comm_size(self->comm, &self->ranks);
  status = has_memory ? foehn_mpi_take_block(self, block) : foehn_mpi_fail(self, FOEHN_NO_MEMORY, "out of memory");
  votes[0] = self->points[2];
  if ((status = foehn_mpi_agree(self, status, votes, 1, what))) return status;
  if (!(status = foehn_mpi_place(self)) && !(status = foehn_mpi_add_parts(self))) status = foehn_mpi_make_room(self, NULL, NULL);
  return foehn_mpi_agree(self, status, votes, 0, what);
}

static inline foehn_mpi_runner *foehn_mpi_create(const foehn_mpi_stencil *stencil, MPI_Comm comm, const foehn_domain *block) {
  /* A rank without memory for the object must still tell the others. */
  foehn_mpi_runner runner, *const self = (foehn_mpi_runner *)malloc(sizeof *self);
  memset(&runner, 0, sizeof runner);
  runner.stencil = stencil;
  runner.comm = MPI_COMM_NULL;
  if ((runner.broken = foehn_mpi_set_up(&runner, comm, block, self != NULL))) foehn_mpi_release(&runner);
  if (self) *self = runner;
  return self;
}
