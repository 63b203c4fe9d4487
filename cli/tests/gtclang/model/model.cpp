// Everything that the single-file output must carry through, in one source.
#include "gtclang_dsl_defs/gtclang_dsl.hpp"
#include "gtclang_dsl_defs/math.hpp"
#include <string>

using namespace gtclang::dsl;
using gtclang::dsl::storage;

// Names that the generated code has uses for.
#define fields 2
#define value "no value"
#define core broken
#define dom 0

globals {
  double rate = 0.25;
  int order = 1;
  bool limited;
  std::string name = "a \"model\"";
};

#include "lib/guarded.hpp"
#include "lib/once.hpp"
#include "lib/guarded.hpp"

interval k_lid = k_end - 1;

#pragma gtclang no_codegen
stencil copy {
  storage from, to;
  Do { vertical_region(k_start, k_end) to = from; }
};

stencil relax {
  storage heat, next;
  storage_j lat;
  storage_ik wall;
  var flow;
#define DEFINED_INSIDE 7
  Do {
    copy(heat, next);
    vertical_region(k_start, k_lid) {
      flow = rate * step(i + 1, heat);
#if fields == 2
      next = heat + flow - flow[i - 1] + lat * wall + order * heat[k + 2];
#else
      next = 0;
#endif
    }
  }
};

namespace ocean {
stencil scale {
  storage q;
  Do {
    vertical_region(k_start, k_end) q = q > 0 ? ::twice(q) : physics::sign(q) / 2;
    rate *= 2;
  }
};
}

#define MARKER(name, space) \
  namespace edges { stencil name { storage q; Do { iteration_space space q = -1; } }; }
MARKER(run, (i_end - 1, i_end, j_start, j_start + 1))

static_assert(DEFINED_INSIDE == 7 && fields == 2 && dom == 0, "macros outlive the classes");
#undef fields
#undef value
#undef core
#undef dom
