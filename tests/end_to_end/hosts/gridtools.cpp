// Runs generated wrappers on GridTools storage. Exits with 1 after the first check that fails.
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include <gridtools/sid/simple_ptr_holder.hpp>
#include <gridtools/sid/synthetic.hpp>
#include <gridtools/stencil/cartesian.hpp>
#include <gridtools/stencil/global_parameter.hpp>
#include <gridtools/stencil/naive.hpp>
#include <gridtools/storage/builder.hpp>
#include <gridtools/storage/cpu_ifirst.hpp>
#include <gridtools/storage/cpu_kfirst.hpp>

#include "hdiff.hpp"
#include "mixed.hpp"
#include "vadv.hpp"

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : (std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__), std::exit(1)))

namespace gt = gridtools;
namespace st = gridtools::stencil;

namespace dsl {
using namespace st;
using namespace st::cartesian;
using levels = axis<1>::full_interval;

struct laplacian {
  using lap = inout_accessor<0>;
  using phi = in_accessor<1, extent<-1, 1, -1, 1>>;
  using param_list = make_param_list<lap, phi>;
  template <class E> static void apply(E e) {
    e(lap()) = 4.0 * e(phi()) - (e(phi(1, 0)) + e(phi(-1, 0)) + e(phi(0, 1)) + e(phi(0, -1)));
  }
};

template <int I, int J> struct flux {
  using out = inout_accessor<0>;
  using lap = in_accessor<1, extent<0, I, 0, J>>;
  using phi = in_accessor<2, extent<0, I, 0, J>>;
  using param_list = make_param_list<out, lap, phi>;
  template <class E> static void apply(E e) {
    const double step = e(lap(I, J)) - e(lap());
    e(out()) = step * (e(phi(I, J)) - e(phi())) > 0.0 ? 0.0 : step;
  }
};

struct divergence {
  using out = inout_accessor<0>;
  using phi = in_accessor<1>;
  using coeff = in_accessor<2>;
  using flx = in_accessor<3, extent<-1, 0, 0, 0>>;
  using fly = in_accessor<4, extent<0, 0, -1, 0>>;
  using param_list = make_param_list<out, phi, coeff, flx, fly>;
  template <class E> static void apply(E e) {
    e(out()) = e(phi()) - e(coeff()) * (e(flx()) - e(flx(-1, 0)) + e(fly()) - e(fly(0, -1)));
  }
};

const auto hdiff = [](auto phi, auto coeff, auto out) {
  GT_DECLARE_TMP(double, lap, flx, fly);
  return execute_parallel()
      .stage(laplacian(), lap, phi)
      .stage(flux<1, 0>(), flx, lap, phi)
      .stage(flux<0, 1>(), fly, lap, phi)
      .stage(divergence(), out, phi, coeff, flx, fly);
};

struct eliminate {
  using ccol = inout_accessor<0, extent<0, 0, 0, 0, -1, 0>>;
  using dcol = inout_accessor<1, extent<0, 0, 0, 0, -1, 0>>;
  using stage = in_accessor<2>;
  using u = in_accessor<3, extent<0, 0, 0, 0, -1, 1>>;
  using w = in_accessor<4, extent<0, 1, 0, 0, 0, 1>>;
  using pos = in_accessor<5>;
  using tens = in_accessor<6>;
  using dtr = in_accessor<7>;
  using param_list = make_param_list<ccol, dcol, stage, u, w, pos, tens, dtr>;

  template <class E> static double below(E e) { return -0.125 * (e(w(1, 0, 0)) + e(w())); }
  template <class E> static double above(E e) { return 0.125 * (e(w(1, 0, 1)) + e(w(0, 0, 1))); }
  template <class E> static double source(E e) { return e(dtr()) * e(pos()) + e(tens()) + e(stage()); }

  template <class E> static void apply(E e, levels::first_level) {
    const double c = above(e), pivot = 1.0 / (e(dtr()) - c);
    e(ccol()) = c * pivot;
    e(dcol()) = (source(e) - c * (e(u(0, 0, 1)) - e(u()))) * pivot;
  }
  template <class E> static void apply(E e, levels::modify<1, -1>) {
    const double a = below(e), c = above(e), pivot = 1.0 / (e(dtr()) - a - c - e(ccol(0, 0, -1)) * a);
    const double d = source(e) - a * (e(u(0, 0, -1)) - e(u())) - c * (e(u(0, 0, 1)) - e(u()));
    e(ccol()) = c * pivot;
    e(dcol()) = (d - e(dcol(0, 0, -1)) * a) * pivot;
  }
  template <class E> static void apply(E e, levels::last_level) {
    const double a = below(e), pivot = 1.0 / (e(dtr()) - a - e(ccol(0, 0, -1)) * a);
    e(dcol()) = (source(e) - a * (e(u(0, 0, -1)) - e(u())) - e(dcol(0, 0, -1)) * a) * pivot;
  }
};

struct substitute {
  using x = inout_accessor<0, extent<0, 0, 0, 0, 0, 1>>;
  using stage = inout_accessor<1>;
  using ccol = in_accessor<2>;
  using dcol = in_accessor<3>;
  using pos = in_accessor<4>;
  using dtr = in_accessor<5>;
  using param_list = make_param_list<x, stage, ccol, dcol, pos, dtr>;

