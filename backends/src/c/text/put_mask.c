FOEHN_INLINE void $NAME($E *p, $V x) {
#if FOEHN_X86 == 512
  _mm512_mask_cvtepi$WIDTH_storeu_epi8(p, ($V)-1, _mm512_maskz_set1_epi$WIDTH(x, 1));
#elif FOEHN_X86
  /* Byte l keeps bit l, which a carry then moves to its top. */
  const uint64_t ones = 0x0101010101010101, kept = (uint64_t)FOEHN_MM(movemask_$P)(($REAL)x) * ones & 0x8040201008040201;
  const uint64_t bytes = (kept + 0x7f * ones) >> 7 & ones;
  memcpy(p, &bytes, $N);
#else
  for (int l = 0; l < $N; l++) p[l] = FOEHN_LANE(x, l) != 0;
#endif
}
