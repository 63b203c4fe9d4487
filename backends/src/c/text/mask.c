typedef FOEHN_IF_AVX512(__mmask$COUNT, $B) $NAME;
FOEHN_INLINE $NAME $NAME_of($B x) { return FOEHN_IF_AVX512(_mm512_test_epi$WIDTH_mask((__m512i)x, (__m512i)x), x); }
FOEHN_INLINE $B $NAME_bits($NAME m) { return FOEHN_IF_AVX512(($B)_mm512_maskz_set1_epi$WIDTH(m, -1), m); }
