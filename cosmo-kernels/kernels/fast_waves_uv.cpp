// The forward half of a small step: u_new = u + dt (u_tens - (1/rho) dpp/dx) with the gradient at
// constant height, and v likewise. pp and rho are at mass points.
#pragma once
#include "terrain.hpp"

stencil fast_waves_uv {
  storage u, v, pp, u_tens, v_tens, rho, hhl;
  storage_j rdx;
  storage u_new, v_new;
  var dpdz;

  Do {
    vertical_derivative(pp, hhl, dpdz);
    vertical_region(k_start, k_end) {
      u_new = u + dt * (u_tens - rdx * level_delta(i, pp, dpdz, hhl) / ahead(i, rho));
      v_new = v + dt * (v_tens - rdy * level_delta(j, pp, dpdz, hhl) / ahead(j, rho));
    }
  }
};
