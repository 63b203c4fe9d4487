#ifndef FOEHN_TYPES_1
#define FOEHN_TYPES_1
#include <stdbool.h>
#include <stdint.h>

/* A grid. Axes are in the order i, j, k. Members left at zero give one block with no halo. */
typedef struct foehn_domain {
  int64_t size[3]; /* points, halos included */
  int64_t halo_low[3];
  int64_t halo_high[3];
  int64_t before[2]; /* for one block of a larger grid: the compute points before it */
  int64_t after[2];  /* and after it */
} foehn_domain;

/* FOEHN_BOOL is one byte. FOEHN_F16 is an IEEE half in a uint16_t. */
typedef enum foehn_type {
  FOEHN_BOOL = 1, FOEHN_I16, FOEHN_I32, FOEHN_I64, FOEHN_F16, FOEHN_F32, FOEHN_F64, FOEHN_I8
} foehn_type;

/* An array of any layout. Shape and stride are ignored along an axis that the field lacks. */
typedef struct foehn_field {
  void *data; /* the element at index 0, 0, 0, which is the first halo point */
  foehn_type type;
  int64_t shape[3];
  int64_t stride[3]; /* in elements */
} foehn_field;

/* What a run returns. After a failure nothing has been written. */
enum {
  FOEHN_OK, FOEHN_NO_MEMORY, FOEHN_BAD_DOMAIN, FOEHN_BAD_FIELD, FOEHN_BAD_LEVEL, FOEHN_OVERLAP
};
#endif
