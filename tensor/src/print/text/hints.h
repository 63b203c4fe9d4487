
#ifdef _OPENMP
#define FOEHN_PRAGMA(text) _Pragma(#text)
#else
#define FOEHN_PRAGMA(text)
#endif
#define FOEHN_SIMD FOEHN_PRAGMA(omp simd)

#ifdef __GNUC__
#define FOEHN_LANES _Pragma("GCC unroll 32")
#define FOEHN_FETCH(array, at) __builtin_prefetch((const void *)((uintptr_t)array + (uintptr_t)(at) * sizeof *array))
#else
#define FOEHN_LANES
#define FOEHN_FETCH(array, at) (void)(array), (void)(at)
#endif
