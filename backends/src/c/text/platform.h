#ifndef FOEHN_PLATFORM_1
#define FOEHN_PLATFORM_1
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <unistd.h>
#endif

#if FLT_EVAL_METHOD == 2
#error "x87 arithmetic rounds differently; compile with -msse2 -mfpmath=sse"
#endif

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#define FOEHN_PARALLEL _Pragma("omp parallel for schedule(static) num_threads(threads)")
#define FOEHN_THREADS omp_get_max_threads()
#define FOEHN_THREAD omp_get_thread_num()
#else
#define FOEHN_PARALLEL (void)threads;
#define FOEHN_THREADS 1
#define FOEHN_THREAD 0
#endif

#ifdef __GNUC__
#define FOEHN_INLINE static inline __attribute__((always_inline, unused))
#define FOEHN_STATIC static __attribute__((noinline, unused))
#define FOEHN_LIKELY(x) __builtin_expect((x), 1)
#else
#define FOEHN_INLINE static inline
#define FOEHN_STATIC static inline
#define FOEHN_LIKELY(x) (x)
#endif

/* The element of array f at a point, counted from the first point of the compute domain. */
#define FOEHN_AT(f, i, j, k) f[(i) * f##_si + (j) * f##_sj + (k) * f##_sk]
#endif
