// Damps sound waves: u += dt / rho * d(alpha rho div)/dx at constant height, and v likewise.
// div, alpha and rho are at mass points.
#pragma once
#include "terrain.hpp"

stencil divergence_damping {
  storage div, alpha, rho, hhl;
  storage_j rdx;
  storage u, v;
  var stress, dsdz;

  Do {
    vertical_region(k_start, k_end) { stress = alpha * rho * div; }
    vertical_derivative(stress, hhl, dsdz);
    vertical_region(k_start, k_end) {
      u += dt * rdx * level_delta(i, stress, dsdz, hhl) / ahead(i, rho);
      v += dt * rdy * level_delta(j, stress, dsdz, hhl) / ahead(j, rho);
    }
  }
};
