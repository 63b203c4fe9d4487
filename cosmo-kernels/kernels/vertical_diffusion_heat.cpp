// Implicit vertical mixing of potential temperature over dt, added to the tendency of tp. The
// diffusivity is on half levels. The ground has the potential temperature `theta_ground`, and
// exchanges air with the lowest cell at the speed `transfer`.
#pragma once
#include "implicit_diffusion.hpp"
#include "thermodynamics.hpp"

stencil vertical_diffusion_heat {
  storage p, t, rho, diffusivity, hhl;
  storage_ij transfer, theta_ground;
  storage tp_tens;
  var pi, theta, mass, link, flux, rate;

  Do {
    vertical_region(k_start, k_end) {
      pi = exner(p);
      theta = t / pi;
      mass = rho * thickness(hhl);
    }
    vertical_region(k_start + 1, k_end) { link = conductance(diffusivity, rho, hhl); }
    vertical_region(k_end + 1, k_end + 1) {
      link = rho[k - 1] * transfer;
      flux = link * (theta_ground - theta[k - 1]);
    }
    diffuse_column(theta, mass, link, flux, rate);
    vertical_region(k_start, k_end) { tp_tens += pi * rate; }
  }
};
