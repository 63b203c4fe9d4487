
#ifndef FOEHN_GRIDTOOLS_DEVICE_1
#define FOEHN_GRIDTOOLS_DEVICE_1
namespace foehn::detail {

template <class Sid>
struct is_gpu_store : std::false_type {};

/// A data store's last parameter says whether the host can reach its memory.
template <template <class, class, class, class, bool, bool> class Store, class Traits, class T, class Info, class Kind, bool IsConst>
struct is_gpu_store<std::shared_ptr<Store<Traits, T, Info, Kind, IsConst, false>>> : std::true_type {};

template <class Sid>
constexpr bool is_on_gpu = is_gpu_store<std::decay_t<Sid>>::value;

}  // namespace foehn::detail
#endif
