// Implicit vertical mixing of w over dt, added to its tendency. w and the viscosity are on half
// levels, so the fluxes are at mass points. w stays fixed at the lid and the ground.
#pragma once
#include "tridiagonal.hpp"

stencil vertical_diffusion_w {
  storage w, rho, viscosity, hhl, w_tens;
  var link, flux, lower, diagonal, upper, rhs, rate;

  Do {
    vertical_region(k_start, k_end) {
      link = rho * ahead(k, viscosity) / thickness(hhl);
      flux = link * delta(k, w);
    }
    vertical_region(k_start, k_start) {
      rigid_lid(lower, diagonal, upper);
      rhs = 0.0;
    }
    vertical_region(k_start + 1, k_end) {
      lower = -dt * link[k - 1];
      upper = -dt * link;
      diagonal = behind(k, product(rho, thickness(hhl))) - lower - upper;
      rhs = flux - flux[k - 1];
    }
    solve_tridiagonal(lower, diagonal, upper, rhs, rate);
    vertical_region(k_start + 1, k_end) { w_tens += rate; }
  }
};
