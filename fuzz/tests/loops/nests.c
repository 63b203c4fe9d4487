/* Runs two versions of a nest on the same numbers, at several sizes. */
#include <stdio.h>
#include <string.h>

unsigned A[64][64], B[64][64], V[64], s;
static long fallbacks;

static void fill(void) {
  unsigned x = 1;
  for (int i = 0; i < 64; i++) {
    for (int j = 0; j < 64; j++) A[i][j] = x = x * 1664525 + 1013904223, B[i][j] = x >> 7;
    V[i] = x >> 3;
  }
  s = 11;
}

static int differ(const char *name, void (*old)(int, int), void (*new)(int, int)) {
  static const int sizes[][2] = {{0, 3}, {1, 1}, {2, 5}, {7, 4}, {9, 10}, {19, 17}};
  static unsigned a[64][64], b[64][64], v[64];
  for (int at = 0; at < 6; at++) {
    fill(), old(sizes[at][0], sizes[at][1]);
    const unsigned scalar = s;
    memcpy(a, A, sizeof a), memcpy(b, B, sizeof b), memcpy(v, V, sizeof v);
    fill(), new(sizes[at][0], sizes[at][1]);
    if (memcmp(a, A, sizeof a) || memcmp(b, B, sizeof b) || memcmp(v, V, sizeof v) || scalar != s)
      return printf("%s\n", name);
  }
  return 0;
}

static int finish(void) { return 0; }
