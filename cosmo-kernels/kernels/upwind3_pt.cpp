// Third-order upwind advection of pp and tp along the levels, -(u d/dx + v d/dy), added to their
// tendencies. Both are at mass points, to which u and v are averaged from their faces.
#pragma once
#include "upwind.hpp"

stencil upwind3_pt {
  storage u, v, pp, tp;
  storage_j rdx;
  storage pp_tens, tp_tens;
  var along_i, along_j;

  Do {
    vertical_region(k_start, k_end) {
      speeds_at_mass(u, v, rdx, along_i, along_j);
      pp_tens -= upwind3(i, pp, along_i) + upwind3(j, pp, along_j);
      tp_tens -= upwind3(i, tp, along_i) + upwind3(j, tp, along_j);
    }
  }
};
