/* Where an object's runs go, and how the current one has fared. */
typedef struct foehn_device { int number, status; void *stream; } foehn_device;

/* The threads of a kernel. Along each axis there is one for every step from `from` up to `to`. */
typedef struct foehn_span { int64_t from, to; unsigned step, block; } foehn_span;
typedef struct foehn_grid { foehn_span x, y, z; } foehn_grid;

#define FOEHN_THREAD(name, axis, step) \
  const int64_t name = foehn_threads.axis.from + (step) * (int64_t)FOEHN_NUMBER(axis); \
  if (name >= foehn_threads.axis.to) return

/* An array as the parameters of a kernel, and as their arguments. */
#define FOEHN_TAKE(type, f) type *__restrict__ f, int64_t f##_si, int64_t f##_sj, int64_t f##_sk
#define FOEHN_PASS(f) f, f##_si, f##_sj, f##_sk

FOEHN_INLINE int64_t foehn_blocks(foehn_span span) {
  const int64_t points = (int64_t)span.step * span.block;
  return foehn_min((span.to - span.from + points - 1) / points, FOEHN_MOST_BLOCKS);
}

/* What is left of a span after one launch. */
FOEHN_INLINE foehn_span foehn_rest(foehn_span span) {
  span.from += foehn_blocks(span) * span.step * span.block;
  return span;
}

/* Queues a kernel, in several launches if the grid is too large for one, unless the run has failed. */
template <class Kernel, class... Arguments>
static void foehn_start(foehn_core *core, foehn_device *device, foehn_grid all, Kernel kernel, Arguments... arguments) {
  const unsigned threads[] = {all.x.block, all.y.block, all.z.block};
  foehn_grid part;
  for (part.z = all.z; part.z.from < all.z.to; part.z = foehn_rest(part.z))
    for (part.y = all.y; part.y.from < all.y.to; part.y = foehn_rest(part.y))
      for (part.x = all.x; part.x.from < all.x.to && device->status == FOEHN_OK; part.x = foehn_rest(part.x)) {
        const unsigned blocks[] = {(unsigned)foehn_blocks(part.x), (unsigned)foehn_blocks(part.y), (unsigned)foehn_blocks(part.z)};
        device->status = foehn_gpu_launch(core, device->stream, blocks, threads, kernel, part, arguments...);
      }
}

FOEHN_STATIC void foehn_clear(foehn_core *core, foehn_device *device) {
  if (device->status == FOEHN_OK && core->scratch)
    device->status = foehn_gpu_clear(core, device->stream, core->scratch, (size_t)core->shared_bytes);
}

FOEHN_STATIC int foehn_allocate(foehn_core *core) {
  void *memory = NULL;
  if (core->shared_bytes >= FOEHN_CAP)
    return foehn_fail(core, FOEHN_NO_MEMORY, "out of memory for at least %lld bytes of temporaries", (long long)core->shared_bytes);
  const int status = core->shared_bytes ? foehn_gpu_allocate(core, &memory, (size_t)core->shared_bytes) : FOEHN_OK;
  if (status == FOEHN_OK) core->scratch = core->memory = (char *)memory;
  return status;
}

/* Checks that the device is the object's own, and holds both ends of each field that a run uses. */
FOEHN_STATIC int foehn_check_homes(foehn_core *core, const foehn_device *device, int count, const foehn_param *params, const foehn_view *views) {
  int current = 0, home = 0, status = foehn_gpu_current(core, &current);
  if (status != FOEHN_OK) return status;
  if (current != device->number)
    return foehn_fail(core, FOEHN_DEVICE_ERROR, "the object was created on device %d, but the current one is %d", device->number, current);
  for (int f = 0; f < count; f++)
    for (int is_last = 0; is_last < 2 && views[f].used.is_set; is_last++) {
      if ((status = foehn_gpu_locate(core, is_last ? views[f].end - 1 : views[f].begin, &home))) return status;
      if (home == FOEHN_ON_HOST)
        return foehn_fail(core, FOEHN_BAD_FIELD, is_last ? "field `%s` ends outside the GPU's memory" : "field `%s` is in the host's memory, not the GPU's", params[f].name);
      if (home != FOEHN_MANAGED && home != current)
        return foehn_fail(core, FOEHN_BAD_FIELD, "field `%s` is on device %d, but the object is on device %d", params[f].name, home, current);
    }
  return FOEHN_OK;
}
