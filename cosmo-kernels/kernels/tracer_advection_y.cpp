// d(dx dz q)/dt + d(dx dz q v)/dy = 0 over dt by Bott's fourth-order scheme, on cells that narrow
// towards the poles. q is a tracer's density at mass points, and v is on the north faces.
#pragma once
#include "bott.hpp"

stencil tracer_advection_y {
  storage q, v, hhl;
  storage_j rdx;
  storage q_new;
  var section, mass, courant, north, south;

  Do {
    vertical_region(k_start, k_end) {
      section = thickness(hhl) * (1.0 / rdx);
      mass = q * section;
      courant = dt * rdy * v;
      quartic_departures(j, mass, courant, north, south);
      q_new = (remainder(mass, north, south) + north[j - 1] + south[j + 1]) / section;
    }
  }
};
