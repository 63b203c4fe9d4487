/* Regions whose model holds only for some arguments. Each call prints a digest of all the memory,
   and says whether the test should see the `new` loops run or the `old` ones. */
#include <stdint.h>
#include <stdio.h>

enum { SIZE = 4096 };
static double pool[SIZE], *const a = pool, *const b = pool + 1024, *const c = pool + 2048;
static int counts[64], limit;

static void digest(const char *call) {
  double sum = 0;
  for (int at = 0; at < SIZE; at++) sum = sum / 1.001 + pool[at] + counts[at % 64];
  printf("%s: %a\n", call, sum);
  for (int at = 0; at < SIZE; at++) pool[at] = at * 37 % 101 / 101.0;
}
#define NEW(call) (call, digest("new " #call))
#define OLD(call) (call, digest("old " #call))

static void flat(int n, int m, int pitch, double *now, double *next, double *mean) {
#pragma scop
  for (int i = 0; i < n; i++) {
    mean[i] = 0;
    for (int j = 0; j < m; j++) mean[i] += now[i * pitch + j];
    for (int j = 0; j < m; j++) next[i * pitch + j] = mean[i] + j;
  }
#pragma endscop
}

static void cube(size_t nx, size_t ny, size_t nz, double *u) {
#pragma scop
  for (size_t k = 1; k < nz; k++)
    for (size_t j = 1; j < ny; j++) {
      u[(k * ny + j) * (nx + 2) + nx + 1] = j;
      for (size_t i = 1; i <= nx; i++) {
        const size_t at = (k * ny + j) * (nx + 2) + i;
        u[at] = (u[at - 1] + u[at - (nx + 2)] + u[at - ny * (nx + 2)]) / 3;
      }
    }
#pragma endscop
}

static void components(int n, int size, double *u) {
  int i, j, at;
#pragma scop
  for (i = 0; i < size; i++) u[i] /= 2;
  for (i = 1; i < n; i++)
    for (j = 0; j < n; j++) {
      at = 3 * (i * n + j);
      u[at + 2] = u[at - 3 * n] + u[at + 1];
    }
#pragma endscop
}

static void cancelled(int n, int m, double *u) {
#pragma scop
  for (int i = 0; i < n; i++) u[(i + m) * n - i * n + i] += u[n * m * 2 + i];
#pragma endscop
}

static void literal_rows(int n, int m, double *u) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++) u[i * 40 + j] = u[i * 40 + j - 40] / 2 + u[i * 40 + j - 1] / 3;
#pragma endscop
}

static void rows(int n, double **from, double **to, double *u) {
  double *out;
#pragma scop
  for (int i = 1; i < n; i++) {
    const double *above = from[i - 1], *own = &from[i][1];
    out = u + i * n;
    for (int j = 0; j < n; j++) out[j] = to[i][j] = above[j] + own[j - 1] / 2;
  }
#pragma endscop
}

static void gathered(int n, double u[restrict][8], double *restrict v) {
#pragma scop
  for (int i = 0; i < n; i++) {
    const double *row = u[i] + 1;
    v[i] = row[i * i % 7];
  }
#pragma endscop
}

static void narrowed(long ticks, int offset) {
#pragma scop
  for (int i = 0; i < (int)ticks; i++) pool[i] += 1;
  for (int i = 0; i < 9; i++) pool[(uint8_t)(i + offset)] += i;
#pragma endscop
}

static void converted(long first, unsigned last, int shift) {
#pragma scop
  for (short i = first; i < 9; i++) pool[i + 9] += 2;
  for (int i = shift; i < last + 2u && i < 20; i++) pool[i + 5] += 3;
#pragma endscop
}

static void wrapped(uint8_t first, unsigned step) {
#pragma scop
  for (uint8_t i = first; i > 5; i += 7) pool[i] += 1;
  for (unsigned i = 0; i < 4; i++)
    for (unsigned j = 0; j < 4; j++) pool[64 + i * step + j] += i;
#pragma endscop
}

