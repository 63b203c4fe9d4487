// Calls the CUDA on GridTools' stores for GPUs. It is built with the stand-in for CUDA's run time.
#include <cstdio>

#include <gridtools/storage/builder.hpp>
#include <gridtools/storage/cpu_ifirst.hpp>
#include <gridtools/storage/gpu.hpp>

#include "sweep.hpp"
#include "sweep_cuda.hpp"

int main() {
  namespace storage = gridtools::storage;
  const auto builder = storage::builder<storage::gpu>.dimensions(5, 4, 6).type<double>();
  auto x = builder.initializer([](int i, int j, int) { return i + 10 * j; })(), y = builder.value(0)();
  foehn::domain domain(5, 4, 6);
  domain.set_halos();
  foehn_generated::sweep_cuda op(domain);
  op.use_stream(&op);
  op.set_scale(2);
  op.run(x, y);
  std::printf("%g %d\n", y->const_host_view()(3, 2, 1), foehn_gpu_history().last_stream == (void*)&op);
  try {
    op.run(x, storage::builder<storage::cpu_ifirst>.dimensions(5, 4, 6).type<double>().value(0)());
  } catch (const std::invalid_argument& error) {
    std::puts(error.what());
  }
#ifdef ON_THE_HOST
  foehn_generated::sweep(domain).run(x, y);
#endif
}
