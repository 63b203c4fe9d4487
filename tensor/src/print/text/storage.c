/* Tensors: their memory, and the checks on those that a caller lends. */

#include <stdarg.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

typedef enum foehn_role { FOEHN_INPUT, FOEHN_TEMPORARY, FOEHN_OUTPUT } foehn_role;

/* What the program fixes about a tensor. */
typedef struct foehn_container {
  const char *name;
  foehn_role role;
  int rank;
  const char *levels; /* d, c or s for each */
  int modes[8];       /* for each level */
  int sizes[8];       /* for each mode, which of the program's sizes it has */
} foehn_container;

typedef struct foehn_slot {
  const foehn_container *container;
  foehn_tensor tensor;
  bool is_set, is_owned;
  int64_t last_count; /* of entries, as a guess for the next run */
} foehn_slot;

typedef struct foehn_program {
  int slot_count;
  foehn_slot *slots;
  int64_t *sizes;
  bool has_results;
  char message[320];
} foehn_program;

FOEHN_INLINE int64_t foehn_min(int64_t x, int64_t y) { return x < y ? x : y; }
FOEHN_INLINE int64_t foehn_max(int64_t x, int64_t y) { return x > y ? x : y; }

/* A product of counts. It saturates far beyond any memory. */
FOEHN_INLINE int64_t foehn_times(int64_t x, int64_t y) {
  const int64_t most = INT64_C(1) << 60;
  return y && x > most / y ? most : x * y;
}

FOEHN_STATIC int foehn_refuse(foehn_program *program, const foehn_slot *slot, int status, const char *format, ...) {
  const int used = snprintf(program->message, sizeof program->message, "`%.100s` ", slot->container->name);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(program->message + used, sizeof program->message - (size_t)used, format, arguments);
  va_end(arguments);
  return status;
}

FOEHN_STATIC int foehn_too_large(foehn_program *program, const foehn_slot *slot) {
  return foehn_refuse(program, slot, FOEHN_NO_MEMORY, "needs more memory than there is");
}

/* A system may grant more than it has, and end the process when that is used. */
FOEHN_STATIC bool foehn_may_allocate(int64_t count, size_t size) {
  const int64_t bytes = foehn_times(count, (int64_t)size);
#ifdef _SC_PHYS_PAGES
  if (bytes > 100000000 && bytes > foehn_times(sysconf(_SC_PHYS_PAGES), sysconf(_SC_PAGESIZE))) return false;
#endif
  return bytes < INT64_C(1) << 60 && (uint64_t)bytes < SIZE_MAX / 2;
}

/* Page faults on a fresh result can take longer than computing it. */
FOEHN_STATIC void *foehn_on_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  const uintptr_t start = (uintptr_t)memory & ~(uintptr_t)4095;
  if (memory && bytes >= 4 << 20) madvise((void *)start, (uintptr_t)memory + bytes - start, MADV_HUGEPAGE);
#endif
  (void)bytes;
  return memory;
}

/* If it fails, the old memory stays. */
FOEHN_STATIC void *foehn_resized(void *old, int64_t count, size_t size) {
  const size_t bytes = (size_t)foehn_max(count, 1) * size;
  return foehn_may_allocate(count, size) ? foehn_on_huge_pages(realloc(old, bytes), bytes) : NULL;
}

FOEHN_STATIC void *foehn_zeros(int64_t count, size_t size) {
  const size_t cells = (size_t)foehn_max(count, 1);
  return foehn_may_allocate(count, size) ? foehn_on_huge_pages(calloc(cells, size), cells * size) : NULL;
}

#define FOEHN_NEW(type, count) ((type *)foehn_resized(NULL, count, sizeof(type)))
#define FOEHN_ZEROS(type, count) ((type *)foehn_zeros(count, sizeof(type)))

FOEHN_STATIC void foehn_empty(foehn_slot *slot) {
  if (slot->is_owned) {
    for (int l = 0; l < slot->tensor.rank; l++) free(slot->tensor.levels[l].pos), free(slot->tensor.levels[l].crd);
    free(slot->tensor.values);
  }
  memset(&slot->tensor, 0, sizeof slot->tensor);
  slot->is_set = slot->is_owned = false;
}

/* Makes it a tensor of this shape that has no arrays yet, and will own them. */
FOEHN_STATIC void foehn_renew(foehn_slot *slot, const int64_t *shape) {
  foehn_empty(slot);
  slot->is_owned = true;
  slot->tensor.type = FOEHN_REAL;
  slot->tensor.rank = slot->container->rank;
  memcpy(slot->tensor.shape, shape, (size_t)slot->tensor.rank * sizeof *shape);
}

