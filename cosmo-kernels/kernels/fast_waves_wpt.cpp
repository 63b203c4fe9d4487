// Ends a small step. Solves the system of `fast_waves_lhs` and `fast_waves_rhs` for w on the half
// levels above the ground, and adds its effect to pp and tp at mass points.
#pragma once
#include "fast_waves.hpp"
#include "tridiagonal.hpp"

stencil fast_waves_wpt {
  storage lower, diagonal, upper, rhs, pp_known, tp_known, p, t, rho0, dt0dz, hhl;
  storage w_new, pp_new, tp_new;
  var w_floor, pp_ceiling, pp_floor, tp_ceiling, tp_floor;

  Do {
    solve_tridiagonal(lower, diagonal, upper, rhs, w_new);
    vertical_region(k_start, k_end - 1) { w_floor = w_new[k + 1]; }
    vertical_region(k_end, k_end) { w_floor = 0.0; }
    vertical_region(k_start, k_end) {
      responses(p, t, rho0, dt0dz, hhl, pp_ceiling, pp_floor, tp_ceiling, tp_floor);
      pp_new = pp_known + beta * (pp_ceiling * w_new + pp_floor * w_floor);
      tp_new = tp_known + beta * (tp_ceiling * w_new + tp_floor * w_floor);
    }
  }
};
