// The grid: Arakawa C on latitude and longitude, with terrain-following levels.
//
// k counts down from the lid. Mass points are cell centres. u is on the east face (i + 1/2), v on
// the north face (j + 1/2) and w on the upper face, the half level k - 1/2. The ground is the half
// level k_end + 1. `hhl` is the height of the half levels. `rdx` is 1 / the width of a cell on a
// row of mass points, and `rdx_v` the same on a row of v points.
#pragma once
#include "constants.hpp"

// The mean of a point and the next one: from mass points to faces along i and j.
stencil_function ahead {
  direction d;
  storage q;
  Do { return 0.5 * (q + q[d + 1]); }
};

// The mean of a point and the one before: from faces to mass points along i and j.
stencil_function behind {
  direction d;
  storage q;
  Do { return 0.5 * (q[d - 1] + q); }
};

stencil_function delta {
  direction d;
  storage q;
  Do { return q[d + 1] - q; }
};

stencil_function product {
  storage a, b;
  Do { return a * b; }
};

stencil_function v_at_u {
  storage v;
  Do { return ahead(i, behind(j, v)); }
};

stencil_function u_at_v {
  storage u;
  Do { return ahead(j, behind(i, u)); }
};

// Of a mass point.
stencil_function height {
  storage hhl;
  Do { return ahead(k, hhl); }
};

// Of a cell.
stencil_function thickness {
  storage hhl;
  Do { return hhl - hhl[k + 1]; }
};

// Between the two mass points around a half level.
stencil_function spacing {
  storage hhl;
  Do { return 0.5 * (hhl[k - 1] - hhl[k + 1]); }
};

// The share of the mass point above in a linear interpolation to a half level.
stencil_function share_above {
  storage hhl;
  Do { return 0.5 * thickness(hhl) / spacing(hhl); }
};

stencil_function at_half_level {
  storage q, hhl;
  Do { return q + share_above(hhl) * (q[k - 1] - q); }
};

// Extrapolates from the two lowest mass points. Call it on the level k_end + 1.
stencil_function at_ground {
  storage q, hhl;
  Do { return q[k - 1] + share_above(hhl[k - 1]) * (q[k - 1] - q[k - 2]); }
};

// What leaves a cell through its sides. The north and south faces differ from it in width.
stencil_function outflow {
  storage east, north, rdx, rdx_v;
  Do { return east - east[i - 1] + rdx / rdx_v * north - rdx / rdx_v[j - 1] * north[j - 1]; }
};

// With the grid spacing as the unit of length.
stencil_function laplacian {
  storage q, rdx, rdx_v;
  Do { return outflow(delta(i, q), delta(j, q), rdx, rdx_v); }
};
