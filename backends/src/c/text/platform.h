#ifndef FOEHN_PLATFORM_1
#define FOEHN_PLATFORM_1
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <pthread.h>
#include <unistd.h>
#endif

#if FLT_EVAL_METHOD == 2
#error "x87 arithmetic rounds differently; compile with -msse2 -mfpmath=sse"
#endif

#ifdef _OPENMP
#include <omp.h>
#define FOEHN_THREADS omp_get_max_threads()
#else
#define FOEHN_THREADS 1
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
#endif
