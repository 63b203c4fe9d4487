/* Active columns. Each run of them along i is computed as a block of the grid, by a worker: an
   object for one row. Where i is contiguous, ragged ends would cost more than the run itself. So a
   block is widened to whole cache lines, and what it overwrites in the gaps is put back. */

typedef struct foehn_worker { foehn_core *core; char *saved; } foehn_worker;

typedef struct foehn_columns {
  int64_t *pos;   /* row j has the edges from pos[j] up to pos[j + 1] */
  int32_t *edges; /* in pairs: where a run starts, and where it ends */
  int64_t count, saved_bytes;
  int threads;
  foehn_worker *workers;
} foehn_columns;

/* What this file needs of a stencil. Its object starts with its core. */
typedef struct foehn_stencil {
  int field_count;
  int group;           /* elements in a cache line */
  int bytes_per_point;
  foehn_core *(*create)(const foehn_domain *domain);
  void (*destroy)(foehn_core *object);
  /* Runs a job with the scalars of `owner`, on its views moved to column i, j. */
  void (*block)(foehn_job job, const foehn_core *owner, int64_t i, int64_t j);
} foehn_stencil;

FOEHN_STATIC void foehn_drop_columns(foehn_columns *columns, const foehn_stencil *stencil) {
  if (!columns) return;
  for (int t = 0; columns->workers && t < columns->threads; t++)
    stencil->destroy(columns->workers[t].core), free(columns->workers[t].saved);
  free(columns->pos), free(columns->edges), free(columns->workers), free(columns);
}

/* Counts the edges, and records them if there is room. */
FOEHN_STATIC int64_t foehn_find_edges(const foehn_core *core, const foehn_field *mask, foehn_columns *columns) {
  const int64_t *const halo = core->domain.halo_low;
  int64_t edges = 0;
  columns->count = 0;
  for (int64_t j = 0; j < core->points[1]; columns->pos[++j] = edges)
    for (int64_t i = 0; i <= core->points[0]; i++) {
      const bool is_active =
        i < core->points[0] && ((const uint8_t *)mask->data)[(i + halo[0]) * mask->stride[0] + (j + halo[1]) * mask->stride[1]];
      columns->count += is_active;
      if (is_active == (edges % 2 == 1)) continue;
      if (columns->edges) columns->edges[edges] = (int32_t)i;
      edges++;
    }
  return edges;
}

FOEHN_STATIC int foehn_use_columns(foehn_core *core, foehn_columns **in_use, const foehn_stencil *stencil, const foehn_field *mask) {
  foehn_columns *columns = NULL;
  if (core->broken) return core->broken;
  if (mask) {
    if (mask->type != FOEHN_BOOL || !mask->data) return foehn_fail(core, FOEHN_BAD_FIELD, "the mask of columns must hold i1");
    for (int axis = 0; axis < 2; axis++)
      if (mask->shape[axis] < core->domain.size[axis])
        return foehn_fail(core, FOEHN_BAD_FIELD, "the mask of columns has %lld points along %c, but the domain has %lld",
                          (long long)mask->shape[axis], "ij"[axis], (long long)core->domain.size[axis]);
    foehn_domain row = core->domain;
    row.size[1] = row.halo_low[1] + 1 + row.halo_high[1];
    bool has_room = (columns = (foehn_columns *)calloc(1, sizeof *columns)) &&
                    (columns->pos = (int64_t *)calloc((size_t)core->points[1] + 1, sizeof(int64_t))) &&
                    (columns->edges = (int32_t *)calloc((size_t)foehn_find_edges(core, mask, columns) + 1, sizeof(int32_t))) &&
                    (columns->workers = (foehn_worker *)calloc((size_t)(columns->threads = core->threads), sizeof(foehn_worker)));
    for (int t = 0; has_room && t < core->threads; t++) {
      foehn_core *const worker = columns->workers[t].core = stencil->create(&row);
      has_room = worker && !worker->broken;
    }
    if (!has_room) {
      foehn_drop_columns(columns, stencil);
      return foehn_fail(core, FOEHN_NO_MEMORY, "out of memory for the active columns");
    }
    foehn_find_edges(core, mask, columns);
  }
  foehn_drop_columns(*in_use, stencil);
  *in_use = columns;
  core->message[0] = 0;
  return FOEHN_OK;
}

