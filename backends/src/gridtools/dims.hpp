
#ifndef FOEHN_GRIDTOOLS_3
#define FOEHN_GRIDTOOLS_3
#include <utility>

namespace foehn::detail {

template <int Number, class Sid>
void describe_data_dimension(foehn_dims& dims, Sid& sid, const char* name) {
  namespace gt = gridtools;
  using key = gt::integral_constant<gt::int_t, Number>;
  const auto lower = gt::sid::get_lower_bounds(sid);
  const auto upper = gt::sid::get_upper_bounds(sid);
  const auto strides = gt::sid::get_strides(sid);
  // Unlike an axis, it has no domain to take its length from.
  const int64_t length = gt::at_key_with_default<key, gt::integral_constant<int, -1>>(upper);
  if (length < 0 || gt::at_key_with_default<key, gt::integral_constant<int, 0>>(lower) != 0)
    throw std::invalid_argument(std::string("field `") + name + "` needs a dimension " + std::to_string(Number) +
                                " that starts at 0 and has an upper bound");
  dims.shape[dims.rank] = length;
  dims.stride[dims.rank++] = gt::sid::get_stride<key>(strides);
}

/// Whether nothing varies along the dimensions from `First` on.
template <int First, class Sid, template <class...> class List, class... Keys>
bool has_only_dimensions_below(Sid& sid, const dimensions<List<Keys...>>&) {
  namespace gt = gridtools;
  using zero = gt::integral_constant<int, 0>;
  [[maybe_unused]] const auto strides = gt::sid::get_strides(sid);
  [[maybe_unused]] const auto lower = gt::sid::get_lower_bounds(sid);
  [[maybe_unused]] const auto upper = gt::sid::get_upper_bounds(sid);
  return ((dimension_number<Keys> < First || gt::sid::get_stride<Keys>(strides) == 0 ||
           (gt::at_key_with_default<Keys, zero>(lower) == 0 && gt::at_key_with_default<Keys, zero>(upper) == 1)) && ...);
}

/// A field has its data dimensions after the three axes, and a table has nothing else.
template <bool I, bool J, bool K, class Sid, int... Numbers>
foehn_field field_of(Sid& sid, foehn_type type, const foehn_domain& domain, const char* name, foehn_dims& dims,
                     std::integer_sequence<int, Numbers...>) {
  constexpr int first = I || J || K ? 3 : 0, end = first + sizeof...(Numbers);
  foehn_field field{nullptr, type, {}, {}};
  // For anything else, the caller's static_assert is the only message.
  if constexpr (std::is_pointer_v<ptr_of<Sid>>) {
    (describe_data_dimension<first + Numbers>(dims, sid, name), ...);
    if (!has_only_dimensions_below<end>(sid, dimensions_of<Sid>()))
      throw std::invalid_argument(std::string("field `") + name + "` has more than " + std::to_string(end) +
                                  " dimensions; mask the others, or give them length 1");
    if constexpr (first > 0) field = describe<I, J, K>(sid, type, domain, name);
    else field.data = const_cast<void*>(static_cast<const void*>(gridtools::sid::get_origin(sid)()));
  }
  (void)sid, (void)domain, (void)name, (void)dims;
  return field;
}

}  // namespace foehn::detail
#endif
