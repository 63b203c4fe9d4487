/* For long code that rarely runs, which would take the compiler longer than all the rest. */
#if defined(__clang__)
#define $NAME __attribute__((optnone))
#elif defined(__GNUC__) && !defined(__NVCOMPILER) && !defined(__INTEL_COMPILER)
#define $NAME __attribute__((optimize("O0")))
#else
#define $NAME
#endif
