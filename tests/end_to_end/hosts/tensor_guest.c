/* A host with traps, upward rounding and flush-to-zero, for the program
   y(i) = A(i,j) * x(j) / d(i); S(j,i) = A(i,j) * x(j). */
#define _GNU_SOURCE
#include <assert.h>
#include <fenv.h>
#include <float.h>
#include <omp.h>
#include <string.h>
#include <xmmintrin.h>

#include "op.h"

enum { N = 20000, FLUSH_TO_ZERO = 0x8040 };
static int32_t indices[2 * N];
static double entries[2 * N], x[N], d[N], want_y[N], want_s[N];

static void run_and_compare(void) {
  const foehn_level level = {0, indices, 0, 2 * N};
  const foehn_tensor a = {FOEHN_F64, 2, {N, N}, {level, level}, entries, 2 * N};
  const foehn_tensor vector = {FOEHN_F64, 1, {N}, {{0}}, x, N}, divisor = {FOEHN_F64, 1, {N}, {{0}}, d, N};
  op_object *const op = op_create();
  assert(!op_pack(op, "A", &a) && !op_set(op, "x", &vector) && !op_set(op, "d", &divisor));
  for (int run = 0; run < 2; run++) {
    assert(!op_run(op));
    const foehn_tensor *const s = op_get(op, "S");
    assert(!memcmp(op_get(op, "y")->values, want_y, sizeof want_y));
    assert(s->value_count == N && !memcmp(s->values, want_s, sizeof want_s));
  }
  op_destroy(op);
}

int main(void) {
  /* A diagonal that is listed twice. Sums round, some values are subnormal, and some divisors zero. */
  for (int i = 0; i < N; i++) {
    indices[i] = indices[N + i] = i;
    entries[i] = i % 2 ? 1.0 / i : DBL_MIN / 8, entries[N + i] = entries[i] / 3;
    x[i] = 1 + 1.0 / (i + 3), d[i] = i % 7;
    want_s[i] = (entries[i] + entries[N + i]) * x[i], want_y[i] = want_s[i] / d[i];
  }

  /* LLVM's OpenMP raises the inexact flag as it sets itself up, which is no part of a run. */
  assert(omp_get_max_threads() > 1);
  /* The team starts during the run, and must get the host's mode as it would without foehn. */
  feclearexcept(FE_ALL_EXCEPT), fesetround(FE_UPWARD), feenableexcept(FE_ALL_EXCEPT);
  const unsigned mode = (_mm_getcsr() & ~0x3fu) | FLUSH_TO_ZERO;
  _mm_setcsr(mode);
  run_and_compare();
  assert(_mm_getcsr() == mode);
#pragma omp parallel
  {
    assert(_mm_getcsr() == mode && fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT));
    /* Each of the host's threads may also run an object of its own. */
    run_and_compare();
  }
  return 0;
}
