/* A temporary. Its origin lies this many bytes into the scratch memory. */
typedef struct foehn_buffer { int64_t origin, si, sj, sk, sd; } foehn_buffer;

FOEHN_INLINE void foehn_place(foehn_buffer *buffer, int64_t origin, int64_t si, int64_t sj, int64_t sk, int64_t sd) {
  buffer->origin = origin, buffer->si = si, buffer->sj = sj, buffer->sk = sk, buffer->sd = sd;
}
