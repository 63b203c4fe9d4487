// Upwind differences of odd order, as a centred difference plus dissipation (Wicker and Skamarock).
// Speeds are in cells a second. Each function gives speed * dq/d(index).
#pragma once
#include "grid.hpp"

stencil_function upwind3 {
  direction d;
  storage q, speed;

  Do {
    const double centred = 8.0 * (q[d + 1] - q[d - 1]) - (q[d + 2] - q[d - 2]);
    const double rough = (q[d + 2] + q[d - 2]) - 4.0 * (q[d + 1] + q[d - 1]) + 6.0 * q;
    return (speed * centred + math::fabs(speed) * rough) * (1.0 / 12.0);
  }
};

stencil_function upwind5 {
  direction d;
  storage q, speed;

  Do {
    const double centred =
        45.0 * (q[d + 1] - q[d - 1]) - 9.0 * (q[d + 2] - q[d - 2]) + (q[d + 3] - q[d - 3]);
    const double rough = 20.0 * q - 15.0 * (q[d + 1] + q[d - 1]) + 6.0 * (q[d + 2] + q[d - 2]) -
                         (q[d + 3] + q[d - 3]);
    return (speed * centred + math::fabs(speed) * rough) * (1.0 / 60.0);
  }
};

// The speeds at each kind of point. A wind is smoothed over three points before it carries itself.
stencil_function speeds_at_mass {
  storage u, v, rdx, along_i, along_j;
  Do {
    along_i = rdx * behind(i, u);
    along_j = rdy * behind(j, v);
  }
};

stencil_function speeds_at_u {
  storage u, v, rdx, along_i, along_j;
  Do {
    along_i = rdx * (1.0 / 3.0) * (u[i - 1] + u + u[i + 1]);
    along_j = rdy * v_at_u(v);
  }
};

stencil_function speeds_at_v {
  storage u, v, rdx_v, along_i, along_j;
  Do {
    along_i = rdx_v * u_at_v(u);
    along_j = rdy * (1.0 / 3.0) * (v[j - 1] + v + v[j + 1]);
  }
};

stencil_function speeds_at_w {
  storage u, v, hhl, rdx, along_i, along_j;
  Do {
    along_i = rdx * at_half_level(behind(i, u), hhl);
    along_j = rdy * at_half_level(behind(j, v), hhl);
  }
};

// tan(latitude) / the earth's radius, from how fast cells narrow between the rows on either side.
stencil_function curvature {
  storage rdx, rdx_south, rdx_north;
  Do { return rdy * rdx * (1.0 / rdx_south - 1.0 / rdx_north); }
};
