#ifndef GUARDED_HPP
#define GUARDED_HPP
#include "helpers.hpp"

stencil_function step {
  offset o;
  storage q;
  Do { return q[o] - q; }
};

namespace library {
stencil fill {
  storage q;
  Do { vertical_region(k_start, k_end) q = twice(4.0); }
};
}
#endif
