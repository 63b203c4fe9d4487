/* exp(x) = 2^n exp(r), with |r| at most half of ln 2, where a short series is exact enough. */
FOEHN_INLINE $V $NAME($V x, int count) {
#if FOEHN_VECTOR_BYTES
  const $T limit = $LARGEST_EXPONENT, round = $ROUND;
  const $M is_tiny = ($M)(x < -limit - 60);
  if (FOEHN_LIKELY($ALL(($M)(x < limit) & (($M)(x > -limit) | is_tiny)))) {
    const $V shifted = x * ($T)1.4426950408889634 + round, n = shifted - round;
    const $V r = x - n * ($T)$LN2_HIGH - n * ($T)$LN2_LOW, r2 = r * r;
    const $V scale = ($V)(((($M)shifted + $BIAS) & (2 * $BIAS + 1)) << $MANTISSA);
    return ($V)(($M)((1 + (r + r2 * ($SERIES))) * scale) & ~is_tiny);
  }
#endif
  return $EXACT(x, count);
}
