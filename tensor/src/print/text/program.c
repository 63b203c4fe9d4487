/* What the public functions of a program do, and how threads share a loop nest. */

/* The slot of this name, unless it has the role `refused`. */
FOEHN_STATIC foehn_slot *foehn_find(foehn_program *program, const char *name, foehn_role refused) {
  program->message[0] = 0;
  for (int s = 0; name && s < program->slot_count; s++) {
    const foehn_container *const it = program->slots[s].container;
    if (it->role != FOEHN_TEMPORARY && it->role != refused && !strcmp(it->name, name)) return &program->slots[s];
  }
  snprintf(program->message, sizeof program->message, "the program has no %s `%.100s`",
           refused == FOEHN_INPUT ? "output" : "input", name ? name : "");
  return NULL;
}

FOEHN_STATIC int foehn_set(foehn_program *program, const char *name, const foehn_tensor *tensor) {
  foehn_slot *const slot = foehn_find(program, name, FOEHN_TEMPORARY);
  if (!slot || foehn_check_shape(program, slot, tensor)) return FOEHN_BAD_TENSOR;
  if (slot->container->role == FOEHN_OUTPUT && strpbrk(slot->container->levels, "cs"))
    return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "is a sparse output, whose arrays only a run can make");
  if (slot->is_owned && tensor->values == slot->tensor.values) return FOEHN_OK;
  foehn_slot borrowed = {slot->container, *tensor, true, false, 0};
  const int status = foehn_check_levels(program, &borrowed);
  foehn_empty(slot);
  if (!status) *slot = borrowed;
  return status;
}

FOEHN_STATIC int foehn_pack(foehn_program *program, const char *name, const foehn_tensor *entries) {
  foehn_slot *const slot = foehn_find(program, name, FOEHN_OUTPUT);
  if (!slot) return FOEHN_BAD_TENSOR;
  foehn_empty(slot);
  if (foehn_check_shape(program, slot, entries)) return FOEHN_BAD_TENSOR;
  const int64_t count = entries->value_count;
  for (int m = 0; m < entries->rank; m++)
    if (foehn_check_crd(program, slot, &entries->levels[m], count, m, entries->shape[m])) return FOEHN_BAD_TENSOR;
  foehn_builder copy;
  memset(&copy, 0, sizeof copy);
  copy.rank = entries->rank;
  copy.count = copy.fibres = count;
  copy.has_failed = !(copy.values = FOEHN_NEW(foehn_real, count));
  for (int l = 0; l < copy.rank; l++) copy.has_failed |= !(copy.crd[l] = FOEHN_NEW(int32_t, count));
  if (count && !copy.has_failed) {
    memcpy(copy.values, entries->values, (size_t)count * sizeof(foehn_real));
    for (int l = 0; l < copy.rank; l++)
      memcpy(copy.crd[l], entries->levels[slot->container->modes[l]].crd, (size_t)count * sizeof(int32_t));
  }
  foehn_renew(slot, entries->shape);
  return foehn_assemble(program, slot, &copy, false);
}

FOEHN_STATIC const foehn_tensor *foehn_get(foehn_program *program, const char *name) {
  foehn_slot *const slot = foehn_find(program, name, FOEHN_INPUT);
  if (slot && program->has_results && slot->is_set) return &slot->tensor;
  if (slot) foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has not been computed");
  return NULL;
}

FOEHN_STATIC int foehn_take(foehn_program *program, const char *name, foehn_tensor *tensor) {
  if (!foehn_get(program, name)) return FOEHN_BAD_TENSOR;
  foehn_slot *const slot = foehn_find(program, name, FOEHN_INPUT);
  if (!slot->is_owned || !tensor) return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "cannot be taken");
  *tensor = slot->tensor;
  slot->is_owned = false;
  foehn_empty(slot);
  return FOEHN_OK;
}

FOEHN_INLINE bool foehn_is_borrowed(const foehn_slot *slot) { return slot->is_set && !slot->is_owned; }

FOEHN_STATIC bool foehn_overlap(const foehn_tensor *a, const foehn_tensor *b) {
  const uintptr_t x = (uintptr_t)a->values, y = (uintptr_t)b->values;
  return x < y + (uintptr_t)b->value_count * sizeof(foehn_real) && y < x + (uintptr_t)a->value_count * sizeof(foehn_real);
}

/* Finds the sizes from the tensors that the caller gave, which must agree. */
FOEHN_STATIC int foehn_start(foehn_program *program, int size_count, const foehn_slot **sources) {
  program->message[0] = 0;
  program->has_results = false;
  for (int size = 0; size < size_count; size++) sources[size] = NULL;
  for (const foehn_slot *slot = program->slots; slot < program->slots + program->slot_count; slot++) {
    const bool is_input = slot->container->role == FOEHN_INPUT;
    if (is_input && !slot->is_set) return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has not been given");
    if (!is_input && !foehn_is_borrowed(slot)) continue;
    for (int m = 0; m < slot->tensor.rank; m++) {
      const int size = slot->container->sizes[m];
      if (!sources[size]) sources[size] = slot, program->sizes[size] = slot->tensor.shape[m];
      if (program->sizes[size] != slot->tensor.shape[m])
        return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has the length %lld along mode %d, but must match the %lld of `%.100s`",
                            (long long)slot->tensor.shape[m], m, (long long)program->sizes[size], sources[size]->container->name);
    }
    for (const foehn_slot *other = program->slots; !is_input && other < program->slots + program->slot_count; other++)
      if (other != slot && foehn_overlap(&slot->tensor, &other->tensor))
        return foehn_refuse(program, slot, FOEHN_OVERLAP, "is written, but overlaps `%.100s`", other->container->name);
  }
  return FOEHN_OK;
}

