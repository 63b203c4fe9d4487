// Fourth-order diffusion along the levels, with the grid spacing as the unit of length.
#pragma once
#include "grid.hpp"

// What crosses the east and north faces in a step. `strength` is at mass points, between 0 and 1;
// 1 removes a chequerboard in one step.
stencil_function fourth_order_fluxes {
  storage q, strength, rdx, rdx_v, lap, east, north;

  Do {
    lap = laplacian(q, rdx, rdx_v);
    east = (1.0 / 64.0) * ahead(i, strength) * delta(i, lap);
    north = (1.0 / 64.0) * ahead(j, strength) * delta(j, lap);
  }
};
