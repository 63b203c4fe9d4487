// Free slip: w = 0 at the lid, and w = u dh/dx + v dh/dy at the ground, with u and v extrapolated
// to it from their two lowest levels. The other half levels of w keep their values.
#pragma once
#include "terrain.hpp"

stencil boundary_w {
  storage u, v, hhl;
  storage_j rdx;
  storage w;

  Do {
    vertical_region(k_start, k_start) { w = 0.0; }
    vertical_region(k_end + 1, k_end + 1) { w = climb_at_ground(u, v, hhl, rdx); }
  }
};
