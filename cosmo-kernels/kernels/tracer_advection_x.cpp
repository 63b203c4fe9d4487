// d(dz q)/dt + d(dz q u)/dx = 0 over dt by Bott's fourth-order scheme. q is a tracer's density at
// mass points, and u is on the east faces.
#pragma once
#include "bott.hpp"

stencil tracer_advection_x {
  storage q, u, hhl;
  storage_j rdx;
  storage q_new;
  var mass, courant, east, west;

  Do {
    vertical_region(k_start, k_end) {
      mass = q * thickness(hhl);
      courant = dt * rdx * u;
      quartic_departures(i, mass, courant, east, west);
      q_new = (remainder(mass, east, west) + east[i - 1] + west[i + 1]) / thickness(hhl);
    }
  }
};
