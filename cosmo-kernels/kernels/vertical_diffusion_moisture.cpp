// Implicit vertical mixing of vapour and cloud water over dt, in place at mass points. The
// diffusivity is on half levels. The ground has the humidity `qv_ground` and exchanges vapour, but
// no cloud water, with the lowest cell at the speed `transfer`.
#pragma once
#include "implicit_diffusion.hpp"

stencil vertical_diffusion_moisture {
  storage rho, diffusivity, hhl;
  storage_ij transfer, qv_ground;
  storage qv, qc;
  var mass, qv_link, qv_flux, qv_rate, qc_link, qc_flux, qc_rate;

  Do {
    vertical_region(k_start, k_end) { mass = rho * thickness(hhl); }
    vertical_region(k_start + 1, k_end) {
      qv_link = conductance(diffusivity, rho, hhl);
      qc_link = qv_link;
    }
    vertical_region(k_end + 1, k_end + 1) {
      qv_link = rho[k - 1] * transfer;
      qv_flux = qv_link * (qv_ground - qv[k - 1]);
      qc_link = 0.0;
      qc_flux = 0.0;
    }
    diffuse_column(qv, mass, qv_link, qv_flux, qv_rate);
    diffuse_column(qc, mass, qc_link, qc_flux, qc_rate);
    vertical_region(k_start, k_end) {
      qv += dt * qv_rate;
      qc += dt * qc_rate;
    }
  }
};
