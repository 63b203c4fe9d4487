#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The rim of a block, which waits for the halos, is a multiple of this many points wide along i, so
   that it runs on whole vectors. A block with nothing inside its rim runs in one piece. */
#ifndef FOEHN_MPI_RIM
#define FOEHN_MPI_RIM 16
#endif

/* The ends of the domain, and those of the array. Any other anchor is the index of a level. */
enum { FOEHN_MPI_START = -1, FOEHN_MPI_END = -2, FOEHN_MPI_LOWEST = -3, FOEHN_MPI_HIGHEST = -4 };
typedef struct foehn_mpi_bound { int anchor, offset; } foehn_mpi_bound;

/* Cells that a block needs from the neighbour on one side. */
typedef struct foehn_mpi_patch {
  int side[2], field, depth[2];
  foehn_mpi_bound first, last;
} foehn_mpi_patch;

typedef struct foehn_mpi_param {
  const char *name;
  int bytes, data_rank;
  bool axes[3];
  int reach[2][2]; /* along i and j: how far it is accessed beyond the low and the high end */
} foehn_mpi_param;

typedef struct foehn_mpi_stencil {
  const foehn_mpi_param *fields;
  const foehn_mpi_patch *patches; /* by side, then by field */
  const char *const *votes;       /* what the numbers are that all ranks must agree on */
  int patch_count, vote_count;
  int margin[2][2]; /* how far a block computes into its neighbours */
  bool is_divisible;
  bool has_open_sizes; /* the arrays of a run decide how long its messages are */
  void *(*create)(const foehn_domain *);
  void (*destroy)(void *);
  int (*check)(void *, const foehn_field *, const foehn_dims *);
  int (*run)(void *, const foehn_field *, const foehn_dims *);
  const char *(*error)(const void *);
} foehn_mpi_stencil;

/* Sides are numbered 3 * (j + 1) + (i + 1), so 8 - side is the opposite one. */
enum { FOEHN_MPI_SIDES = 9, FOEHN_MPI_PARTS = 6 };

typedef struct foehn_mpi_runner {
  const foehn_mpi_stencil *stencil;
  MPI_Comm comm;
  int rank, ranks, neighbours[FOEHN_MPI_SIDES];
  foehn_domain domain;
  int64_t points[3];
  /* For the halo on each side: this rank's, and the one that it fills for the opposite neighbour. */
  char *incoming[FOEHN_MPI_SIDES], *outgoing[FOEHN_MPI_SIDES];
  int capacity[FOEHN_MPI_SIDES];
  /* The whole block; then, if it runs in pieces, the interior and the strips of the rim. */
  void *parts[FOEHN_MPI_PARTS];
  int part_count, broken;
  char message[320];
} foehn_mpi_runner;

typedef struct foehn_mpi_box { int64_t low[3], count[3]; } foehn_mpi_box;

static inline int64_t foehn_mpi_min(int64_t x, int64_t y) { return x < y ? x : y; }
static inline int64_t foehn_mpi_max(int64_t x, int64_t y) { return x > y ? x : y; }
static inline int foehn_mpi_side(int i, int j) { return 3 * (j + 1) + (i + 1); }

/* Whether no block lies beyond the low (0) or the high (1) end of an axis. */
static inline bool foehn_mpi_is_edge(const foehn_mpi_runner *self, int axis, int end) {
  const int step = 2 * end - 1;
  return self->neighbours[axis == 0 ? foehn_mpi_side(step, 0) : foehn_mpi_side(0, step)] == MPI_PROC_NULL;
}

static inline int foehn_mpi_fail(foehn_mpi_runner *self, int status, const char *format, ...) {
  const int used = snprintf(self->message, sizeof self->message, "rank %d: ", self->rank);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(self->message + used, sizeof self->message - (size_t)used, format, arguments);
  va_end(arguments);
  return status;
}

/* Gives every rank the failure of the first rank that has one. `votes` holds `count` numbers that
   must be the same on all ranks, and has room for as many again and one more. */
static inline int foehn_mpi_agree(foehn_mpi_runner *self, int status, int64_t *votes, int count, const char *const *what) {
  for (int n = 0; n < count; n++) votes[count + n] = ~votes[n];
  votes[2 * count] = status ? self->rank : self->ranks;
  MPI_Allreduce(MPI_IN_PLACE, votes, 2 * count + 1, MPI_INT64_T, MPI_MIN, self->comm);
  if (votes[2 * count] < self->ranks) {
    MPI_Bcast(&status, 1, MPI_INT, (int)votes[2 * count], self->comm);
    MPI_Bcast(self->message, (int)sizeof self->message, MPI_CHAR, (int)votes[2 * count], self->comm);
    return status;
  }
  for (int n = 0; n < count; n++) {
    if (votes[n] == ~votes[count + n]) continue;
    snprintf(self->message, sizeof self->message, "%s is %lld on one rank and %lld on another", what[n],
             (long long)votes[n], (long long)~votes[count + n]);
    return FOEHN_BAD_DOMAIN;
  }
  self->message[0] = 0;
  return FOEHN_OK;
}

