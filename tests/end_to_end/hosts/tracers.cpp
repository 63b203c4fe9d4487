// Data dimensions in GridTools stores, on one rank and on several, against loops written here.
#include <cassert>
#include <cstdio>

#include <gridtools/storage/builder.hpp>
#include <gridtools/storage/cpu_ifirst.hpp>
#include <gridtools/storage/cpu_kfirst.hpp>

#include "tracers.hpp"
#include "tracers_mpi.hpp"

namespace gt = gridtools;

// Each block has 3 x 2 points in a halo of 1. The grid is periodic.
static int first, width = 3;
static double table[4][2] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};

static double tracer(int i, int j, int k, int m, int n) {
  return (first + i - 1 + width) % width + 10 * ((j + 1) % 2) + 100 * k + 1000 * m + 0.5 * n;
}

template <class Op>
static bool refuses(const char* words, Op run) {
  try {
    run();
  } catch (const std::invalid_argument& error) {
    return std::string(error.what()).find(words) != std::string::npos || std::puts(error.what()) < 0;
  }
  return false;
}

static auto make(int count, bool has_halos) {
  const auto given = [=](int i, int j, int k, int m, int n) {
    return has_halos || (i % 4 && j % 3) ? tracer(i, j, k, m, n) : -1;
  };
  auto q = gt::storage::builder<gt::storage::cpu_kfirst>.type<double>().dimensions(5, 4, 2, count, 2).initializer(given)();
  auto out = gt::storage::builder<gt::storage::cpu_ifirst>.type<double>().dimensions(5, 4, 2, count, 2).value(0)();
  auto rate = gt::storage::builder<gt::storage::cpu_ifirst>.type<float>().dimensions(5, 4, 2, count).selector<1, 1, 0, 1>()
                  .initializer([](int i, int, int, int m) { return float(i + m); })();
  return std::tuple(q, rate, out);
}

template <class Op>
static void check(Op& op, int count, bool has_halos) {
  auto [q, rate, out] = make(count, has_halos);
  op.run(q, rate, table, out);
  for (int at = 0; at < 3 * 2 * 2 * count * 2; at++) {
    const int i = 1 + at % 3, j = 1 + at / 3 % 2, k = at / 6 % 2, n = at / 12 % 2, m = at / 24;
    assert(out->const_host_view()(i, j, k, m, n) == tracer(i + 1, j, k, m, n) - tracer(i, j - 1, k, m, 1 - n) * (i + m) + table[m][n]);
  }
}

int main() {
  foehn::domain domain(5, 4, 2);
  domain.set_halos(1, 1, 1, 1, 0, 0);
  foehn_generated::carry one(domain);
  check(one, 3, true);
  static double q[5][4][2][3][2], out[5][4][2][3][2], wide[5][4][2][3][3], flat[5][4][2][3], deep[4][2][2];
  static float rate[5][4][1][3];
  assert(refuses("`q` has 3 elements along data dimension 1", [&] { one.run(wide, rate, table, out); }));
  assert(refuses("`q` needs a dimension 4", [&] { one.run(flat, rate, table, out); }));
  assert(refuses("`table` has more than 2 dimensions", [&] { one.run(q, rate, deep, out); }));

  int layout[2] = {0, 1}, periodic[2] = {1, 1}, rank;
  MPI_Comm comm;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_size(MPI_COMM_WORLD, &layout[0]);
  MPI_Cart_create(MPI_COMM_WORLD, 2, layout, periodic, 0, &comm);
  MPI_Comm_rank(comm, &rank);
  first = 3 * rank, width = 3 * layout[0];
  foehn_generated::carry_mpi many(comm, domain);
  for (int count : {1, 4, 2}) check(many, count, false);
  assert(refuses("data dimension 0 of `q` is 1 on one rank and 4 on another", [&] { check(many, rank ? 1 : 4, false); }));
  assert(refuses("rank 1: field `q` has 3 elements", [&] { rank == 1 ? many.run(wide, rate, table, out) : many.run(q, rate, table, out); }));
  check(many, 3, false);
  MPI_Finalize();
  std::puts("passed");
}
