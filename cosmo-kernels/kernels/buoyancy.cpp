// The buoyancy of vapour and condensate, g R rho0 t qx / p, interpolated from mass points to half
// levels and added to the tendency of w. With the terms in pp and tp that the fast waves hold, it
// makes up Archimedes' g (rho0 - rho) / rho.
#pragma once
#include "grid.hpp"

stencil buoyancy {
  storage qx, p, t, rho0, hhl, w_tens;
  var lift;

  Do {
    vertical_region(k_start, k_end) { lift = GRAVITY * R_DRY * rho0 * t * qx / p; }
    vertical_region(k_start + 1, k_end) { w_tens += at_half_level(lift, hhl); }
  }
};
