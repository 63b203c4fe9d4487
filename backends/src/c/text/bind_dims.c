/* Checks the data dimensions of a field whose cells have been noted. A wanted length of 0 stands for any. */
FOEHN_STATIC int $NAME(foehn_core *core, const char *name, int element, const foehn_dims *dims, foehn_view *view,
                                 int rank, const int64_t *wanted) {
  if (!dims || dims->rank != rank)
    return foehn_fail(core, FOEHN_BAD_FIELD, "field `%s` has %lld data dimensions, not %d", name, dims ? (long long)dims->rank : 0, rank);
  for (int d = 0; d < rank; d++) {
    const int64_t length = dims->shape[d], stride = dims->stride[d];
    if (wanted[d] ? length != wanted[d] : length < 1 || length > INT32_MAX)
      return foehn_fail(core, FOEHN_BAD_FIELD, "field `%s` has %lld elements along data dimension %d, not %lld%s", name,
                        (long long)length, d, (long long)foehn_max(wanted[d], 1), wanted[d] ? "" : " or more");
    view->stride[3 + d] = stride;
    view->whole.high[3 + d] = view->used.high[3 + d] = view->written.high[3 + d] = length - 1;
    *(stride < 0 ? &view->begin : &view->end) += (uintptr_t)(length - 1) * (uintptr_t)stride * (uintptr_t)element;
  }
  return FOEHN_OK;
}
