// Davies's relaxation to the driving model, in place: q -= exp(-6 d / rim_width) (q - q_outer)
// within `rim_width` cells of the edge. `edge_i` and `edge_j` give the distance d of mass points
// from the nearer edge along each axis. u and v take the distance of their own faces.
#pragma once
#include "grid.hpp"

stencil_function rim_weight {
  storage along_i, along_j;

  Do {
    const double distance = math::max(math::min(along_i, along_j), 0.0);
    return distance < rim_width ? math::exp(-6.0 / rim_width * distance) : 0.0;
  }
};

stencil lateral_relaxation {
  storage u_outer, v_outer, w_outer, pp_outer, tp_outer;
  storage_i edge_i;
  storage_j edge_j;
  storage u, v, w, pp, tp;

  Do {
    vertical_region(k_start, k_end) {
      const double weight = rim_weight(edge_i, edge_j);
      u -= rim_weight(ahead(i, edge_i), edge_j) * (u - u_outer);
      v -= rim_weight(edge_i, ahead(j, edge_j)) * (v - v_outer);
      w -= weight * (w - w_outer);
      pp -= weight * (pp - pp_outer);
      tp -= weight * (tp - tp_outer);
    }
  }
};
