typedef uint64_t foehn_u64v FOEHN_VECTOR(FOEHN_V * 8);
FOEHN_INLINE foehn_u64v foehn_bits(foehn_f64v x) { foehn_u64v r; memcpy(&r, &x, sizeof r); return r; }
FOEHN_INLINE foehn_f64v foehn_real(foehn_u64v x) { foehn_f64v r; memcpy(&r, &x, sizeof r); return r; }

FOEHN_INLINE bool foehn_all(foehn_i1v m) {
#if FOEHN_X86 == 512
  return m == 0xff;
#elif FOEHN_X86
  return FOEHN_MM(movemask_pd)((foehn_f64v)m) == (1 << FOEHN_V) - 1;
#else
  int64_t r = -1;
  FOEHN_UNROLLED for (int l = 0; l < FOEHN_V; l++) r &= FOEHN_LANE(m, l);
  return r != 0;
#endif
}
