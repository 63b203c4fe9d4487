// Third-order upwind advection of u, v and w along the levels, added to their tendencies, with the
// sphere's curvature terms (u v, -u u) tan(latitude) / a. Each wind is on its own face.
#pragma once
#include "upwind.hpp"

stencil upwind3_winds {
  storage u, v, w, hhl;
  storage_j rdx, rdx_v;
  storage u_tens, v_tens, w_tens;
  var along_i, along_j;

  Do {
    vertical_region(k_start, k_end) {
      speeds_at_u(u, v, rdx, along_i, along_j);
      u_tens += curvature(rdx, rdx_v[j - 1], rdx_v) * u * v_at_u(v) -
                (upwind3(i, u, along_i) + upwind3(j, u, along_j));
      speeds_at_v(u, v, rdx_v, along_i, along_j);
      v_tens -= curvature(rdx_v, rdx, rdx[j + 1]) * u_at_v(u) * u_at_v(u) +
                (upwind3(i, v, along_i) + upwind3(j, v, along_j));
    }
    vertical_region(k_start + 1, k_end) {
      speeds_at_w(u, v, hhl, rdx, along_i, along_j);
      w_tens -= upwind3(i, w, along_i) + upwind3(j, w, along_j);
    }
  }
};
