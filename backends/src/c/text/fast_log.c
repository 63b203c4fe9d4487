/* log(x) = n ln 2 + 2 atanh(s), with s = (m - 1) / (m + 1) for m within a factor of sqrt 2 of 1. */
FOEHN_INLINE $V $NAME($V x, int count) {
#if FOEHN_VECTOR_BYTES
  if (FOEHN_LIKELY($ALL(($M)(x >= $LIMITS_MIN) & ($M)(x <= $LIMITS_MAX)))) {
    const $V zero = {0}, round = zero + $ROUND;
    const $M exponent = (($M)x - ($M)(zero + ($T)0.7071067811865476)) >> $MANTISSA;
    const $V n = ($V)(($M)round + exponent) - round;
    const $V f = ($V)(($M)x - exponent * (($LANE)1 << $MANTISSA)) - 1;
    const $V s = f / (2 + f), r = s * s, r2 = r * r;
    return n * ($T)$LN2_HIGH + (f - (s * (f - r * ($SERIES)) - n * ($T)$LN2_LOW));
  }
#endif
  return $EXACT(x, count);
}