/* Without `levels`, a level that is given at run time counts as `widest`. An array has `length` levels. */
static inline int64_t foehn_mpi_level(const foehn_mpi_runner *self, foehn_mpi_bound bound, const int64_t *levels, int64_t widest, int64_t length) {
  if (bound.anchor == FOEHN_MPI_LOWEST) return -self->domain.halo_low[2];
  if (bound.anchor == FOEHN_MPI_HIGHEST) return foehn_mpi_min(foehn_mpi_max(length, 0), 1 << 30) - 1 - self->domain.halo_low[2];
  if (bound.anchor == FOEHN_MPI_START) return bound.offset;
  if (bound.anchor == FOEHN_MPI_END) return self->points[2] - 1 + bound.offset;
  return (levels ? levels[bound.anchor] : widest) + bound.offset;
}

/* Joins the patches from `*next` on that share its side and field, and moves past them. The box
   counts from the first compute point: in this block's halo, or among the cells that it sends. */
static inline foehn_mpi_box foehn_mpi_next_box(const foehn_mpi_runner *self, int *next, const foehn_field *fields, const int64_t *levels, bool is_sent) {
  const foehn_mpi_patch *const head = &self->stencil->patches[*next];
  const foehn_mpi_param *const param = &self->stencil->fields[head->field];
  const int64_t length = fields && param->axes[2] ? fields[head->field].shape[2] : self->domain.size[2];
  int64_t depth[2] = {0, 0}, low = INT32_MAX, high = INT32_MIN;
  foehn_mpi_box box;
  for (; *next < self->stencil->patch_count; ++*next) {
    const foehn_mpi_patch *const patch = &self->stencil->patches[*next];
    if (patch->field != head->field || patch->side[0] != head->side[0] || patch->side[1] != head->side[1]) break;
    const int64_t first = foehn_mpi_level(self, patch->first, levels, 0, length);
    const int64_t last = foehn_mpi_level(self, patch->last, levels, self->points[2], length);
    if (first > last) continue;
    low = foehn_mpi_min(low, first);
    high = foehn_mpi_max(high, last);
    for (int axis = 0; axis < 2; axis++) depth[axis] = foehn_mpi_max(depth[axis], patch->depth[axis]);
  }
  for (int axis = 0; axis < 2; axis++) {
    const int64_t points = self->points[axis];
    if (head->side[axis] == 0) {
      /* The halo beyond a fixed edge belongs to the block beside it. */
      box.low[axis] = foehn_mpi_is_edge(self, axis, 0) ? -param->reach[axis][0] : 0;
      box.count[axis] = points - box.low[axis] + (foehn_mpi_is_edge(self, axis, 1) ? param->reach[axis][1] : 0);
    } else {
      box.low[axis] = (head->side[axis] < 0 ? -depth[axis] : points) - (is_sent ? head->side[axis] * points : 0);
      box.count[axis] = depth[axis];
    }
  }
  box.low[2] = low;
  box.count[2] = foehn_mpi_max(high - low + 1, 0);
  for (int axis = 0; axis < 3; axis++)
    if (!param->axes[axis]) box.count[axis] = 1;
  return box;
}

static inline int foehn_mpi_check_box(foehn_mpi_runner *self, const foehn_mpi_param *param, const foehn_field *field, const foehn_mpi_box *box) {
  if (box->count[0] * box->count[1] * box->count[2] == 0) return FOEHN_OK;
  if (!field->data) return foehn_mpi_fail(self, FOEHN_BAD_FIELD, "field `%s` has no data", param->name);
  for (int axis = 0; axis < 3; axis++) {
    const int64_t first = self->domain.halo_low[axis] + box->low[axis];
    const int64_t beyond = first < 0 ? -first : first + box->count[axis] - foehn_mpi_max(field->shape[axis], 0);
    if (param->axes[axis] && beyond > 0)
      return foehn_mpi_fail(self, FOEHN_BAD_FIELD, "field `%s` is too small along %c: the exchange reaches %lld beyond its %s end",
                            param->name, "ijk"[axis], (long long)beyond, first < 0 ? "low" : "high");
  }
  return FOEHN_OK;
}

/* Copies a box between a field and a message, where i runs fastest. In each cell it takes the element
   that lies `origin` bytes after the first. Returns the bytes copied. */
