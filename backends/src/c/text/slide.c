/* The last lane of `before`, and then all but the last of `next`. */
FOEHN_INLINE $V $NAME($V before, $V next, foehn_strip lanes) {
  if (lanes.step == 1) return before;
#if FOEHN_X86 == 512
  return ($V)_mm512_mask_alignr_epi$BITS((__m512i)next, -1, (__m512i)next, (__m512i)before, $N - 1);
#elif FOEHN_X86 == 256 && defined(__AVX2__)
  const __m256i middle = (__m256i)_mm256_permute2f128_$P(before, next, 0x21);
  return ($V)_mm256_alignr_epi8((__m256i)next, middle, 16 - $BITS / 8);
#else
$GENERAL
#endif
}