static void sizes(void) {
#pragma scop
  for (size_t i = 0; i < sizeof pool / sizeof pool[0]; i++) {
    float half = pool[i] / 2;
    pool[i] = half + sizeof(pool[0]) + sizeof half + sizeof(i);
  }
  for (int i = 0; i < 2 * (int)sizeof(pool) / 4096; i++)
    pool[2 * sizeof(limit) - 1 + i] = sizeof(limit) * pool[i] - sizeof(limit) - pool[i + 1];
#pragma endscop
}

static void red_black(int first, int n, double u[n][n]) {
#pragma scop
  for (int colour = 0; colour < 2; colour++)
    for (int i = first; i < n - 1; i++)
      for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
        u[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4;
#pragma endscop
}

typedef struct { size_t n; int first; unsigned is_on : 1; double *v; } table;

static void optional(int n, double *u, int damped, const table *sponge, const double *mask) {
#pragma scop
  for (int i = 0; i < n; i++) {
    if (damped && i >= sponge->first) u[i] *= sponge->v[i] + sponge->is_on;
    if (mask) u[i] += mask[i];
    if (mask != NULL && mask[i] > 0.5) u[i] /= 2;
  }
  if (damped)
    for (size_t i = sponge->first; i < sponge->n; i++) u[i] += 1;
#pragma endscop
}

static double scale;
static double scaled(double x) { return x * scale; }

static void scalars(int n, int *p, double *u) {
#pragma scop
  for (int i = 0; i < limit && i < n; i++) p[i] = 0;
  for (int i = 0; i < n; i++) u[i] = 3;
  for (int i = 0; i < 4; i++) pool[i] = scaled(pool[i]);
#pragma endscop
}

static void late_bounds(int n) {
  int i, j = -1;
#pragma scop
  for (i = 0; i < n; i++) {
    const int last = i < 5 ? i : 5;
    for (j = 0; j < last; j++) pool[8 * i + j] += j;
  }
#pragma endscop
  counts[0] = i + j;
}

int main(void) {
  double *apart[] = {a, a + 90, a + 30, a + 60}, *others[] = {b + 20, b, b + 40, b + 60};
  double *twice[] = {b, b + 20, b + 40, b + 20}, *shifted[] = {b, b + 20, a + 31, b + 40};
  const table sponge = {20, 3, 1, b}, inside = {20, 3, 1, a + 1};
  digest("start");
  NEW(flat(9, 7, 8, a, b, c));
  NEW(flat(9, 7, -8, a + 100, b + 100, c));
  OLD(flat(9, 7, 8, a, a + 8, c));
  OLD(flat(9, 7, 8, a, b, b + 70));
  OLD(flat(9, 7, 6, a, b, c));
  NEW(flat(0, 7, 8, NULL, NULL, NULL));
  NEW(cube(5, 6, 7, a));
  NEW(components(9, 243, a));
  NEW(cancelled(9, 3, a));
  NEW(literal_rows(9, 40, a));
  OLD(literal_rows(9, 45, a));
  NEW(rows(4, apart, others, c));
  OLD(rows(4, apart, twice, c));
  OLD(rows(4, apart, shifted, c));
  OLD(rows(4, apart, others, b - 4));
  NEW(rows(1, NULL, NULL, NULL));
  NEW(gathered(9, (double (*)[8])a, b));
  NEW(narrowed(7, 247));
  OLD(narrowed(4294967296 + 7, 0));
  OLD(narrowed(7, 248));
  OLD(narrowed(7, -1));
  NEW(converted(-3, 9, 0));
  OLD(converted(65536 + 2, 9, 0));
  OLD(converted(2, 4294967295u, 0));
  OLD(converted(2, 9, -2));
  NEW(wrapped(200, 4));
  OLD(wrapped(200, -8));
  NEW(sizes());
  NEW(red_black(1, 30, (double (*)[30])a));
  NEW(optional(30, a, 1, &sponge, c));
  NEW(optional(30, a, 0, NULL, NULL));
  OLD(optional(30, a, 1, &inside, NULL));
  limit = 5, scale = 2;
  NEW(scalars(1, counts, b));
  OLD(scalars(1, counts, &scale));
  OLD(scalars(1, &limit, b));
  NEW(late_bounds(9));
  return 0;
}
