/* Matrix products by a library. */

/* target = scale * left * right for each matrix of a batch, or += if it adds. */
typedef struct foehn_product {
  int target, left, right;
  bool is_left_transposed, is_right_transposed, adds;
  foehn_real scale;
  int64_t batch, rows, columns, inner;
} foehn_product;

typedef int foehn_routine(foehn_program *program, const foehn_product *product);
typedef struct foehn_library_job {
  foehn_routine *routine;
  foehn_program *program;
  const foehn_product *product;
  int *status;
} foehn_library_job;

FOEHN_STATIC void foehn_run_routine(const void *library_job, int thread, int threads) {
  const foehn_library_job *const job = (const foehn_library_job *)library_job;
  (void)thread, (void)threads;
  *job->status = job->routine(job->program, job->product);
}

/* Calls a routine in the default floating-point mode. The library may start threads of its own. */
FOEHN_STATIC int foehn_multiply(foehn_routine *routine, foehn_program *program, const foehn_product *product) {
  int status = FOEHN_OK;
  const foehn_library_job job = {routine, program, product, &status};
  foehn_launch(foehn_run_routine, &job, 1);
  return status;
}

/* Prepares the target. `is_done` says that there is nothing to multiply, which libraries refuse. */
FOEHN_STATIC int foehn_start_product(foehn_program *program, const foehn_product *p, bool *is_done) {
  foehn_slot *const target = &program->slots[p->target];
  if (foehn_prepare(program, target)) return FOEHN_NO_MEMORY;
  if (p->rows > INT32_MAX || p->columns > INT32_MAX || p->inner > INT32_MAX)
    return foehn_refuse(program, target, FOEHN_LIBRARY_FAILED, "is too large for the library's 32-bit indices");
  *is_done = !program->slots[p->left].tensor.value_count || !program->slots[p->right].tensor.value_count;
  if (*is_done && !p->adds && target->tensor.value_count)
    memset(target->tensor.values, 0, (size_t)target->tensor.value_count * sizeof(foehn_real));
  return FOEHN_OK;
}

#define FOEHN_VALUES(program, slot) ((foehn_real *)(program)->slots[slot].tensor.values)

FOEHN_STATIC int foehn_dense_by_dense(foehn_program *program, const foehn_product *p) {
  bool is_done = false;
  const int status = foehn_start_product(program, p, &is_done);
  if (status || is_done) return status;
  const int m = (int)p->rows, n = (int)p->columns, k = (int)p->inner;
  const bool turned = p->is_left_transposed;
  for (int64_t b = 0; b < p->batch; b++) {
    const foehn_real *const left = FOEHN_VALUES(program, p->left) + b * m * k;
    const foehn_real *const right = FOEHN_VALUES(program, p->right) + b * k * n;
    foehn_real *const target = FOEHN_VALUES(program, p->target) + b * m * n;
    if (n == 1)
      cblas_$Tgemv(CblasRowMajor, turned ? CblasTrans : CblasNoTrans, turned ? k : m, turned ? m : k, p->scale, left,
                  turned ? m : k, right, 1, p->adds, target, 1);
    else
      cblas_$Tgemm(CblasRowMajor, turned ? CblasTrans : CblasNoTrans, p->is_right_transposed ? CblasTrans : CblasNoTrans, m, n, k,
                  p->scale, left, turned ? m : k, right, p->is_right_transposed ? k : n, p->adds, target, n);
  }
  return FOEHN_OK;
}
