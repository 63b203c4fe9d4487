#ifndef FOEHN_VECTORS_2
#define FOEHN_VECTORS_2
/* Define FOEHN_VECTOR_BYTES as 16, 32 or 64 to choose the width, or as 0 for no vectors. */
#if defined(FOEHN_VECTOR_BYTES)
#elif defined(__GNUC__) && defined(__AVX512F__)
#define FOEHN_VECTOR_BYTES 64
#elif defined(__GNUC__) && defined(__AVX__)
#define FOEHN_VECTOR_BYTES 32
#elif defined(__GNUC__) && (defined(__SSE2__) || defined(__aarch64__) || defined(__VSX__))
#define FOEHN_VECTOR_BYTES 16
#else
#define FOEHN_VECTOR_BYTES 0
#endif

/* FOEHN_X86 is the width in bits if there are intrinsics for it, and FOEHN_MM names one. */
#if FOEHN_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define FOEHN_ON(avx512, avx, sse2, other, none) avx512
#elif FOEHN_VECTOR_BYTES == 32 && defined(__AVX__)
#define FOEHN_ON(avx512, avx, sse2, other, none) avx
#elif FOEHN_VECTOR_BYTES == 16 && defined(__SSE2__)
#define FOEHN_ON(avx512, avx, sse2, other, none) sse2
#elif FOEHN_VECTOR_BYTES
#define FOEHN_ON(avx512, avx, sse2, other, none) other
#else
#define FOEHN_ON(avx512, avx, sse2, other, none) none
#endif
#define FOEHN_X86 FOEHN_ON(512, 256, 128, 0, 0)
#define FOEHN_MM(name) FOEHN_ON(_mm512_##name, _mm256_##name, _mm_##name, name, name)
#define FOEHN_IF_AVX512(yes, no) FOEHN_ON(yes, no, no, no, no)
#define FOEHN_IF_SSE2(yes, no) FOEHN_ON(no, no, yes, no, no)
#define FOEHN_IF_X86(yes, no) FOEHN_ON(yes, yes, yes, no, no)
#define FOEHN_IF_VECTORS(yes, no) FOEHN_ON(yes, yes, yes, yes, no)
#if FOEHN_X86
#include <immintrin.h>
#endif

/* A type ending in v has as many lanes as a register has doubles, and in w as it has floats. */
#define FOEHN_V FOEHN_IF_VECTORS((FOEHN_VECTOR_BYTES / 8), 1)
#define FOEHN_W FOEHN_IF_VECTORS((FOEHN_VECTOR_BYTES / 4), 1)
#define FOEHN_VECTOR(bytes) FOEHN_IF_VECTORS(__attribute__((vector_size(bytes))), )
#define FOEHN_LANE(x, lane) FOEHN_IF_VECTORS((x)[lane], (x))
#define FOEHN_UNROLLED FOEHN_IF_VECTORS(_Pragma("GCC unroll 64"), )

/* A row runs in up to three strips: its whole vectors, and then one vector for the `head` points
   before them and one for the `tail`. These two lie within the row, and store only the lanes from
   `first` to `end`. A row that is short, or not contiguous, is one strip with a step of one point. */
typedef struct foehn_strip { int64_t from, to; int step, first, end, head, tail; bool is_large; } foehn_strip;

FOEHN_INLINE foehn_strip foehn_next_strip(foehn_strip done, int64_t from, int64_t to, int width) {
  const foehn_strip head = {from, from + width, width, 0, done.head, 0, done.tail, false};
  const foehn_strip tail = {done.tail ? to - width : to, to, width, width - done.tail, width, 0, 0, false};
  return done.head ? head : tail;
}

FOEHN_INLINE foehn_strip foehn_first_strip(int64_t from, int64_t to, int64_t phase, bool is_dense, bool is_large, int width) {
  const int head = (int)(-(from + phase) & (width - 1)), tail = (int)((to + phase) & (width - 1));
  const foehn_strip points = {from, to, 1, 0, 1, 0, 0, false}, whole = {from + head, to - tail, width, 0, width, head, tail, is_large};
  return !is_dense || to - from < width ? points : whole.from < whole.to ? whole : foehn_next_strip(whole, from, to, width);
}

/* The loop over kinds is unrolled, so that each copy of the body knows its kind of strip. The kinds
   are FOEHN_ANY and FOEHN_POINTS, or else those from FOEHN_POINTS up to `last`. */
enum { FOEHN_ANY, FOEHN_POINTS, FOEHN_PART, FOEHN_WHOLE, FOEHN_LARGE };
#define FOEHN_FOR_STRIPS(low, high, phase, is_dense, width, last) \
  for (foehn_strip strip = foehn_first_strip(low, high, phase, is_dense, job->is_large, width); strip.from < strip.to; \
       strip = foehn_next_strip(strip, low, high, width)) \
    FOEHN_UNROLLED for (int kind = last == FOEHN_POINTS ? FOEHN_ANY : FOEHN_POINTS; kind <= last; kind++) \
      if (kind == foehn_kind(strip, width, last))

FOEHN_INLINE int foehn_kind(foehn_strip strip, int width, int last) {
  if (strip.step == 1 || last == FOEHN_POINTS) return strip.step == 1 ? FOEHN_POINTS : FOEHN_ANY;
  return strip.end - strip.first < width ? FOEHN_PART : strip.is_large ? last : FOEHN_WHOLE;
}

/* The same strip, with all that its kind implies as constants. */
FOEHN_INLINE foehn_strip foehn_lanes(foehn_strip strip, int kind, int width) {
  strip.step = kind == FOEHN_POINTS ? 1 : width;
  if (kind == FOEHN_PART) strip.to = strip.from + width;
  if (kind != FOEHN_PART && kind != FOEHN_ANY) strip.first = 0, strip.end = strip.step;
  if (kind != FOEHN_ANY) strip.is_large = kind == FOEHN_LARGE;
  return strip;
}

/* The address of a vector that lies along i or along k. */
#define FOEHN_I(f, i, j, k) (f + ((j) * f##_sj + (k) * f##_sk) + (i) * (lanes.step == 1 ? f##_si : 1))
#define FOEHN_K(f, i, j, k) (f + ((i) * f##_si + (j) * f##_sj) + (k) * (lanes.step == 1 ? f##_sk : 1))

/* For large runs. The address to prefetch may lie outside its array, so it is an integer. */
#define FOEHN_ADDRESS(f, i, j, k) ((uintptr_t)f + (uintptr_t)((i) * f##_si + (j) * f##_sj + (k) * f##_sk) * sizeof *f)
#define FOEHN_FETCH_AHEAD(address) if (lanes.is_large) FOEHN_IF_VECTORS(__builtin_prefetch((const void *)(address)), (void)(address))
#define FOEHN_FETCH_ROWS(from, to, at) FOEHN_UNROLLED for (int l = from; l < to; l++) FOEHN_FETCH_AHEAD(ahead[l] + at)
#define FOEHN_STARTS_LINES(f, x, y) (((uintptr_t)f | (uintptr_t)(f##_s##x | f##_s##y) * sizeof *f) % 64 == 0)
#define FOEHN_DRAIN() FOEHN_IF_X86(_mm_sfence(), (void)0)
#endif
