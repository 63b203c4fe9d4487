/* Sparse results: gathering entries, sorting them, and building levels from them. */

/* Entries, in fibres: runs that share the coordinates of all levels but the last. */
typedef struct foehn_builder {
  int rank;
  bool has_failed;
  int64_t count, capacity, fibres, fibre_capacity, closed;
  int32_t *crd[8]; /* for each fibre; those of the last level for each entry */
  int64_t *ends;   /* for each fibre, or null once every entry is a fibre */
  foehn_real *values;
} foehn_builder;

FOEHN_STATIC void foehn_drop(foehn_builder *builder) {
  for (int l = 0; l < builder->rank; l++) free(builder->crd[l]);
  free(builder->ends), free(builder->values);
}

#define FOEHN_GROW(builder, type, array, capacity)                                             \
  do {                                                                                         \
    void *const grown = builder->has_failed ? NULL : foehn_resized(array, capacity, sizeof(type)); \
    if (grown) array = (type *)grown; else builder->has_failed = true;                         \
  } while (0)

/* Makes room for more entries, or records that there is none. */
FOEHN_STATIC bool foehn_reserve(foehn_builder *builder, int64_t more) {
  const int64_t capacity = foehn_max(builder->count + more, 2 * builder->capacity);
  builder->has_failed |= !foehn_may_allocate(capacity, 2 * (sizeof(foehn_real) + sizeof(int32_t)));
  FOEHN_GROW(builder, int32_t, builder->crd[builder->rank - 1], capacity);
  FOEHN_GROW(builder, foehn_real, builder->values, capacity);
  if (!builder->has_failed) builder->capacity = capacity;
  return !builder->has_failed;
}

FOEHN_STATIC bool foehn_reserve_fibres(foehn_builder *builder, int64_t more) {
  const int64_t capacity = foehn_max(builder->fibres + more, 2 * builder->fibre_capacity);
  for (int l = 0; l + 1 < builder->rank; l++) FOEHN_GROW(builder, int32_t, builder->crd[l], capacity);
  FOEHN_GROW(builder, int64_t, builder->ends, capacity);
  if (!builder->has_failed) builder->fibre_capacity = capacity;
  return !builder->has_failed;
}

FOEHN_INLINE void foehn_append(foehn_builder *builder, int64_t last, foehn_real value) {
  if (value == 0 || (builder->count == builder->capacity && !foehn_reserve(builder, 64))) return;
  builder->crd[builder->rank - 1][builder->count] = (int32_t)last;
  builder->values[builder->count++] = value;
}

FOEHN_INLINE void foehn_close(foehn_builder *builder, int levels, const int64_t *above) {
  if (builder->count == builder->closed) return;
  if (builder->fibres == builder->fibre_capacity && !foehn_reserve_fibres(builder, 64)) return;
  for (int l = 0; l < levels; l++) builder->crd[l][builder->fibres] = (int32_t)above[l];
  builder->ends[builder->fibres++] = builder->closed = builder->count;
}

/* One fibre, spread out. A bit marks each element that has been added to, and `touched` lists the
   words that have a bit. So sorting the fibre takes sorting those words. */
typedef struct foehn_workspace {
  foehn_real *values;
  uint64_t *bits, *summary;
  int32_t *touched;
  int64_t count;
  bool is_erratic; /* in the last fibre, whether a word was new was hard to predict */
} foehn_workspace;

FOEHN_STATIC bool foehn_open_workspace(foehn_workspace *work, int64_t length) {
  work->values = FOEHN_ZEROS(foehn_real, length);
  work->bits = FOEHN_ZEROS(uint64_t, length / 64 + 1);
  work->summary = FOEHN_ZEROS(uint64_t, length / 4096 + 1);
  work->touched = FOEHN_ZEROS(int32_t, length / 64 + 32);
  return work->values && work->bits && work->summary && work->touched;
}

FOEHN_INLINE void foehn_scatter(foehn_workspace *work, int64_t at, foehn_real value) {
  const uint64_t word = work->bits[at >> 6];
  work->values[at] += value;
  work->bits[at >> 6] = word | (uint64_t)1 << (at & 63);
  if (work->is_erratic) {
    work->touched[work->count] = (int32_t)(at >> 6);
    work->count += word == 0;
  } else if (word == 0) {
    work->touched[work->count++] = (int32_t)(at >> 6);
  }
}

