// The known part of the backward half of a small step, from the new u and v and the old w, pp and
// tp. `pp_known` and `tp_known` lack only the effect of the new w between lid and ground. `rhs`, on
// half levels, is the right side for that w. The equations are in fast_waves.hpp.
#pragma once
#include "fast_waves.hpp"
#include "terrain.hpp"

stencil fast_waves_rhs {
  storage u_new, v_new, w, pp, tp, w_tens, pp_tens, tp_tens, p, t, rho, rho0, dt0dz, hhl;
  storage_j rdx, rdx_v;
  storage rhs, pp_known, tp_known;
  var div_uv, w_along, w_known, pp_mean, tp_mean;
  var pp_above, pp_below, tp_above, tp_below, pp_ceiling, pp_floor, tp_ceiling, tp_floor;

  Do {
    divergence_of_uv(u_new, v_new, hhl, rdx, rdx_v, w_along, div_uv);
    vertical_region(k_start, k_start) { w_known = 0.0; }
    vertical_region(k_start + 1, k_end) { w_known = (1.0 - beta) * w; }
    vertical_region(k_end + 1, k_end + 1) { w_known = w_along; }
    vertical_region(k_start, k_end) {
      responses(p, t, rho0, dt0dz, hhl, pp_ceiling, pp_floor, tp_ceiling, tp_floor);
      pp_known = pp + dt * (pp_tens - CP_DRY / CV_DRY * p * div_uv) + pp_ceiling * w_known +
                 pp_floor * w_known[k + 1];
      tp_known = tp + dt * (tp_tens - R_DRY / CV_DRY * t * div_uv) + tp_ceiling * w_known +
                 tp_floor * w_known[k + 1];
      pp_mean = pp + beta * (pp_known - pp);
      tp_mean = tp + beta * (tp_known - tp);
    }
    vertical_region(k_start, k_start) { rhs = 0.0; }
    vertical_region(k_start + 1, k_end) {
      force_weights(p, rho, rho0, hhl, pp_above, pp_below, tp_above, tp_below);
      rhs = w + dt * (w_tens + pp_above * pp_mean[k - 1] + pp_below * pp_mean +
                      tp_above * tp_mean[k - 1] + tp_below * tp_mean);
    }
  }
};
