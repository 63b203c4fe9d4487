// Adds the Coriolis force, (f v - e w, -f u, e u), to the tendencies of the winds. f = 2 Omega
// sin(latitude) and e = 2 Omega cos(latitude) are at mass points. Each product is formed there and
// spread back to the faces, so that on a uniform plane the force does no work.
#pragma once
#include "grid.hpp"

stencil coriolis {
  storage u, v, w, hhl;
  storage_ij f, e;
  storage u_tens, v_tens, w_tens;
  var eastward, northward, upward;

  Do {
    vertical_region(k_start, k_end) {
      eastward = f * behind(j, v) - e * ahead(k, w);
      northward = -f * behind(i, u);
      upward = e * behind(i, u) * thickness(hhl);
      u_tens += ahead(i, eastward);
      v_tens += ahead(j, northward);
    }
    vertical_region(k_start + 1, k_end) { w_tens += behind(k, upward) / spacing(hhl); }
  }
};
