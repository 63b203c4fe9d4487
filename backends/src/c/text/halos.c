/* How far a stencil reads a field beyond each end of the compute domain, and how the field holds a number.
   A column is read on all the levels that its array has. */
typedef struct foehn_halo { int64_t low[3], high[3]; bool is_column; void (*convert)(double value, void *cell); } foehn_halo;
typedef struct foehn_filling { foehn_core *core; const foehn_boundary *along; int count; const foehn_halo *halos; const foehn_view *views; } foehn_filling;

/* One loop of a copy, with its steps in bytes. */
typedef struct foehn_walk { int64_t count, to, from; } foehn_walk;

FOEHN_STATIC void foehn_copy(char *to, const char *from, const foehn_walk *walks, int rank, size_t bytes) {
  const foehn_walk walk = walks[0];
  for (int64_t n = 0; n < walk.count; n++) {
    if (rank > 1) foehn_copy(to + n * walk.to, from + n * walk.from, walks + 1, rank - 1, bytes);
    else if (bytes == 8) memcpy(to + n * walk.to, from + n * walk.from, 8);
    else if (bytes == 4) memcpy(to + n * walk.to, from + n * walk.from, 4);
    else memcpy(to + n * walk.to, from + n * walk.from, bytes);
  }
}

/* The longest step goes outermost. Returns the new number of loops. */
FOEHN_STATIC int foehn_add_walk(foehn_walk *walks, int rank, int64_t count, int64_t to, int64_t from) {
  const foehn_walk walk = {count, to, from};
  int at = rank;
  for (; at > 0 && walks[at - 1].count > 1 && (count == 1 || llabs(walks[at - 1].to) < llabs(to)); at--) walks[at] = walks[at - 1];
  walks[at] = walk;
  return rank + 1;
}

/* Fills `count` layers across an axis from `first` on. A periodic source starts at the layer `source`. */
FOEHN_STATIC void foehn_fill_layers(const foehn_view *view, const foehn_halo *halo, foehn_boundary boundary, int axis, int64_t first, int64_t count, int64_t source) {
  const bool is_value = boundary.kind == FOEHN_VALUE;
  foehn_walk walks[$RANK];
  int64_t start = 0, value = 0;
  int rank = 0;
  for (int a = 0; a < $RANK; a++) {
    const int64_t step = view->stride[a] * view->element, moves = a == axis ? boundary.kind == FOEHN_PERIODIC : !is_value;
    start += (a == axis ? first : view->used.low[a]) * step;
    rank = foehn_add_walk(walks, rank, a == axis ? count : view->used.high[a] - view->used.low[a] + 1, step, moves * step);
  }
  char *const to = (char *)((uintptr_t)view->origin + (uintptr_t)start);
  if (is_value) halo->convert(boundary.value, &value);
  foehn_copy(to, is_value ? (char *)&value : to + (source - first) * view->stride[axis] * view->element, walks, rank, (size_t)view->element);
}

/* Beyond an end that another block touches, the halo is that block's to fill. */
FOEHN_INLINE int64_t foehn_depth(const foehn_filling *job, int f, int axis, bool is_high) {
  const foehn_domain *const domain = &job->core->domain;
  if (job->along[axis].kind == FOEHN_KEEP || (axis < 2 && (is_high ? domain->after : domain->before)[axis] > 0)) return 0;
  return (is_high ? job->halos[f].high : job->halos[f].low)[axis];
}

/* Each axis spans the halos of the others, and so the last that is filled decides a corner. */
FOEHN_STATIC void foehn_fill_work(const void *filling, int thread, int threads) {
  const foehn_filling *const job = (const foehn_filling *)filling;
  for (int f = thread; f < job->count; f += threads)
    for (int axis = 0; axis < 3 && job->views[f].used.is_set; axis++)
      for (int is_high = 0; is_high < 2; is_high++) {
        const int64_t n = job->core->points[axis], depth = foehn_depth(job, f, axis, is_high);
        for (int64_t done = 0; done < depth; done += n) {
          const int64_t count = foehn_min(n, depth - done), first = is_high ? n + done : -done - count;
          const int64_t source = job->along[axis].kind == FOEHN_PERIODIC ? (is_high ? 0 : n - count) : (is_high ? n - 1 : 0);
          foehn_fill_layers(&job->views[f], &job->halos[f], job->along[axis], axis, first, count, source);
        }
      }
}

/* Along an axis that is not filled, it takes as much as the array has of what the stencil reads. */
FOEHN_STATIC foehn_box foehn_halo_box(const foehn_filling *job, int f, const foehn_param *param, const foehn_field *field) {
  foehn_box box = job->views[f].used;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t n = job->core->points[axis], before = job->core->domain.halo_low[axis];
    if (!param->axes[axis]) continue;
    box.low[axis] = -job->halos[f].low[axis], box.high[axis] = n - 1 + job->halos[f].high[axis];
    if (foehn_depth(job, f, axis, false) + foehn_depth(job, f, axis, true) > 0) {
      box.is_set = true;
    } else {
      box.low[axis] = foehn_max(box.low[axis], -before);
      box.high[axis] = foehn_min(box.high[axis], foehn_max(field->shape[axis] - before - 1, 0));
    }
  }
  return box;
}

/* A field that is all zeros is left out. The views hold the data dimensions, and nothing else yet. */
FOEHN_STATIC int foehn_fill_halos(foehn_core *core, const foehn_boundary *along, int count, const foehn_param *params,
                                  foehn_halo *halos, const foehn_field *fields, foehn_view *views) {
  const foehn_filling job = {core, along, count, halos, views};
  for (int axis = 0; axis < 3; axis++) {
    if (!along || along[axis].kind < FOEHN_KEEP || along[axis].kind > FOEHN_VALUE)
      return foehn_fail(core, FOEHN_BAD_DOMAIN, "the boundary along %c is of no known kind", "ijk"[axis]);
    if (along[axis].kind == FOEHN_PERIODIC && axis < 2 && core->domain.before[axis] + core->domain.after[axis] > 0)
      return foehn_fail(core, FOEHN_BAD_DOMAIN, "the boundary along %c is periodic, but its other end is in another block", "ijk"[axis]);
  }
  for (int f = 0; f < count; f++) {
    if (!fields[f].data && !fields[f].type) continue;
    if (halos[f].is_column) {
      const int64_t below = core->domain.halo_low[2], above = foehn_max(fields[f].shape[2], 0) - below - core->points[2];
      halos[f].low[2] = foehn_max(halos[f].low[2], below), halos[f].high[2] = foehn_max(halos[f].high[2], above);
    }
    views[f].used = foehn_halo_box(&job, f, &params[f], &fields[f]);
    if (foehn_bind(core, &params[f], &fields[f], foehn_first(core, f), &views[f])) return FOEHN_BAD_FIELD;
    if (views[f].used.is_set && foehn_repeats_elements(&views[f]))
      return foehn_fail(core, FOEHN_OVERLAP, "field `%s` has its halo filled, but its strides make elements overlap", params[f].name);
  }
  core->message[0] = 0;
  foehn_launch(foehn_fill_work, &job, 1);
  return FOEHN_OK;
}
