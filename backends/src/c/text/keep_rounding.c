  /* Where it vectorises, gcc 12 drops a rounding whose result is widened again. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && !defined(__NVCOMPILER)
#ifdef __x86_64__
  __asm__("" : "+xm"(r));
#else
  __asm__("" : "+m"(r));
#endif
#endif
  return r;
