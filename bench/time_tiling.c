/* Runs examples/loops/jacobi.cpp for some steps, and prints the seconds and a hash of the bits.
   With TILED, the time loop is inside jacobi_run. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "jacobi.h"

int main(int count, char **arguments) {
  if (count != 3) return 2;
  const int64_t points = atoi(arguments[1]), size = points + 2, stride = (size + 7) / 8 * 8 + 16;
  const int steps = atoi(arguments[2]);
  const size_t huge = 2 << 20, bytes = ((size_t)(stride * size + 512) * 8 / huge + 1) * huge;
  foehn_field fields[2];
  for (int f = 0; f < 2; f++) {
    /* Rows start a cache line, and the two fields start in different sets of the cache. */
    double *const memory = aligned_alloc(huge, bytes), *const data = memory + 7 + 256 * f;
    madvise(memory, bytes, MADV_HUGEPAGE);
    for (int64_t at = 0; at < stride * size; at++) data[at] = 1.0 + (double)(at * at % 1009);
    fields[f] = (foehn_field){data, FOEHN_F64, {size, size, 1}, {1, stride, stride * size}};
  }
  const foehn_domain domain = {.size = {size, size, 1}, .halo_low = {1, 1}, .halo_high = {1, 1}};
  jacobi_object *const op = jacobi_create(&domain);

  int status = FOEHN_OK;
  const double start = omp_get_wtime();
#ifdef TILED
  jacobi_set_steps(op, steps);
  status = jacobi_run(op, &fields[0], &fields[1]);
#else
  for (int t = 0; t < steps; t++) status |= jacobi_run(op, &fields[t % 2], &fields[1 - t % 2]);
#endif
  const double seconds = omp_get_wtime() - start;

  uint64_t hash = 0, bits;
  for (int f = 0; f < 2; f++)
    for (int64_t at = 0; at < stride * size; at++) {
      memcpy(&bits, (double *)fields[f].data + at, sizeof bits);
      hash = (hash ^ bits) * 0x100000001b3;
    }
  printf("%f %016llx\n", seconds, (unsigned long long)hash);
  return status;
}
