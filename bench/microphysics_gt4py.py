"""cosmo-kernels/kernels/microphysics.cpp in GTScript. The comments on the physics are there."""

# GTScript is not Python: type checkers and linters do not understand the definitions.
# mypy: ignore-errors
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import FORWARD, computation, exp, interval, sqrt

F = gtscript.Field[np.float64]
FIJ = gtscript.Field[gtscript.IJ, np.float64]

R_DRY = 287.05
R_VAPOUR = 461.51
CP_DRY = 1005.0
L_VAPORISATION = 2.501e6
L_FUSION = 0.334e6
TRIPLE_POINT = 273.16
TETENS_SCALE = 17.2693882
TETENS_POLE = 35.86
CIRCLE = 3.141592653589793
L_SUBLIMATION = L_VAPORISATION + L_FUSION
C_WATER = 4190.0
CONDUCTIVITY = 0.024
VISCOSITY = 1.72e-5
RAIN_N0 = 8.0e6
RAIN_DENSITY = 1000.0
RAIN_A = 841.9
SNOW_DENSITY = 100.0
SNOW_A = 11.72
GRAUPEL_N0 = 4.0e6
GRAUPEL_DENSITY = 500.0
GRAUPEL_A = 330.0
DENSE_B = 0.8
DENSE_SWEEP = 4.69417
DENSE_VENT = 1.82736
SNOW_B = 0.41
SNOW_SWEEP = 3.01331
SNOW_VENT = 1.55086
TRACE = 1.0e-12
HOMOGENEOUS_FREEZING = 233.16


@gtscript.function
def humidity(e: F, p: F) -> F:
    return R_DRY / R_VAPOUR * e / (p - (1.0 - R_DRY / R_VAPOUR) * e)


@gtscript.function
def saturation(t: F, p: F) -> F:
    return humidity(610.78 * exp(TETENS_SCALE * (t - TRIPLE_POINT) / (t - TETENS_POLE)), p)


@gtscript.function
def ice_saturation(t: F, p: F) -> F:
    return humidity(610.78 * exp(21.8745584 * (t - TRIPLE_POINT) / (t - 7.66)), p)


@gtscript.function
def saturation_slope(t: F, q_sat: F) -> F:
    return (
        TETENS_SCALE
        * (TRIPLE_POINT - TETENS_POLE)
        / ((t - TETENS_POLE) * (t - TETENS_POLE))
        * q_sat
        * (1.0 + (R_VAPOUR / R_DRY - 1.0) * q_sat)
    )


@gtscript.function
def snow_intercept(t: F) -> F:
    return 2.0e6 * exp(0.12 * min(max(TRIPLE_POINT - t, 0.0), 90.0))


@gtscript.function
def mean_size(mass: F, n0: F, density: F) -> F:
    return sqrt(sqrt(mass / (CIRCLE * density * n0)))


@gtscript.function
def swept_share(n0: F, size: F, speed: F, moment: F) -> F:
    return 0.25 * CIRCLE * moment * n0 * size * size * size * speed


@gtscript.function
def ventilated(n0: F, size: F, speed: F, moment: F, rho: F) -> F:
    return (
        2.0
        * CIRCLE
        * n0
        * size
        * size
        * (0.78 + 0.26 * moment * sqrt(rho * speed * size / VISCOSITY))
    )


@gtscript.function
def collisions(n1: F, size1: F, density1: F, n2: F, size2: F, speed_difference: F) -> F:
    return (
        CIRCLE
        * CIRCLE
        * density1
        * n1
        * n2
        * abs(speed_difference)
        * size1**4
        * size2
        * (5.0 * size1 * size1 + 2.0 * size1 * size2 + 0.5 * size2 * size2)
    )


@gtscript.function
def resistance(heat: F, t: F, diffusivity: F, saturated_density: F) -> F:
    return heat * heat / (CONDUCTIVITY * R_VAPOUR * t * t) + 1.0 / (diffusivity * saturated_density)


@gtscript.function
def affordable(stock: F, loss: F) -> F:
    return min(1.0, max(stock, 0.0) / max(loss, 1.0e-30))