FOEHN_INLINE char *foehn_cell(const foehn_view *view, int64_t i, int64_t j, int64_t k) {
  return (char *)((uintptr_t)view->origin + (uintptr_t)((i * view->stride[0] + j * view->stride[1] + k * view->stride[2]) * view->element));
}

/* How many elements each cell has. */
FOEHN_INLINE int64_t foehn_elements(const foehn_view *view) {
  int64_t count = 1;
  for (int d = 3; d < $RANK; d++) count = foehn_capped_mul(count, view->whole.high[d] + 1);
  return count;
}

/* The bytes from the first element of a cell to the one with this number. */
FOEHN_INLINE int64_t foehn_element(const foehn_view *view, int64_t number) {
  int64_t offset = 0;
  for (int d = 3; d < $RANK; number /= view->whole.high[d++] + 1) offset += number % (view->whole.high[d] + 1) * view->stride[d];
  return offset * view->element;
}

/* Most gaps are shorter than a cache line. Two pieces that overlap are quicker than a call of memcpy. */
FOEHN_INLINE void foehn_copy_gap(char *to, const char *from, int64_t bytes) {
  if (bytes > 64 || bytes < 8) memcpy(to, from, (size_t)bytes);
  else if (bytes >= 32) memcpy(to, from, 32), memcpy(to + bytes - 32, from + bytes - 32, 32);
  else if (bytes >= 16) memcpy(to, from, 16), memcpy(to + bytes - 16, from + bytes - 16, 16);
  else memcpy(to, from, 8), memcpy(to + bytes - 8, from + bytes - 8, 8);
}

/* Saves or restores what a field may be written at in some columns of a row. Returns the end of the copy. */
FOEHN_INLINE char *foehn_keep(const foehn_view *view, int64_t from, int64_t to, int64_t j, char *saved, bool restores) {
  const foehn_box box = view->written;
  if (!box.is_set || j < box.low[1] || j > box.high[1]) return saved;
  from = foehn_max(from, box.low[0]), to = foehn_min(to, box.high[0] + 1);
  const int64_t bytes = (to - from) * view->element;
  for (int64_t n = 0; bytes > 0 && n < foehn_elements(view); n++) {
    const int64_t element = foehn_element(view, n);
    for (int64_t k = box.low[2]; k <= box.high[2]; k++, saved += bytes) {
      char *const cells = foehn_cell(view, from, j, k) + element;
      foehn_copy_gap(restores ? cells : saved, restores ? saved : cells, bytes);
    }
  }
  return saved;
}

/* A block spans `from` up to `to`, and holds the runs between the edges `first` and `end`. */
typedef struct foehn_block { int64_t j, from, to; const int32_t *first, *end; } foehn_block;

FOEHN_INLINE void foehn_keep_gaps(const foehn_block *block, const foehn_view *views, int count, char *saved, bool restores) {
  for (const int32_t *edge = block->first; edge <= block->end; edge += 2)
    for (int f = 0; f < count; f++)
      saved = foehn_keep(&views[f], edge == block->first ? block->from : edge[-1], edge == block->end ? block->to : edge[0],
                         block->j, saved, restores);
}

/* How many elements lie between a block and the next one, in this row or the one after. */
FOEHN_INLINE int64_t foehn_gap_after(const foehn_block *block, const foehn_core *core, const foehn_columns *columns, int64_t group, int64_t row_stride) {
  const int64_t next = block->end - columns->edges;
  if (next == columns->pos[foehn_min(block->j + 2, core->points[1])]) return 0;
  return (block->end[0] & -group) - block->to + (next == columns->pos[block->j + 1] ? row_stride : 0);
}

