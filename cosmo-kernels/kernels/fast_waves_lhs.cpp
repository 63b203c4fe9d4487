// The tridiagonal matrix for the new w on half levels, which remains when the new pp and tp are
// eliminated from the equations in fast_waves.hpp. It holds for all small steps of one length.
#pragma once
#include "fast_waves.hpp"
#include "tridiagonal.hpp"

stencil fast_waves_lhs {
  storage p, t, rho, rho0, dt0dz, hhl;
  storage lower, diagonal, upper;
  var pp_above, pp_below, tp_above, tp_below, pp_ceiling, pp_floor, tp_ceiling, tp_floor;

  Do {
    vertical_region(k_start, k_end) {
      responses(p, t, rho0, dt0dz, hhl, pp_ceiling, pp_floor, tp_ceiling, tp_floor);
    }
    vertical_region(k_start, k_start) { rigid_lid(lower, diagonal, upper); }
    vertical_region(k_start + 1, k_end) {
      const double weight = dt * beta * beta;
      force_weights(p, rho, rho0, hhl, pp_above, pp_below, tp_above, tp_below);
      lower = -weight * (pp_above * pp_ceiling[k - 1] + tp_above * tp_ceiling[k - 1]);
      diagonal = 1.0 - weight * (pp_above * pp_floor[k - 1] + tp_above * tp_floor[k - 1] +
                                 pp_below * pp_ceiling + tp_below * tp_ceiling);
      upper = -weight * (pp_below * pp_floor + tp_below * tp_floor);
    }
  }
};
