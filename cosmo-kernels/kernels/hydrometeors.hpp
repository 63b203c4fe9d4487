// Sizes, fall speeds and growth of rain, snow and graupel. Each has n0 exp(-D / size) particles of
// diameter D, which fall at a D^b in air of 1.28 kg/m^3. The values are those of Hong and Lim (2006).
#pragma once
#include "thermodynamics.hpp"

#define CIRCLE 3.141592653589793
#define L_SUBLIMATION (L_VAPORISATION + L_FUSION)
#define C_WATER 4190.0
#define CONDUCTIVITY 0.024
#define VISCOSITY 1.72e-5

#define RAIN_N0 8.0e6
#define RAIN_DENSITY 1000.0
#define RAIN_A 841.9
#define SNOW_DENSITY 100.0
#define SNOW_A 11.72
#define GRAUPEL_N0 4.0e6
#define GRAUPEL_DENSITY 500.0
#define GRAUPEL_A 330.0

// b is 0.8 for rain and graupel, and 0.41 for snow. These are the gamma function at 3 + b and 2.5 + b / 2.
#define DENSE_B 0.8
#define DENSE_SWEEP 4.69417
#define DENSE_VENT 1.82736
#define SNOW_B 0.41
#define SNOW_SWEEP 3.01331
#define SNOW_VENT 1.55086

// Specific humidity at saturation over ice, from Murray's form of Tetens's formula.
stencil_function ice_saturation {
  storage t, p;

  Do {
    const double e = 610.78 * math::exp(21.8745584 * (t - TRIPLE_POINT) / (t - 7.66));
    return R_DRY / R_VAPOUR * e / (p - (1.0 - R_DRY / R_VAPOUR) * e);
  }
};

// Colder snow has more and smaller flakes (Houze et al. 1979).
stencil_function snow_intercept {
  storage t;
  Do { return 2.0e6 * math::exp(0.12 * math::min(math::max(TRIPLE_POINT - t, 0.0), 90.0)); }
};

// The rest are macros, since a stencil function takes only fields.

// From the mass in a cubic metre of air.
#define MEAN_SIZE(mass, n0, density) math::sqrt(math::sqrt((mass) / (CIRCLE * (density) * (n0))))

// The share of the air that the particles sweep out in a second. `speed` is that at the mean size.
#define SWEPT_SHARE(n0, size, speed, gamma) (0.25 * CIRCLE * (gamma) * (n0) * (size) * (size) * (size) * (speed))

// 4 pi times their summed capacitance, enlarged by the wind of their fall (1/m^2).
#define VENTILATED(n0, size, speed, gamma, rho) \
  (2.0 * CIRCLE * (n0) * (size) * (size) * (0.78 + 0.26 * (gamma) * math::sqrt((rho) * (speed) * (size) / VISCOSITY)))

// The mass of class 1 that class 2 catches in a cubic metre and a second (Wisner et al. 1972).
#define COLLISIONS(n1, size1, density1, n2, size2, speed_difference) \
  (CIRCLE * CIRCLE * (density1) * (n1) * (n2) * math::fabs(speed_difference) * math::pow(size1, 4.0) * (size2) * \
   (5.0 * (size1) * (size1) + 2.0 * (size1) * (size2) + 0.5 * (size2) * (size2)))

// What conduction of heat and diffusion of vapour together put against a change of phase (m s / kg).
#define RESISTANCE(heat, t, diffusivity, saturated_density) \
  ((heat) * (heat) / (CONDUCTIVITY * R_VAPOUR * (t) * (t)) + 1.0 / ((diffusivity) * (saturated_density)))

// The factor that keeps the losses of one step within what there is.
#define AFFORDABLE(stock, loss) math::min(1.0, math::max(stock, 0.0) / math::max(loss, 1.0e-30))
