/* Reads arrays through Python's buffer protocol. The module passes in the few functions of
   Python's stable ABI that this takes, so the library needs no Python to build or to load. */

typedef struct foehn_py_buffer {
  void *data, *owner;
  ptrdiff_t bytes, element;
  int is_readonly, rank;
  char *format;
  ptrdiff_t *shape, *strides, *suboffsets;
  void *internal;
} foehn_py_buffer;

typedef struct foehn_py_api {
  void *(*tuple_item)(void *tuple, ptrdiff_t index);
  int (*get_buffer)(void *object, foehn_py_buffer *buffer, int flags);
  void (*release_buffer)(foehn_py_buffer *buffer);
  void (*clear_error)(void);
  void *(*release_gil)(void);
  void (*acquire_gil)(void *state);
  void *(*type_of)(void *object);
  void (*release)(void *object);
  void *ndarray;
} foehn_py_api;

typedef struct foehn_py_param { bool is_written; int data_rank; } foehn_py_param;

enum { FOEHN_PY_UNSUITABLE = -1, FOEHN_PY_STRIDED = 0x1c, FOEHN_PY_WRITABLE = 1 };

FOEHN_INLINE bool foehn_py_field(const foehn_param *param, int data_rank, const foehn_py_buffer *buffer, foehn_field *field, foehn_dims *dims) {
  static const char *const codes[] = {"", "?", "h", "il", "lq", "e", "f", "d", "b"};
  static const int shifts[] = {0, 0, 1, 2, 3, 1, 2, 3, 0};
  const int own_rank = param->axes[0] + param->axes[1] + param->axes[2], shift = shifts[param->type];
  const int rank = buffer->rank - data_rank;
  const char *format = buffer->format, *code = codes[param->type];
  int d = 0;
  if (!format || !format[0] || format[1] || (format[0] != code[0] && format[0] != code[1])) return false;
  if (buffer->element != 1 << shift || (rank != 3 && rank != own_rank)) return false;
  field->data = buffer->data;
  field->type = param->type;
  for (int axis = 0; axis < 3; axis++) {
    if (param->axes[axis]) {
      if (buffer->strides[d] & (buffer->element - 1)) return false;
      field->shape[axis] = buffer->shape[d];
      field->stride[axis] = buffer->strides[d++] >> shift;
    } else if (rank == 3 && buffer->shape[d++] != 1) {
      return false;
    }
  }
  for (dims->rank = 0; dims->rank < data_rank; dims->rank++, d++) {
    if (buffer->strides[d] & (buffer->element - 1)) return false;
    dims->shape[dims->rank] = buffer->shape[d];
    dims->stride[dims->rank] = buffer->strides[d] >> shift;
  }
  return true;
}

/* `core` starts the stencil's object. `buffers`, `fields` and `dims` have room for every field. The module
   holds the object's lock. */
FOEHN_STATIC int foehn_py_run(foehn_core *core, int count, const foehn_param *params, const foehn_py_param *uses,
                              int (*run)(void *, const foehn_field *, const foehn_dims *), const foehn_py_api *api, void *tuple,
                              foehn_py_buffer *buffers, foehn_field *fields, foehn_dims *dims) {
  int held = 0, status = 0;
  for (int f = 0; f < count && status == 0; f++) {
    const int flags = FOEHN_PY_STRIDED | (uses[f].is_written ? FOEHN_PY_WRITABLE : 0);
    void *const array = api->tuple_item(tuple, f), *const type = api->type_of(array);
    /* Any other type may hold what its buffer does not show, such as a mask. */
    const bool is_plain = type == api->ndarray;
    api->release(type);
    if (!is_plain || api->get_buffer(array, &buffers[f], flags) != 0) {
      api->clear_error();
      status = FOEHN_PY_UNSUITABLE;
    } else if (!foehn_py_field(&params[f], uses[f].data_rank, &buffers[held++], &fields[f], &dims[f])) {
      status = FOEHN_PY_UNSUITABLE;
    }
  }
  if (status == 0) {
    void *const state = api->release_gil();
    status = run(core, fields, dims);
    api->acquire_gil(state);
  }
  while (held > 0) api->release_buffer(&buffers[--held]);
  return status;
}
