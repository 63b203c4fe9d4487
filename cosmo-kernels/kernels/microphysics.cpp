// One step of a one-moment scheme for cloud water, cloud ice, rain, snow and graupel, in place at
// mass points. The processes follow Lin, Farley and Orville (1983) and Rutledge and Hobbs (1983, 1984).
// The four fluxes (kg/m^2/s) follow the sweep down, and end as the precipitation at the ground.
// Apart from that it conserves the water and cp t + L_v qv - L_f (qi + qs + qg) of each column.
#pragma once
#include "hydrometeors.hpp"

// Less than this of a class takes no part in any process.
#define TRACE 1.0e-12
#define HOMOGENEOUS_FREEZING 233.16

stencil microphysics {
  storage hhl, p, rho, t, qv, qc, qi, qr, qs, qg;
  storage_ij ice_flux, rain_flux, snow_flux, graupel_flux;

  Do {
    vertical_region(k_start, k_start) {
      ice_flux = 0.0;
      rain_flux = 0.0;
      snow_flux = 0.0;
      graupel_flux = 0.0;
    }
    vertical_region(k_start, k_end) {
      const double depth = hhl - hhl[k + 1];
      const double thin_air = math::sqrt(1.28 / rho);
      const double celsius = t - TRIPLE_POINT;

      // Sedimentation is upwind and implicit, so that any step is stable. First, what falls in.
      qi += dt * ice_flux / (rho * depth);
      qr += dt * rain_flux / (rho * depth);
      qs += dt * snow_flux / (rho * depth);
      qg += dt * graupel_flux / (rho * depth);

      // Then what falls out, at the speed that is weighted by mass.
      double ice_fall = 0.0;
      if (qi > TRACE) {
        // Heymsfield and Donner (1990)
        ice_fall = 3.29 * math::pow(rho * qi, 0.16);
        qi /= 1.0 + ice_fall * dt / depth;
      }
      double rain_size = 0.0, rain_speed = 0.0, rain_fall = 0.0;
      if (qr > TRACE) {
        rain_size = MEAN_SIZE(rho * qr, RAIN_N0, RAIN_DENSITY);
        rain_speed = RAIN_A * thin_air * math::pow(rain_size, DENSE_B);
        rain_fall = (3.0 + DENSE_B) * DENSE_SWEEP / 6.0 * rain_speed;
        qr /= 1.0 + rain_fall * dt / depth;
      }
      double snow_n0 = 0.0, snow_size = 0.0, snow_speed = 0.0, snow_fall = 0.0;
      if (qs > TRACE) {
        snow_n0 = snow_intercept(t);
        snow_size = MEAN_SIZE(rho * qs, snow_n0, SNOW_DENSITY);
        snow_speed = SNOW_A * thin_air * math::pow(snow_size, SNOW_B);
        snow_fall = (3.0 + SNOW_B) * SNOW_SWEEP / 6.0 * snow_speed;
        qs /= 1.0 + snow_fall * dt / depth;
      }
      double graupel_size = 0.0, graupel_speed = 0.0, graupel_fall = 0.0;
      if (qg > TRACE) {
        graupel_size = MEAN_SIZE(rho * qg, GRAUPEL_N0, GRAUPEL_DENSITY);
        graupel_speed = GRAUPEL_A * thin_air * math::pow(graupel_size, DENSE_B);
        graupel_fall = (3.0 + DENSE_B) * DENSE_SWEEP / 6.0 * graupel_speed;
        qg /= 1.0 + graupel_fall * dt / depth;
      }
      ice_flux = rho * qi * ice_fall;
      rain_flux = rho * qr * rain_fall;
      snow_flux = rho * qs * snow_fall;
      graupel_flux = rho * qg * graupel_fall;

      const double q_water = saturation(t, p);
      const double q_ice = ice_saturation(t, p);
      const double diffusivity = 8.794e-5 * math::pow(t, 1.81) / p;
      const double drying = math::max(1.0 - qv / q_water, 0.0) / (rho * RESISTANCE(L_VAPORISATION, t, diffusivity, rho * q_water));
      const double growth = (qv / q_ice - 1.0) / (rho * RESISTANCE(L_SUBLIMATION, t, diffusivity, rho * q_ice));

      // Each of these is the mass that passes from one class to another in this step.
      double cloud_to_rain = 0.0, cloud_to_ice = 0.0, cloud_to_snow = 0.0, cloud_to_graupel = 0.0;
      double ice_to_cloud = 0.0, ice_to_snow = 0.0, ice_to_graupel = 0.0;
      double rain_to_vapour = 0.0, rain_to_snow = 0.0, rain_to_graupel = 0.0;
      double snow_to_rain = 0.0, snow_to_graupel = 0.0, graupel_to_rain = 0.0;
      // These are negative for sublimation.
      double vapour_to_ice = 0.0, vapour_to_snow = 0.0, vapour_to_graupel = 0.0;

      if (qc > TRACE) {
        // Khairoutdinov and Kogan (2000), for 100 droplets in a cubic centimetre.
        cloud_to_rain = dt * 0.355 * math::pow(qc, 2.47);
        if (t < HOMOGENEOUS_FREEZING) {
          cloud_to_ice = qc;
        } else if (celsius < 0.0) {
          // Bigg (1953)
          cloud_to_ice = dt * 100.0 * (math::exp(-0.66 * celsius) - 1.0) * rho * qc * qc / (RAIN_DENSITY * 1.0e8);
        }
      }

      // Cooper (1986). The crystals are plates, with a diameter of 11.9 times the root of their mass.
      double crystals = 0.0;
      if (celsius < 0.0 && (qi > TRACE || qv > q_ice)) {
        crystals = 5.0 * math::exp(0.304 * math::min(-celsius, 35.0));
        if (celsius < -8.0 && qv > 1.08 * q_ice) {
          vapour_to_ice = math::max(1.0e-12 * crystals / rho - qi, 0.0);
        }
        if (qi > TRACE) {
          const double diameter = math::min(11.9 * math::sqrt(rho * qi / crystals), 5.0e-4);
          vapour_to_ice += dt * 4.0 * diameter * crystals * growth;
          ice_to_snow = dt * 1.0e-3 * math::exp(0.025 * celsius) * math::max(qi - 8.0e-5 / rho, 0.0);
        }
      } else if (qi > TRACE) {
        ice_to_cloud = qi;
      }

      if (rain_size > 0.0) {
        const double rain_swept = dt * SWEPT_SHARE(RAIN_N0, rain_size, rain_speed, DENSE_SWEEP);
        cloud_to_rain += rain_swept * qc;
        rain_to_vapour = dt * drying * VENTILATED(RAIN_N0, rain_size, rain_speed, DENSE_VENT, rho);
        rain_to_vapour = math::min(rain_to_vapour, 0.5 * math::max(q_water - qv, 0.0));
        if (celsius < 0.0) {
          // Drops freeze by themselves, and when they meet a crystal.
          const double cube = rain_size * rain_size * rain_size;
          const double freezing = 100.0 * (math::exp(0.66 * math::min(-celsius, 60.0)) - 1.0);
          rain_to_graupel = dt * 20.0 * CIRCLE * CIRCLE * RAIN_N0 * RAIN_DENSITY / rho * freezing * cube * cube * rain_size;
          if (qi > TRACE) {
            const double hits = (5.0 + DENSE_B) * (4.0 + DENSE_B) * (3.0 + DENSE_B) * rain_swept * crystals;
            const double frozen = hits * CIRCLE / 6.0 * RAIN_DENSITY * cube / rho;
            if (qr > 1.0e-4) {
              rain_to_graupel += frozen;
              ice_to_graupel += rain_swept * qi;
            } else {
              rain_to_snow += frozen;
              ice_to_snow += rain_swept * qi;
            }
          }
        }
      }

      if (snow_size > 0.0) {
        const double snow_swept = dt * SWEPT_SHARE(snow_n0, snow_size, snow_speed, SNOW_SWEEP);
        const double snow_surface = dt * VENTILATED(snow_n0, snow_size, snow_speed, SNOW_VENT, rho);
        double rain_on_snow = 0.0, snow_on_rain = 0.0;
        if (rain_size > 0.0) {
          rain_on_snow = dt / rho * COLLISIONS(RAIN_N0, rain_size, RAIN_DENSITY, snow_n0, snow_size, rain_fall - snow_fall);
          snow_on_rain = dt / rho * COLLISIONS(snow_n0, snow_size, SNOW_DENSITY, RAIN_N0, rain_size, rain_fall - snow_fall);
        }
        if (celsius < 0.0) {
          cloud_to_snow = snow_swept * qc;
          ice_to_snow += snow_swept * qi * math::exp(0.07 * celsius);
          vapour_to_snow = growth * snow_surface;
          if (qs > 6.0e-4) {
            snow_to_graupel = dt * 1.0e-3 * math::exp(0.09 * celsius) * (qs - 6.0e-4);
          }
          if (qr > 1.0e-4 || qs > 1.0e-4) {
            rain_to_graupel += rain_on_snow;
            snow_to_graupel += snow_on_rain;
          } else {
            rain_to_snow += rain_on_snow;
          }
        } else {
          // Melting snow sheds the water that it catches, and takes its heat.
          cloud_to_rain += snow_swept * qc;
          snow_to_rain = celsius / L_FUSION * (CONDUCTIVITY * snow_surface / rho + C_WATER * (snow_swept * qc + rain_on_snow));
          snow_to_rain += snow_on_rain;
          vapour_to_snow = -drying * snow_surface;
        }
      }

      if (graupel_size > 0.0) {
        const double graupel_swept = dt * SWEPT_SHARE(GRAUPEL_N0, graupel_size, graupel_speed, DENSE_SWEEP);
        const double graupel_surface = dt * VENTILATED(GRAUPEL_N0, graupel_size, graupel_speed, DENSE_VENT, rho);
        double rain_on_graupel = 0.0;
        if (rain_size > 0.0) {
          rain_on_graupel = dt / rho * COLLISIONS(RAIN_N0, rain_size, RAIN_DENSITY, GRAUPEL_N0, graupel_size, rain_fall - graupel_fall);
        }
        if (snow_size > 0.0) {
          const double sticking = math::exp(0.09 * math::min(celsius, 0.0));
          snow_to_graupel += dt / rho * sticking * COLLISIONS(snow_n0, snow_size, SNOW_DENSITY, GRAUPEL_N0, graupel_size, snow_fall - graupel_fall);
        }
        if (celsius < 0.0) {
          cloud_to_graupel = graupel_swept * qc;
          ice_to_graupel += 0.1 * graupel_swept * qi;
          rain_to_graupel += rain_on_graupel;
          vapour_to_graupel = growth * graupel_surface;
        } else {
          cloud_to_rain += graupel_swept * qc;
          graupel_to_rain = celsius / L_FUSION * (CONDUCTIVITY * graupel_surface / rho + C_WATER * (graupel_swept * qc + rain_on_graupel));
          vapour_to_graupel = -drying * graupel_surface;
        }
      }

      // Ice takes or gives at most half of what would saturate the air, as its latent heat does the rest.
      const double room = 0.5 * math::fabs(qv - q_ice);
      const double of_vapour = AFFORDABLE(room, math::fabs(vapour_to_ice + vapour_to_snow + vapour_to_graupel));
      vapour_to_ice = math::max(of_vapour * vapour_to_ice, -math::max(qi, 0.0));
      vapour_to_snow = math::max(of_vapour * vapour_to_snow, -math::max(qs, 0.0));
      vapour_to_graupel = math::max(of_vapour * vapour_to_graupel, -math::max(qg, 0.0));
      const double deposited = vapour_to_ice + vapour_to_snow + vapour_to_graupel;
      qi += vapour_to_ice;
      qs += vapour_to_snow;
      qg += vapour_to_graupel;

      // No class loses more than it has.
      const double cloud_loss = cloud_to_rain + cloud_to_ice + cloud_to_snow + cloud_to_graupel;
      const double ice_loss = ice_to_cloud + ice_to_snow + ice_to_graupel;
      const double rain_loss = rain_to_vapour + rain_to_snow + rain_to_graupel;
      const double snow_loss = snow_to_rain + snow_to_graupel;
      const double of_cloud = AFFORDABLE(qc, cloud_loss);
      const double of_ice = AFFORDABLE(qi, ice_loss);
      const double of_rain = AFFORDABLE(qr, rain_loss);
      const double of_snow = AFFORDABLE(qs, snow_loss);
      const double of_graupel = AFFORDABLE(qg, graupel_to_rain);
      const double evaporated = of_rain * rain_to_vapour;
      const double melted = of_ice * ice_to_cloud + of_snow * snow_to_rain + of_graupel * graupel_to_rain;
      const double solidified = of_cloud * (cloud_to_ice + cloud_to_snow + cloud_to_graupel) + of_rain * (rain_to_snow + rain_to_graupel);

      qv += evaporated - deposited;
      qc = math::max(qc - cloud_loss, math::min(qc, 0.0)) + of_ice * ice_to_cloud;
      qi = math::max(qi - ice_loss, math::min(qi, 0.0)) + of_cloud * cloud_to_ice;
      qr = math::max(qr - rain_loss, math::min(qr, 0.0)) + of_cloud * cloud_to_rain + of_snow * snow_to_rain + of_graupel * graupel_to_rain;
      qs = math::max(qs - snow_loss, math::min(qs, 0.0)) + of_cloud * cloud_to_snow + of_ice * ice_to_snow + of_rain * rain_to_snow;
      qg = math::max(qg - graupel_to_rain, math::min(qg, 0.0)) + of_cloud * cloud_to_graupel + of_ice * ice_to_graupel;
      qg += of_rain * rain_to_graupel + of_snow * snow_to_graupel;
      t += (L_SUBLIMATION * deposited - L_VAPORISATION * evaporated + L_FUSION * (solidified - melted)) / CP_DRY;

      // Last, cloud water condenses or evaporates, by one of Newton's steps towards saturation.
      if (qc > 0.0 || qv > q_water) {
        const double slope = saturation_slope(t, saturation(t, p));
        const double condensed = math::max((qv - saturation(t, p)) / (1.0 + L_VAPORISATION / CP_DRY * slope), -qc);
        qv -= condensed;
        qc += condensed;
        t += L_VAPORISATION / CP_DRY * condensed;
      }
    }
  }
};
