// The coefficient of divergence damping at mass points: alpha = damping * dt * (speed of sound)^2,
// but no more than is stable over a slope. With dh the rise of a level from one column to the next,
// alpha dt ((2 + |dh| / dz)^2 / dx^2 + the same along y) stays at or below 1, half of the limit.
#pragma once
#include "grid.hpp"

stencil_function stiffness {
  direction d;
  storage hhl;

  Do {
    const double rise =
        math::max(math::fabs(delta(d, height(hhl))), math::fabs(delta(d, height(hhl[d - 1]))));
    const double reach = 2.0 + rise / thickness(hhl);
    return reach * reach;
  }
};

stencil damping_coefficient {
  storage t, hhl;
  storage_j rdx;
  storage alpha;

  Do {
    vertical_region(k_start, k_end) {
      const double wanted = damping * dt * (CP_DRY / CV_DRY * R_DRY) * t;
      const double limit = dt * (rdx * rdx * stiffness(i, hhl) + rdy * rdy * stiffness(j, hhl));
      alpha = math::min(wanted, 1.0 / limit);
    }
  }
};
