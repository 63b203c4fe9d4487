// One weighted Jacobi step for Laplace's equation, which also counts the steps.
#include "mean.hpp"

globals {
  double weight;
  int steps;
};

stencil relax {
  storage phi, out;

  Do {
    vertical_region(k_start, k_end) { out = phi + weight * (mean(phi) - phi); }
    steps = steps + 1;
  }
};