#ifdef __GNUC__
FOEHN_INLINE int foehn_bit_count(uint64_t word) { return __builtin_popcountll(word); }
FOEHN_INLINE int foehn_lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
#else
FOEHN_STATIC int foehn_bit_count(uint64_t word) { return word ? 1 + foehn_bit_count(word & (word - 1)) : 0; }
FOEHN_INLINE int foehn_lowest_bit(uint64_t word) { return foehn_bit_count(~word & (word - 1)); }
#endif

enum { FOEHN_FEW_WORDS = 8, FOEHN_RANKED_WORDS = 160 };

/* Some words are ranked by counting, which needs no branch. More go through a second set of bits. */
FOEHN_INLINE const int32_t *foehn_sort_words(foehn_workspace work, int32_t *ranked) {
  int32_t *const words = work.touched;
  if (work.count <= FOEHN_RANKED_WORDS) {
    for (int64_t first = 0; first < work.count; first += 16) {
      int32_t ranks[16] = {0};
      for (int64_t other = 0; other < work.count; other++) {
        FOEHN_LANES for (int lane = 0; lane < 16; lane++) ranks[lane] += words[other] < words[first + lane];
      }
      for (int lane = 0; lane < 16 && first + lane < work.count; lane++) ranked[ranks[lane]] = words[first + lane];
    }
    return ranked;
  }
  int64_t low = words[0], high = low, count = 0;
  for (int64_t w = 0; w < work.count; w++) {
    work.summary[words[w] >> 6] |= (uint64_t)1 << (words[w] & 63);
    low = foehn_min(low, words[w]), high = foehn_max(high, words[w]);
  }
  for (int64_t s = low >> 6; s <= high >> 6; work.summary[s++] = 0)
    for (uint64_t bits = work.summary[s]; bits; bits &= bits - 1) words[count++] = (int32_t)(s * 64 + foehn_lowest_bit(bits));
  return words;
}

/* Moves an element of the workspace to entry number `count`, and gives the new count. */
FOEHN_INLINE int64_t foehn_gather(foehn_real *spread, int32_t at, int32_t *crd, foehn_real *values, int64_t count) {
  const foehn_real value = spread[at];
  spread[at] = 0;
  if (FOEHN_LIKELY(value != 0)) crd[count] = at, values[count++] = value;
  return count;
}

/* Lists four bits of each word whether it has them or not, since their number cannot be predicted. */
FOEHN_STATIC int64_t foehn_drain_many(foehn_workspace work, int32_t *crd, foehn_real *values) {
  int32_t ranked[FOEHN_RANKED_WORDS];
  const int32_t *const words = foehn_sort_words(work, ranked);
  int64_t listed = 0, count = 0;
  for (int64_t w = 0; w < work.count; w++) {
    const int32_t word = words[w];
    uint64_t bits = work.bits[word];
    int32_t *next = crd + listed;
    work.bits[word] = 0;
    listed += foehn_bit_count(bits);
    do {
      FOEHN_LANES for (int n = 0; n < 4; n++) *next++ = word * 64 + foehn_lowest_bit(bits | (uint64_t)1 << 63), bits &= bits - 1;
    } while (bits);
  }
  for (int64_t e = 0; e < listed; e++) count = foehn_gather(work.values, crd[e], crd, values, count);
  return count;
}

FOEHN_INLINE int64_t foehn_drain_few(foehn_workspace work, int32_t *crd, foehn_real *values) {
  int32_t *const words = work.touched;
  int64_t count = 0;
  for (int64_t w = 1, to; w < work.count; w++) {
    const int32_t word = words[w];
    for (to = w; to && words[to - 1] > word; to--) words[to] = words[to - 1];
    words[to] = word;
  }
  for (int64_t w = 0; w < work.count; w++) {
    const int32_t word = words[w];
    uint64_t bits = work.bits[word];
    work.bits[word] = 0;
    for (; bits; bits &= bits - 1) count = foehn_gather(work.values, word * 64 + foehn_lowest_bit(bits), crd, values, count);
  }
  return count;
}

/* Appends the fibre in rising order, and empties the workspace. */
FOEHN_INLINE void foehn_drain(foehn_workspace *work, foehn_builder *builder) {
  const int64_t words = work->count;
  if (words && (builder->count + 64 * words <= builder->capacity || foehn_reserve(builder, 64 * words))) {
    int32_t *const crd = builder->crd[builder->rank - 1] + builder->count;
    foehn_real *const values = builder->values + builder->count;
    const int64_t count = words <= FOEHN_FEW_WORDS ? foehn_drain_few(*work, crd, values) : foehn_drain_many(*work, crd, values);
    builder->count += count;
    work->is_erratic = words > FOEHN_FEW_WORDS && words + words / 8 < count && count < 16 * words;
  }
  work->count = 0;
}

