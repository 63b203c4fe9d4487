// Explicit vertical advection of a field at mass points: q_tens -= wcon dq/dk, with wcon on half
// levels. Third-order upwind gives way to centred and then one-sided differences at the boundaries.
#pragma once
#include "upwind.hpp"

stencil_function vertical_transport {
  storage q, speed;

  Do(k_from = k_start, k_to = k_start) { return speed * (q[k + 1] - q); }
  Do(k_from = k_start + 1, k_to = k_start + 1) { return speed * behind(k, delta(k, q)); }
  Do(k_from = k_start + 2, k_to = k_end - 2) { return upwind3(k, q, speed); }
  Do(k_from = k_end - 1, k_to = k_end - 1) { return speed * behind(k, delta(k, q)); }
  Do(k_from = k_end, k_to = k_end) { return speed * (q - q[k - 1]); }
};

stencil upwind3_vertical {
  storage q, wcon, q_tens;

  Do {
    vertical_region(k_start, k_start) { q_tens -= vertical_transport(q, ahead(k, wcon)); }
    vertical_region(k_start + 1, k_start + 1) { q_tens -= vertical_transport(q, ahead(k, wcon)); }
    vertical_region(k_start + 2, k_end - 2) { q_tens -= vertical_transport(q, ahead(k, wcon)); }
    vertical_region(k_end - 1, k_end - 1) { q_tens -= vertical_transport(q, ahead(k, wcon)); }
    vertical_region(k_end, k_end) { q_tens -= vertical_transport(q, ahead(k, wcon)); }
  }
};
