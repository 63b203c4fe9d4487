// The state that the fast waves hold fixed: full pressure and temperature, and the density
// rho = p / (R t (1 + qx)). In qx = (Rv / R - 1) qv - (qc + qi + qr + qs), vapour lightens the air
// and cloud water, ice, rain and snow load it. Everything is at mass points.
#pragma once
#include "constants.hpp"

stencil condensate_loading {
  storage pp, tp, p0, t0, qv, qc, qi, qr, qs;
  storage p, t, qx, rho;

  Do {
    vertical_region(k_start, k_end) {
      p = p0 + pp;
      t = t0 + tp;
      qx = (R_VAPOUR / R_DRY - 1.0) * qv - (qc + qi + qr + qs);
      rho = p / (R_DRY * t * (1.0 + qx));
    }
  }
};
