/* What every stencil does before its loops: check the domain and the fields, and find scratch. */

enum { FOEHN_START = -1, FOEHN_END = -2 }; /* any other anchor is the index of a level */
typedef struct foehn_bound { int anchor, offset; } foehn_bound;

/* The cells of a field that some regions access: their points, moved by low and high. */
typedef struct foehn_footprint {
  int field;
  bool is_write;
  foehn_bound first[3], last[3];
  int low[3], high[3];
} foehn_footprint;

typedef struct foehn_param { const char *name; foehn_type type; bool axes[3]; } foehn_param;

typedef struct foehn_signature {
  int field_count, footprint_count;
  const foehn_param *fields;
  const foehn_footprint *footprints;
} foehn_signature;

typedef struct foehn_box { bool is_set; int64_t low[3], high[3]; } foehn_box;

/* A field during a run. Its origin is the first point of the compute domain. */
typedef struct foehn_view {
  void *origin;
  int64_t stride[3], element;
  foehn_box used, written;
  uintptr_t begin, end; /* around the cells used */
} foehn_view;

/* A temporary. Its origin lies this many bytes into the scratch memory. */
typedef struct foehn_buffer { int64_t origin, stride[3]; } foehn_buffer;
typedef struct foehn_dim { int axis; int64_t low, length; } foehn_dim;

typedef struct foehn_core {
  foehn_domain domain;
  int64_t points[3];
  int threads;
  double cache_bytes;
  int64_t leap;  /* on active columns, the elements that a prefetch past the row's end skips */
  int64_t shared_bytes, private_bytes;
  void *memory;
  char *scratch; /* the shared temporaries, then each thread's own */
  int broken;    /* why the object could not be set up */
  bool is_busy;
  char message[256];
} foehn_core;

FOEHN_INLINE int64_t foehn_min(int64_t x, int64_t y) { return x < y ? x : y; }
FOEHN_INLINE int64_t foehn_max(int64_t x, int64_t y) { return x > y ? x : y; }

FOEHN_STATIC int foehn_fail(foehn_core *core, int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(core->message, sizeof core->message, format, arguments);
  va_end(arguments);
  return status;
}

/* Define FOEHN_CACHE_BYTES to set the size beyond which results bypass the cache. */
FOEHN_STATIC double foehn_cache_bytes(int threads) {
#if defined(FOEHN_CACHE_BYTES)
  (void)threads;
  return FOEHN_CACHE_BYTES;
#else
  int64_t shared = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
  shared = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
  /* A few threads get no more than 32 MB of a large shared cache, and many span several caches. */
  if (shared <= 0 || shared > 32 << 20) shared = 32 << 20;
  return (double)foehn_max(shared, (int64_t)threads << 21);
#endif
}

FOEHN_STATIC int foehn_set_domain(foehn_core *core, const foehn_domain *domain) {
  const int64_t most = 1 << 30;
  if (!domain) return foehn_fail(core, FOEHN_BAD_DOMAIN, "the domain is a null pointer");
  for (int axis = 0; axis < 3; axis++) {
    const int64_t size = domain->size[axis], low = domain->halo_low[axis], high = domain->halo_high[axis];
    const int64_t before = axis < 2 ? domain->before[axis] : 0, after = axis < 2 ? domain->after[axis] : 0;
    const int64_t counts[5] = {size, low, high, before, after};
    bool fits = true;
    for (int n = 0; n < 5; n++) fits = fits && 0 <= counts[n] && counts[n] <= most;
    if (!fits || before + size + after > most)
      return foehn_fail(core, FOEHN_BAD_DOMAIN, "the size or a halo along %c is negative or too large", "ijk"[axis]);
    if (size - low - high < 1)
      return foehn_fail(core, FOEHN_BAD_DOMAIN, "the size along %c is %d, which halos of %d and %d use up",
                        "ijk"[axis], (int)size, (int)low, (int)high);
    core->points[axis] = size - low - high;
  }
  core->domain = *domain;
  core->threads = FOEHN_THREADS;
  core->cache_bytes = foehn_cache_bytes(core->threads);
  return FOEHN_OK;
}

