/* Sparse products by MKL, through its interface with 32-bit indices. */

/* MKL's threads are lost in a fork, and a child would wait for them for ever. */
static void foehn_mkl_in_child(void) { mkl_set_num_threads(1); }

static void foehn_set_up_mkl(void) {
#if defined(_OPENMP) && defined(__GNUC__) && !defined(__clang__)
  mkl_set_threading_layer(MKL_THREADING_GNU); /* two kinds of OpenMP would fight */
#endif
  pthread_atfork(NULL, NULL, foehn_mkl_in_child);
}

FOEHN_STATIC void foehn_start_mkl(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, foehn_set_up_mkl);
}

typedef struct foehn_csr { sparse_matrix_t handle; MKL_INT *pos; } foehn_csr;

FOEHN_STATIC bool foehn_open_csr(foehn_csr *csr, const foehn_slot *slot) {
  const int last = slot->tensor.rank - 1;
  const foehn_level *const level = &slot->tensor.levels[last];
  if (level->crd_count > INT32_MAX || !(csr->pos = FOEHN_NEW(MKL_INT, level->pos_count))) return false;
  for (int64_t p = 0; p < level->pos_count; p++) csr->pos[p] = (MKL_INT)level->pos[p];
  return !mkl_sparse_$T_create_csr(&csr->handle, SPARSE_INDEX_BASE_ZERO, (MKL_INT)level->pos_count - 1, (MKL_INT)foehn_length(slot, last),
                                  csr->pos, csr->pos + 1, level->crd, (foehn_real *)slot->tensor.values);
}

/* Closes the matrices of a product, and gives its status. */
FOEHN_STATIC int foehn_end_product(foehn_program *program, const foehn_product *p, foehn_csr *matrices, int count, bool is_fine) {
  for (int n = 0; n < count; n++) {
    if (matrices[n].handle) mkl_sparse_destroy(matrices[n].handle);
    free(matrices[n].pos);
  }
  if (is_fine) return FOEHN_OK;
  return foehn_refuse(program, &program->slots[p->target], FOEHN_LIBRARY_FAILED, "is too large for MKL, or MKL failed");
}

FOEHN_STATIC int foehn_sparse_by_dense(foehn_program *program, const foehn_product *p) {
  bool is_done = false;
  const int status = foehn_start_product(program, p, &is_done);
  if (status || is_done) return status;
  const struct matrix_descr general = {SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_FULL, SPARSE_DIAG_NON_UNIT};
  const sparse_operation_t operation = p->is_left_transposed ? SPARSE_OPERATION_TRANSPOSE : SPARSE_OPERATION_NON_TRANSPOSE;
  foehn_real *const right = FOEHN_VALUES(program, p->right), *const target = FOEHN_VALUES(program, p->target);
  const MKL_INT n = (MKL_INT)p->columns;
  foehn_csr left = {NULL, NULL};
  const bool is_fine = foehn_open_csr(&left, &program->slots[p->left]) &&
    !(n == 1 ? mkl_sparse_$T_mv(operation, p->scale, left.handle, general, right, p->adds, target)
             : mkl_sparse_$T_mm(operation, p->scale, left.handle, general, SPARSE_LAYOUT_ROW_MAJOR, right, n, n, p->adds, target, n));
  return foehn_end_product(program, p, &left, 1, is_fine);
}

FOEHN_STATIC int foehn_sparse_by_sparse(foehn_program *program, const foehn_product *p) {
  bool is_done = false;
  const int status = foehn_start_product(program, p, &is_done);
  if (status || is_done) return status;
  foehn_csr csr[2] = {{NULL, NULL}, {NULL, NULL}};
  const bool is_fine = foehn_open_csr(&csr[0], &program->slots[p->left]) && foehn_open_csr(&csr[1], &program->slots[p->right]) &&
    !mkl_sparse_$T_spmmd(SPARSE_OPERATION_NON_TRANSPOSE, csr[0].handle, csr[1].handle, SPARSE_LAYOUT_ROW_MAJOR,
                        FOEHN_VALUES(program, p->target), (MKL_INT)p->columns);
  return foehn_end_product(program, p, csr, 2, is_fine);
}

/* Appends the rows of a result, whose number stands for the coordinates of all dense levels. */
FOEHN_STATIC bool foehn_import(sparse_matrix_t result, const foehn_slot *target, foehn_builder *out) {
  sparse_index_base_t base;
  MKL_INT rows, columns, *starts, *ends, *crd;
  foehn_real *values;
  if (mkl_sparse_order(result) || mkl_sparse_$T_export_csr(result, &base, &rows, &columns, &starts, &ends, &crd, &values)) return false;
  for (MKL_INT row = 0; row < rows; row++) {
    int64_t above[8], rest = row;
    for (int l = out->rank - 2; l >= 0; rest /= foehn_length(target, l--)) above[l] = rest % foehn_length(target, l);
    for (MKL_INT e = starts[row]; e < ends[row]; e++) foehn_append(out, crd[e], values[e]);
    foehn_close(out, out->rank - 1, above);
  }
  return true;
}

FOEHN_STATIC int foehn_all_sparse(foehn_program *program, const foehn_product *p) {
  bool is_done = false;
  const int status = foehn_start_product(program, p, &is_done);
  if (status) return status;
  foehn_slot *const target = &program->slots[p->target];
  foehn_csr csr[3] = {{NULL, NULL}, {NULL, NULL}, {NULL, NULL}};
  foehn_builder out;
  memset(&out, 0, sizeof out);
  out.rank = target->tensor.rank;
  const bool is_fine = is_done ||
    (foehn_open_csr(&csr[0], &program->slots[p->left]) && foehn_open_csr(&csr[1], &program->slots[p->right]) &&
     !mkl_sparse_spmm(SPARSE_OPERATION_NON_TRANSPOSE, csr[0].handle, csr[1].handle, &csr[2].handle) &&
     foehn_import(csr[2].handle, target, &out));
  if (!foehn_end_product(program, p, csr, 3, is_fine)) return foehn_assemble(program, target, &out, true);
  foehn_drop(&out);
  return FOEHN_LIBRARY_FAILED;
}
