// Crank-Nicolson vertical advection of a field on levels. With A the centred operator, the
// tendency x of a whole step solves (1 - dt A / 2) x = tens + A q, and replaces `tens`.
// `speed` is on half levels, in levels a second, and zero at the lid and the ground.
#pragma once
#include "tridiagonal.hpp"

#pragma gtclang no_codegen
stencil factorise_advection {
  storage speed, lower, pivot, ratio;
  var diagonal, upper;

  Do {
    vertical_region(k_start, k_end) {
      lower = -0.25 * dt * speed;
      upper = 0.25 * dt * speed[k + 1];
      diagonal = 1.0 - lower - upper;
    }
    factorise(lower, diagonal, upper, pivot, ratio);
  }
};

#pragma gtclang no_codegen
stencil advect_column {
  storage q, speed, lower, pivot, ratio, tens;
  var carried, rhs;

  Do {
    vertical_region(k_start, k_start) { carried = 0.0; }
    vertical_region(k_start + 1, k_end) { carried = speed * (q - q[k - 1]); }
    vertical_region(k_end + 1, k_end + 1) { carried = 0.0; }
    vertical_region(k_start, k_end) { rhs = tens - ahead(k, carried); }
    substitute(lower, pivot, ratio, rhs, tens);
  }
};
