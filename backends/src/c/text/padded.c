/* A row whose buffers are padded to whole vectors runs in two strips that share one copy of the body:
   its whole vectors, and one vector for the rest. */
FOEHN_INLINE foehn_strip foehn_padded(int64_t from, int64_t to, bool is_large, int width) {
  const int64_t rest = (to - from) % width;
  const foehn_strip whole = {from, to - rest, width, 0, width, 0, 0, is_large}, part = {from, to, width, 0, (int)rest, 0, 0, false};
  return to - from >= width ? whole : part;
}
#define FOEHN_FOR_PADDED(low, high, width) \
  for (foehn_strip lanes = foehn_padded(low, high, job->is_large, width); lanes.from < lanes.to; lanes = foehn_padded(lanes.to, high, false, width))
