// Implicit vertical advection of pp and tp over dt, on top of the tendencies so far. Both are at
// mass points, so one factorisation serves two right sides. wcon is on half levels.
#pragma once
#include "implicit_advection.hpp"

stencil vertical_advection_pt {
  storage pp, tp, wcon, pp_tens, tp_tens;
  var lower, pivot, ratio;

  Do {
    factorise_advection(wcon, lower, pivot, ratio);
    advect_column(pp, wcon, lower, pivot, ratio, pp_tens);
    advect_column(tp, wcon, lower, pivot, ratio, tp_tens);
  }
};