typedef struct foehn_rows {
  const foehn_core *core;
  const foehn_columns *columns;
  const foehn_stencil *stencil;
  const foehn_view *views;
  int64_t group, row_stride;
  bool is_large;
} foehn_rows;

FOEHN_STATIC void foehn_run_row(const foehn_rows *rows, int thread, int64_t j) {
  const foehn_core *const core = rows->core;
  const foehn_columns *const columns = rows->columns;
  const foehn_worker worker = columns->workers[thread];
  const int64_t group = rows->group;
  const int32_t *const last = columns->edges + columns->pos[j + 1];
  foehn_block block = {j, 0, 0, NULL, columns->edges + columns->pos[j]};
  while ((block.first = block.end) < last) {
    block.from = block.first[0] & -group;
    do {
      block.to = foehn_min((block.end[1] + group - 1) & -group, core->points[0]);
      block.end += 2;
    } while (block.end < last && (block.end[0] & -group) <= block.to);
    worker.core->points[0] = block.to - block.from;
    worker.core->domain.before[0] = core->domain.before[0] + block.from;
    worker.core->domain.before[1] = core->domain.before[1] + j;
    worker.core->domain.after[0] = core->domain.after[0] + core->points[0] - block.to;
    worker.core->domain.after[1] = core->domain.after[1] + core->points[1] - 1 - j;
    const int64_t gap = foehn_gap_after(&block, core, columns, group, rows->row_stride);
    const foehn_job job = {worker.core, rows->views, rows->is_large, 0, 1, gap};
    foehn_keep_gaps(&block, rows->views, rows->stencil->field_count, worker.saved, false);
    rows->stencil->block(job, core, block.from, j);
    foehn_keep_gaps(&block, rows->views, rows->stencil->field_count, worker.saved, true);
  }
}

FOEHN_STATIC void foehn_run_rows(const void *work, int thread, int threads) {
  const foehn_rows *const rows = (const foehn_rows *)work;
  if (threads == 1) {
    for (int64_t j = 0; j < rows->core->points[1]; j++) foehn_run_row(rows, thread, j);
    return;
  }
#ifdef _OPENMP
#pragma omp for schedule(dynamic, 2) nowait
#endif
  for (int64_t j = 0; j < rows->core->points[1]; j++) foehn_run_row(rows, thread, j);
}

FOEHN_STATIC int foehn_run_columns(foehn_core *core, foehn_columns *columns, const foehn_stencil *stencil, const foehn_view *views) {
  const bool is_large = foehn_capped_mul(columns->count, core->points[2] * stencil->bytes_per_point) > core->cache_bytes / 4;
  int64_t group = stencil->group, bytes = 1, row_stride = 0;
  for (const foehn_view *view = views; view < views + stencil->field_count; view++) {
    if (!view->written.is_set) continue;
    if (view->stride[0] != 1) group = 1;
    row_stride = view->stride[1];
    bytes += core->points[0] * (view->written.high[2] - view->written.low[2] + 1) * view->element * foehn_elements(view);
  }
  for (foehn_worker *worker = columns->workers; worker < columns->workers + columns->threads; worker++) {
    char *const saved = bytes > columns->saved_bytes ? (char *)realloc(worker->saved, (size_t)bytes) : worker->saved;
    if (!saved) return foehn_fail(core, FOEHN_NO_MEMORY, "out of memory for the active columns");
    worker->saved = saved;
  }
  columns->saved_bytes = foehn_max(columns->saved_bytes, bytes);
  const foehn_rows rows = {core, columns, stencil, views, group, row_stride, is_large};
  foehn_launch(foehn_run_rows, &rows, (int)foehn_min(core->threads, FOEHN_THREADS));
  return FOEHN_OK;
}
