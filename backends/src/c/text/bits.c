FOEHN_INLINE foehn_u64v foehn_bits(foehn_f64v x) { foehn_u64v r; memcpy(&r, &x, sizeof r); return r; }
FOEHN_INLINE foehn_f64v foehn_real(foehn_u64v x) { foehn_f64v r; memcpy(&r, &x, sizeof r); return r; }
