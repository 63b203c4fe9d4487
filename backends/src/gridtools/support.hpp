#ifndef FOEHN_GRIDTOOLS_1
#define FOEHN_GRIDTOOLS_1
#include <array>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <gridtools/common/array.hpp>
#include <gridtools/common/halo_descriptor.hpp>
#include <gridtools/common/hymap.hpp>
#include <gridtools/common/integral_constant.hpp>
#include <gridtools/sid/concept.hpp>
#include <gridtools/storage/sid.hpp>

namespace foehn {

/// The size of a grid, halos included, and the widths of its halos.
class domain {
 public:
  /// Halos start as gtclang's: 3 along i and j, none along k.
  domain(unsigned i, unsigned j, unsigned k) : dims_{i, j, k}, halos_{3, 3, 3, 3, 0, 0} {}
  domain(const std::array<unsigned, 3>& dims) : domain(dims[0], dims[1], dims[2]) {}

  /// The compute domain runs from each descriptor's begin() to its end().
  domain(const gridtools::halo_descriptor& i, const gridtools::halo_descriptor& j, const gridtools::halo_descriptor& k)
      : dims_{i.total_length(), j.total_length(), k.total_length()},
        halos_{i.begin(), after(i), j.begin(), after(j), k.begin(), after(k)} {}
  domain(const gridtools::halo_descriptor& i, const gridtools::halo_descriptor& j, unsigned k)
      : dims_{i.total_length(), j.total_length(), k}, halos_{i.begin(), after(i), j.begin(), after(j), 0, 0} {}
  explicit domain(const gridtools::array<gridtools::halo_descriptor, 3>& halos) : domain(halos[0], halos[1], halos[2]) {}

  void set_halos(unsigned iminus = 0, unsigned iplus = 0, unsigned jminus = 0, unsigned jplus = 0, unsigned kminus = 0, unsigned kplus = 0) {
    halos_ = {iminus, iplus, jminus, jplus, kminus, kplus};
  }

  unsigned isize() const { return dims_[0]; }
  unsigned jsize() const { return dims_[1]; }
  unsigned ksize() const { return dims_[2]; }
  unsigned iminus() const { return halos_[0]; }
  unsigned iplus() const { return halos_[1]; }
  unsigned jminus() const { return halos_[2]; }
  unsigned jplus() const { return halos_[3]; }
  unsigned kminus() const { return halos_[4]; }
  unsigned kplus() const { return halos_[5]; }
  const std::array<unsigned, 3>& dims() const { return dims_; }
  const std::array<unsigned, 6>& halos() const { return halos_; }

  operator foehn_domain() const {
    return {{dims_[0], dims_[1], dims_[2]}, {halos_[0], halos_[2], halos_[4]}, {halos_[1], halos_[3], halos_[5]}, {0, 0}, {0, 0}};
  }

 private:
  static unsigned after(const gridtools::halo_descriptor& d) { return d.total_length() - 1 - d.end(); }

