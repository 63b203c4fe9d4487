// Backward-Euler vertical diffusion of a field on levels, in flux form.
#pragma once
#include "tridiagonal.hpp"

// The upward flux through a half level for a unit difference across it (kg / m^2 s).
stencil_function conductance {
  storage diffusivity, rho, hhl;
  Do { return at_half_level(rho, hhl) * diffusivity / spacing(hhl); }
};

// Gives the mean dq/dt over the step. `mass` is that of a cell over a square metre. The caller
// sets `link`, the conductance, on the half levels below the lid, and `flux` at the ground.
#pragma gtclang no_codegen
stencil diffuse_column {
  storage q, mass, link, flux, rate;
  var lower, diagonal, upper, rhs;

  Do {
    vertical_region(k_start, k_start) {
      link = 0.0;
      flux = 0.0;
    }
    vertical_region(k_start + 1, k_end) { flux = link * (q - q[k - 1]); }
    vertical_region(k_start, k_end) {
      lower = -dt * link;
      upper = -dt * link[k + 1];
      diagonal = mass - lower - upper;
      rhs = delta(k, flux);
    }
    solve_tridiagonal(lower, diagonal, upper, rhs, rate);
  }
};
