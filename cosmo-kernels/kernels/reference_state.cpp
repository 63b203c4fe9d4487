// The atmosphere at rest that pp and tp perturb: dp0/dz = -g rho0, with a temperature that falls
// at `lapse_rate` up to `tropopause` and is constant above. All results are at mass points.
#pragma once
#include "grid.hpp"

stencil reference_state {
  storage hhl, p0, t0, rho0, dt0dz;

  Do {
    vertical_region(k_start, k_end) {
      const double z = height(hhl);
      t0 = t_sea - lapse_rate * math::min(z, tropopause);
      p0 = p_sea * math::pow(t0 / t_sea, GRAVITY / (R_DRY * lapse_rate));
      if (z > tropopause) {
        p0 *= math::exp(-GRAVITY * (z - tropopause) / (R_DRY * t0));
        dt0dz = 0.0;
      } else {
        dt0dz = -lapse_rate;
      }
      rho0 = p0 / (R_DRY * t0);
    }
  }
};