FOEHN_INLINE int64_t foehn_length(const foehn_slot *slot, int level) {
  return slot->tensor.shape[slot->container->modes[level]];
}

/* The last level of the singletons that follow a level. */
FOEHN_INLINE int foehn_last_singleton(const foehn_slot *slot, int level) {
  while (slot->container->levels[level + 1] == 's') level++;
  return level;
}

/* The first position from `at` whose coordinate is at least `least`, or else `end`. */
FOEHN_INLINE int64_t foehn_seek(const int32_t *crd, int64_t at, int64_t end, int64_t least) {
  if (at >= end || crd[at] >= least) return at;
  int64_t step = 1;
  while (at + step < end && crd[at + step] < least) at += step, step *= 2;
  for (end = foehn_min(end, at + step); end - at > 1;) {
    const int64_t middle = at + (end - at) / 2;
    if (crd[middle] < least) at = middle; else end = middle;
  }
  return end;
}

FOEHN_STATIC int foehn_check_shape(foehn_program *program, const foehn_slot *slot, const foehn_tensor *tensor) {
  const int rank = slot->container->rank;
  if (!tensor) return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "is a null pointer");
  if (tensor->type != FOEHN_REAL)
    return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "must hold f%d", (int)sizeof(foehn_real) * 8);
  if (tensor->rank != rank)
    return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has rank %d, but the program needs %d", tensor->rank, rank);
  for (int m = 0; m < rank; m++)
    if (tensor->shape[m] < 0 || tensor->shape[m] > INT32_MAX)
      return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has the length %lld along mode %d, outside 0 to 2^31 - 1",
                          (long long)tensor->shape[m], m);
  if (tensor->value_count < 0 || (tensor->value_count && !tensor->values) || (uintptr_t)tensor->values % sizeof(foehn_real))
    return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has missing or misaligned values");
  return FOEHN_OK;
}

FOEHN_STATIC int foehn_check_crd(foehn_program *program, const foehn_slot *slot, const foehn_level *level, int64_t count,
                                 int mode, int64_t length) {
  if (level->crd_count != count || (count && !level->crd))
    return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "needs %lld indices along mode %d, but has %lld", (long long)count,
                        mode, (long long)(level->crd ? level->crd_count : 0));
  for (int64_t p = 0; p < count; p++)
    if (level->crd[p] < 0 || level->crd[p] >= length)
      return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has an index outside 0 to %lld along mode %d, at position %lld",
                          (long long)length - 1, mode, (long long)p);
  return FOEHN_OK;
}

/* Whether the loops can trust the arrays of a slot whose shape has been checked. */
FOEHN_STATIC int foehn_check_levels(foehn_program *program, const foehn_slot *slot) {
  const foehn_level *const levels = slot->tensor.levels;
  const char *const kinds = slot->container->levels;
  int64_t count = 1;
  for (int l = 0; kinds[l]; l++) {
    const int64_t *const pos = levels[l].pos;
    if (kinds[l] == 'c') {
      if (!pos || levels[l].pos_count != count + 1 || pos[0] != 0)
        return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "needs %lld positions in level %d, starting with 0", (long long)count + 1, l);
      for (int64_t p = 0; p < count; p++)
        if (pos[p] > pos[p + 1])
          return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "has positions that fall in level %d, after number %lld", l, (long long)p);
      count = pos[count];
    }
    if (kinds[l] == 'd')
      count = foehn_times(count, foehn_length(slot, l));
    else if (foehn_check_crd(program, slot, &levels[l], count, slot->container->modes[l], foehn_length(slot, l)))
      return FOEHN_BAD_TENSOR;
  }
  if (slot->tensor.value_count != count)
    return foehn_refuse(program, slot, FOEHN_BAD_TENSOR, "needs %lld values, but has %lld", (long long)count,
                        (long long)slot->tensor.value_count);
  for (int l = 0; kinds[l]; l++) {
    const int last = foehn_last_singleton(slot, l);
    for (int64_t above = 0; kinds[l] == 'c' && above + 1 < levels[l].pos_count; above++)
      for (int64_t p = levels[l].pos[above] + 1; p < levels[l].pos[above + 1]; p++) {
        int at = l;
        while (at < last && levels[at].crd[p - 1] == levels[at].crd[p]) at++;
        if (levels[at].crd[p - 1] >= levels[at].crd[p])
          return foehn_refuse(program, slot, FOEHN_UNSORTED, "has indices that repeat or are out of order in level %d, at position %lld",
                              at, (long long)p);
      }
  }
  return FOEHN_OK;
}
