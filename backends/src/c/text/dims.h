#ifndef FOEHN_DIMS_1
#define FOEHN_DIMS_1
/* The data dimensions of a field or a table, in the order of their indices. */
typedef struct foehn_dims {
  int64_t rank;
  int64_t shape[6];
  int64_t stride[6]; /* in elements */
} foehn_dims;
#endif
