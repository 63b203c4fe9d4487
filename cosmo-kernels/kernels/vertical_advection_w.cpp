// Crank-Nicolson vertical advection of w over dt, on top of the tendency so far. w and wcon are on
// half levels, and w stays fixed at the lid and the ground.
#pragma once
#include "tridiagonal.hpp"

stencil vertical_advection_w {
  storage w, wcon, w_tens;
  var speed, lower, diagonal, upper, rhs;

  Do {
    vertical_region(k_start, k_end) { speed = ahead(k, wcon); }
    vertical_region(k_start, k_start) {
      rigid_lid(lower, diagonal, upper);
      rhs = 0.0;
    }
    vertical_region(k_start + 1, k_end) {
      lower = -0.25 * dt * speed[k - 1];
      upper = 0.25 * dt * speed;
      diagonal = 1.0 - lower - upper;
      rhs = w_tens - behind(k, product(speed, delta(k, w)));
    }
    solve_tridiagonal(lower, diagonal, upper, rhs, w_tens);
  }
};
