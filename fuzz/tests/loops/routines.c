/* Runs two versions of a routine on the same memory, with many arguments. */
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { POOL = 6000, ROWS = 64 };
static unsigned pool[POOL], start[POOL], want[POOL], *table[ROWS];
static long ticks, compared, fallbacks;
static jmp_buf invalid;

/* A probe is the original with these checks. Arguments that fail them prove nothing. */
static void *inside(const void *element) {
  const uintptr_t at = (uintptr_t)element;
  if (at - (uintptr_t)pool >= sizeof pool && at - (uintptr_t)table >= sizeof table) longjmp(invalid, 1);
  return (void *)element;
}
#define PROBED(element) (*(__typeof__(&(element)))inside(&(element)))
#define PROBED_TICK if (++ticks > 3000) longjmp(invalid, 1);

typedef void routine(long, long, long, unsigned *, unsigned *, unsigned **, const struct extra *);

static unsigned state;
static unsigned next(unsigned end) { return ((state = state * 1664525 + 1013904223) >> 8) % end; }
#define ANY(list) list[next(sizeof list / sizeof *list)]

static int agree(routine *probe, routine *new) {
  static const long sizes[] = {0, 1, 4, 5, 6, 7, 8, 9, 9, 11, -1, 256 + 4, 65536 + 3, (1L << 32) + 5};
  static const long pitches[] = {16, 16, 16, 300, 9, 3, 0, -16}, gaps[] = {1500, 1500, 1500, 0, 1, 16, -17};
  const long n = ANY(sizes), m = ANY(sizes), w = ANY(pitches), spacing = ANY(pitches) % 20;
  unsigned *const p = pool + 3000, *const q = p + ANY(gaps), *const rows = p - ANY(gaps);
  const struct extra extra = {next(9), next(4) ? pool + 300 : p + 1}, *const x = next(2) ? &extra : 0;
  for (int row = 0; row < ROWS; row++) table[row] = rows + (row - 8) * spacing;
  memcpy(pool, start, sizeof pool), ticks = 0;
  if (setjmp(invalid)) return 1;
  probe(n, m, w, p, q, table + 8, x);
  memcpy(want, pool, sizeof pool), memcpy(pool, start, sizeof pool), compared++;
  new(n, m, w, p, q, table + 8, x);
  return !memcmp(want, pool, sizeof pool);
}

static void differ(const char *name, routine *probe, routine *new) {
  state = 1;
  for (int at = 0; at < POOL; at++) start[at] = next(1 << 24);
  for (int round = 0; round < 200; round++)
    if (!agree(probe, new)) return (void)puts(name);
}

/* Both the new loops and the guard must have had their share. */
static int finish(void) {
  fprintf(stderr, "the original loops ran in %ld of %ld calls\n", fallbacks, compared);
  return 10 * fallbacks < compared || 10 * fallbacks > 8 * compared;
}
