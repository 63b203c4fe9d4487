// Thomas's algorithm for lower * x[k - 1] + diagonal * x + upper * x[k + 1] = rhs in each column.
// `lower` on the first level and `upper` on the last have no effect.
#pragma once
#include "grid.hpp"

#pragma gtclang no_codegen
stencil factorise {
  storage lower, diagonal, upper, pivot, ratio;

  Do {
    vertical_region(k_start, k_start) {
      pivot = 1.0 / diagonal;
      ratio = upper * pivot;
    }
    vertical_region(k_start + 1, k_end) {
      pivot = 1.0 / (diagonal - lower * ratio[k - 1]);
      ratio = upper * pivot;
    }
  }
};

#pragma gtclang no_codegen
stencil substitute {
  storage lower, pivot, ratio, rhs, x;

  Do {
    vertical_region(k_start, k_start) { x = rhs * pivot; }
    vertical_region(k_start + 1, k_end) { x = (rhs - lower * x[k - 1]) * pivot; }
    vertical_region(k_end - 1, k_start) { x -= ratio * x[k + 1]; }
  }
};

#pragma gtclang no_codegen
stencil solve_tridiagonal {
  storage lower, diagonal, upper, rhs, x;
  var pivot, ratio;

  Do {
    factorise(lower, diagonal, upper, pivot, ratio);
    substitute(lower, pivot, ratio, rhs, x);
  }
};

// The row x = 0, which turns the solver on levels into one on half levels under a rigid lid.
stencil_function rigid_lid {
  storage lower, diagonal, upper;
  Do {
    lower = 0.0;
    diagonal = 1.0;
    upper = 0.0;
  }
};