  template <class E> static void apply(E e, levels::last_level) {
    e(x()) = e(dcol());
    e(stage()) = e(dtr()) * (e(x()) - e(pos()));
  }
  template <class E> static void apply(E e, levels::modify<0, -1>) {
    e(x()) = e(dcol()) - e(ccol()) * e(x(0, 0, 1));
    e(stage()) = e(dtr()) * (e(x()) - e(pos()));
  }
};

const auto vadv = [](auto stage, auto u, auto w, auto pos, auto tens, auto dtr) {
  GT_DECLARE_TMP(double, ccol, dcol, x);
  return multi_pass(execute_forward().stage(eliminate(), ccol, dcol, stage, u, w, pos, tens, dtr),
                    execute_backward().stage(substitute(), x, stage, ccol, dcol, pos, dtr));
};
}  // namespace dsl

constexpr int NI = 23, NJ = 14, NK = 7;
// Uneven halos, and padding after them along i.
const gt::halo_descriptor ALONG_I(2, 2, 2, NI - 5, NI), ALONG_J(3, 2, 3, NJ - 3, NJ);

auto noise(unsigned seed) {
  return [seed](int i, int j, int k) {
    std::minstd_rand engine(seed + 7919u * unsigned((i * NJ + j) * NK + k));
    engine.discard(3);
    return std::uniform_real_distribution<double>(-1, 1)(engine);
  };
}

template <class Layout, class T = double>
const auto builder = gt::storage::builder<Layout>.template type<T>().dimensions(NI, NJ, NK);

template <class Layout, class T = double>
auto store(unsigned seed) { return builder<Layout, T>.initializer(noise(seed))(); }

template <class Got, class Want>
bool same(const Got& got, const Want& want) {
  for (int i = 0; i < NI; i++)
    for (int j = 0; j < NJ; j++)
      for (int k = 0; k < NK; k++)
        if (got(i, j, k) != want(i, j, k)) return false;
  return true;
}

bool is_inside(int i, int j) { return 2 <= i && i <= NI - 5 && 3 <= j && j <= NJ - 3; }

double plain_hdiff(int i, int j, int k) {
  const auto phi = [k](int i, int j) { return noise(1)(i, j, k); };
  const auto lap = [&](int i, int j) { return 4.0 * phi(i, j) - (phi(i + 1, j) + phi(i - 1, j) + phi(i, j + 1) + phi(i, j - 1)); };
  const auto flux = [&](int i, int j, int di, int dj) {
    const double step = lap(i + di, j + dj) - lap(i, j);
    return step * (phi(i + di, j + dj) - phi(i, j)) > 0.0 ? 0.0 : step;
  };
  if (!is_inside(i, j)) return noise(3)(i, j, k);
  return phi(i, j) - noise(2)(i, j, k) * (flux(i, j, 1, 0) - flux(i - 1, j, 1, 0) + flux(i, j, 0, 1) - flux(i, j - 1, 0, 1));
}

