// Bott's positive-definite advection along one axis. A polynomial with the right cell means
// describes the mass in a cell. Its integrals over the parts that leave in a step are scaled so
// that a cell never gives more than it has. Courant numbers must lie between -1 and 1.
#pragma once
#include "grid.hpp"

// Scales what leaves towards higher and lower indices.
stencil_function limit_departures {
  storage mass, forward, backward;

  Do {
    const double front = math::max(forward, 0.0);
    const double back = math::max(backward, 0.0);
    const double scale = front + back > mass ? mass / (front + back) : 1.0;
    forward = scale * front;
    backward = scale * back;
  }
};

// `courant` is on the face between a cell and the next.
stencil_function quartic_departures {
  direction d;
  storage mass, courant, forward, backward;

  Do {
    const double sum1 = mass[d + 1] + mass[d - 1], sum2 = mass[d + 2] + mass[d - 2];
    const double gap1 = mass[d + 1] - mass[d - 1], gap2 = mass[d + 2] - mass[d - 2];
    // The coefficient of x^n, over (n + 1) 2^(n + 1).
    const double a0 = (9.0 * sum2 - 116.0 * sum1 + 2134.0 * mass) * (1.0 / (1920.0 * 2.0));
    const double a1 = (34.0 * gap1 - 5.0 * gap2) * (1.0 / (48.0 * 8.0));
    const double a2 = (12.0 * sum1 - sum2 - 22.0 * mass) * (1.0 / (16.0 * 24.0));
    const double a3 = (gap2 - 2.0 * gap1) * (1.0 / (12.0 * 64.0));
    const double a4 = (sum2 - 4.0 * sum1 + 6.0 * mass) * (1.0 / (24.0 * 160.0));
    // The cell spans -1 to 1. What lies above f or below b leaves.
    const double f = 1.0 - 2.0 * math::max(courant, 0.0);
    const double b = -1.0 - 2.0 * math::min(courant[d - 1], 0.0);
    forward = (a0 + (a1 + (a2 + (a3 + a4)))) - f * (a0 + f * (a1 + f * (a2 + f * (a3 + f * a4))));
    backward = b * (a0 + b * (a1 + b * (a2 + b * (a3 + b * a4)))) + (a0 - (a1 - (a2 - (a3 - a4))));
    limit_departures(mass, forward, backward);
  }
};

// Rounding alone could take it below zero.
stencil_function remainder {
  storage mass, forward, backward;
  Do { return math::max(mass - forward - backward, 0.0); }
};
