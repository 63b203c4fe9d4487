/* Moves memory and does nothing else: sums READS arrays into WRITES arrays, of which the first
   IN_PLACE are among those read. Variant bits: 1 bypasses the cache, 2 prefetches, and 4 makes each
   thread walk two places at once. */
#include <stddef.h>
#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define BYTES 64
#define BYPASS _mm512_stream_pd
#elif defined(__AVX__)
#define BYTES 32
#define BYPASS _mm256_stream_pd
#elif defined(__SSE2__)
#define BYTES 16
#define BYPASS _mm_stream_pd
#else
#define BYTES 16
#define BYPASS(p, x) (*(vec *)(p) = (x))
#endif

typedef double vec __attribute__((vector_size(BYTES)));
enum { ARRAYS = READS + WRITES - IN_PLACE };

static inline __attribute__((always_inline)) void share(vec *const *arrays, size_t first, size_t count, int variant) {
  const size_t ways = variant & 4 ? 2 : 1, length = count / ways;
  vec *a[ARRAYS];
  for (int s = 0; s < ARRAYS; s++) a[s] = arrays[s] + first;
  for (size_t x = 0; x < length; x++)
#pragma GCC unroll 2
    for (size_t way = 0; way < ways; way++) {
      const size_t at = way * length + x;
      vec sum = {0};
#pragma GCC unroll 64
      for (int s = 0; s < READS; s++) {
        if (variant & 2) __builtin_prefetch(a[s] + at + 2048 / BYTES);
        sum += a[s][at];
      }
#pragma GCC unroll 64
      for (int s = READS - IN_PLACE; s < ARRAYS; s++) {
        if (variant & 1) BYPASS((double *)(a[s] + at), sum);
        else a[s][at] = sum;
      }
    }
  __sync_synchronize();
}

void stream(vec *const *arrays, size_t bytes, int variant) {
#pragma omp parallel
  {
    size_t first = 0, count = bytes / BYTES;
#ifdef _OPENMP
    count /= omp_get_num_threads();
    first = count * omp_get_thread_num();
#endif
#define VARIANT(n) if (variant == n) share(arrays, first, count, n);
    VARIANT(0) VARIANT(1) VARIANT(2) VARIANT(3) VARIANT(4) VARIANT(5) VARIANT(6) VARIANT(7)
  }
}