template <class Run>
bool throws(const char* words, Run run) {
  try {
    run();
  } catch (const std::invalid_argument& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

using ifirst = gt::storage::cpu_ifirst;
using kfirst = gt::storage::cpu_kfirst;

template <class Layout, class Store>
void check_layout(const Store& diffused, const Store& advected) {
  const foehn::domain domain(ALONG_I, ALONG_J, NK);
  auto out = store<Layout>(3);
  foehn_generated::hdiff(domain).run(store<Layout, const double>(1), store<Layout>(2), out);
  CHECK(same(out->const_host_view(), plain_hdiff));
  CHECK(same(out->const_host_view(), diffused->const_host_view()));

  foehn_generated::vadv vadv(domain);
  vadv.set_dtr_stage(3.0);
  CHECK(vadv.get_dtr_stage() == 3.0);
  out = store<Layout>(4);
  vadv.run(out, store<Layout>(5), store<Layout>(6), store<Layout>(7), store<Layout>(8));
  CHECK(!same(out->const_host_view(), noise(4)));
  CHECK(same(out->const_host_view(), advected->const_host_view()));

  const auto row = builder<Layout>.template selector<0, 1, 0>().initializer([](int, int j, int) { return j; })();
  const auto column = builder<Layout, const double>.template selector<0, 0, 1>().initializer([](int, int, int k) { return k; })();
  const auto sum = builder<Layout>.template selector<1, 1, 0>().value(0.5)();
  foehn_generated::mixed mixed(domain);
  mixed.run(builder<Layout>.value(2.0)(), row, column, sum);
  CHECK(same(sum->const_host_view(), [](int i, int j, int) { return is_inside(i, j) ? 0.5 + 2.0 * j * NK + NK * (NK - 1) / 2 : 0.5; }));
  CHECK(throws("field `row` has no i axis", [&] { mixed.run(out, store<Layout>(1), column, sum); }));
}

void check_other_sids() {
  using gt::sid::property;
  static double phi[NI][NJ][NK];
  std::vector<double> memory(2 * NI * NJ * NK);
  // Every other element, with j running backward.
  const auto at = [&](int i, int j, int k) -> double& { return memory[2 * (i + NI * (NJ - 1 - j + NJ * k))]; };
  for (int i = 0; i < NI; i++)
    for (int j = 0; j < NJ; j++)
      for (int k = 0; k < NK; k++) phi[i][j][k] = noise(1)(i, j, k), at(i, j, k) = noise(3)(i, j, k);
  auto out = gt::sid::synthetic()
                 .set<property::origin>(gt::sid::simple_ptr_holder<double*>{&at(0, 0, 0)})
                 .set<property::strides>(gt::tuple(gt::integral_constant<int, 2>(), -2 * NI, 2 * NI * NJ))
                 .set<property::strides_kind, void>();
  const gt::array<gt::halo_descriptor, 3> halos{ALONG_I, ALONG_J, gt::halo_descriptor(NK)};
  foehn_generated::hdiff(foehn::domain(halos)).run(phi, store<kfirst>(2), out);
  CHECK(same(at, plain_hdiff));
}

void check_refusals() {
  foehn::domain domain(NI, NJ, NK);
  foehn_generated::hdiff hdiff(domain);
  const auto phi = store<ifirst>(1), out = store<ifirst>(3);
  const auto small = gt::storage::builder<ifirst>.type<double>().dimensions(NI, NJ - 2, NK).value(0)();
  CHECK(throws("field `phi` is too small along j: the stencil reaches 1 beyond", [&] { hdiff.run(small, phi, out); }));
  CHECK(throws("field `out` is written, but overlaps field `phi`", [&] { hdiff.run(out, phi, out); }));
  domain.set_halos(1, 3, 3, 3, 0, 0);
  CHECK(throws("field `phi` is too small along i", [&] { foehn_generated::hdiff(domain).run(phi, phi, out); }));
  CHECK(same(out->const_host_view(), noise(3)));
  CHECK(throws("the size along j is 6", [] { foehn_generated::hdiff(foehn::domain(9, 6, 1)); }));
}

void check_four_dimensions() {
  foehn_generated::hdiff hdiff(foehn::domain(ALONG_I, ALONG_J, NK));
  const auto phi = store<ifirst>(1), coeff = store<ifirst>(2), out = store<ifirst>(3);
  const auto make = gt::storage::builder<ifirst>.type<double>().initializer([](int i, int j, int k, int) { return noise(1)(i, j, k); });
  static double plain[NI][NJ][NK][2];
  CHECK(throws("field `phi` has more than three dimensions", [&] { hdiff.run(make.dimensions(NI, NJ, NK, 2)(), coeff, out); }));
  CHECK(throws("field `out` has more than three dimensions", [&] { hdiff.run(phi, coeff, plain); }));
  hdiff.run(make.dimensions(NI, NJ, NK, 1)(), coeff, out);
  CHECK(same(out->const_host_view(), plain_hdiff));
  hdiff.run(make.dimensions(NI, NJ, NK, 2).selector<1, 1, 1, 0>()(), coeff, out);
  CHECK(same(out->const_host_view(), plain_hdiff));
}

int main() {
  const auto grid = st::make_grid(ALONG_I, ALONG_J, NK);
  const auto diffused = store<kfirst>(3), advected = store<kfirst>(4);
  st::run(dsl::hdiff, st::naive(), grid, store<kfirst>(1), store<kfirst>(2), diffused);
  st::run(dsl::vadv, st::naive(), grid, advected, store<kfirst>(5), store<kfirst>(6), store<kfirst>(7), store<kfirst>(8),
          st::global_parameter(3.0));
  check_layout<ifirst>(diffused, advected);
  check_layout<kfirst>(diffused, advected);
  check_other_sids();
  check_refusals();
  check_four_dimensions();
  std::puts("passed");
}