static inline int foehn_mpi_copy_element(const foehn_mpi_runner *self, const foehn_mpi_param *param, const foehn_field *field,
                                         int64_t origin, const foehn_mpi_box *box, char *message, bool is_sent) {
  const int64_t bytes = param->bytes, row_bytes = box->count[0] * bytes;
  int64_t step[3], at = 0;
  if (box->count[0] * box->count[1] * box->count[2] == 0) return 0;
  for (int axis = 0; axis < 3; axis++) {
    step[axis] = param->axes[axis] ? field->stride[axis] * bytes : 0;
    origin += (self->domain.halo_low[axis] + box->low[axis]) * step[axis];
  }
  for (int64_t k = 0; k < box->count[2]; k++)
    for (int64_t j = 0; j < box->count[1]; j++, at += row_bytes) {
      char *const row = (char *)field->data + (origin + j * step[1] + k * step[2]);
      char *const to = is_sent ? message + at : row;
      const char *const from = is_sent ? row : message + at;
      const int64_t to_step = is_sent ? bytes : step[0], from_step = is_sent ? step[0] : bytes;
      if (step[0] == bytes && row_bytes > 64) {
        memcpy(to, from, (size_t)row_bytes);
        continue;
      }
      for (int64_t i = 0; i < box->count[0]; i++) {
        if (bytes == 8) memcpy(to + i * to_step, from + i * from_step, 8);
        else if (bytes == 4) memcpy(to + i * to_step, from + i * from_step, 4);
        else memcpy(to + i * to_step, from + i * from_step, (size_t)bytes);
      }
    }
  return (int)at;
}

/* How many elements each cell of a field has. */
static inline double foehn_mpi_elements(const foehn_mpi_runner *self, const foehn_dims *dims, int field) {
  double count = 1;
  for (int d = 0; dims && d < self->stencil->fields[field].data_rank; d++) count *= (double)dims[field].shape[d];
  return count;
}

/* The same for all elements, one after another. */
static inline int foehn_mpi_copy(const foehn_mpi_runner *self, const foehn_field *fields, const foehn_dims *dims, int f,
                                 const foehn_mpi_box *box, char *message, bool is_sent) {
  const foehn_mpi_param *const param = &self->stencil->fields[f];
  int done = 0;
  if (box->count[0] * box->count[1] * box->count[2] == 0) return 0;
  for (int64_t n = 0, count = (int64_t)foehn_mpi_elements(self, dims, f); n < count; n++) {
    int64_t offset = 0, rest = n;
    for (int d = 0; d < param->data_rank; rest /= dims[f].shape[d++]) offset += rest % dims[f].shape[d] * dims[f].stride[d];
    done += foehn_mpi_copy_element(self, param, &fields[f], offset * param->bytes, box, message + done, is_sent);
  }
  return done;
}

static inline bool foehn_mpi_grow(char **buffer, int bytes) {
  char *const grown = (char *)realloc(*buffer, (size_t)bytes);
  if (grown) *buffer = grown;
  return grown != NULL;
}

/* Makes room for the messages of any run on these arrays. Without them, it assumes the domain's size and one element. */
static inline int foehn_mpi_make_room(foehn_mpi_runner *self, const foehn_field *fields, const foehn_dims *dims) {
  double bytes[FOEHN_MPI_SIDES] = {0};
  for (int next = 0; next < self->stencil->patch_count;) {
    const foehn_mpi_patch *const patch = &self->stencil->patches[next];
    const foehn_mpi_param *const param = &self->stencil->fields[patch->field];
    const int side = foehn_mpi_side(patch->side[0], patch->side[1]);
    const foehn_mpi_box box = foehn_mpi_next_box(self, &next, fields, NULL, true);
    bytes[side] += (double)box.count[0] * (double)box.count[1] * (double)box.count[2] * param->bytes * foehn_mpi_elements(self, dims, patch->field);
    for (int axis = 0; axis < 2; axis++)
      if (self->neighbours[8 - side] != MPI_PROC_NULL && patch->side[axis] && box.count[axis] > self->points[axis])
        return foehn_mpi_fail(self, FOEHN_BAD_DOMAIN, "the block has %d points along %c, but its neighbour needs %d of `%s`",
                              (int)self->points[axis], "ij"[axis], (int)box.count[axis], param->name);
  }
  for (int side = 0; side < FOEHN_MPI_SIDES; side++) {
    const bool receives = self->neighbours[side] != MPI_PROC_NULL, sends = self->neighbours[8 - side] != MPI_PROC_NULL;
    if (bytes[side] <= self->capacity[side] || !(receives || sends)) continue;
    if (bytes[side] > INT32_MAX) return foehn_mpi_fail(self, FOEHN_BAD_DOMAIN, "a halo of %.0f bytes is too large for one message", bytes[side]);
    if ((receives && !foehn_mpi_grow(&self->incoming[side], (int)bytes[side])) || (sends && !foehn_mpi_grow(&self->outgoing[side], (int)bytes[side])))
      return foehn_mpi_fail(self, FOEHN_NO_MEMORY, "out of memory for the halos");
    self->capacity[side] = (int)bytes[side];
  }
  return FOEHN_OK;
}

