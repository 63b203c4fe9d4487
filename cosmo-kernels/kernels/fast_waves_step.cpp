// A whole small step of the split-explicit scheme, as six kernels in one stencil: forward for u and
// v, backward and vertically implicit for w, pp and tp. It needs one halo exchange where the six
// need three, and for that computes u_new and v_new one point into their west and south halos.
#pragma once
#include "boundary_w.cpp"
#include "divergence.cpp"
#include "divergence_damping.cpp"
#include "fast_waves_rhs.cpp"
#include "fast_waves_uv.cpp"
#include "fast_waves_wpt.cpp"

stencil fast_waves_step {
  storage u, v, w, pp, tp;
  storage u_tens, v_tens, w_tens, pp_tens, tp_tens;
  storage lower, diagonal, upper, alpha, p, t, rho, rho0, dt0dz, hhl;
  storage_j rdx, rdx_v;
  storage u_new, v_new, w_new, pp_new, tp_new;
  var div, rhs, pp_known, tp_known;

  Do {
    divergence(u, v, w, hhl, rdx, rdx_v, div);
    fast_waves_uv(u, v, pp, u_tens, v_tens, rho, hhl, rdx, u_new, v_new);
    divergence_damping(div, alpha, rho, hhl, rdx, u_new, v_new);
    fast_waves_rhs(u_new, v_new, w, pp, tp, w_tens, pp_tens, tp_tens, p, t, rho, rho0, dt0dz, hhl,
                   rdx, rdx_v, rhs, pp_known, tp_known);
    fast_waves_wpt(lower, diagonal, upper, rhs, pp_known, tp_known, p, t, rho0, dt0dz, hhl, w_new,
                   pp_new, tp_new);
    boundary_w(u_new, v_new, hhl, rdx, w_new);
  }
};
