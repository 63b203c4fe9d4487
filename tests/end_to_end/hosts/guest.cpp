#include "gtclang_dsl_defs/math.hpp"

// Each guard keeps the source from an operation that would trap.
stencil guarded {
  storage x, d, y;
  var sum;
  Do {
    vertical_region(k_start, k_start) { sum = 0.0; }
    vertical_region(k_start + 1, k_end) { sum = sum[k - 1] + x; }
    vertical_region(k_start, k_end) { y = (d != 0.0 ? x / d : sum) + (d > 1.0 ? CALL(d - 1.0) * x : x); }
  }
};
