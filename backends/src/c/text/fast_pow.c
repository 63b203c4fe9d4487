/* pow(x, y) = exp(y log(x)) for positive x. The error grows with |y log(x)|. */
FOEHN_INLINE $V $NAME($V x, $V y, int count) {
#if FOEHN_VECTOR_BYTES
  const $V zero = {0};
  const $M is_zero = (($M)x == 0) & ($M)(y > 0);
  if (FOEHN_LIKELY($ALL((($M)(x > 0) & ($M)(x <= $LIMITS_MAX) & ($M)(y - y == 0)) | is_zero))) {
    const $V base = ($V)(($M)x | (($M)(zero + 1) & is_zero));
    return ($V)(($M)$EXP(y * $LOG(base, count), count) & ~is_zero);
  }
#endif
  return $EXACT(x, y, count);
}
