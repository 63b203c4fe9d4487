// Turbulent mixing along the levels: adds div(K grad q) to the tendencies of u, v, w and tp. The
// diffusivity K is at mass points, and is averaged to each variable's own.
#pragma once
#include "grid.hpp"

// `rdx` belongs to q's own row, and `rdx_north` to the half row north of it.
stencil_function mixing {
  storage q, diffusivity, rdx, rdx_north;

  Do {
    const double along_i =
        ahead(i, diffusivity) * delta(i, q) - behind(i, diffusivity) * delta(i, q[i - 1]);
    const double along_j = rdx / rdx_north * ahead(j, diffusivity) * delta(j, q) -
                           rdx / rdx_north[j - 1] * behind(j, diffusivity) * delta(j, q[j - 1]);
    return rdx * rdx * along_i + rdy * rdy * along_j;
  }
};

stencil horizontal_mixing {
  storage u, v, w, tp, diffusivity;
  storage_j rdx, rdx_v;
  storage u_tens, v_tens, w_tens, tp_tens;

  Do {
    vertical_region(k_start, k_end) {
      u_tens += mixing(u, ahead(i, diffusivity), rdx, rdx_v);
      v_tens += mixing(v, ahead(j, diffusivity), rdx_v, rdx[j + 1]);
      tp_tens += mixing(tp, diffusivity, rdx, rdx_v);
    }
    vertical_region(k_start + 1, k_end) { w_tens += mixing(w, behind(k, diffusivity), rdx, rdx_v); }
  }
};
