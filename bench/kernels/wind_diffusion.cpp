// A chain of three calls into cosmo-kernels: Smagorinsky diffusion of the wind, and then
// fourth-order diffusion of each component. As separate kernels it moves ten fields, and fused five.
#include "../../cosmo-kernels/kernels/diffusion4.cpp"
#include "../../cosmo-kernels/kernels/smagorinsky.cpp"

stencil wind_diffusion {
  storage u, v, strength;
  storage_j rdx, rdx_v, rdx_north; // rdx_north is rdx one row further north
  storage u_out, v_out;
  var u_mixed, v_mixed;

  Do {
    smagorinsky(u, v, rdx, rdx_v, u_mixed, v_mixed);
    diffusion4(u_mixed, strength, rdx, rdx_v, u_out);
    diffusion4(v_mixed, strength, rdx_v, rdx_north, v_out);
  }
};
