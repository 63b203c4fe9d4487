// Diffuses a field once, and writes it to gridtools.bin with i running fastest.
#include <fstream>

#include <gridtools/storage/builder.hpp>
#include <gridtools/storage/cpu_ifirst.hpp>

#include "hdiff.hpp"

int main() {
  namespace storage = gridtools::storage;
  const auto builder = storage::builder<storage::cpu_ifirst>.dimensions(30, 20, 4).halos(3, 3, 0);
  const auto pattern = [](int i, int j, int k) { return (i * i + 5 * j + 3 * k) % 17 / 7.0; };
  auto phi = builder.type<const double>().initializer(pattern)();
  auto coeff = builder.type<const double>().value(0.025)();
  auto out = builder.type<double>().value(0.0)();

  foehn::domain domain(30, 20, 4);
  domain.set_halos(3, 3, 3, 3, 0, 0);
  foehn_generated::hdiff op(domain);
  op.run(phi, coeff, out);

  std::ofstream file("gridtools.bin", std::ios::binary);
  const auto view = out->const_host_view();
  for (int k = 0; k < 4; k++)
    for (int j = 0; j < 20; j++) file.write(reinterpret_cast<const char*>(&view(0, j, k)), 30 * sizeof(double));
}
