typedef struct foehn_param { const char *name; foehn_type type; bool axes[3]; } foehn_param;
typedef struct foehn_box { bool is_set; int64_t low[$RANK], high[$RANK]; } foehn_box;

/* A field during a run. Its origin is the first point of the compute domain. */
typedef struct foehn_view {
  void *origin;
  int64_t stride[$RANK], element;
  foehn_box whole, used, written;
  uintptr_t begin, end; /* around the cells used */
} foehn_view;

/* What every stencil's object starts with. */
typedef struct foehn_core {
  foehn_domain domain;
  const int64_t *origins; /* if set, three for each field, which take the place of the low halos */
  int64_t points[3], cache_bytes, shared_bytes, private_bytes;
  int threads, broken; /* why the object could not be set up, if it could not */
  char *memory, *scratch; /* the shared temporaries, then each thread's own */
  char message[$MESSAGE];
} foehn_core;

/* One thread's part in a run. A large run exceeds the cache. */
typedef struct foehn_job { foehn_core *core; const foehn_view *views; bool is_large; int thread, threads; int64_t gap; } foehn_job;

/* An array f has the strides f_si, f_sj and f_sk. Indices count from the first point of the compute domain. */
#define FOEHN_ARRAY(type, f, origin, si, sj, sk) type *const f = (type *)(void *)(origin); const int64_t f##_si = si, f##_sj = sj, f##_sk = sk
#define FOEHN_FIELD(type, f, view) FOEHN_ARRAY(type, f, view.origin, view.stride[0], view.stride[1], view.stride[2])
#define FOEHN_AT(f, i, j, k) f[(i) * f##_si + (j) * f##_sj + (k) * f##_sk]

