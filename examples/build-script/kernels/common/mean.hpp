#pragma once
#include "gtclang_dsl_defs/gtclang_dsl.hpp"

using namespace gtclang::dsl;

stencil_function mean {
  storage f;

  Do { return (f[i + 1] + f[i - 1] + f[j + 1] + f[j - 1]) / NEIGHBOURS; }
};
