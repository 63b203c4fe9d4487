/* Runs each stencil of the table on the whole grid and on blocks, and compares the cells that this
   rank owns. The test puts the table, `cases`, after this text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random_mpi.h"

enum { MOST_FIELDS = 16, STEPS = 2 };

typedef struct test_case {
  int seed, halo[3], depth, field_count;
  foehn_type types[MOST_FIELDS];
  bool axes[MOST_FIELDS][3];
  int64_t lengths[MOST_FIELDS][6]; /* of the data dimensions, up to the first 0 */
  /* Makes both objects, calls `step` before each run, and returns why it failed. */
  const char *(*run)(MPI_Comm, const foehn_domain *, const foehn_domain *, const foehn_field *, const foehn_field *, uint64_t, void (*step)(void));
} test_case;

#define DEFINE_RUN(name, arrays, set_scalars, same_scalars)                                                             \
  static const char *run_##name(MPI_Comm comm, const foehn_domain *grid, const foehn_domain *block,                     \
                                const foehn_field *whole, const foehn_field *part, uint64_t dice, void (*step)(void)) { \
    name##_object *one = name##_create(grid);                                                                           \
    name##_mpi_object *many = name##_mpi_create(comm, block);                                                           \
    const int64_t levels = grid->size[2] - 2 * grid->halo_low[2];                                                       \
    (void)levels, (void)dice;                                                                                           \
    set_scalars;                                                                                                        \
    for (int n = 0; n < STEPS; n++) {                                                                                   \
      step();                                                                                                           \
      if (name##_run_fields(one, arrays(whole))) return name##_error(one);                                              \
      if (name##_mpi_run_fields(many, arrays(part))) return name##_mpi_error(many);                                     \
    }                                                                                                                   \
    if (!(same_scalars)) return "a global differs";                                                                     \
    name##_destroy(one);                                                                                                \
    name##_mpi_destroy(many);                                                                                           \
    return NULL;                                                                                                        \
  }
#define PLAIN(fields) fields
#define WITH_DIMS(fields) fields, dims
#define SAME(x, y) ((x) == (y) || ((x) != (x) && (y) != (y)))

static const test_case *it;
static foehn_domain grid, block;
static foehn_field whole[MOST_FIELDS], part[MOST_FIELDS];
/* The elements of a cell are adjacent, in the whole grid as in the block. */
static foehn_dims dims[MOST_FIELDS];
static size_t elements[MOST_FIELDS];
static int64_t first[3];
static int is_periodic[3];
static const size_t BYTES[] = {0, 1, 2, 4, 8, 2, 4, 8, 1};

static uint64_t mix(uint64_t x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15u;
  x = (x ^ x >> 29) * 0xd6e8feb86659fd93u;
  return x ^ x >> 32;
}

#define EACH(field, at)                                   \
  for (at[0] = 0; at[0] < (field).shape[0]; at[0]++)      \
    for (at[1] = 0; at[1] < (field).shape[1]; at[1]++)    \
      for (at[2] = 0; at[2] < (field).shape[2]; at[2]++)

static void *cell(const foehn_field *field, const int64_t *at) {
  return (char *)field->data + (at[0] * field->stride[0] + at[1] * field->stride[1] + at[2] * field->stride[2]) * (int64_t)BYTES[field->type];
}

/* Random values, with i or k contiguous. */
static foehn_field make_field(int f, const foehn_domain *domain, uint64_t dice) {
  foehn_field field = {NULL, it->types[f], {0}, {0}};
  int64_t count = 1, at[3];
  for (dims[f].rank = 0; dims[f].rank < 6 && it->lengths[f][dims[f].rank]; dims[f].rank++) {
    dims[f].stride[dims[f].rank] = count;
    count *= dims[f].shape[dims[f].rank] = it->lengths[f][dims[f].rank];
  }
  elements[f] = (size_t)count;
  for (int n = 0; n < 3; n++) {
    const int axis = mix(dice) % 3 ? n : 2 - n;
    field.shape[axis] = it->axes[f][axis] ? domain->size[axis] : 1;
    field.stride[axis] = count;
    count *= field.shape[axis];
  }
  field.data = malloc((size_t)count * BYTES[field.type]);
  EACH(field, at) for (size_t n = 0; n < elements[f]; n++) {
    const int number = (int)((dice = mix(dice + 1)) % 2001) - 1000;
    void *const to = (char *)cell(&field, at) + n * BYTES[field.type];
    if (field.type == FOEHN_BOOL) *(bool *)to = number > 0;
    if (field.type == FOEHN_I8) *(int8_t *)to = (int8_t)(number % 5);
    if (field.type == FOEHN_I16) *(int16_t *)to = (int16_t)(number % 5);
    if (field.type == FOEHN_I32) *(int32_t *)to = number % 5;
    if (field.type == FOEHN_I64) *(int64_t *)to = number % 5;
    if (field.type == FOEHN_F16) *(uint16_t *)to = (uint16_t)(0x3c00 + number);
    if (field.type == FOEHN_F32) *(float *)to = (float)number / 400;
    if (field.type == FOEHN_F64) *(double *)to = number / 400.0;
  }
  return field;
}

/* The cell of the whole grid for one that the block owns, which includes the halo at a fixed edge. */
static void *owned(int f, const int64_t *at) {
  int64_t there[3] = {0, 0, 0};
  for (int axis = 0; axis < 3; axis++) {
    if (!it->axes[f][axis]) continue;
    const int64_t halo = it->halo[axis];
    there[axis] = first[axis] + at[axis];
    if (at[axis] < halo && (is_periodic[axis] || first[axis] > 0)) return NULL;
    if (at[axis] >= block.size[axis] - halo && (is_periodic[axis] || first[axis] + block.size[axis] < grid.size[axis])) return NULL;
  }
  return cell(&whole[f], there);
}

static void fill_periodic_halos(void) {
  int64_t at[3], from[3];
  for (int f = 0; f < it->field_count; f++) EACH(whole[f], at) {
    for (int axis = 0; axis < 3; axis++) {
      const int64_t halo = it->halo[axis], points = grid.size[axis] - 2 * halo;
      from[axis] = is_periodic[axis] && it->axes[f][axis] ? ((at[axis] - halo) % points + points) % points + halo : at[axis];
    }
    memmove(cell(&whole[f], at), cell(&whole[f], from), elements[f] * BYTES[whole[f].type]);
  }
}

static bool is_nan(foehn_type type, const void *value) {
  if (type == FOEHN_F16) return (*(const uint16_t *)value & 0x7fff) > 0x7c00;
  if (type == FOEHN_F32) return *(const float *)value != *(const float *)value;
  return type == FOEHN_F64 && *(const double *)value != *(const double *)value;
}

static void check(int variant) {
  static const int layouts[][2] = {{3, 2}, {2, 3}, {6, 1}, {1, 6}, {2, 3}, {3, 2}};
  const uint64_t dice = mix((uint64_t)it->seed * 64 + (uint64_t)variant + 1);
  const int *const layout = layouts[dice % 6];
  int rank, coords[2];
  int64_t at[3];
  MPI_Comm comm;
  is_periodic[0] = variant & 1, is_periodic[1] = variant >> 1 & 1;
  MPI_Cart_create(MPI_COMM_WORLD, 2, layout, is_periodic, 0, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Cart_coords(comm, rank, 2, coords);
  for (int axis = 0; axis < 3; axis++) {
    grid.halo_low[axis] = grid.halo_high[axis] = block.halo_low[axis] = block.halo_high[axis] = it->halo[axis];
    grid.size[axis] = 2 * it->halo[axis];
  }
  block.size[2] = grid.size[2] += 1 + (int64_t)(mix(dice) % 7);
  /* Some blocks are as narrow as they may be, and some have an interior. */
  for (int axis = 0; axis < 2; axis++)
    for (int n = 0; n < layout[axis]; n++) {
      const uint64_t roll = mix(dice + 8 * (uint64_t)axis + (uint64_t)n + 1);
      const int64_t points = it->depth + (int64_t)(roll % 2 ? 0 : (uint64_t)it->depth + roll / 2 % 4);
      if (n == coords[axis]) first[axis] = grid.size[axis] - 2 * it->halo[axis], block.size[axis] = points + 2 * it->halo[axis];
      grid.size[axis] += points;
    }
  for (int f = 0; f < it->field_count; f++) {
    whole[f] = make_field(f, &grid, dice + (uint64_t)f);
    part[f] = make_field(f, &block, ~dice + (uint64_t)(rank * MOST_FIELDS + f));
    EACH(part[f], at) if (owned(f, at)) memcpy(cell(&part[f], at), owned(f, at), elements[f] * BYTES[part[f].type]);
  }
  const char *error = it->run(comm, &grid, &block, whole, part, dice, fill_periodic_halos);
  for (int f = 0; f < it->field_count; f++) {
    EACH(part[f], at) for (size_t n = 0; owned(f, at) && n < elements[f]; n++) {
      const size_t element = n * BYTES[part[f].type];
      const void *const got = (char *)cell(&part[f], at) + element, *const want = (char *)owned(f, at) + element;
      if (!error && memcmp(got, want, BYTES[part[f].type]) && !(is_nan(part[f].type, got) && is_nan(part[f].type, want))) {
        printf("field %d at %d, %d, %d on rank %d of %dx%d: ", f, (int)at[0], (int)at[1], (int)at[2], rank, layout[0], layout[1]);
        error = "differs from the whole grid";
      }
    }
    free(whole[f].data);
    free(part[f].data);
  }
  if (error) {
    printf("%s, with seed %d, variant %d\n", error, it->seed, variant);
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Comm_free(&comm);
}

static int check_all(const test_case *cases, int count) {
  MPI_Init(NULL, NULL);
  for (it = cases; it < cases + count; it++)
    for (int variant = 0; variant < 8; variant++) check(variant);
  MPI_Finalize();
  return printf("checked %d\n", count) < 0;
}
