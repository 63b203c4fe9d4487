/* Whether a truth value is set in any lane from `first` up to `end`. */
FOEHN_INLINE bool $NAME($V m, int first, int end) {
#if FOEHN_X86
  return FOEHN_IF_AVX512(m, FOEHN_MM(movemask_$P)(($REAL)m)) & ((1 << end) - (1 << first));
#else
  int64_t r = 0;
  FOEHN_UNROLLED for (int l = 0; l < $N; l++) if (first <= l && l < end) r |= FOEHN_LANE(m, l);
  return r != 0;
#endif
}
