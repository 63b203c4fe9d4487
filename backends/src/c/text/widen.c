/* Maths functions compute floats as doubles, so a register full of floats has a lower and an upper part. */
#if FOEHN_X86 == 512
FOEHN_INLINE foehn_f64v foehn_widen(foehn_f32v x) { return _mm512_maskz_cvtps_pd(0xff, x); }
FOEHN_INLINE foehn_f32v foehn_narrow(foehn_f64v x) { return _mm512_maskz_cvtpd_ps(0xff, x); }
FOEHN_INLINE foehn_f64v foehn_lower(foehn_f32w x) { return foehn_widen((foehn_f32v)_mm512_maskz_extractf64x4_pd(0xf, (__m512d)x, 0)); }
FOEHN_INLINE foehn_f64v foehn_upper(foehn_f32w x) { return foehn_widen((foehn_f32v)_mm512_maskz_extractf64x4_pd(0xf, (__m512d)x, 1)); }
FOEHN_INLINE foehn_f32w foehn_join(foehn_f64v x, foehn_f64v y) {
  return (foehn_f32w)_mm512_maskz_insertf64x4(0xff, _mm512_castpd256_pd512((__m256d)foehn_narrow(x)), (__m256d)foehn_narrow(y), 1);
}
#elif FOEHN_X86 == 256
FOEHN_INLINE foehn_f64v foehn_widen(foehn_f32v x) { return _mm256_cvtps_pd(x); }
FOEHN_INLINE foehn_f32v foehn_narrow(foehn_f64v x) { return _mm256_cvtpd_ps(x); }
FOEHN_INLINE foehn_f64v foehn_lower(foehn_f32w x) { return foehn_widen(_mm256_castps256_ps128(x)); }
FOEHN_INLINE foehn_f64v foehn_upper(foehn_f32w x) { return foehn_widen(_mm256_extractf128_ps(x, 1)); }
FOEHN_INLINE foehn_f32w foehn_join(foehn_f64v x, foehn_f64v y) {
  return _mm256_insertf128_ps(_mm256_castps128_ps256(foehn_narrow(x)), foehn_narrow(y), 1);
}
#else
#define FOEHN_CONVERTED(type, count, lane) type r = {0}; FOEHN_UNROLLED for (int l = 0; l < count; l++) FOEHN_LANE(r, l) = lane; return r;
FOEHN_INLINE foehn_f64v foehn_widen(foehn_f32v x) { FOEHN_CONVERTED(foehn_f64v, FOEHN_V, FOEHN_LANE(x, l)) }
FOEHN_INLINE foehn_f32v foehn_narrow(foehn_f64v x) { FOEHN_CONVERTED(foehn_f32v, FOEHN_V, (float)FOEHN_LANE(x, l)) }
#if FOEHN_X86
FOEHN_INLINE foehn_f64v foehn_lower(foehn_f32w x) { return _mm_cvtps_pd(x); }
FOEHN_INLINE foehn_f64v foehn_upper(foehn_f32w x) { return _mm_cvtps_pd(_mm_movehl_ps(x, x)); }
FOEHN_INLINE foehn_f32w foehn_join(foehn_f64v x, foehn_f64v y) { return _mm_movelh_ps(_mm_cvtpd_ps(x), _mm_cvtpd_ps(y)); }
#else
FOEHN_INLINE foehn_f64v foehn_lower(foehn_f32w x) { FOEHN_CONVERTED(foehn_f64v, FOEHN_V, FOEHN_LANE(x, l)) }
FOEHN_INLINE foehn_f64v foehn_upper(foehn_f32w x) { FOEHN_CONVERTED(foehn_f64v, FOEHN_V, FOEHN_LANE(x, FOEHN_V + l)) }
FOEHN_INLINE foehn_f32w foehn_join(foehn_f64v x, foehn_f64v y) {
  FOEHN_CONVERTED(foehn_f32w, FOEHN_W, (float)FOEHN_LANE(l < FOEHN_V ? x : y, l % FOEHN_V))
}
#endif
#endif