/* Checks every box, and packs those that are sent. `lengths` receives the size of each message. */
static inline int foehn_mpi_pack(foehn_mpi_runner *self, const foehn_field *fields, const foehn_dims *dims, const int64_t *levels, int *lengths) {
  for (int next = 0; next < self->stencil->patch_count;) {
    const foehn_mpi_patch *const patch = &self->stencil->patches[next];
    const foehn_mpi_param *const param = &self->stencil->fields[patch->field];
    const foehn_field *const field = &fields[patch->field];
    const int side = foehn_mpi_side(patch->side[0], patch->side[1]);
    int again = next;
    const foehn_mpi_box halo = foehn_mpi_next_box(self, &again, fields, levels, false);
    const foehn_mpi_box sent = foehn_mpi_next_box(self, &next, fields, levels, true);
    if (self->incoming[side] && foehn_mpi_check_box(self, param, field, &halo)) return FOEHN_BAD_FIELD;
    if (!self->outgoing[side]) continue;
    if (foehn_mpi_check_box(self, param, field, &sent)) return FOEHN_BAD_FIELD;
    lengths[side] += foehn_mpi_copy(self, fields, dims, patch->field, &sent, self->outgoing[side] + lengths[side], true);
  }
  return FOEHN_OK;
}

static inline void foehn_mpi_unpack(const foehn_mpi_runner *self, const foehn_field *fields, const foehn_dims *dims, const int64_t *levels) {
  int done[FOEHN_MPI_SIDES] = {0};
  for (int next = 0; next < self->stencil->patch_count;) {
    const foehn_mpi_patch *const patch = &self->stencil->patches[next];
    const int side = foehn_mpi_side(patch->side[0], patch->side[1]);
    const foehn_mpi_box halo = foehn_mpi_next_box(self, &next, fields, levels, false);
    if (self->incoming[side])
      done[side] += foehn_mpi_copy(self, fields, dims, patch->field, &halo, self->incoming[side] + done[side], false);
  }
}

/* `votes` starts with the levels, and has room for foehn_mpi_agree. Null `fields` stand for a fault that the caller has found. */
static inline int foehn_mpi_run(foehn_mpi_runner *self, const foehn_field *fields, const foehn_dims *dims, int64_t *votes) {
  const foehn_mpi_stencil *const stencil = self->stencil;
  MPI_Request requests[2 * FOEHN_MPI_SIDES];
  int lengths[FOEHN_MPI_SIDES] = {0}, count = 0, status;
  if (self->broken) return self->broken;
  if (!fields && stencil->fields) status = foehn_mpi_fail(self, FOEHN_BAD_FIELD, "a field does not suit the stencil");
  else if ((status = stencil->check(self->parts[0], fields, dims))) foehn_mpi_fail(self, status, "%s", stencil->error(self->parts[0]));
  else if (!stencil->has_open_sizes || !(status = foehn_mpi_make_room(self, fields, dims))) status = foehn_mpi_pack(self, fields, dims, votes, lengths);

  /* No message may start before it is known to fit. */
  if (stencil->has_open_sizes && (status = foehn_mpi_agree(self, status, votes, stencil->vote_count, stencil->votes))) return status;
  /* Otherwise a rank that has failed still sends and receives, so that none waits for it. */
  for (int side = 0; side < FOEHN_MPI_SIDES; side++)
    if (self->incoming[side])
      MPI_Irecv(self->incoming[side], self->capacity[side], MPI_BYTE, self->neighbours[side], side, self->comm, &requests[count++]);
  for (int side = 0; side < FOEHN_MPI_SIDES; side++)
    if (self->outgoing[side])
      MPI_Isend(self->outgoing[side], lengths[side], MPI_BYTE, self->neighbours[8 - side], side, self->comm, &requests[count++]);
  if (!stencil->has_open_sizes) status = foehn_mpi_agree(self, status, votes, stencil->vote_count, stencil->votes);

  /* The whole block has passed its check, so no part of it can fail. */
  if (status == FOEHN_OK && self->part_count > 1) stencil->run(self->parts[1], fields, dims);
  for (int n = 0; n < count; n++) MPI_Wait(&requests[n], MPI_STATUS_IGNORE);
  if (status != FOEHN_OK) return status;
  foehn_mpi_unpack(self, fields, dims, votes);
  for (int part = self->part_count > 1 ? 2 : 0; part < self->part_count; part++) stencil->run(self->parts[part], fields, dims);
  return FOEHN_OK;
}
