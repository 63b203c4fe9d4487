/* Whether a truth value is set in any of the first lanes. */
FOEHN_INLINE bool $NAME($V m, int count) {
#if FOEHN_X86
  return FOEHN_IF_AVX512(m, FOEHN_MM(movemask_$P)(($REAL)m)) & ((1 << count) - 1);
#else
  int64_t r = 0;
  FOEHN_UNROLLED for (int l = 0; l < $N; l++) if (l < count) r |= FOEHN_LANE(m, l);
  return r != 0;
#endif
}