/* Lays a temporary out from byte `at`, and returns where it ends. Each row starts a cache line. */
FOEHN_STATIC int64_t foehn_place(foehn_buffer *buffer, int64_t at, int64_t element, int rank, const foehn_dim *dims) {
  const int64_t line = 64 / element, too_large = (int64_t)1 << 50;
  int64_t stride = 1, origin = 0;
  for (int d = 0; d < rank; d++) {
    int64_t before = -dims[d].low, length = dims[d].length;
    if (d == 0) {
      before = (before + line - 1) / line * line;
      length = (before + dims[d].low + length + line - 1) / line * line;
      if (length % (16 * line) == 0) length += line; /* rows would compete for the same cache sets */
    }
    if ((double)stride * (double)length > (double)too_large) return too_large;
    buffer->stride[dims[d].axis] = stride;
    origin += before * stride;
    stride *= length;
  }
  buffer->origin = at + origin * element;
  return foehn_min(at + (stride + line - 1) / line * 64, too_large);
}

FOEHN_STATIC int foehn_allocate(foehn_core *core) {
  double bytes;
  /* Threads keep a page apart, where the hardware's prefetching stops. */
  if (core->private_bytes) core->private_bytes += 4096;
  bytes = (double)core->shared_bytes + (double)core->private_bytes * core->threads + 64;
  core->memory = bytes < 1e14 && bytes < (double)(SIZE_MAX / 2) ? malloc((size_t)bytes) : NULL;
  if (!core->memory) return foehn_fail(core, FOEHN_NO_MEMORY, "out of memory for %.0f bytes of temporaries", bytes);
  core->scratch = (char *)core->memory + (64 - (uintptr_t)core->memory % 64) % 64;
  return FOEHN_OK;
}

FOEHN_INLINE char *foehn_private(const foehn_core *core) {
  return core->scratch + core->shared_bytes + FOEHN_THREAD * core->private_bytes;
}

FOEHN_INLINE int foehn_threads(const foehn_core *core) { return (int)foehn_min(core->threads, FOEHN_THREADS); }

FOEHN_INLINE bool foehn_is_large(const foehn_core *core, int bytes_per_point) {
  return (double)core->points[0] * (double)core->points[1] * (double)core->points[2] * bytes_per_point > core->cache_bytes;
}

FOEHN_INLINE int64_t foehn_index(const foehn_core *core, int axis, foehn_bound bound, const int32_t *levels) {
  if (bound.anchor == FOEHN_START) return bound.offset - (axis < 2 ? core->domain.before[axis] : 0);
  if (bound.anchor == FOEHN_END) return core->points[axis] - 1 + bound.offset + (axis < 2 ? core->domain.after[axis] : 0);
  return (int64_t)levels[bound.anchor] + bound.offset;
}

FOEHN_INLINE void foehn_include(foehn_box *box, const foehn_box *other) {
  for (int axis = 0; axis < 3; axis++) {
    box->low[axis] = box->is_set ? foehn_min(box->low[axis], other->low[axis]) : other->low[axis];
    box->high[axis] = box->is_set ? foehn_max(box->high[axis], other->high[axis]) : other->high[axis];
  }
  box->is_set = true;
}

FOEHN_INLINE void foehn_add_footprint(const foehn_core *core, const foehn_footprint *footprint, const int32_t *levels, foehn_view *view) {
  foehn_box box;
  for (int axis = 0; axis < 3; axis++) {
    int64_t first = foehn_index(core, axis, footprint->first[axis], levels);
    int64_t last = foehn_index(core, axis, footprint->last[axis], levels);
    if (axis < 2) {
      first = foehn_max(first, 0);
      last = foehn_min(last, core->points[axis] - 1);
    }
    if (first > last) return;
    box.low[axis] = first + footprint->low[axis];
    box.high[axis] = last + footprint->high[axis];
  }
  foehn_include(&view->used, &box);
  if (footprint->is_write) foehn_include(&view->written, &box);
}

