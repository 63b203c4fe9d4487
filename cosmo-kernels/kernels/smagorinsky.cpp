// Nonlinear diffusion of u and v against shear instability: u_new = u + n laplacian(u) in units of
// the grid, with n = c_smagorinsky dt sqrt(tension^2 + shear^2), capped where it would overshoot.
// The tension is at mass points and the shear at the north-east corners.
#pragma once
#include "grid.hpp"

stencil_function diffusion_number {
  storage tension2, shear2;
  Do { return math::min(c_smagorinsky * dt * math::sqrt(tension2 + shear2), 0.2); }
};

stencil smagorinsky {
  storage u, v;
  storage_j rdx, rdx_v;
  storage u_new, v_new;
  var tension2, shear2;

  Do {
    vertical_region(k_start, k_end) {
      const double tension = rdx * (u - u[i - 1]) - rdy * (v - v[j - 1]);
      const double shear = rdy * delta(j, u) + rdx_v * delta(i, v);
      tension2 = tension * tension;
      shear2 = shear * shear;
      u_new =
          u + diffusion_number(ahead(i, tension2), behind(j, shear2)) * laplacian(u, rdx, rdx_v);
      v_new = v + diffusion_number(ahead(j, tension2), behind(i, shear2)) *
                      laplacian(v, rdx_v, rdx[j + 1]);
    }
  }
};
