/* Linked with --wrap=malloc, so that it sees what the stencils allocate. */
#include <assert.h>
#include <stddef.h>
#include <string.h>

#include "hdiff.h"
#include "vadv.h"

static size_t allocated;
static bool is_memory_full;

void *__real_malloc(size_t bytes);
void *__wrap_malloc(size_t bytes) {
  allocated += bytes;
  return is_memory_full ? NULL : __real_malloc(bytes);
}

static size_t scratch(int64_t rows) {
  const foehn_domain domain = {.size = {256, rows, 80}};
  allocated = 0;
  hdiff_destroy(hdiff_create(&domain));
  vadv_destroy(vadv_create(&domain));
  return allocated;
}

static void expect(hdiff_object *op, const foehn_field *fields, int status, const char *words) {
  assert(hdiff_run_fields(op, fields) == status);
  assert(words ? strstr(hdiff_error(op), words) != NULL : hdiff_error(op) == NULL);
}

int main(void) {
  static double data[3][5][9][23];
  const foehn_domain domain = {.size = {23, 9, 5}, .halo_low = {2, 2, 0}, .halo_high = {2, 2, 0}};
  foehn_field good[3], bad[3];
  for (int n = 0; n < 3; n++) good[n] = (foehn_field){data[n], FOEHN_F64, {23, 9, 5}, {1, 23, 23 * 9}};
  hdiff_object *op = hdiff_create(&domain);

  memcpy(bad, good, sizeof bad);
  bad[1].type = FOEHN_F32;
  expect(op, bad, FOEHN_BAD_FIELD, "field `coeff` holds f32, not f64");
  bad[1] = good[1], bad[1].data = NULL;
  expect(op, bad, FOEHN_BAD_FIELD, "field `coeff` has no data");
  bad[1].data = (char *)data[1] + 4;
  expect(op, bad, FOEHN_BAD_FIELD, "field `coeff` has misaligned data");
  bad[1] = good[1], bad[0].shape[1] = 6;
  expect(op, bad, FOEHN_BAD_FIELD, "field `phi` is too small along j: the stencil reaches 3 beyond its high end");
  bad[0] = good[2];
  expect(op, bad, FOEHN_OVERLAP, "field `out` is written, but overlaps field `phi`");

  allocated = 0;
  expect(op, good, FOEHN_OK, NULL);
  assert(allocated == 0);
  hdiff_destroy(op);

  op = hdiff_create(&(foehn_domain){.size = {23, 9, 5}, .halo_low = {1, 2, 0}, .halo_high = {2, 2, 0}});
  expect(op, good, FOEHN_BAD_FIELD, "along i: the stencil reaches 1 beyond its low end");
  hdiff_destroy(op);
  op = hdiff_create(&(foehn_domain){.size = {23, -1, 5}});
  expect(op, good, FOEHN_BAD_DOMAIN, "along j is negative");
  hdiff_destroy(op);
  is_memory_full = true;
  vadv_object *solver = vadv_create(&domain);
  assert(vadv_run_fields(solver, NULL) == FOEHN_NO_MEMORY && strstr(vadv_error(solver), "out of memory"));
  vadv_destroy(solver);
  is_memory_full = false;
  expect(NULL, good, FOEHN_NO_MEMORY, "out of memory");

  assert(scratch(256) == scratch(25600));
  return 0;
}
