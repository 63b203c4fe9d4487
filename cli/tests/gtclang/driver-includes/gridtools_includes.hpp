// A stand-in for dawn's header of this name, with just what gtclang's output relies on.
#pragma once
#ifndef DAWN_GENERATED
#error "generated code defines DAWN_GENERATED first"
#endif
#include <array>
#include <cstdlib>
#include <memory>
#include <vector>
#ifdef STORES_ON_A_GPU
#include <cuda_runtime.h>
#endif

namespace dawn {
#if defined(DAWN_PRECISION) && DAWN_PRECISION == 0
using float_type = float;
#else
using float_type = double;
#endif
}  // namespace dawn

namespace gridtools {

struct shape {
  shape(int ni, int nj, int nk) : ni(ni), nj(nj), nk(nk) {}
  int ni, nj, nk;
};

/// A shared handle. i is contiguous, then k, then j, and rows are padded.
template <bool I, bool J, bool K>
class store {
 public:
  store() = default;
  store(const shape& size, const char*) : store(size.ni, size.nj, size.nk) {}
  store(int ni, int nj, int nk)
      : lengths_{{ni, nj, nk}}, cells_(std::make_shared<std::vector<::dawn::float_type>>((ni + 3) * nj * nk)) {}

  ::dawn::float_type& operator()(int i, int j, int k) const { return (*cells_)[index(i, j, k)]; }

  int index(int i, int j, int k) const {
    const int at[3] = {I * i, J * j, K * k};
    for (int axis = 0; axis < 3; axis++)
      if (at[axis] < 0 || at[axis] >= lengths_[axis]) std::abort();
    return at[0] + (lengths_[0] + 3) * (at[2] + lengths_[2] * at[1]);
  }

#ifdef STORES_ON_A_GPU
  struct device_copy {
    ::dawn::float_type* cells;
    bool is_newer;
    ::dawn::float_type* data() const { return cells; }
  };
  std::shared_ptr<device_copy> device = std::make_shared<device_copy>();

  const store* get_storage_info_ptr() const { return this; }

  void sync() const {
    const size_t bytes = cells_->size() * sizeof(::dawn::float_type);
    if (!device->cells) cudaMalloc(&device->cells, bytes);
    if (device->is_newer) cudaMemcpy(cells_->data(), device->cells, bytes, cudaMemcpyDeviceToHost);
    else cudaMemcpy(device->cells, cells_->data(), bytes, cudaMemcpyHostToDevice);
    device->is_newer = false;
  }
#else
  void sync() const {}
#endif
#ifndef STORES_HIDE_THEIR_SIZE
  bool valid() const { return cells_ != nullptr; }
  template <int Axis>
  int total_length() const { return lengths_[Axis]; }
#endif

 private:
  std::array<int, 3> lengths_{};
  std::shared_ptr<std::vector<::dawn::float_type>> cells_;
};

template <class Store>
Store make_host_view(const Store& store) { return store; }

template <class Store>
typename Store::device_copy make_device_view(const Store& store) { return store.device->is_newer = true, *store.device; }

namespace dawn {

using meta_data_t = shape;
using storage_ijk_t = store<true, true, true>;
using storage_ij_t = store<true, true, false>;
using storage_i_t = store<true, false, false>;
using storage_j_t = store<false, true, false>;
using storage_k_t = store<false, false, true>;
using storage_t = storage_ijk_t;

class domain {
 public:
  domain(unsigned ni, unsigned nj, unsigned nk) : sizes_{{ni, nj, nk}} {}
  void set_halos(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f) { halos_ = {{a, b, c, d, e, f}}; }
  unsigned isize() const { return sizes_[0]; }
  unsigned jsize() const { return sizes_[1]; }
  unsigned ksize() const { return sizes_[2]; }
  unsigned iminus() const { return halos_[0]; }
  unsigned iplus() const { return halos_[1]; }
  unsigned jminus() const { return halos_[2]; }
  unsigned jplus() const { return halos_[3]; }
  unsigned kminus() const { return halos_[4]; }
  unsigned kplus() const { return halos_[5]; }

 private:
  enum : unsigned { width = GRIDTOOLS_DAWN_HALO_EXTENT };
  std::array<unsigned, 3> sizes_;
  std::array<unsigned, 6> halos_{{width, width, width, width, 0, 0}};
};

}  // namespace dawn
}  // namespace gridtools
