// A sponge that keeps gravity waves from reflecting off the lid: dq/dt = -r (q - q_outer) over dt,
// by backward Euler and in place, with w drawn to zero. The rate r grows as sin^2 from 0 at
// `sponge_base` to 1 / sponge_time, and is taken at the height of each variable's own point.
#pragma once
#include <cmath>

#include "grid.hpp"

// The share of a departure from the outer state that survives the step.
stencil_function surviving {
  storage z;

  Do {
    const double depth = math::min(math::max((z - sponge_base) / sponge_depth, 0.0), 1.0);
    return 1.0 / (1.0 + dt / sponge_time * 0.5 * (1.0 - std::cos(M_PI * depth)));
  }
};

stencil rayleigh_damping {
  storage u_outer, v_outer, pp_outer, tp_outer, hhl;
  storage u, v, w, pp, tp;

  Do {
    vertical_region(k_start, k_end) {
      const double lost = 1.0 - surviving(height(hhl));
      pp -= lost * (pp - pp_outer);
      tp -= lost * (tp - tp_outer);
      u -= (1.0 - surviving(ahead(i, height(hhl)))) * (u - u_outer);
      v -= (1.0 - surviving(ahead(j, height(hhl)))) * (v - v_outer);
      w *= surviving(hhl);
    }
  }
};
