// The speed at which air crosses the half levels, wcon = dk/dt = (u dz/dx + v dz/dy - w) / dz, in
// levels a second and positive downward. Nothing crosses the lid or the ground.
#pragma once
#include "terrain.hpp"

stencil contravariant_velocity {
  storage u, v, w, hhl;
  storage_j rdx;
  storage wcon;

  Do {
    vertical_region(k_start, k_start) { wcon = 0.0; }
    vertical_region(k_start + 1, k_end) { wcon = (climb_aloft(u, v, hhl, rdx) - w) / spacing(hhl); }
    vertical_region(k_end + 1, k_end + 1) { wcon = 0.0; }
  }
};
