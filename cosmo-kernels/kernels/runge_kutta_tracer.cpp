// A Runge-Kutta stage for a tracer's density at mass points: q_new = q_start - dt div(q v), in flux
// form, fifth-order upwind along the levels and centred across them. Wicker and Skamarock's step
// is three stages of dt / 3, dt / 2 and dt. wcon is on half levels.
#pragma once
#include "grid.hpp"

// Through the face between a cell and the next.
stencil_function flux5 {
  direction d;
  storage q, speed;

  Do {
    const double centred =
        37.0 * (q[d + 1] + q) - 8.0 * (q[d + 2] + q[d - 1]) + (q[d + 3] + q[d - 2]);
    const double rough =
        10.0 * (q[d + 1] - q) - 5.0 * (q[d + 2] - q[d - 1]) + (q[d + 3] - q[d - 2]);
    return (speed * centred - math::fabs(speed) * rough) * (1.0 / 60.0);
  }
};

stencil runge_kutta_tracer {
  storage q_start, q, u, v, wcon, hhl;
  storage_j rdx, rdx_v;
  storage q_new;
  var mass, east, north, down;

  Do {
    vertical_region(k_start, k_end) { mass = q * thickness(hhl); }
    vertical_region(k_start, k_start) { down = 0.0; }
    vertical_region(k_start + 1, k_end) { down = wcon * behind(k, mass); }
    vertical_region(k_end + 1, k_end + 1) { down = 0.0; }
    vertical_region(k_start, k_end) {
      east = rdx * flux5(i, mass, u);
      north = rdy * flux5(j, mass, v);
      q_new = q_start - dt * (outflow(east, north, rdx, rdx_v) + delta(k, down)) / thickness(hhl);
    }
  }
};
