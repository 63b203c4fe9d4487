/* What only C can ask of fill_halos: blocks of a larger grid, and arguments that make no sense. */
#include <assert.h>
#include <string.h>

#include "edges.h"

/* The compute domain has j from 2 to 4. */
static float row[9];

static int fill(int64_t before, int kind, const foehn_field *field, const char *words) {
  const foehn_domain domain = {{7, 9, 3}, {3, 2, 1}, {2, 4, 1}, {0, before}, {0, 5}};
  const foehn_boundary along[3] = {{FOEHN_PERIODIC, 0}, {kind, 0.5}, {FOEHN_KEEP, 0}};
  edges_object *const op = edges_create(&domain);
  for (int j = 0; j < 9; j++) row[j] = (float)j;
  const int status = edges_fill_halos(op, along, NULL, field, NULL, NULL, NULL, NULL);
  assert(words ? strstr(edges_error(op), words) != NULL : edges_error(op) == NULL);
  edges_destroy(op);
  return status;
}

int main(void) {
  const foehn_field good = {row, FOEHN_F32, {0, 9, 0}, {0, 1, 0}};
  foehn_field bad = good;
  assert(fill(0, FOEHN_ZERO_GRADIENT, &good, NULL) == FOEHN_OK && row[0] == 2 && row[1] == 2 && row[5] == 5);
  assert(fill(0, FOEHN_VALUE, &good, NULL) == FOEHN_OK && row[0] == 0.5f && row[1] == 0.5f);
  assert(fill(6, FOEHN_VALUE, &good, NULL) == FOEHN_OK && row[0] == 0 && row[1] == 1);
  assert(fill(0, FOEHN_PERIODIC, &good, "along j is periodic") == FOEHN_BAD_DOMAIN);
  assert(fill(0, 4, &good, "along j is of no known kind") == FOEHN_BAD_DOMAIN);
  bad.data = NULL;
  assert(fill(0, FOEHN_VALUE, &bad, "field `row` has no data") == FOEHN_BAD_FIELD);
  bad = good, bad.stride[1] = 0;
  assert(fill(0, FOEHN_VALUE, &bad, "make elements overlap") == FOEHN_OVERLAP && row[0] == 0);
  assert(edges_fill_halos(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL) == FOEHN_NO_MEMORY);
  return 0;
}
