/* The main program of examples/bins.rs, and calls that must be refused. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bins.h"

static double q[19][4][3][3], x[19][4][3], edges[7];

int main(void) {
  const foehn_domain domain = {.size = {19, 4, 3}};
  const foehn_field q_field = {q, FOEHN_F64, {19, 4, 3}, {36, 9, 3}}, x_field = {x, FOEHN_F64, {19, 4, 3}, {12, 3, 1}};
  const foehn_field table = {.data = edges, .type = FOEHN_F64};
  const foehn_dims three = {1, {3}, {1}}, seven = {1, {7}, {1}};
  for (int n = 0; n < 7; n++) edges[n] = n * n / 7.0;
  for (int i = 0; i < 19; i++)
    for (int j = 0; j < 4; j++)
      for (int k = 0; k < 3; k++) {
        x[i][j][k] = (i + 5 * j + 3 * k) % 16 / 3.0;
        for (int m = 0; m < 3; m++) q[i][j][k][m] = (i + j + k + m) / 11.0;
      }

  bin_object *const op = bin_create(&domain);
  assert(bin_run(op, &q_field, &seven, &table, &seven, &x_field) == FOEHN_BAD_FIELD && strstr(bin_error(op), "`q` has 7 elements"));
  assert(bin_run(op, &q_field, &three, &table, NULL, &x_field) == FOEHN_BAD_FIELD && strstr(bin_error(op), "`edges` has 0 data"));
  assert(bin_run(op, &q_field, &three, &table, &seven, &x_field) == FOEHN_OK);
  bin_destroy(op);
  for (size_t at = 0; at < sizeof q; at += 8) {
    uint64_t bits;
    memcpy(&bits, (char *)q + at, 8);
    printf("%016" PRIX64 "\n", bits);
  }
  return 0;
}
