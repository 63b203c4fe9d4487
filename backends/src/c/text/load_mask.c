FOEHN_INLINE $V $NAME(const $E *p, foehn_strip lanes) {
#if FOEHN_X86 >= 256 && defined(__AVX2__)
  __m128i b = _mm_cvtsi32_si128(*p);
  if (lanes.step > 1) memcpy(&b, p, $N);
  return FOEHN_IF_AVX512($V_of(($B)_mm512_maskz_cvtepu8_epi$WIDTH(($V)-1, b)), ($B)_mm256_cvtepu8_epi$WIDTH(b) != 0);
#else
$GENERAL
#endif
}
