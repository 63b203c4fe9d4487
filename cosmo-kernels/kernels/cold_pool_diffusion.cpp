// Advection leaves single points in narrow valleys far too cold. Where tp lies `cold_pool_depth`
// below the mean of its eight neighbours, second-order diffusion across that cell's faces halves
// the difference and conserves the level's heat. tp is at mass points.
#pragma once
#include "grid.hpp"

stencil_function row_sum {
  storage q;
  Do { return q[i - 1] + q + q[i + 1]; }
};

stencil cold_pool_diffusion {
  storage tp;
  storage_j rdx, rdx_v;
  storage tp_new;
  var weight, east, north;

  Do {
    vertical_region(k_start, k_end) {
      const double around = 0.125 * (row_sum(tp[j - 1]) + row_sum(tp) + row_sum(tp[j + 1]) - tp);
      if (around - tp > cold_pool_depth) {
        weight = 0.1;
      } else {
        weight = 0.0;
      }
      east = -math::max(weight, weight[i + 1]) * delta(i, tp);
      north = -math::max(weight, weight[j + 1]) * delta(j, tp);
      tp_new = tp - outflow(east, north, rdx, rdx_v);
    }
  }
};