/* This thread's contiguous share of a loop. */
#define FOEHN_FOR_SHARE(x, from, to) \
  for (int64_t x = foehn_share(job, from, to, 0), x##_end = foehn_share(job, from, to, 1); x < x##_end; x++)

#define FOEHN_CAP $CAP /* more bytes than any memory has */
$ANYWHERE int64_t foehn_min(int64_t x, int64_t y) { return x < y ? x : y; }
$ANYWHERE int64_t foehn_max(int64_t x, int64_t y) { return x > y ? x : y; }
FOEHN_INLINE int64_t foehn_capped_mul(int64_t x, int64_t y) { return y > 0 && x > FOEHN_CAP / y ? FOEHN_CAP : x * y; }

FOEHN_INLINE int64_t foehn_share(const foehn_job *job, int64_t from, int64_t to, int next) {
  const int64_t count = foehn_max(to - from, 0), thread = job->thread + next;
  return from + count / job->threads * thread + foehn_min(count % job->threads, thread);
}

#define foehn_fail(core, status, ...) (snprintf(core->message, sizeof core->message, __VA_ARGS__), status)

FOEHN_STATIC int foehn_set_domain(foehn_core *core, const foehn_domain *domain) {
  const int64_t most = 1 << 30;
  if (!domain) return foehn_fail(core, FOEHN_BAD_DOMAIN, "the domain is a null pointer");
  for (int axis = 0; axis < 3; axis++) {
    const int64_t size = domain->size[axis], low = domain->halo_low[axis], high = domain->halo_high[axis];
    const int64_t before = axis < 2 ? domain->before[axis] : 0, after = axis < 2 ? domain->after[axis] : 0;
    if ((size | low | high | before | after) < 0 || (size | low | high | before | after) >= 2 * most || before + size + after > most)
      return foehn_fail(core, FOEHN_BAD_DOMAIN, "the size or a halo along %c is negative or too large", "ijk"[axis]);
    if (size - low - high < 1)
      return foehn_fail(core, FOEHN_BAD_DOMAIN, "the size along %c is %d, which halos of %d and %d use up",
                        "ijk"[axis], (int)size, (int)low, (int)high);
    core->points[axis] = size - low - high;
  }
  core->domain = *domain, core->threads = FOEHN_THREADS;
#ifdef _SC_LEVEL3_CACHE_SIZE
  core->cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
  if (core->cache_bytes <= 0) core->cache_bytes = FOEHN_CAP;
  return FOEHN_OK;
}

/* Notes that a run uses the cells from i0 up to i1, and so on. */
FOEHN_STATIC void foehn_reach(foehn_view *view, bool is_write, int64_t i0, int64_t i1, int64_t j0, int64_t j1, int64_t k0, int64_t k1) {
  const foehn_box cells = {true, {i0, j0, k0}, {i1 - 1, j1 - 1, k1 - 1}};
  for (int n = 0; n <= (int)is_write; n++) {
    foehn_box *const box = n ? &view->written : &view->used;
    if (!box->is_set) *box = cells;
    for (int axis = 0; axis < 3; axis++)
      box->low[axis] = foehn_min(box->low[axis], cells.low[axis]), box->high[axis] = foehn_max(box->high[axis], cells.high[axis]);
  }
}

/* The index in a field's array of the first point of the compute domain. */
FOEHN_INLINE const int64_t *foehn_first(const foehn_core *core, int f) { return core->origins ? core->origins + 3 * f : core->domain.halo_low; }

FOEHN_INLINE int foehn_bind(foehn_core *core, const foehn_param *param, const foehn_field *field, const int64_t *first, foehn_view *view) {
  static const char *const names[] = {"an unknown type", "i1", "i16", "i32", "i64", "f16", "f32", "f64", "i8"};
  static const int sizes[] = {0, 1, 2, 4, 8, 2, 4, 8, 1};
  uintptr_t origin = (uintptr_t)field->data, begin = view->begin, end = view->end;
  view->element = sizes[param->type];
  if (field->type != param->type)
    return foehn_fail(core, FOEHN_BAD_FIELD, "field `%s` holds %s, not %s", param->name,
                      names[(unsigned)field->type < sizeof sizes / sizeof *sizes ? (int)field->type : 0], names[param->type]);
  for (int axis = 0; axis < 3; axis++) {
    const int64_t halo = first[axis], stride = param->axes[axis] ? field->stride[axis] : 0;
    const uintptr_t step = (uintptr_t)stride * (uintptr_t)view->element;
    view->stride[axis] = stride, origin += (uintptr_t)halo * step;
    if (param->axes[axis] && view->used.is_set) {
      const int64_t low = view->used.low[axis], high = view->used.high[axis];
      const int64_t below = -(halo + low), above = halo + high + 1 - foehn_max(field->shape[axis], 0);
      if (below > 0 || above > 0)
        return foehn_fail(core, FOEHN_BAD_FIELD, "field `%s` is too small along %c: the stencil reaches %lld beyond its %s end",
                          param->name, "ijk"[axis], (long long)(below > 0 ? below : above), below > 0 ? "low" : "high");
      begin += (uintptr_t)(stride < 0 ? high : low) * step;
      end += (uintptr_t)(stride < 0 ? low : high) * step;
    }
  }
  if (view->used.is_set && (!field->data || ((uintptr_t)field->data & (uintptr_t)(view->element - 1))))
    return foehn_fail(core, FOEHN_BAD_FIELD, "field `%s` has %s data", param->name, field->data ? "misaligned" : "no");
  view->origin = (void *)origin, view->begin = origin + begin, view->end = origin + end + (uintptr_t)view->element;
  return FOEHN_OK;
}

/* The sums of step * x, for x from low to high in each term. Steps are positive and falling. */
typedef struct foehn_term { int64_t step, low, high; } foehn_term;
typedef struct foehn_sum { int count; foehn_term terms[2 * $RANK + 1]; } foehn_sum;

FOEHN_STATIC void foehn_add_term(foehn_sum *sum, int64_t step, int64_t low, int64_t high) {
  const foehn_term term = {step < 0 ? -step : step, step < 0 ? -high : low, step < 0 ? -low : high};
  int at = 0;
  if (step == 0) return;
  while (at < sum->count && sum->terms[at].step > term.step) at++;
  if (at < sum->count && sum->terms[at].step == term.step) {
    sum->terms[at].low += term.low, sum->terms[at].high += term.high;
  } else {
    memmove(sum->terms + at + 1, sum->terms + at, (size_t)(sum->count++ - at) * sizeof term);
    sum->terms[at] = term;
  }
}

/* Whether the terms from `first` on can add up to the target. Out of budget, it says yes. */
FOEHN_STATIC bool foehn_reaches(const foehn_sum *sum, int first, int64_t target, int *budget) {
  int64_t least = 0, most = 0;
  if (first == sum->count) return target == 0;
  for (int t = first + 1; t < sum->count; t++) {
    least += sum->terms[t].step * sum->terms[t].low;
    most += sum->terms[t].step * sum->terms[t].high;
  }
  const foehn_term term = sum->terms[first];
  const int64_t last = foehn_min(term.high, (target - least) / term.step);
  for (int64_t x = foehn_max(term.low, (target - most) / term.step); x <= last; x++)
    if (--*budget < 0 || foehn_reaches(sum, first + 1, target - term.step * x, budget)) return true;
  return false;
}

FOEHN_STATIC bool foehn_shares_bytes(const foehn_view *writer, const foehn_view *other) {
  foehn_sum sum = {0, {{0, 0, 0}}};
  int budget = 1 << 22;
  for (int axis = 0; axis < $RANK; axis++) {
    foehn_add_term(&sum, writer->stride[axis] * writer->element, writer->written.low[axis], writer->written.high[axis]);
    foehn_add_term(&sum, -other->stride[axis] * other->element, other->used.low[axis], other->used.high[axis]);
  }
  foehn_add_term(&sum, 1, 1 - other->element, writer->element - 1);
  return foehn_reaches(&sum, 0, (int64_t)((uintptr_t)other->origin - (uintptr_t)writer->origin), &budget);
}

/* Whether two indices lead to one element. They would first differ along some axis. */
FOEHN_STATIC bool foehn_repeats_elements(const foehn_view *view) {
  for (int first = 0, budget = 1 << 22; first < $RANK; first++) {
    foehn_sum sum = {0, {{0, 0, 0}}};
    if (view->used.high[first] == view->used.low[first]) continue;
    for (int axis = first; axis < $RANK; axis++) {
      const int64_t span = view->used.high[axis] - view->used.low[axis];
      foehn_add_term(&sum, view->stride[axis], axis == first ? 1 : -span, span);
    }
    if (foehn_reaches(&sum, 0, 0, &budget)) return true;
  }
  return false;
}

/* Checks the fields of a run against the cells that it uses, and completes their views. */
FOEHN_STATIC int foehn_begin(foehn_core *core, int count, const foehn_param *params, const foehn_field *fields, foehn_view *views) {
  for (int f = 0; f < count; f++)
    if (foehn_bind(core, &params[f], &fields[f], foehn_first(core, f), &views[f])) return FOEHN_BAD_FIELD;
  for (int f = 0; f < count; f++) {
    if (!views[f].written.is_set) continue;
    if (foehn_repeats_elements(&views[f]))
      return foehn_fail(core, FOEHN_OVERLAP, "field `%s` is written, but its strides make elements overlap", params[f].name);
    for (int g = 0; g < count; g++)
      if (g != f && views[g].used.is_set && views[f].begin < views[g].end && views[g].begin < views[f].end &&
          foehn_shares_bytes(&views[f], &views[g]))
        return foehn_fail(core, FOEHN_OVERLAP, "field `%s` is written, but overlaps field `%s`", params[f].name, params[g].name);
  }
  core->message[0] = 0;
  return FOEHN_OK;
}
