$HEAD {
#if FOEHN_X86 == 512 && (__GNUC__ >= 9 || defined(__clang__))
  typedef int64_t offsets FOEHN_VECTOR($N * 8);
  const offsets lane = {$LANES};
  const offsets at = lane * stride$TERMS;
  const unsigned wanted = (1u << lanes.end) - 1;
$GATHER
#else
$GENERAL
#endif
}