/* Moves the entries of a later part of the loops to the end. */
FOEHN_STATIC void foehn_join(foehn_builder *all, foehn_builder *part) {
  const int last = all->rank - 1;
  all->has_failed |= part->has_failed;
  if (part->count && !all->has_failed && (all->count + part->count <= all->capacity || foehn_reserve(all, part->count)) &&
      (all->fibres + part->fibres <= all->fibre_capacity || foehn_reserve_fibres(all, part->fibres))) {
    memcpy(all->crd[last] + all->count, part->crd[last], (size_t)part->count * sizeof(int32_t));
    memcpy(all->values + all->count, part->values, (size_t)part->count * sizeof(foehn_real));
    for (int l = 0; l < last; l++) memcpy(all->crd[l] + all->fibres, part->crd[l], (size_t)part->fibres * sizeof(int32_t));
    for (int64_t f = 0; f < part->fibres; f++) all->ends[all->fibres++] = all->count + part->ends[f];
    all->count += part->count;
  }
  foehn_drop(part);
}

/* Makes every entry a fibre. */
FOEHN_STATIC bool foehn_expand_fibres(foehn_builder *builder) {
  for (int l = 0; l + 1 < builder->rank; l++) {
    int32_t *const crd = FOEHN_NEW(int32_t, builder->count);
    if (!crd) return false;
    for (int64_t f = 0, e = 0; f < builder->fibres; f++)
      while (e < builder->ends[f]) crd[e++] = builder->crd[l][f];
    free(builder->crd[l]);
    builder->crd[l] = crd;
  }
  free(builder->ends);
  builder->ends = NULL;
  builder->fibres = builder->count;
  return true;
}

/* The first level from `first` up to `end` at which two fibres differ, or else `end`. */
FOEHN_INLINE int foehn_difference(const foehn_builder *builder, int first, int end, int64_t f, int64_t g) {
  while (first < end && builder->crd[first][f] == builder->crd[first][g]) first++;
  return first;
}

FOEHN_STATIC bool foehn_is_sorted_from(const foehn_builder *entries, int level) {
  for (int64_t e = 1; e < entries->count; e++) {
    const int l = foehn_difference(entries, level, entries->rank, e - 1, e);
    if (l < entries->rank && entries->crd[l][e - 1] > entries->crd[l][e]) return false;
  }
  return true;
}

