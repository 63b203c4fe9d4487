// div = du/dx + dv/dy + dw/dz at mass points, as the volume that leaves a cell on the sphere
// through its six faces, over its own. u, v and w are on those faces.
#pragma once
#include "terrain.hpp"

stencil divergence {
  storage u, v, w, hhl;
  storage_j rdx, rdx_v;
  storage div;
  var w_along, div_uv;

  Do {
    divergence_of_uv(u, v, hhl, rdx, rdx_v, w_along, div_uv);
    vertical_region(k_start, k_end) { div = div_uv - delta(k, w) / thickness(hhl); }
  }
};
