// Implicit vertical mixing of u and v over dt, added to their tendencies. The viscosity is on the
// half levels of mass points. The ground exerts the stress rho * drag * |wind| * wind.
#pragma once
#include "implicit_diffusion.hpp"

// On the level k_end + 1, in the column of the wind `along`.
stencil_function surface_stress {
  direction d;
  storage along, across, rho, drag, link, flux;

  Do {
    const double speed = math::sqrt(along[k - 1] * along[k - 1] + across[k - 1] * across[k - 1]);
    link = ahead(d, rho[k - 1]) * ahead(d, drag) * speed;
    flux = -link * along[k - 1];
  }
};

stencil vertical_diffusion_uv {
  storage u, v, rho, viscosity, hhl;
  storage_ij drag;
  storage u_tens, v_tens;
  var link, u_mass, u_link, u_flux, u_rate, v_mass, v_link, v_flux, v_rate;

  Do {
    vertical_region(k_start, k_end) {
      u_mass = ahead(i, product(rho, thickness(hhl)));
      v_mass = ahead(j, product(rho, thickness(hhl)));
    }
    vertical_region(k_start + 1, k_end) {
      link = conductance(viscosity, rho, hhl);
      u_link = ahead(i, link);
      v_link = ahead(j, link);
    }
    vertical_region(k_end + 1, k_end + 1) {
      surface_stress(i, u, v_at_u(v), rho, drag, u_link, u_flux);
      surface_stress(j, v, u_at_v(u), rho, drag, v_link, v_flux);
    }
    diffuse_column(u, u_mass, u_link, u_flux, u_rate);
    diffuse_column(v, v_mass, v_link, v_flux, v_rate);
    vertical_region(k_start, k_end) {
      u_tens += u_rate;
      v_tens += v_rate;
    }
  }
};
