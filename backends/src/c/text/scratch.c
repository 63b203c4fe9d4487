FOEHN_STATIC int foehn_allocate(foehn_core *core) {
  const int64_t bytes = core->shared_bytes + foehn_capped_mul(core->private_bytes, core->threads) + 64;
  core->memory = bytes < FOEHN_CAP && (uint64_t)bytes < SIZE_MAX / 2 ? (char *)malloc((size_t)bytes) : NULL;
  if (!core->memory) return foehn_fail(core, FOEHN_NO_MEMORY, "out of memory for at least %lld bytes of temporaries", (long long)bytes);
  core->scratch = core->memory + (64 - (uintptr_t)core->memory % 64) % 64;
  return FOEHN_OK;
}
