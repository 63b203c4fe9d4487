// The vertical terms of sound and gravity waves. With p, t and rho frozen for a large step, the
// perturbations pp and tp of pressure and temperature obey linear equations:
//
//   dw/dt  = -(1/rho) dpp/dz + g (R rho0 tp - pp) / p
//   dpp/dt = -(cp/cv) p div + g rho0 w
//   dtp/dt = -(R/cv) t div - dt0dz w
#pragma once
#include "grid.hpp"

// dw/dt on a half level for a unit of pp or tp in the cell above or below it.
stencil_function force_weights {
  storage p, rho, rho0, hhl;
  storage pp_above, pp_below, tp_above, tp_below;

  Do {
    const double gradient = 1.0 / (at_half_level(rho, hhl) * spacing(hhl));
    const double above = GRAVITY * share_above(hhl) / p[k - 1];
    const double below = GRAVITY * (1.0 - share_above(hhl)) / p;
    pp_above = -gradient - above;
    pp_below = gradient - below;
    tp_above = above * R_DRY * rho0[k - 1];
    tp_below = below * R_DRY * rho0;
  }
};

// What a unit of w on a cell's ceiling or floor adds to its pp and tp in one small step.
stencil_function responses {
  storage p, t, rho0, dt0dz, hhl;
  storage pp_ceiling, pp_floor, tp_ceiling, tp_floor;

  Do {
    const double stretch = dt / (CV_DRY * thickness(hhl));
    const double pp_lifted = 0.5 * dt * GRAVITY * rho0;
    const double tp_lifted = -0.5 * dt * dt0dz;
    pp_ceiling = pp_lifted - CP_DRY * p * stretch;
    pp_floor = pp_lifted + CP_DRY * p * stretch;
    tp_ceiling = tp_lifted - R_DRY * t * stretch;
    tp_floor = tp_lifted + R_DRY * t * stretch;
  }
};
