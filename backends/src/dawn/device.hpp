#ifndef FOEHN_DAWN_DEVICE_1
#define FOEHN_DAWN_DEVICE_1
namespace foehn_dawn {

/// As `describe`. The host cannot look through a device's view, so it asks the storage for the layout.
template <class Element, bool I, bool J, bool K, class Storage>
foehn_field describe_on_gpu(Storage& storage, const foehn_domain& dom, int above) {
  foehn_field field = {nullptr, sizeof(Element) == 4 ? FOEHN_F32 : FOEHN_F64, {0, 0, 0}, {0, 0, 0}};
  if (!::foehn_dawn::is_allocated(storage, 0)) return field;
  storage.sync();
  auto view = gridtools::make_device_view(storage);
  static_assert(std::is_same<decltype(view.data()), Element*>::value,
                "the storages hold another type than the stencil computes in; see --precision");
  field.shape[0] = I ? ::foehn_dawn::length<0>(storage, dom.size[0], 0) : 1;
  field.shape[1] = J ? ::foehn_dawn::length<1>(storage, dom.size[1], 0) : 1;
  field.shape[2] = K ? ::foehn_dawn::length<2>(storage, dom.size[2] + above, 0) : 1;
  if (field.shape[0] < 1 || field.shape[1] < 1 || field.shape[2] < 1) return field;
  const auto layout = storage.get_storage_info_ptr();
  const int64_t origin = layout->index(0, 0, 0);
  field.data = view.data() + origin;
  for (int axis = 0; axis < 3; axis++)
    if (field.shape[axis] > 1) field.stride[axis] = layout->index(int(axis == 0), int(axis == 1), int(axis == 2)) - origin;
  return field;
}

}  // namespace foehn_dawn
#endif