/* Gives a result its shape. A dense one gets memory too, which it keeps between runs. */
FOEHN_STATIC int foehn_prepare(foehn_program *program, foehn_slot *slot) {
  const bool is_dense = !strpbrk(slot->container->levels, "cs");
  int64_t shape[8] = {0}, count = 1;
  bool is_ready = is_dense && slot->is_set;
  for (int m = 0; m < slot->container->rank; m++) {
    count = foehn_times(count, shape[m] = program->sizes[slot->container->sizes[m]]);
    is_ready = is_ready && shape[m] == slot->tensor.shape[m];
  }
  if (!is_ready) foehn_renew(slot, shape);
  if (is_ready || !is_dense) return FOEHN_OK;
  if (!(slot->tensor.values = FOEHN_NEW(foehn_real, count))) return foehn_too_large(program, slot);
  slot->tensor.value_count = count;
  slot->is_set = true;
  return FOEHN_OK;
}

/* A nest with fewer entries than this runs on one thread. */
#ifndef FOEHN_SERIAL_ENTRIES
#define FOEHN_SERIAL_ENTRIES 16384
#endif

typedef enum foehn_assembly { FOEHN_IN_PLACE, FOEHN_ZEROED, FOEHN_ORDERED, FOEHN_WORKSPACE, FOEHN_UNORDERED } foehn_assembly;
typedef void foehn_nest(const foehn_program *program, int64_t first, int64_t end, foehn_builder *out, foehn_workspace work);

/* A nest whose outermost loop is cut into parts. Each part has a builder, and each thread a workspace. */
typedef struct foehn_nest_job {
  const foehn_program *program;
  foehn_nest *nest;
  const foehn_slot *target;
  int64_t length;
  int parts, *next_part;
  foehn_builder *builders;
  const foehn_workspace *workspaces;
} foehn_nest_job;

FOEHN_STATIC void foehn_run_parts(const void *nest_job, int thread, int threads) {
  const foehn_nest_job *const job = (const foehn_nest_job *)nest_job;
  const int64_t length = job->length, expected = job->target->last_count;
  (void)threads;
  for (int part;;) {
    FOEHN_PRAGMA(omp atomic capture)
    part = (*job->next_part)++;
    if (part >= job->parts) return;
    foehn_builder out = job->builders[part];
    out.rank = job->target->tensor.rank;
    if (expected) {
      /* The first part is joined by all others. */
      const int divisor = part ? job->parts : 1;
      foehn_reserve(&out, expected / divisor + (1 << 14));
      foehn_reserve_fibres(&out, foehn_min(expected, length) / divisor);
    }
    job->nest(job->program, length * part / job->parts, length * (part + 1) / job->parts, &out, job->workspaces[thread]);
    job->builders[part] = out;
  }
}

/* Runs a nest. Threads share the `length` of its outermost loop in more parts than there are threads,
   since rows differ. `entries` counts those of its operands. */
FOEHN_STATIC int foehn_loops(foehn_program *program, foehn_nest *nest, int target, foehn_assembly assembly, int64_t length,
                             int64_t entries) {
  foehn_slot *const slot = &program->slots[target];
  if (foehn_prepare(program, slot)) return FOEHN_NO_MEMORY;
  const int rank = slot->tensor.rank;
  const int threads = entries + slot->tensor.value_count < FOEHN_SERIAL_ENTRIES ? 1 : (int)foehn_max(foehn_min(FOEHN_THREADS, length), 1);
  const int parts = threads == 1 ? 1 : (int)foehn_min(8 * threads, length);
  if (assembly == FOEHN_ZEROED && slot->tensor.value_count)
    memset(slot->tensor.values, 0, (size_t)slot->tensor.value_count * sizeof(foehn_real));
  foehn_builder *const builders = FOEHN_ZEROS(foehn_builder, parts);
  foehn_workspace *const spaces = FOEHN_ZEROS(foehn_workspace, threads);
  bool has_room = builders && spaces;
  for (int t = 0; has_room && assembly == FOEHN_WORKSPACE && t < threads; t++)
    has_room = foehn_open_workspace(&spaces[t], foehn_length(slot, rank - 1));
  int next_part = 0;
  const foehn_nest_job job = {program, nest, slot, length, parts, &next_part, builders, spaces};
  if (has_room) foehn_launch(foehn_run_parts, &job, threads);
  for (int t = 0; spaces && t < threads; t++) free(spaces[t].values), free(spaces[t].bits), free(spaces[t].summary), free(spaces[t].touched);
  int status = has_room ? FOEHN_OK : foehn_too_large(program, slot);
  if (has_room && assembly >= FOEHN_ORDERED) {
    for (int part = 1; part < parts; part++) foehn_join(builders, &builders[part]);
    status = foehn_assemble(program, slot, builders, assembly != FOEHN_UNORDERED);
  }
  free(builders), free(spaces);
  return status;
}