def microphysics(
    hhl: F,
    p: F,
    rho: F,
    t: F,
    qv: F,
    qc: F,
    qi: F,
    qr: F,
    qs: F,
    qg: F,
    ice_flux: FIJ,
    rain_flux: FIJ,
    snow_flux: FIJ,
    graupel_flux: FIJ,
    dt: float,
) -> None:
    with computation(FORWARD), interval(0, 1):
        ice_flux = 0.0
        rain_flux = 0.0
        snow_flux = 0.0
        graupel_flux = 0.0
    with computation(FORWARD), interval(...):
        depth = hhl - hhl[0, 0, 1]
        thin_air = sqrt(1.28 / rho)
        celsius = t - TRIPLE_POINT

        qi += dt * ice_flux / (rho * depth)
        qr += dt * rain_flux / (rho * depth)
        qs += dt * snow_flux / (rho * depth)
        qg += dt * graupel_flux / (rho * depth)

        ice_fall = 0.0
        if qi > TRACE:
            ice_fall = 3.29 * (rho * qi) ** 0.16
            qi /= 1.0 + ice_fall * dt / depth
        rain_size = 0.0
        rain_speed = 0.0
        rain_fall = 0.0
        if qr > TRACE:
            rain_size = mean_size(rho * qr, RAIN_N0, RAIN_DENSITY)
            rain_speed = RAIN_A * thin_air * rain_size**DENSE_B
            rain_fall = (3.0 + DENSE_B) * DENSE_SWEEP / 6.0 * rain_speed
            qr /= 1.0 + rain_fall * dt / depth
        snow_n0 = 0.0
        snow_size = 0.0
        snow_speed = 0.0
        snow_fall = 0.0
        if qs > TRACE:
            snow_n0 = snow_intercept(t)
            snow_size = mean_size(rho * qs, snow_n0, SNOW_DENSITY)
            snow_speed = SNOW_A * thin_air * snow_size**SNOW_B
            snow_fall = (3.0 + SNOW_B) * SNOW_SWEEP / 6.0 * snow_speed
            qs /= 1.0 + snow_fall * dt / depth
        graupel_size = 0.0
        graupel_speed = 0.0
        graupel_fall = 0.0
        if qg > TRACE:
            graupel_size = mean_size(rho * qg, GRAUPEL_N0, GRAUPEL_DENSITY)
            graupel_speed = GRAUPEL_A * thin_air * graupel_size**DENSE_B
            graupel_fall = (3.0 + DENSE_B) * DENSE_SWEEP / 6.0 * graupel_speed
            qg /= 1.0 + graupel_fall * dt / depth
        ice_flux = rho * qi * ice_fall
        rain_flux = rho * qr * rain_fall
        snow_flux = rho * qs * snow_fall
        graupel_flux = rho * qg * graupel_fall

        q_water = saturation(t, p)
        q_ice = ice_saturation(t, p)
        diffusivity = 8.794e-5 * t**1.81 / p
        drying = max(1.0 - qv / q_water, 0.0) / (
            rho * resistance(L_VAPORISATION, t, diffusivity, rho * q_water)
        )
        growth = (qv / q_ice - 1.0) / (rho * resistance(L_SUBLIMATION, t, diffusivity, rho * q_ice))

        cloud_to_rain = 0.0
        cloud_to_ice = 0.0
        cloud_to_snow = 0.0
        cloud_to_graupel = 0.0
        ice_to_cloud = 0.0
        ice_to_snow = 0.0
        ice_to_graupel = 0.0
        rain_to_vapour = 0.0
        rain_to_snow = 0.0
        rain_to_graupel = 0.0
        snow_to_rain = 0.0
        snow_to_graupel = 0.0
        graupel_to_rain = 0.0
        vapour_to_ice = 0.0
        vapour_to_snow = 0.0
        vapour_to_graupel = 0.0

        if qc > TRACE:
            cloud_to_rain = dt * 0.355 * qc**2.47
            if t < HOMOGENEOUS_FREEZING:
                cloud_to_ice = qc
            elif celsius < 0.0:
                cloud_to_ice = (
                    dt
                    * 100.0
                    * (exp(-0.66 * celsius) - 1.0)
                    * rho
                    * qc
                    * qc
                    / (RAIN_DENSITY * 1.0e8)
                )

        crystals = 0.0
        if celsius < 0.0 and (qi > TRACE or qv > q_ice):
            crystals = 5.0 * exp(0.304 * min(-celsius, 35.0))
            if celsius < -8.0 and qv > 1.08 * q_ice:
                vapour_to_ice = max(1.0e-12 * crystals / rho - qi, 0.0)
            if qi > TRACE:
                diameter = min(11.9 * sqrt(rho * qi / crystals), 5.0e-4)
                vapour_to_ice += dt * 4.0 * diameter * crystals * growth
                ice_to_snow = dt * 1.0e-3 * exp(0.025 * celsius) * max(qi - 8.0e-5 / rho, 0.0)
        elif qi > TRACE:
            ice_to_cloud = qi

        if rain_size > 0.0:
            rain_swept = dt * swept_share(RAIN_N0, rain_size, rain_speed, DENSE_SWEEP)
            cloud_to_rain += rain_swept * qc
            rain_to_vapour = (
                dt * drying * ventilated(RAIN_N0, rain_size, rain_speed, DENSE_VENT, rho)
            )
            rain_to_vapour = min(rain_to_vapour, 0.5 * max(q_water - qv, 0.0))
            if celsius < 0.0:
                cube = rain_size * rain_size * rain_size
                freezing = 100.0 * (exp(0.66 * min(-celsius, 60.0)) - 1.0)
                rain_to_graupel = (
                    dt
                    * 20.0
                    * CIRCLE
                    * CIRCLE
                    * RAIN_N0
                    * RAIN_DENSITY
                    / rho
                    * freezing
                    * cube
                    * cube
                    * rain_size
                )
                if qi > TRACE:
                    hits = (
                        (5.0 + DENSE_B) * (4.0 + DENSE_B) * (3.0 + DENSE_B) * rain_swept * crystals
                    )
                    frozen = hits * CIRCLE / 6.0 * RAIN_DENSITY * cube / rho
                    if qr > 1.0e-4:
                        rain_to_graupel += frozen
                        ice_to_graupel += rain_swept * qi
                    else:
                        rain_to_snow += frozen
                        ice_to_snow += rain_swept * qi

        if snow_size > 0.0:
            snow_swept = dt * swept_share(snow_n0, snow_size, snow_speed, SNOW_SWEEP)
            snow_surface = dt * ventilated(snow_n0, snow_size, snow_speed, SNOW_VENT, rho)
            rain_on_snow = 0.0
            snow_on_rain = 0.0
            if rain_size > 0.0:
                rain_on_snow = (
                    dt
                    / rho
                    * collisions(
                        RAIN_N0, rain_size, RAIN_DENSITY, snow_n0, snow_size, rain_fall - snow_fall
                    )
                )
                snow_on_rain = (
                    dt
                    / rho
                    * collisions(
                        snow_n0, snow_size, SNOW_DENSITY, RAIN_N0, rain_size, rain_fall - snow_fall
                    )
                )
            if celsius < 0.0:
                cloud_to_snow = snow_swept * qc
                ice_to_snow += snow_swept * qi * exp(0.07 * celsius)
                vapour_to_snow = growth * snow_surface
                if qs > 6.0e-4:
                    snow_to_graupel = dt * 1.0e-3 * exp(0.09 * celsius) * (qs - 6.0e-4)
                if qr > 1.0e-4 or qs > 1.0e-4:
                    rain_to_graupel += rain_on_snow
                    snow_to_graupel += snow_on_rain
                else:
                    rain_to_snow += rain_on_snow
            else:
                cloud_to_rain += snow_swept * qc
                snow_to_rain = (
                    celsius
                    / L_FUSION
                    * (
                        CONDUCTIVITY * snow_surface / rho
                        + C_WATER * (snow_swept * qc + rain_on_snow)
                    )
                )
                snow_to_rain += snow_on_rain
                vapour_to_snow = -drying * snow_surface

        if graupel_size > 0.0:
            graupel_swept = dt * swept_share(GRAUPEL_N0, graupel_size, graupel_speed, DENSE_SWEEP)
            graupel_surface = dt * ventilated(
                GRAUPEL_N0, graupel_size, graupel_speed, DENSE_VENT, rho
            )
            rain_on_graupel = 0.0
            if rain_size > 0.0:
                rain_on_graupel = (
                    dt
                    / rho
                    * collisions(
                        RAIN_N0,
                        rain_size,
                        RAIN_DENSITY,
                        GRAUPEL_N0,
                        graupel_size,
                        rain_fall - graupel_fall,
                    )
                )
            if snow_size > 0.0:
                sticking = exp(0.09 * min(celsius, 0.0))
                snow_to_graupel += (
                    dt
                    / rho
                    * sticking
                    * collisions(
                        snow_n0,
                        snow_size,
                        SNOW_DENSITY,
                        GRAUPEL_N0,
                        graupel_size,
                        snow_fall - graupel_fall,
                    )
                )
            if celsius < 0.0:
                cloud_to_graupel = graupel_swept * qc
                ice_to_graupel += 0.1 * graupel_swept * qi
                rain_to_graupel += rain_on_graupel
                vapour_to_graupel = growth * graupel_surface
            else:
                cloud_to_rain += graupel_swept * qc
                graupel_to_rain = (
                    celsius
                    / L_FUSION
                    * (
                        CONDUCTIVITY * graupel_surface / rho
                        + C_WATER * (graupel_swept * qc + rain_on_graupel)
                    )
                )
                vapour_to_graupel = -drying * graupel_surface

        room = 0.5 * abs(qv - q_ice)
        of_vapour = affordable(room, abs(vapour_to_ice + vapour_to_snow + vapour_to_graupel))
        vapour_to_ice = max(of_vapour * vapour_to_ice, -max(qi, 0.0))
        vapour_to_snow = max(of_vapour * vapour_to_snow, -max(qs, 0.0))
        vapour_to_graupel = max(of_vapour * vapour_to_graupel, -max(qg, 0.0))
        deposited = vapour_to_ice + vapour_to_snow + vapour_to_graupel
        qi += vapour_to_ice
        qs += vapour_to_snow
        qg += vapour_to_graupel

        cloud_loss = cloud_to_rain + cloud_to_ice + cloud_to_snow + cloud_to_graupel
        ice_loss = ice_to_cloud + ice_to_snow + ice_to_graupel
        rain_loss = rain_to_vapour + rain_to_snow + rain_to_graupel
        snow_loss = snow_to_rain + snow_to_graupel
        of_cloud = affordable(qc, cloud_loss)
        of_ice = affordable(qi, ice_loss)
        of_rain = affordable(qr, rain_loss)
        of_snow = affordable(qs, snow_loss)
        of_graupel = affordable(qg, graupel_to_rain)
        evaporated = of_rain * rain_to_vapour
        melted = of_ice * ice_to_cloud + of_snow * snow_to_rain + of_graupel * graupel_to_rain
        solidified = of_cloud * (cloud_to_ice + cloud_to_snow + cloud_to_graupel) + of_rain * (
            rain_to_snow + rain_to_graupel
        )

        qv += evaporated - deposited
        qc = max(qc - cloud_loss, min(qc, 0.0)) + of_ice * ice_to_cloud
        qi = max(qi - ice_loss, min(qi, 0.0)) + of_cloud * cloud_to_ice
        qr = (
            max(qr - rain_loss, min(qr, 0.0))
            + of_cloud * cloud_to_rain
            + of_snow * snow_to_rain
            + of_graupel * graupel_to_rain
        )
        qs = (
            max(qs - snow_loss, min(qs, 0.0))
            + of_cloud * cloud_to_snow
            + of_ice * ice_to_snow
            + of_rain * rain_to_snow
        )
        qg = (
            max(qg - graupel_to_rain, min(qg, 0.0))
            + of_cloud * cloud_to_graupel
            + of_ice * ice_to_graupel
        )
        qg += of_rain * rain_to_graupel + of_snow * snow_to_graupel
        t += (
            L_SUBLIMATION * deposited
            - L_VAPORISATION * evaporated
            + L_FUSION * (solidified - melted)
        ) / CP_DRY

        if qc > 0.0 or qv > q_water:
            slope = saturation_slope(t, saturation(t, p))
            condensed = max((qv - saturation(t, p)) / (1.0 + L_VAPORISATION / CP_DRY * slope), -qc)
            qv -= condensed
            qc += condensed
            t += L_VAPORISATION / CP_DRY * condensed