FOEHN_INLINE int foehn_bind(foehn_core *core, const foehn_param *param, const foehn_field *field, foehn_view *view) {
  static const char *const names[] = {"an unknown type", "i1", "i16", "i32", "i64", "f16", "f32", "f64"};
  static const int sizes[] = {0, 1, 2, 4, 8, 2, 4, 8};
  uintptr_t origin = (uintptr_t)field->data, begin = 0, end = 0;
  view->element = sizes[param->type];
  if (field->type != param->type)
    return foehn_fail(core, FOEHN_BAD_FIELD, "field `%s` holds %s, not %s", param->name,
                      names[(unsigned)field->type <= FOEHN_F64 ? (int)field->type : 0], names[param->type]);
  for (int axis = 0; axis < 3; axis++) {
    const int64_t halo = core->domain.halo_low[axis], stride = param->axes[axis] ? field->stride[axis] : 0;
    const uintptr_t step = (uintptr_t)stride * (uintptr_t)view->element;
    view->stride[axis] = stride;
    origin += (uintptr_t)halo * step;
    if (!param->axes[axis] || !view->used.is_set) {
      view->used.low[axis] = view->used.high[axis] = view->written.low[axis] = view->written.high[axis] = 0;
    } else {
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
  view->origin = (void *)origin;
  view->begin = origin + begin;
  view->end = origin + end + (uintptr_t)view->element;
  return FOEHN_OK;
}

/* The sums of step * x, for x from low to high in each term. Steps are positive and falling. */
typedef struct foehn_term { int64_t step, low, high; } foehn_term;
typedef struct foehn_sum { int count; foehn_term terms[7]; } foehn_sum;

FOEHN_STATIC void foehn_add_term(foehn_sum *sum, int64_t step, int64_t low, int64_t high) {
  const foehn_term term = {step < 0 ? -step : step, step < 0 ? -high : low, step < 0 ? -low : high};
  int at = 0;
  if (step == 0) return;
  while (at < sum->count && sum->terms[at].step > term.step) at++;
  if (at < sum->count && sum->terms[at].step == term.step) {
    sum->terms[at].low += term.low;
    sum->terms[at].high += term.high;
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
  foehn_sum sum;
  int budget = 1 << 22;
  sum.count = 0;
  for (int axis = 0; axis < 3; axis++) {
    foehn_add_term(&sum, writer->stride[axis] * writer->element, writer->written.low[axis], writer->written.high[axis]);
    foehn_add_term(&sum, -other->stride[axis] * other->element, other->used.low[axis], other->used.high[axis]);
  }
  foehn_add_term(&sum, 1, 1 - other->element, writer->element - 1);
  return foehn_reaches(&sum, 0, (int64_t)((uintptr_t)other->origin - (uintptr_t)writer->origin), &budget);
}

/* Whether two indices lead to one element. They would first differ along some axis. */
FOEHN_STATIC bool foehn_repeats_elements(const foehn_view *view) {
  int budget = 1 << 22;
  for (int first = 0; first < 3; first++) {
    foehn_sum sum;
    sum.count = 0;
    if (view->used.high[first] == view->used.low[first]) continue;
    for (int axis = first; axis < 3; axis++) {
      const int64_t span = view->used.high[axis] - view->used.low[axis];
      foehn_add_term(&sum, view->stride[axis], axis == first ? 1 : -span, span);
    }
    if (foehn_reaches(&sum, 0, 0, &budget)) return true;
  }
  return false;
}

FOEHN_STATIC int foehn_check_level(foehn_core *core, const char *name, int32_t level, int above) {
  const int highest = (int)core->points[2] - 1 + above;
  if (0 <= level && level <= highest) return FOEHN_OK;
  return foehn_fail(core, FOEHN_BAD_LEVEL, "level `%s` is %d, outside 0 to %d", name, (int)level, highest);
}

/* Checks the arguments of a run, and makes a view of each field. */
FOEHN_STATIC int foehn_begin(foehn_core *core, const foehn_signature *signature, const foehn_field *fields,
                             const int32_t *levels, foehn_view *views) {
  const foehn_param *params = signature->fields;
  const int count = signature->field_count;
  for (int f = 0; f < count; f++) views[f].used.is_set = views[f].written.is_set = false;
  for (int n = 0; n < signature->footprint_count; n++)
    foehn_add_footprint(core, &signature->footprints[n], levels, &views[signature->footprints[n].field]);
  for (int f = 0; f < count; f++)
    if (foehn_bind(core, &params[f], &fields[f], &views[f])) return FOEHN_BAD_FIELD;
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
