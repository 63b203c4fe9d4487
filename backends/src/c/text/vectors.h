#ifndef FOEHN_VECTORS_1
#define FOEHN_VECTORS_1
/* Define FOEHN_VECTOR_BYTES as 16, 32 or 64 to choose the width, or as 0 for no vectors. */
#ifndef FOEHN_VECTOR_BYTES
#if !defined(__GNUC__)
#define FOEHN_VECTOR_BYTES 0
#elif defined(__AVX512F__)
#define FOEHN_VECTOR_BYTES 64
#elif defined(__AVX__)
#define FOEHN_VECTOR_BYTES 32
#elif defined(__SSE2__) || defined(__aarch64__) || defined(__VSX__)
#define FOEHN_VECTOR_BYTES 16
#else
#define FOEHN_VECTOR_BYTES 0
#endif
#endif

/* FOEHN_X86 is the width in bits if there are intrinsics for it, and FOEHN_MM names one. */
#if FOEHN_VECTOR_BYTES == 64 && defined(__AVX512F__)
#include <immintrin.h>
#define FOEHN_X86 512
#define FOEHN_MM(name) _mm512_##name
#elif FOEHN_VECTOR_BYTES == 32 && defined(__AVX__)
#include <immintrin.h>
#define FOEHN_X86 256
#define FOEHN_MM(name) _mm256_##name
#elif FOEHN_VECTOR_BYTES == 16 && defined(__SSE2__)
#include <emmintrin.h>
#define FOEHN_X86 128
#define FOEHN_MM(name) _mm_##name
#else
#define FOEHN_X86 0
#endif

/* A type ending in v has as many lanes as a register has doubles, and in w as it has floats. */
#if FOEHN_VECTOR_BYTES
#define FOEHN_V (FOEHN_VECTOR_BYTES / 8)
#define FOEHN_W (FOEHN_VECTOR_BYTES / 4)
#define FOEHN_VECTOR(bytes) __attribute__((vector_size(bytes)))
#define FOEHN_LANE(x, lane) (x)[lane]
#define FOEHN_UNROLLED _Pragma("GCC unroll 16")
#define FOEHN_PREFETCH(address) __builtin_prefetch((const void *)(address))
#else
#define FOEHN_V 1
#define FOEHN_W 1
#define FOEHN_VECTOR(bytes)
#define FOEHN_LANE(x, lane) (x)
#define FOEHN_UNROLLED
#define FOEHN_PREFETCH(address) (void)(address)
#endif

/* Where an element of f would be, even outside the array. */
#define FOEHN_ADDRESS(f, i, j, k) ((uintptr_t)f + (uintptr_t)((i) * f##_si + (j) * f##_sj + (k) * f##_sk) * sizeof *f)

#if FOEHN_X86
#define FOEHN_DRAIN() _mm_sfence()
#else
#define FOEHN_DRAIN() (void)0
#endif

/* A row runs in up to three stretches: one vector up to the first aligned point, the whole vectors,
   and one vector that is moved back to end with the row. The first and last overlap the others,
   and store only the lanes from `first` to `end`. */
typedef struct foehn_stretch { int64_t from, to; int first, end; } foehn_stretch;

FOEHN_INLINE foehn_stretch foehn_stretch_from(int64_t at, int64_t end, int width) {
  const int64_t rest = (end - at) & (width - 1);
  const foehn_stretch whole = {at, end - rest, 0, width}, last = {end - width, end, (int)(width - rest), width};
  return whole.to > at ? whole : last;
}

/* p is the address of the row's first point in the array to align with. */
FOEHN_INLINE foehn_stretch foehn_first_stretch(int64_t at, int64_t end, uintptr_t p, size_t size, int width) {
  const foehn_stretch head = {at, at + width, 0, width - (int)(p / size % (size_t)width)};
  return head.end < width ? head : foehn_stretch_from(at, end, width);
}

FOEHN_INLINE bool foehn_next_stretch(foehn_stretch *lanes, int64_t end, int width) {
  const int64_t done = lanes->to - width + lanes->end;
  if (done == end) return false;
  *lanes = foehn_stretch_from(done, end, width);
  return true;
}

#define FOEHN_IS_WHOLE(lanes, width) FOEHN_LIKELY((lanes).end - (lanes).first == (width))

FOEHN_INLINE foehn_stretch foehn_whole(int width) {
  const foehn_stretch whole = {0, width, 0, width};
  return whole;
}

/* Rows that are aligned alike run together, stretch by stretch. Beyond the cache their first
   vectors would each wait for memory. */
#define FOEHN_RUN_TOGETHER(first, stride, large, width) ((stride) % (width) == 0 && (!(large) || FOEHN_IS_WHOLE(first, width)))

/* Runs the block that follows once, with `pace` set. Unrolled, each copy knows its own. */
enum { FOEHN_SMALL, FOEHN_LARGE, FOEHN_PARTIAL };
#define FOEHN_AT_ITS_PACE(stretch, large, width) \
  FOEHN_UNROLLED for (int pace = 0; pace <= FOEHN_PARTIAL; pace++) \
    if (pace == (!FOEHN_IS_WHOLE(stretch, width) ? FOEHN_PARTIAL : (large) ? FOEHN_LARGE : FOEHN_SMALL))

FOEHN_INLINE foehn_stretch foehn_paced(foehn_stretch lanes, int pace, int width) {
  const foehn_stretch one = {lanes.from, lanes.from + width, lanes.first, lanes.end}, all = {lanes.from, lanes.to, 0, width};
  return pace == FOEHN_PARTIAL ? one : all;
}
#endif
