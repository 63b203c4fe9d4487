#ifndef FOEHN_TENSOR_TYPES_1
#define FOEHN_TENSOR_TYPES_1
/* A compressed level has both arrays, a singleton level only crd, and a dense level neither. */
typedef struct foehn_level {
  int64_t *pos;
  int32_t *crd;
  int64_t pos_count, crd_count;
} foehn_level;

typedef struct foehn_tensor {
  foehn_type type;
  int rank;
  int64_t shape[8];      /* for each mode */
  foehn_level levels[8]; /* from the outermost */
  void *values;          /* one for each position of the last level */
  int64_t value_count;
} foehn_tensor;

/* FOEHN_UNSORTED: the arrays are sound, but coordinates are out of order or repeat. */
enum { FOEHN_BAD_TENSOR = 16, FOEHN_UNSORTED, FOEHN_LIBRARY_FAILED };
#endif
