// Includes two outputs side by side, and compares each with plain loops.
#include "naive.cpp"
#include "gt.cpp"

#include <cstdio>

#define REQUIRE(condition) \
  if (!(condition)) std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)
#define EACH(ni, nj, nk) \
  for (int i = 0; i < ni; i++) for (int j = 0; j < nj; j++) for (int k = 0; k < nk; k++)

using real = ::dawn::float_type;
const int NI = 23, NJ = 9, NK = 6;

storage_t filled(int levels) {
  storage_t field(NI, NJ, levels);
  EACH(NI, NJ, levels) field(i, j, k) = real((i * i + 5 * j + 3 * k * i) % 17 - 8);
  return field;
}

bool is_computed(int i, int j) { return 2 <= i && i < NI - 2 && 2 <= j && j < NJ - 2; }

template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "";
}

template <class Relax>
void check_relax(const domain& dom) {
  static_assert(!std::is_copy_constructible<Relax>::value, "it owns its temporaries");
  const storage_t old = filled(NK + 1), heat = filled(NK + 1), next = filled(NK);
  storage_j_t lat(1, NJ, 1);
  gridtools::store<true, false, true> wall(NI, 1, NK);
  EACH(NI, NJ, NK) lat(i, j, k) = real(j), wall(i, j, k) = real(i - k);
  Relax relax(dom);
  REQUIRE(relax.get_rate() == 0.25 && !relax.get_limited() && relax.get_name() == "a \"model\"");
  relax.set_rate(0.5);
  relax.run(heat, next, lat, wall);
  EACH(NI, NJ, NK) {
    real expected = old(i, j, k);
    if (is_computed(i, j) && k < NK - 1)
      expected += (old(i + 1, j, k) - 2 * old(i, j, k) + old(i - 1, j, k)) / 2 + real(j * (i - k)) + 3 * old(i, j, k + 2);
    REQUIRE(next(i, j, k) == expected);
  }
  REQUIRE(refusal([&] { relax.run(heat, heat, lat, wall); }).find("overlaps field") != std::string::npos);
#ifndef STORES_HIDE_THEIR_SIZE
  REQUIRE(refusal([&] { relax.run(filled(NK), next, lat, wall); }).find("relax: field `heat` is too small along k") == 0);
  REQUIRE(refusal([&] { relax.run(heat, storage_t(), lat, wall); }).find("`next`") != std::string::npos);
#endif
}

template <class Scale, class Fill, class Clear>
void check_functions(const domain& dom) {
  const storage_t old = filled(NK), q = filled(NK);
  Scale scale(dom);
  scale.run(q);
  EACH(NI, NJ, NK) {
    const real before = old(i, j, k);
    REQUIRE(q(i, j, k) == (!is_computed(i, j) ? before : before > 0 ? 2 * before : before < 0 ? -1 : 1));
  }
  REQUIRE(scale.get_rate() == 0.5 && Scale(dom).get_rate() == 0.25);
  Fill(dom).run(q);
  REQUIRE(q(2, 2, 0) == 8);
  Clear(dom).run(q);
  REQUIRE(q(2, 2, 0) == 0);
}

template <class Mark>
void check_ranks(const domain& dom) {
  for (int rank = 0; rank < 6; rank++) {
    const storage_t q(NI, NJ, NK);
    Mark(dom, rank, 3, 2).run(q);
    EACH(NI, NJ, NK) REQUIRE(q(i, j, k) == (rank == 2 && i == NI - 3 && j == 2 ? -1 : 0));
  }
  REQUIRE(refusal([&] { Mark(dom, 0, 0, 1); }) != "");
}

#define CHECK(backend)                                                                                    \
  check_relax<dawn_generated::backend::relax>(dom);                                                       \
  check_functions<ocean::dawn_generated::backend::scale, library::dawn_generated::backend::fill,          \
                  dawn_generated::backend::clear>(dom);                                                   \
  check_ranks<edges::dawn_generated::backend::run>(dom);                                                  \
  REQUIRE(dawn_generated::backend::globals().rate == 0.25)

int main() {
  const domain dom(NI, NJ, NK);
  REQUIRE(dom.iminus() == 2 && defined_once() == 1);
  CHECK(cxxnaive);
  CHECK(gt);
  dawn_generated::gt::clear metered(dom);
  metered.run(filled(NK));
  REQUIRE(metered.get_total_time() > 0);
  metered.reset_meters();
  REQUIRE(metered.get_total_time() == 0);
  std::printf("passed with %d bytes\n", int(sizeof(real)));
}
