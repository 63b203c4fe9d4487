// Fourth-order diffusion of a field at mass points with Zalesak's flux correction, as Xue proposed:
// fluxes shrink until no point leaves the range that it and its four neighbours span.
#pragma once
#include "hyperdiffusion.hpp"

stencil_function corrected_flux {
  direction d;
  storage flux, may_gain, may_lose;

  Do {
    return flux * (flux > 0.0 ? math::min(may_lose, may_gain[d + 1])
                              : math::min(may_gain, may_lose[d + 1]));
  }
};

stencil diffusion4_monotonic {
  storage q, strength;
  storage_j rdx, rdx_v;
  storage q_new;
  var lap, east, north, may_gain, may_lose, safe_east, safe_north;

  Do {
    vertical_region(k_start, k_end) {
      fourth_order_fluxes(q, strength, rdx, rdx_v, lap, east, north);

      const double n = rdx / rdx_v * north, s = rdx / rdx_v[j - 1] * north[j - 1];
      const double gain = math::max(east[i - 1], 0.0) - math::min(east, 0.0) + math::max(s, 0.0) -
                          math::min(n, 0.0);
      const double loss = math::max(east, 0.0) - math::min(east[i - 1], 0.0) + math::max(n, 0.0) -
                          math::min(s, 0.0);
      const double high = math::max(math::max(q[i - 1], q[i + 1]), math::max(q[j - 1], q[j + 1]));
      const double low = math::min(math::min(q[i - 1], q[i + 1]), math::min(q[j - 1], q[j + 1]));
      const double room_above = math::max(high - q, 0.0), room_below = math::max(q - low, 0.0);
      may_gain = gain > room_above ? room_above / gain : 1.0;
      may_lose = loss > room_below ? room_below / loss : 1.0;

      safe_east = corrected_flux(i, east, may_gain, may_lose);
      safe_north = corrected_flux(j, north, may_gain, may_lose);
      q_new = q - outflow(safe_east, safe_north, rdx, rdx_v);
    }
  }
};
