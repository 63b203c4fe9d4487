// A tracer is diffused, then carried by the wind and fed by a source near the western edge.
#include "gtclang_dsl_defs/gtclang_dsl.hpp"

using namespace gtclang::dsl;

globals {
  double dt = 0.1;
};

stencil diffuse {
  storage phi, out;
  var lap;

  Do {
    vertical_region(k_start, k_end) {
      lap = phi[i + 1] + phi[i - 1] + phi[j + 1] + phi[j - 1] - 4.0 * phi;
      out = phi - 0.1 * dt * (lap[i + 1] + lap[i - 1] + lap[j + 1] + lap[j - 1] - 4.0 * lap);
    }
  }
};

stencil advect {
  storage phi, u;
  storage_j v;
  storage out;
  var flx, fly;

  Do {
    vertical_region(k_start, k_end) {
      flx = u * (u > 0.0 ? phi : phi[i + 1]);
      fly = v * (v > 0.0 ? phi : phi[j + 1]);
      out = phi - dt * (flx - flx[i - 1] + fly - fly[j - 1]);
    }
    iteration_space(i_start + 1, i_start + 3) { out += dt; }
  }
};
