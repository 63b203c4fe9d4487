// Condenses or evaporates cloud water at constant pressure until the air is just saturated or the
// cloud is gone, in place at mass points. It conserves qv + qc and cp t + L qv.
#pragma once
#include "thermodynamics.hpp"

#define WARMING (L_VAPORISATION / CP_DRY)

// One of Newton's steps for the temperature of saturated air that has the given enthalpy.
stencil_function approach_saturation {
  storage p, t_clear, total, q_sat, t;

  Do {
    q_sat = saturation(t, p);
    t -= (t - t_clear - WARMING * (total - q_sat)) / (1.0 + WARMING * saturation_slope(t, q_sat));
  }
};

stencil saturation_adjustment {
  storage p, t, qv, qc;
  var t_clear, total, q_sat;

  Do {
    vertical_region(k_start, k_end) {
      t_clear = t - WARMING * qc;
      total = qv + qc;
      if (total > saturation(t_clear, p)) {
        approach_saturation(p, t_clear, total, q_sat, t);
        approach_saturation(p, t_clear, total, q_sat, t);
        approach_saturation(p, t_clear, total, q_sat, t);
        qc = math::max((t - t_clear) * (1.0 / WARMING), 0.0);
      } else {
        qc = 0.0;
      }
      qv = total - qc;
      t = t_clear + WARMING * qc;
    }
  }
};
