#ifndef FOEHN_DAWN_SUPPORT_1
#define FOEHN_DAWN_SUPPORT_1
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

// The source's using-directives may name these.
namespace gridtools { namespace dawn { namespace math {} } }
namespace gridtools { namespace clang { namespace math = ::gridtools::dawn::math; } }
namespace gtclang { namespace dsl { namespace math = ::gridtools::dawn::math; } }

namespace foehn_dawn {

inline void check(const char* stencil, const char* error) {
  if (error) throw std::invalid_argument(std::string(stencil) + ": " + error);
}

/// Ranks fill a grid of `xcols` by `ycols` equal blocks row by row, and then start again.
inline foehn_domain convert(const gridtools::dawn::domain& dom, int rank, int xcols, int ycols) {
  if (rank < 0 || xcols < 1 || ycols < 1) throw std::invalid_argument("the rank or the process grid is invalid");
  foehn_domain result = {{dom.isize(), dom.jsize(), dom.ksize()},
                         {dom.iminus(), dom.jminus(), dom.kminus()},
                         {dom.iplus(), dom.jplus(), dom.kplus()},
                         {0, 0},
                         {0, 0}};
  const int blocks[2] = {xcols, ycols}, place[2] = {rank % xcols, rank / xcols % ycols};
  for (int axis = 0; axis < 2; axis++) {
    const int64_t points = result.size[axis] - result.halo_low[axis] - result.halo_high[axis];
    result.before[axis] = points * place[axis];
    result.after[axis] = points * (blocks[axis] - 1 - place[axis]);
  }
  return result;
}

template <int Axis, class Storage>
auto length(const Storage& storage, int64_t, int) -> decltype(int64_t(storage.template total_length<Axis>())) {
  return storage.template total_length<Axis>();
}

/// A storage that does not tell its size is taken to be large enough.
template <int Axis, class Storage>
int64_t length(const Storage&, int64_t needed, long) {
  return needed;
}

template <class Storage>
auto is_allocated(const Storage& storage, int) -> decltype(bool(storage.valid())) {
  return storage.valid();
}

template <class Storage>
bool is_allocated(const Storage&, long) {
  return true;
}

template <class Storage>
void sync(Storage& storage) {
  if (::foehn_dawn::is_allocated(storage, 0)) storage.sync();
}

/// `I`, `J` and `K` say which axes the field has, and `above` how far past the domain it is used.
/// The layout is found by asking the view where neighbouring elements lie.
template <class Element, bool I, bool J, bool K, class Storage>
foehn_field describe(Storage& storage, const foehn_domain& dom, int above) {
  foehn_field field = {nullptr, sizeof(Element) == 4 ? FOEHN_F32 : FOEHN_F64, {0, 0, 0}, {0, 0, 0}};
  if (!::foehn_dawn::is_allocated(storage, 0)) return field;
  storage.sync();
  auto view = gridtools::make_host_view(storage);
  static_assert(std::is_same<decltype(&view(0, 0, 0)), Element*>::value,
                "the storages hold another type than the stencil computes in; see --precision");
  field.shape[0] = I ? ::foehn_dawn::length<0>(storage, dom.size[0], 0) : 1;
  field.shape[1] = J ? ::foehn_dawn::length<1>(storage, dom.size[1], 0) : 1;
  field.shape[2] = K ? ::foehn_dawn::length<2>(storage, dom.size[2] + above, 0) : 1;
  if (field.shape[0] < 1 || field.shape[1] < 1 || field.shape[2] < 1) return field;
  Element* const origin = &view(0, 0, 0);
  field.data = origin;
  for (int axis = 0; axis < 3; axis++)
    if (field.shape[axis] > 1) field.stride[axis] = &view(int(axis == 0), int(axis == 1), int(axis == 2)) - origin;
  return field;
}

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace foehn_dawn
#endif
