// Properties of moist air.
#pragma once
#include "constants.hpp"

// Temperature over potential temperature.
stencil_function exner {
  storage p;
  Do { return math::pow(p * 1.0e-5, R_DRY / CP_DRY); }
};

#define TETENS_SCALE 17.2693882
#define TETENS_POLE 35.86

// Specific humidity at saturation over water, from Tetens's formula.
stencil_function saturation {
  storage t, p;

  Do {
    const double e = 610.78 * math::exp(TETENS_SCALE * (t - TRIPLE_POINT) / (t - TETENS_POLE));
    return R_DRY / R_VAPOUR * e / (p - (1.0 - R_DRY / R_VAPOUR) * e);
  }
};

// Its derivative by temperature, from its value.
stencil_function saturation_slope {
  storage t, q_sat;

  Do {
    return TETENS_SCALE * (TRIPLE_POINT - TETENS_POLE) / ((t - TETENS_POLE) * (t - TETENS_POLE)) *
           q_sat * (1.0 + (R_VAPOUR / R_DRY - 1.0) * q_sat);
  }
};