  std::array<unsigned, 3> dims_;
  std::array<unsigned, 6> halos_;
};

namespace detail {

template <class Sid, bool = gridtools::is_sid<Sid>::value>
struct pointer { using type = void; };

template <class Sid>
struct pointer<Sid, true> { using type = gridtools::sid::ptr_type<Sid>; };

template <class Sid>
using ptr_of = typename pointer<std::remove_reference_t<Sid>>::type;

template <class Sid, class T>
constexpr bool holds = std::is_same_v<ptr_of<Sid>, T*> || std::is_same_v<ptr_of<Sid>, const T*>;

template <class Sid>
constexpr bool is_writable = !std::is_const_v<std::remove_pointer_t<ptr_of<Sid>>>;

template <int Axis, class Sid>
void describe_axis(foehn_field& field, Sid& sid, const foehn_domain& domain, const char* name) {
  namespace gt = gridtools;
  using key = gt::integral_constant<gt::int_t, Axis>;
  const auto lower = gt::sid::get_lower_bounds(sid);
  const auto upper = gt::sid::get_upper_bounds(sid);
  const auto strides = gt::sid::get_strides(sid);
  const auto stride = gt::sid::get_stride<key>(strides);
  static_assert(std::is_convertible_v<decltype(stride), int64_t>, "a field's strides must be numbers");
  field.stride[Axis] = stride;
  // An axis without bounds, such as a masked one, is as long as the domain.
  field.shape[Axis] = domain.size[Axis];
  if constexpr (gt::has_key<std::decay_t<decltype(upper)>, key>::value) field.shape[Axis] = gt::at_key<key>(upper);
  if constexpr (gt::has_key<std::decay_t<decltype(lower)>, key>::value)
    if (gt::at_key<key>(lower) > 0)
      throw std::invalid_argument(std::string("field `") + name + "` starts above index 0 along " + "ijk"[Axis]);
  (void)lower, (void)upper, (void)name;
}

template <bool I, bool J, bool K, class Sid>
foehn_field describe(Sid& sid, foehn_type type, const foehn_domain& domain, const char* name) {
  foehn_field field{nullptr, type, {}, {}};
  // For anything else, the caller's static_assert is the only message.
  if constexpr (std::is_pointer_v<ptr_of<Sid>>) {
    field.data = const_cast<void*>(static_cast<const void*>(gridtools::sid::get_origin(sid)()));
    describe_axis<0>(field, sid, domain, name);
    describe_axis<1>(field, sid, domain, name);
    describe_axis<2>(field, sid, domain, name);
  }
  (void)sid, (void)domain;
  const bool axes[] = {I, J, K};
  for (int axis = 0; axis < 3; axis++)
    if (!axes[axis] && field.stride[axis] != 0 && field.shape[axis] > 1)
      throw std::invalid_argument(std::string("field `") + name + "` has no " + "ijk"[axis] + " axis; mask it, or give it length 1");
  return field;
}

inline void check(const char* error) {
  if (error) throw std::invalid_argument(error);
}

}  // namespace detail
}  // namespace foehn
#endif

// This has a guard of its own, since a program may also include a header of release 0.1.0.
#ifndef FOEHN_GRIDTOOLS_2
#define FOEHN_GRIDTOOLS_2
#include <tuple>

namespace foehn::detail {

template <class Key>
constexpr int dimension_number = -1;

template <gridtools::int_t N>
constexpr int dimension_number<gridtools::integral_constant<gridtools::int_t, N>> = N;

template <class Keys>
struct dimensions;

template <template <class...> class List, class... Keys>
struct dimensions<List<Keys...>> {
  static constexpr bool are_numbered = ((dimension_number<Keys> >= 0) && ...);

  /// Whether nothing varies along any dimension after the third.
  template <class Sid>
  static bool are_three([[maybe_unused]] Sid& sid) { return (is_covered<Keys>(sid) && ...); }

  template <class Key, class Sid>
  static bool is_covered([[maybe_unused]] Sid& sid) {
    namespace gt = gridtools;
    if constexpr (dimension_number<Key> >= 3) {
      const auto strides = gt::sid::get_strides(sid);
      const auto lower = gt::sid::get_lower_bounds(sid);
      const auto upper = gt::sid::get_upper_bounds(sid);
      return gt::sid::get_stride<Key>(strides) == 0 ||
             (gt::at_key_with_default<Key, gt::integral_constant<int, 0>>(lower) == 0 &&
              gt::at_key_with_default<Key, gt::integral_constant<int, 0>>(upper) == 1);
    } else {
      return true;
    }
  }
};

template <class Sid, bool = std::is_pointer_v<ptr_of<Sid>>>
struct dimensions_of : dimensions<std::tuple<>> {};

template <class Sid>
struct dimensions_of<Sid, true> : dimensions<gridtools::get_keys<gridtools::sid::strides_type<std::remove_reference_t<Sid>>>> {};

template <bool I, bool J, bool K, class Sid>
foehn_field field_of(Sid& sid, foehn_type type, const foehn_domain& domain, const char* name) {
  if (!dimensions_of<Sid>::are_three(sid))
    throw std::invalid_argument(std::string("field `") + name + "` has more than three dimensions; mask the others, or give them length 1");
  return describe<I, J, K>(sid, type, domain, name);
}

}  // namespace foehn::detail
#endif
