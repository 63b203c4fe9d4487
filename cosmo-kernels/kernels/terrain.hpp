// The metric terms of terrain-following levels. The lid is flat.
#pragma once
#include "grid.hpp"

// dq/dz on a half level.
stencil_function vertical_slope {
  storage q, hhl;
  Do { return (q[k - 1] - q) / spacing(hhl); }
};

// dq/dz at mass points, from the parabola through three of them.
#pragma gtclang no_codegen
stencil vertical_derivative {
  storage q, hhl, dqdz;
  var slope, gap;

  Do {
    vertical_region(k_start + 1, k_end) {
      slope = vertical_slope(q, hhl);
      gap = spacing(hhl);
    }
    vertical_region(k_start, k_start) {
      dqdz = slope[k + 1] + (slope[k + 1] - slope[k + 2]) * gap[k + 1] / (gap[k + 1] + gap[k + 2]);
    }
    vertical_region(k_start + 1, k_end - 1) {
      dqdz = slope + (slope[k + 1] - slope) * gap / (gap + gap[k + 1]);
    }
    vertical_region(k_end, k_end) {
      dqdz = slope + (slope - slope[k - 1]) * gap / (gap + gap[k - 1]);
    }
  }
};

// The difference of q across a face, at constant height.
stencil_function level_delta {
  direction d;
  storage q, dqdz, hhl;
  Do { return delta(d, q) - delta(d, height(hhl)) * ahead(d, dqdz); }
};

// u dz/dx + v dz/dy on a half level, from winds on it in the column of mass points.
stencil_function climb {
  storage u, v, hhl, rdx;
  Do { return u * rdx * behind(i, delta(i, hhl)) + v * rdy * behind(j, delta(j, hhl)); }
};

stencil_function climb_aloft {
  storage u, v, hhl, rdx;
  Do { return climb(at_half_level(behind(i, u), hhl), at_half_level(behind(j, v), hhl), hhl, rdx); }
};

stencil_function climb_at_ground {
  storage u, v, hhl, rdx;
  Do { return climb(at_ground(behind(i, u), hhl), at_ground(behind(j, v), hhl), hhl, rdx); }
};

// The part of the divergence that u and v make: what leaves a cell through its sides and through
// its sloping floor and ceiling. `w_along` is the w of air that stays on its half level.
#pragma gtclang no_codegen
stencil divergence_of_uv {
  storage u, v, hhl, rdx, rdx_v, w_along, div;
  var east, north;

  Do {
    vertical_region(k_start, k_start) { w_along = 0.0; }
    vertical_region(k_start + 1, k_end) { w_along = climb_aloft(u, v, hhl, rdx); }
    vertical_region(k_end + 1, k_end + 1) { w_along = climb_at_ground(u, v, hhl, rdx); }
    vertical_region(k_start, k_end) {
      east = rdx * ahead(i, thickness(hhl)) * u;
      north = rdy * ahead(j, thickness(hhl)) * v;
      div = (outflow(east, north, rdx, rdx_v) + delta(k, w_along)) / thickness(hhl);
    }
  }
};
