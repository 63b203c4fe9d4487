  const uint32_t magnitude = x & 0x7fffu;
  const uint32_t bits = (magnitude << 13) + (magnitude >= 0x7c00u ? 0x70000000u : 0x38000000u);
  float r;
  memcpy(&r, &bits, sizeof r);
  if (magnitude < 0x400u) r = (float)magnitude / 16777216.0f; /* subnormal */
  return x & 0x8000u ? -r : r;
