/* One region for each kind of C that `foehn loops` takes. It prints a digest after each. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>

#ifndef SIZE
#define SIZE 40
#endif
#ifndef STEP
#define STEP 3
#endif
#define LEAST(x, y) ((x) < (y) ? (x) : (y))
#define ABOVE(array) array[i - 1][j]
#define EACH(counter) for (counter = 0; counter < n; counter++)

typedef double real;
struct grid { int n; real *u; };
static real a[SIZE][SIZE], b[SIZE][SIZE], v[SIZE * SIZE];
static int order[SIZE];

static real squared(real x) {
  real y = x;
  y *= x;
  return y;
}

static void digest(const char *name, real extra) {
  real sum = extra;
  for (int at = 0; at < SIZE * SIZE; at++)
    sum = sum / 1.001 + a[at / SIZE][at % SIZE] + 2 * b[at / SIZE][at % SIZE] + 3 * v[at];
  printf("%s %a\n", name, sum);
}

static void shapes(int n) {
  int i, j = -1;
  real carried;
#pragma scop
  for (i = n - 1; i >= 1; i--) {
    carried = 0;
    for (j = 0; j <= LEAST(i, n - 5); j += STEP) carried += (a[i][j]) - (b[j][i]) / n; // a triangle
    if (i % 2 == 0 && !(i > n / 2))
      v[i] = sqrt(fabs(carried));
    else
      v[i] = squared((real)i / SIZE);
  }
  if (0) v[0] = 1;
#pragma endscop
  digest("shapes", carried + i + j);
}

static void macros(int n, real limit) {
  int i, j;
#pragma scop
  for (i = 1; i < SIZE; i++) EACH(j) {
    const real mean = (ABOVE(a) + a[i][j]) / 2;
    real pair[2];
    pair[0] = mean, pair[1] = b[i][j];
    if (i < limit) b[i][j] = LEAST(pair[0], pair[1]);
  }
#pragma endscop
  digest("macros", 0);
}

static void irregular(int n) {
  int i, k;
#pragma scop
  for (i = 0; i < n; i++) v[order[i]] += a[i][i * i % n];
  for (i = 0; i < n; i++)
    for (k = order[i]; k < n; k++) {
      if (a[i][k] > 0.9) break;
      b[i][0] += a[i][k];
    }
#pragma endscop
  digest("irregular", 0);
}

static void wrapping(size_t n, struct grid *grid) {
#pragma scop
  for (size_t i = 0; i < n; i++)
    if (i - 2 < 5) v[i] += 1;
#pragma endscop
#pragma scop
  for (int i = 0; i < grid->n; i++)
    for (int j = 0; j < 8; j++) grid->u[j * SIZE + i] += j;
#pragma endscop
  digest("wrapping", 0);
}

static void overlapping(int n, real *to, const real *from) {
#pragma scop
  for (int i = 0; i < n; i++) {
    to[i] = from[i] / 2;
    a[0][i] = from[i + 1];
  }
#pragma endscop
  digest("overlapping", 0);
}

static void paths(int n) {
#pragma scop
  for (int k = 0; k < n; k++)
    for (int j = 0; j < n; j++) b[1][j] = b[1][j] / 2 + b[1][k] / 3;
#pragma endscop
  digest("paths", 0);
}

int main(void) {
  struct grid grid = {SIZE, v};
  for (int at = 0; at < SIZE * SIZE; at++) {
    a[at / SIZE][at % SIZE] = at * 37 % 101 / 101.0;
    b[at / SIZE][at % SIZE] = v[at] = at * 53 % 89 / 89.0;
    order[at % SIZE] = at * 7 % 13;
  }
  shapes(SIZE);
  macros(SIZE - 1, 20.5);
  irregular(SIZE);
  wrapping(SIZE, &grid);
  overlapping(SIZE - 1, v + SIZE, v);
  overlapping(SIZE - 1, v + 1, v);
  paths(SIZE);
  return 0;
}
