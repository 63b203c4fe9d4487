// From the model's perturbations to the temperatures that physics and output use, at mass points:
// potential, theta = t / exner; virtual potential, theta (1 + qx); and liquid-water potential,
// theta - L qc / (cp exner), which condensation leaves alone.
#pragma once
#include "thermodynamics.hpp"

stencil temperature_conversion {
  storage pp, tp, p0, t0, qx, qc;
  storage theta, theta_v, theta_l;
  var p;

  Do {
    vertical_region(k_start, k_end) {
      p = p0 + pp;
      const double to_potential = 1.0 / exner(p);
      theta = (t0 + tp) * to_potential;
      theta_v = theta * (1.0 + qx);
      theta_l = theta - L_VAPORISATION / CP_DRY * qc * to_potential;
    }
  }
};
