#if FOEHN_X86 == 512
typedef __mmask$COUNT $NAME;
FOEHN_INLINE $NAME $NAME_of($B x) { return _mm512_test_epi$WIDTH_mask((__m512i)x, (__m512i)x); }
FOEHN_INLINE $B $NAME_bits($NAME m) { return ($B)_mm512_maskz_set1_epi$WIDTH(m, -1); }
#else
typedef $B $NAME;
#define $NAME_of(x) (x)
#define $NAME_bits(m) (m)
#endif
