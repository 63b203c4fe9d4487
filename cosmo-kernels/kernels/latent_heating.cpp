// Adds the effect of phase changes at constant volume to the tendencies of tp and pp. The rates of
// condensation, freezing and deposition (1/s) and all else are at mass points. Latent heats vary
// with temperature by Kirchhoff's law, and vapour that is lost takes its partial pressure along.
#pragma once
#include "constants.hpp"

#define CP_VAPOUR 1850.0
#define C_WATER 4186.0
#define C_ICE 2106.0

stencil latent_heating {
  storage condensation, freezing, deposition, p, t, rho, pp_tens, tp_tens;

  Do {
    vertical_region(k_start, k_end) {
      const double vaporisation = L_VAPORISATION + (CP_VAPOUR - C_WATER) * (t - TRIPLE_POINT);
      const double fusion = L_FUSION + (C_WATER - C_ICE) * (t - TRIPLE_POINT);
      const double vapour_lost = condensation + deposition;
      const double released =
          (vaporisation - R_VAPOUR * t) * vapour_lost + fusion * (freezing + deposition);
      const double warming = released * (1.0 / CV_DRY);
      tp_tens += warming;
      pp_tens += p / t * warming - rho * R_VAPOUR * t * vapour_lost;
    }
  }
};
