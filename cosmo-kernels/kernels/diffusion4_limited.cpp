// Fourth-order diffusion of a field at mass points with two limiters. Xue's drops each flux that
// runs up the gradient. The orographic one fades fluxes out as the level tilts, so that diffusion
// does not carry valley air up mountains.
#pragma once
#include "hyperdiffusion.hpp"

// No flux crosses a face at which the level rises by this much (m).
#define STEEPEST_STEP 250.0

stencil_function limited_flux {
  direction d;
  storage flux, q, hhl;

  Do {
    const double steepness = delta(d, height(hhl)) * (1.0 / STEEPEST_STEP);
    return flux * delta(d, q) < 0.0 ? flux * math::max(1.0 - steepness * steepness, 0.0) : 0.0;
  }
};

stencil diffusion4_limited {
  storage q, strength, hhl;
  storage_j rdx, rdx_v;
  storage q_new;
  var lap, east, north;

  Do {
    vertical_region(k_start, k_end) {
      fourth_order_fluxes(q, strength, rdx, rdx_v, lap, east, north);
      east = limited_flux(i, east, q, hhl);
      north = limited_flux(j, north, q, hhl);
      q_new = q - outflow(east, north, rdx, rdx_v);
    }
  }
};
