// Physical constants in SI units, and the settings of all kernels. A program has one `globals`
// block, so sharing it lets any kernel call any other. Rust passes globals in this order.
#pragma once
#include "gtclang_dsl_defs/gtclang_dsl.hpp"
#include "gtclang_dsl_defs/math.hpp"

using namespace gtclang::dsl;

#define GRAVITY 9.80665
#define R_DRY 287.05
#define R_VAPOUR 461.51
#define CP_DRY 1005.0
#define CV_DRY (CP_DRY - R_DRY)
#define L_VAPORISATION 2.501e6
#define L_FUSION 0.334e6
#define TRIPLE_POINT 273.16

globals {
  double dt;                     // the step that the kernel takes (s)
  double rdy;                    // 1 / the distance between rows (1/m)
  double beta = 0.7;             // weight of the new time level in the fast waves
  double damping = 0.1;          // divergence damping, in units of dt * (speed of sound)^2
  double start_weight = 0.0;     // share of the step's first state in a Runge-Kutta stage
  double c_smagorinsky = 0.03;   // square of Smagorinsky's constant
  double cold_pool_depth = 10.0; // how much colder than its neighbours a cold pool is (K)
  double sponge_base = 11000.0;  // height at which Rayleigh damping starts (m)
  double sponge_depth = 11000.0; // distance over which it reaches its full rate (m)
  double sponge_time = 200.0;    // 1 / that rate (s)
  double rim_width = 10.0;       // width of the lateral relaxation zone (cells)
  double p_sea = 101325.0;       // reference pressure at sea level (Pa)
  double t_sea = 288.15;         // reference temperature at sea level (K)
  double lapse_rate = 0.0065;    // its fall with height, above zero (K/m)
  double tropopause = 11000.0;   // the height at which that fall ends (m)
};
