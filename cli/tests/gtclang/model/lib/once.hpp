#pragma once
#include "helpers.hpp"

inline int defined_once() { return 1; }

stencil clear {
  storage q;
  Do { vertical_region(k_start, k_end) q = 0; }
};
