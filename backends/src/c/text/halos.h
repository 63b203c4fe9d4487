#ifndef FOEHN_BOUNDARY_1
#define FOEHN_BOUNDARY_1
/* What fills the halos at both ends of an axis. Only FOEHN_VALUE uses the value. */
enum { FOEHN_KEEP, FOEHN_PERIODIC, FOEHN_ZERO_GRADIENT, FOEHN_VALUE };
typedef struct foehn_boundary { int kind; double value; } foehn_boundary;
#endif
