/* A host with traps, upward rounding and flush-to-zero, which also forks. It runs guest.cpp. */
#define _GNU_SOURCE
#include <assert.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <omp.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "guest.h"

enum { NI = 19, NJ = 12, NK = 5, FLUSH_TO_ZERO = 0x8040 };
static double x[NK][NJ][NI], d[NK][NJ][NI], want[NK][NJ][NI];

static void run_and_compare(void) {
  double y[NK][NJ][NI];
  const foehn_domain domain = {.size = {NI, NJ, NK}};
  foehn_field fields[3];
  void *const data[] = {x, d, y};
  for (int f = 0; f < 3; f++) fields[f] = (foehn_field){data[f], FOEHN_F64, {NI, NJ, NK}, {1, NI, NI * NJ}};
  guarded_object *const op = guarded_create(&domain);
  assert(!guarded_run_fields(op, fields) && !memcmp(y, want, sizeof y));
  guarded_destroy(op);
}

int main(void) {
  /* Sums round, some values are subnormal, and some divisors zero. Both calls are exact on 1. */
  for (int j = 0; j < NJ; j++)
    for (int i = 0; i < NI; i++) {
      double sum = 0;
      for (int k = 0; k < NK; k++) {
        const double a = x[k][j][i] = i % 2 ? 1.0 / (i + j + k) : DBL_MIN / (8 + k);
        const double b = d[k][j][i] = (i + 2 * j + k) % 4 - 1;
        if (k) sum += a;
        want[k][j][i] = (b != 0 ? a / b : sum) + (b > 1 ? CALL(b - 1) * a : a);
      }
    }

  /* LLVM's OpenMP raises the inexact flag as it sets itself up, which is no part of a run. */
  assert(omp_get_max_threads() > 1);
  feclearexcept(FE_ALL_EXCEPT), fesetround(FE_UPWARD), feenableexcept(FE_ALL_EXCEPT);
  const unsigned mode = (_mm_getcsr() & ~0x3fu) | FLUSH_TO_ZERO;
  _mm_setcsr(mode);
  run_and_compare();
#pragma omp parallel
  {
    /* Each of the host's threads may also run an object of its own. */
    run_and_compare();
    assert(_mm_getcsr() == mode && fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT));
  }

  /* A flag of the host's own stays. */
  fedisableexcept(FE_ALL_EXCEPT), feraiseexcept(FE_INVALID);
  run_and_compare();
  assert(fetestexcept(FE_ALL_EXCEPT) == FE_INVALID);

  int status = 0;
  if (!fork()) alarm(60), run_and_compare(), _exit(0);
  assert(wait(&status) > 0 && status == 0);
  run_and_compare();
  return 0;
}
