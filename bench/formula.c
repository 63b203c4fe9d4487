/* The formula of kernels/physics.rs, for gcc to vectorise with glibc's vector library. */
#include <math.h>

void formula(const double *restrict x, double *restrict y, long count) {
#pragma omp parallel for simd
  for (long n = 0; n < count; n++) y[n] = exp(-x[n]) * pow(x[n], 1.7) + log(x[n]) * tanh(x[n]);
}
