/* Whether a truth value is set in any lane. A `step` of 1 computes only the first. */
FOEHN_INLINE bool $NAME($V m, int step) {
#if FOEHN_X86
  return FOEHN_IF_AVX512(m, FOEHN_MM(movemask_$P)(($REAL)m)) & (step == 1 ? 1 : -1);
#else
  int64_t r = 0;
  FOEHN_UNROLLED for (int l = 0; l < $N; l++) if (l < step) r |= FOEHN_LANE(m, l);
  return r != 0;
#endif
}
