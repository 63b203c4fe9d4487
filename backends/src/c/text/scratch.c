/* A temporary. Its origin lies this many bytes into the scratch memory. */
typedef struct foehn_buffer { int64_t origin, si, sj, sk, sd; } foehn_buffer;

FOEHN_INLINE void foehn_place(foehn_buffer *buffer, int64_t origin, int64_t si, int64_t sj, int64_t sk, int64_t sd) {
  buffer->origin = origin, buffer->si = si, buffer->sj = sj, buffer->sk = sk, buffer->sd = sd;
}

FOEHN_STATIC int foehn_allocate(foehn_core *core) {
  const int64_t bytes = core->shared_bytes + foehn_capped_mul(core->private_bytes, core->threads) + 64;
  core->memory = bytes < FOEHN_CAP && (uint64_t)bytes < SIZE_MAX / 2 ? (char *)malloc((size_t)bytes) : NULL;
  if (!core->memory) return foehn_fail(core, FOEHN_NO_MEMORY, "out of memory for at least %lld bytes of temporaries", (long long)bytes);
  core->scratch = core->memory + (64 - (uintptr_t)core->memory % 64) % 64;
  return FOEHN_OK;
}
