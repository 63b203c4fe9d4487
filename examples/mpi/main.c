/* Steps a tracer on any number of ranks, and prints a checksum of its bits and the time of a step.
   Usage: transport periodic|fixed [NI NJ NK STEPS] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "transport_mpi.h"

enum { HALO = 2 };

/* This rank's share of the grid, and the global index of its first compute point. */
static foehn_domain block = {.halo_low = {HALO, HALO, 0}, .halo_high = {HALO, HALO, 0}};
static int64_t first[2];

static double *at(const foehn_field *field, int64_t i, int64_t j, int64_t k) {
  return (double *)field->data + i * field->stride[0] + j * field->stride[1] + k * field->stride[2];
}

/* A pattern of global indices. Where a neighbour lies, the runner replaces what it puts in the halo. */
static foehn_field make_field(int seed, bool is_along_j) {
  const int64_t ni = is_along_j ? 1 : block.size[0], nj = block.size[1], nk = is_along_j ? 1 : block.size[2];
  const foehn_field field = {malloc(sizeof(double) * (size_t)(ni * nj * nk)), FOEHN_F64, {ni, nj, nk}, {1, ni, ni * nj}};
  if (!field.data) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int64_t k = 0; k < nk; k++)
    for (int64_t j = 0; j < nj; j++)
      for (int64_t i = 0; i < ni; i++) {
        const int64_t x = is_along_j ? 0 : first[0] + i, y = first[1] + j;
        *at(&field, i, j, k) = (double)((x * x + seed * y + 3 * k) % 17 - 8) / 7.0;
      }
  return field;
}

/* The same whichever rank adds which point. */
static uint64_t checksum(const foehn_field *field, const int64_t *points, MPI_Comm comm) {
  uint64_t sum = 0, bits;
  for (int64_t k = 0; k < block.size[2]; k++)
    for (int64_t j = 0; j < block.size[1] - 2 * HALO; j++)
      for (int64_t i = 0; i < block.size[0] - 2 * HALO; i++) {
        memcpy(&bits, at(field, i + HALO, j + HALO, k), sizeof bits);
        sum += bits * (uint64_t)(2 * ((k * points[1] + first[1] + j) * points[0] + first[0] + i) + 1);
      }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, comm);
  return sum;
}

int main(int argc, char **argv) {
  int64_t given[4] = {53, 109, 3, 20};
  int provided, ranks, rank, dims[2] = {0, 0}, coords[2];
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  for (int n = 2; n < argc && n < 6; n++) given[n - 2] = atoll(argv[n]);
  const int wraps = argc > 1 && strcmp(argv[1], "periodic") == 0, periodic[2] = {wraps, wraps};
  const int64_t *const points = given, steps = given[3];

  /* Rows stay long if j gets the larger number of ranks. */
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 2, dims);
  const int layout[2] = {dims[1], dims[0]};
  MPI_Comm comm;
  MPI_Cart_create(MPI_COMM_WORLD, 2, layout, periodic, 1, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Cart_coords(comm, rank, 2, coords);
  for (int axis = 0; axis < 2; axis++) {
    first[axis] = points[axis] * coords[axis] / layout[axis];
    block.size[axis] = points[axis] * (coords[axis] + 1) / layout[axis] - first[axis] + 2 * HALO;
  }
  block.size[2] = points[2];
  const foehn_field phi = make_field(5, false), next = make_field(5, false);
  const foehn_field u = make_field(2, false), v = make_field(3, true);

  diffuse_mpi_object *diffuse = diffuse_mpi_create(comm, &block);
  advect_mpi_object *advect = advect_mpi_create(comm, &block);
  const char *error = NULL;
  const double start = MPI_Wtime();
  for (int64_t step = 0; step < steps && !error; step++) {
    if (diffuse_mpi_run(diffuse, &phi, &next) != FOEHN_OK) error = diffuse_mpi_error(diffuse);
    else if (advect_mpi_run(advect, &next, &u, &v, &phi) != FOEHN_OK) error = advect_mpi_error(advect);
  }
  const double seconds = MPI_Wtime() - start;

  const uint64_t sum = checksum(&phi, points, comm);
  if (rank == 0 && error) fprintf(stderr, "%s\n", error);
  if (rank == 0 && !error) printf("checksum %016" PRIx64 ", %.4f ms a step\n", sum, 1e3 * seconds / (double)steps);
  diffuse_mpi_destroy(diffuse);
  advect_mpi_destroy(advect);
  MPI_Finalize();
  return error != NULL;
}
