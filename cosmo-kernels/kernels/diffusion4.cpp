// Linear fourth-order diffusion of a field at mass points, in flux form on the sphere:
// q_new = q - div(strength / 64 * grad(laplacian q)). It overshoots at sharp edges.
#pragma once
#include "hyperdiffusion.hpp"

stencil diffusion4 {
  storage q, strength;
  storage_j rdx, rdx_v;
  storage q_new;
  var lap, east, north;

  Do {
    vertical_region(k_start, k_end) {
      fourth_order_fluxes(q, strength, rdx, rdx_v, lap, east, north);
      q_new = q - outflow(east, north, rdx, rdx_v);
    }
  }
};
