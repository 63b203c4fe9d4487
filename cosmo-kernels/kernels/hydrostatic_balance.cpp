// The pp at which the fast waves' dw/dt vanishes, integrated down from its value on the first
// level. `w_tens` is any further force on half levels, such as that of `buoyancy`; the rest is at
// mass points. p and rho depend on pp, so repeat it in turn with `condensate_loading`.
#pragma once
#include "fast_waves.hpp"

stencil hydrostatic_balance {
  storage tp, w_tens, p, rho, rho0, hhl, pp;
  var pp_above, pp_below, tp_above, tp_below;

  Do {
    vertical_region(k_start + 1, k_end) {
      force_weights(p, rho, rho0, hhl, pp_above, pp_below, tp_above, tp_below);
      pp = -(w_tens + pp_above * pp[k - 1] + tp_above * tp[k - 1] + tp_below * tp) / pp_below;
    }
  }
};
