// The MPI runner from C++, on four ranks: what it fills, and how it fails.
#include <cstdio>
#include <string>

#include <gridtools/sid/sid_shift_origin.hpp>
#include <gridtools/storage/builder.hpp>
#include <gridtools/storage/cpu_kfirst.hpp>

#include "hdiff.hpp"
#include "hdiff_mpi.hpp"

#define CHECK(...) ((__VA_ARGS__) ? 0 : (std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__), MPI_Abort(MPI_COMM_WORLD, 1)))

constexpr int N = 40, HALO = 3, SIZE = N + 2 * HALO, NK = 2;
constexpr double STALE = -99;

const auto builder = gridtools::storage::builder<gridtools::storage::cpu_kfirst>.type<double>();

template <class Value>
auto store(int ni, int nj, Value value) {
  return builder.dimensions(ni, nj, NK).initializer(value)();
}

template <class Run>
std::string failure(Run run) {
  try {
    run();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "";
}

/// How far an index of a block's array lies beyond its compute domain.
int depth(int index) { return index < HALO ? HALO - index : index >= HALO + N ? index - HALO - N + 1 : 0; }

int main(int argc, char** argv) {
  const int dims[2] = {2, 2}, periodic[2] = {1, 1};
  int rank, at[2];
  MPI_Comm comm;
  CHECK(failure([] { foehn_generated::hdiff_mpi(MPI_COMM_WORLD, foehn::domain(9, 9, 1)); }) == "MPI_Init has not been called");
  MPI_Init(&argc, &argv);
  MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periodic, 0, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Cart_coords(comm, rank, 2, at);

  const auto pattern = [&](int i, int j, int k) {
    const int x = (at[0] * N + i + 2 * N - HALO) % (2 * N), y = (at[1] * N + j + 2 * N - HALO) % (2 * N);
    return (x * x + 5 * y + 3 * k) % 83 / 7.0;
  };
  const auto own = [&](int i, int j, int k) { return depth(i) || depth(j) ? STALE : pattern(i, j, k); };
  const auto stale = [](int, int, int) { return STALE; };
  const auto phi = store(SIZE, SIZE, own), coeff = store(SIZE, SIZE, own), out = store(SIZE, SIZE, stale);
  const auto holds = [](const auto& field, auto want) {
    const auto view = field->const_host_view();
    for (int i = 0; i < SIZE; i++)
      for (int j = 0; j < SIZE; j++)
        for (int k = 0; k < NK; k++)
          if (view(i, j, k) != want(i, j, k)) return false;
    return true;
  };

  // It outlives MPI_Finalize.
  foehn_generated::hdiff_mpi op(comm, foehn::domain(SIZE, SIZE, NK));
  const auto small = store(SIZE, rank == 2 ? N : SIZE, own);
  CHECK(failure([&] { op.run(phi, small, out); }) == "rank 2: field `coeff` is too small along j: the stencil reaches 3 beyond its high end");
  CHECK(failure([&] { op.run(phi, coeff, rank % 2 ? phi : out); }) == "rank 1: field `out` is written, but overlaps field `phi`");
  const auto shifted = gridtools::sid::shift_sid_origin(coeff, gridtools::tuple(rank == 3 ? -1 : 0));
  CHECK(failure([&] { op.run(phi, shifted, out); }) ==
        (rank == 3 ? "field `coeff` starts above index 0 along i" : "rank 3: a field does not suit the stencil"));
  CHECK(holds(phi, own) && holds(out, stale));

  // hdiff reads a diamond of `phi`, and `coeff` only at the point itself.
  op.run(phi, coeff, out);
  CHECK(holds(phi, [&](int i, int j, int k) { return depth(i) + depth(j) <= 2 ? pattern(i, j, k) : STALE; }));
  CHECK(holds(coeff, own));
  const auto want = store(SIZE, SIZE, stale);
  foehn_generated::hdiff(foehn::domain(SIZE, SIZE, NK)).run(store(SIZE, SIZE, pattern), coeff, want);
  CHECK(holds(out, want->const_host_view()));

  const auto create = [](MPI_Comm comm, int ni, int nj, int nk) {
    return failure([&] { foehn_generated::hdiff_mpi(comm, foehn::domain(ni, nj, nk)); });
  };
  CHECK(create(MPI_COMM_WORLD, 9, 9, 1) == "the communicator must be Cartesian, with two dimensions");
  CHECK(create(comm, rank == 3 ? 6 : 9, 9, 1) == "rank 3: the size along i is 6, which does not suit halos of 3 and 3");
  CHECK(create(comm, 9, 9, rank == 1 ? 2 : 1) == "the number of levels is 1 on one rank and 2 on another");
  CHECK(create(comm, rank == 3 ? 10 : 9, 9, 1) == "rank 2: the block has 3 points along i, but one beside it along j has 4");
  CHECK(create(comm, at[0] ? 7 : 9, 9, 1) == "rank 2: the block has 1 points along i, but its neighbour needs 2 of `phi`");
  if (rank == 0) std::puts("passed");
  MPI_Finalize();
}