/* A stable radix sort of entries that are each a fibre, which skips the last levels if they are in order. */
FOEHN_STATIC bool foehn_sort(const foehn_slot *slot, foehn_builder *entries) {
  enum { BITS = 11, DIGITS = 1 << BITS };
  foehn_builder spare = *entries;
  int level = 0;
  while (!foehn_is_sorted_from(entries, level)) level++;
  if (level == 0) return true;
  bool has_room = (spare.values = FOEHN_NEW(foehn_real, entries->count)) != NULL;
  for (int l = 0; l < spare.rank; l++) has_room &= (spare.crd[l] = FOEHN_NEW(int32_t, entries->count)) != NULL;
  while (has_room && level--)
    for (int shift = 0; (foehn_length(slot, level) - 1) >> shift > 0; shift += BITS) {
      const foehn_builder from = *entries;
      int64_t starts[DIGITS + 1] = {0};
      for (int64_t e = 0; e < from.count; e++) starts[(from.crd[level][e] >> shift & (DIGITS - 1)) + 1]++;
      for (int digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
      for (int64_t e = 0; e < from.count; e++) {
        const int64_t to = starts[from.crd[level][e] >> shift & (DIGITS - 1)]++;
        for (int l = 0; l < from.rank; l++) spare.crd[l][to] = from.crd[l][e];
        spare.values[to] = from.values[e];
      }
      *entries = spare, spare = from;
    }
  foehn_drop(&spare);
  return has_room;
}

/* Adds up sorted entries that have the same coordinates, and leaves out the zeros. */
FOEHN_STATIC void foehn_add_duplicates(const void *builder, int thread, int threads) {
  (void)thread, (void)threads;
  foehn_builder *const entries = *(foehn_builder *const *)builder;
  int64_t kept = 0;
  for (int64_t e = 0, next; e < entries->count; e = next) {
    foehn_real sum = entries->values[e];
    for (next = e + 1; next < entries->count && foehn_difference(entries, 0, entries->rank, e, next) == entries->rank; next++)
      sum += entries->values[next];
    for (int l = 0; l < entries->rank; l++) entries->crd[l][kept] = entries->crd[l][e];
    entries->values[kept] = sum;
    kept += sum != 0;
  }
  entries->count = entries->fibres = kept;
}

/* Builds a level from sorted fibres. It moves `at`, the position of each, and `count` down a level. */
FOEHN_STATIC int foehn_build_level(foehn_slot *slot, int l, foehn_builder *builder, int64_t *at, int64_t *count) {
  foehn_level *const level = &slot->tensor.levels[l];
  const int32_t *const crd = builder->crd[l];
  const int64_t fibres = builder->fibres;
  if (slot->container->levels[l] == 'd') {
    *count = foehn_times(*count, foehn_length(slot, l));
    if (!foehn_may_allocate(*count, 1)) return FOEHN_NO_MEMORY;
    for (int64_t f = 0; f < fibres; f++) at[f] = at[f] * foehn_length(slot, l) + crd[f];
    return FOEHN_OK;
  }
  const bool holds_entries = builder->ends && l + 1 == builder->rank;
  if (slot->container->levels[l] == 'c') {
    const int end = foehn_last_singleton(slot, l) + 1;
    if (!(level->pos = FOEHN_ZEROS(int64_t, level->pos_count = *count + 1))) return FOEHN_NO_MEMORY;
    for (int64_t f = 0, above = -1, position = -1; f < fibres; f++) {
      if (holds_entries) {
        level->pos[at[f] + 1] += builder->ends[f] - (f ? builder->ends[f - 1] : 0);
        continue;
      }
      if (at[f] != above || foehn_difference(builder, l, end, f - 1, f) < end) level->pos[at[f] + 1]++, position++;
      above = at[f], at[f] = position;
    }
    for (int64_t p = 0; p < *count; p++) level->pos[p + 1] += level->pos[p];
    *count = level->pos[*count];
  }
  level->crd_count = *count;
  if (holds_entries) {
    level->crd = builder->crd[l], builder->crd[l] = NULL;
    return FOEHN_OK;
  }
  if (*count && !foehn_length(slot, l)) return FOEHN_BAD_TENSOR;
  if (!(level->crd = FOEHN_ZEROS(int32_t, *count))) return FOEHN_NO_MEMORY;
  for (int64_t f = 0; f < fibres; f++) {
    if (f && at[f] == at[f - 1] && crd[f] != crd[f - 1]) return FOEHN_BAD_TENSOR;
    level->crd[at[f]] = crd[f];
  }
  return FOEHN_OK;
}

/* Fills a renewed slot with the builder's entries, and drops the builder. */
FOEHN_STATIC int foehn_assemble(foehn_program *program, foehn_slot *slot, foehn_builder *builder, bool is_sorted) {
  foehn_tensor *const tensor = &slot->tensor;
  bool has_room = !builder->has_failed;
  /* A compressed last level takes over the builder's arrays as they are. */
  if (has_room && builder->ends && !(is_sorted && slot->container->levels[tensor->rank - 1] == 'c'))
    has_room = foehn_expand_fibres(builder);
  if (has_room && !is_sorted && (has_room = foehn_sort(slot, builder))) foehn_launch(foehn_add_duplicates, &builder, 1);
  int64_t *const at = has_room ? FOEHN_ZEROS(int64_t, builder->fibres) : NULL, count = 1;
  int status = at ? FOEHN_OK : FOEHN_NO_MEMORY;
  for (int l = 0; l < tensor->rank && !status; l++) status = foehn_build_level(slot, l, builder, at, &count);
  if (!status && builder->ends) {
    tensor->values = builder->values, builder->values = NULL;
  } else if (!status && (tensor->values = FOEHN_ZEROS(foehn_real, count))) {
    for (int64_t e = 0; e < builder->count; e++) ((foehn_real *)tensor->values)[at[e]] = builder->values[e];
  }
  tensor->value_count = count;
  slot->last_count = builder->count;
  free(at), foehn_drop(builder);
  if ((slot->is_set = tensor->values != NULL)) return FOEHN_OK;
  foehn_empty(slot);
  if (status != FOEHN_BAD_TENSOR) return foehn_too_large(program, slot);
  return foehn_refuse(program, slot, status, "does not fit its format: a singleton level holds exactly one index for each position above it");
}
