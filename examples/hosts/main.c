/* Diffuses a field once, and writes it to c.bin with i running fastest. */
#include <stdio.h>

#include "hdiff.h"

enum { NI = 30, NJ = 20, NK = 4 };

static double phi[NK][NJ][NI], coeff[NK][NJ][NI], out[NK][NJ][NI];

static foehn_field field(void *data) {
  const foehn_field described = {data, FOEHN_F64, {NI, NJ, NK}, {1, NI, NI * NJ}};
  return described;
}

int main(void) {
  for (int k = 0; k < NK; k++)
    for (int j = 0; j < NJ; j++)
      for (int i = 0; i < NI; i++) {
        phi[k][j][i] = (i * i + 5 * j + 3 * k) % 17 / 7.0;
        coeff[k][j][i] = 0.025;
      }

  const foehn_domain domain = {.size = {NI, NJ, NK}, .halo_low = {3, 3, 0}, .halo_high = {3, 3, 0}};
  const foehn_field fields[] = {field(phi), field(coeff), field(out)};
  hdiff_object *op = hdiff_create(&domain);
  const int status = hdiff_run_fields(op, fields);
  if (status != FOEHN_OK) fprintf(stderr, "%s\n", hdiff_error(op));
  hdiff_destroy(op);

  FILE *file = fopen("c.bin", "wb");
  return status != FOEHN_OK || !file || fwrite(out, sizeof out, 1, file) != 1 || fclose(file) != 0;
}
