// A stage for the five dynamic variables, in place: q = s q_start + (1 - s) (q + dt q_tens), with
// s = start_weight. Shu and Osher's third-order TVD step is three stages with s = 0, 3/4 and 1/3.
// w is on half levels, and stays fixed at the lid and the ground.
#pragma once
#include "constants.hpp"

stencil_function blend_stage {
  storage start, tens, q;
  Do { q = start_weight * start + (1.0 - start_weight) * (q + dt * tens); }
};

stencil runge_kutta_stage {
  storage u_start, v_start, w_start, pp_start, tp_start;
  storage u_tens, v_tens, w_tens, pp_tens, tp_tens;
  storage u, v, w, pp, tp;

  Do {
    vertical_region(k_start, k_end) {
      blend_stage(u_start, u_tens, u);
      blend_stage(v_start, v_tens, v);
      blend_stage(pp_start, pp_tens, pp);
      blend_stage(tp_start, tp_tens, tp);
    }
    vertical_region(k_start + 1, k_end) { blend_stage(w_start, w_tens, w); }
  }
};
