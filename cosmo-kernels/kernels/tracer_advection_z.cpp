// d(dz q)/dt + d(dz q wcon)/dk = 0 over dt by Bott's scheme with parabolas, and straight lines in
// the first and last cell. q is a tracer's density at mass points. wcon is on half levels, and zero
// at the lid and the ground.
#pragma once
#include "bott.hpp"

stencil tracer_advection_z {
  storage q, wcon, hhl, q_new;
  var mass, slope, bend, down, up, from_above, from_below;

  Do {
    vertical_region(k_start, k_end) { mass = q * thickness(hhl); }
    vertical_region(k_start, k_start) {
      slope = mass[k + 1] - mass;
      bend = 0.0;
    }
    vertical_region(k_start + 1, k_end - 1) {
      slope = 0.5 * (mass[k + 1] - mass[k - 1]);
      bend = mass[k + 1] - 2.0 * mass + mass[k - 1];
    }
    vertical_region(k_end, k_end) {
      slope = mass - mass[k - 1];
      bend = 0.0;
    }
    vertical_region(k_start, k_end) {
      const double d = math::max(dt * wcon[k + 1], 0.0);
      const double u = math::max(-dt * wcon, 0.0);
      down = d * (mass + (1.0 - d) * (0.5 * slope + (1.0 - 2.0 * d) * bend * (1.0 / 12.0)));
      up = u * (mass - (1.0 - u) * (0.5 * slope - (1.0 - 2.0 * u) * bend * (1.0 / 12.0)));
      limit_departures(mass, down, up);
    }
    vertical_region(k_start, k_start) { from_above = 0.0; }
    vertical_region(k_start + 1, k_end) { from_above = down[k - 1]; }
    vertical_region(k_start, k_end - 1) { from_below = up[k + 1]; }
    vertical_region(k_end, k_end) { from_below = 0.0; }
    vertical_region(k_start, k_end) {
      q_new = (remainder(mass, down, up) + from_above + from_below) / thickness(hhl);
    }
  }
};
