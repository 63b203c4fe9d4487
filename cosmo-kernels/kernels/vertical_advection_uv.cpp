// Implicit vertical advection of u and v over dt, on top of the tendencies so far. wcon is on the
// half levels of mass points, and is averaged to the columns of each wind.
#pragma once
#include "implicit_advection.hpp"

stencil vertical_advection_uv {
  storage u, v, wcon, u_tens, v_tens;
  var u_speed, u_lower, u_pivot, u_ratio, v_speed, v_lower, v_pivot, v_ratio;

  Do {
    vertical_region(k_start, k_end + 1) {
      u_speed = ahead(i, wcon);
      v_speed = ahead(j, wcon);
    }
    factorise_advection(u_speed, u_lower, u_pivot, u_ratio);
    advect_column(u, u_speed, u_lower, u_pivot, u_ratio, u_tens);
    factorise_advection(v_speed, v_lower, v_pivot, v_ratio);
    advect_column(v, v_speed, v_lower, v_pivot, v_ratio, v_tens);
  }
};
