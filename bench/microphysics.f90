! cosmo-kernels/kernels/microphysics.cpp as models write it in Fortran: on blocks of columns, with the
! loop over columns innermost. The comments on the physics are there.
module microphysics
  use iso_c_binding, only: c_double, c_int
  implicit none

  real(c_double), parameter :: R_DRY = 287.05d0
  real(c_double), parameter :: R_VAPOUR = 461.51d0
  real(c_double), parameter :: CP_DRY = 1005.0d0
  real(c_double), parameter :: L_VAPORISATION = 2.501d6
  real(c_double), parameter :: L_FUSION = 0.334d6
  real(c_double), parameter :: TRIPLE_POINT = 273.16d0
  real(c_double), parameter :: TETENS_SCALE = 17.2693882d0
  real(c_double), parameter :: TETENS_POLE = 35.86d0
  real(c_double), parameter :: CIRCLE = 3.141592653589793d0
  real(c_double), parameter :: L_SUBLIMATION = L_VAPORISATION + L_FUSION
  real(c_double), parameter :: C_WATER = 4190.0d0
  real(c_double), parameter :: CONDUCTIVITY = 0.024d0
  real(c_double), parameter :: VISCOSITY = 1.72d-5
  real(c_double), parameter :: RAIN_N0 = 8.0d6
  real(c_double), parameter :: RAIN_DENSITY = 1000.0d0
  real(c_double), parameter :: RAIN_A = 841.9d0
  real(c_double), parameter :: SNOW_DENSITY = 100.0d0
  real(c_double), parameter :: SNOW_A = 11.72d0
  real(c_double), parameter :: GRAUPEL_N0 = 4.0d6
  real(c_double), parameter :: GRAUPEL_DENSITY = 500.0d0
  real(c_double), parameter :: GRAUPEL_A = 330.0d0
  real(c_double), parameter :: DENSE_B = 0.8d0
  real(c_double), parameter :: DENSE_SWEEP = 4.69417d0
  real(c_double), parameter :: DENSE_VENT = 1.82736d0
  real(c_double), parameter :: SNOW_B = 0.41d0
  real(c_double), parameter :: SNOW_SWEEP = 3.01331d0
  real(c_double), parameter :: SNOW_VENT = 1.55086d0
  real(c_double), parameter :: TRACE = 1.0d-12
  real(c_double), parameter :: HOMOGENEOUS_FREEZING = 233.16d0

contains

  elemental real(c_double) function humidity(e, p)
    real(c_double), intent(in) :: e, p
    humidity = R_DRY / R_VAPOUR * e / (p - (1.0d0 - R_DRY / R_VAPOUR) * e)
  end function

  elemental real(c_double) function saturation(t, p)
    real(c_double), intent(in) :: t, p
    saturation = humidity(610.78d0 * exp(TETENS_SCALE * (t - TRIPLE_POINT) / (t - TETENS_POLE)), p)
  end function

  elemental real(c_double) function ice_saturation(t, p)
    real(c_double), intent(in) :: t, p
    ice_saturation = humidity(610.78d0 * exp(21.8745584d0 * (t - TRIPLE_POINT) / (t - 7.66d0)), p)
  end function

  elemental real(c_double) function saturation_slope(t, q_sat)
    real(c_double), intent(in) :: t, q_sat
    saturation_slope = TETENS_SCALE * (TRIPLE_POINT - TETENS_POLE) / ((t - TETENS_POLE) * (t - TETENS_POLE)) &
        * q_sat * (1.0d0 + (R_VAPOUR / R_DRY - 1.0d0) * q_sat)
  end function

  elemental real(c_double) function snow_intercept(t)
    real(c_double), intent(in) :: t
    snow_intercept = 2.0d6 * exp(0.12d0 * min(max(TRIPLE_POINT - t, 0.0d0), 90.0d0))
  end function

  elemental real(c_double) function mean_size(mass, n0, density)
    real(c_double), intent(in) :: mass, n0, density
    mean_size = sqrt(sqrt(mass / (CIRCLE * density * n0)))
  end function

  elemental real(c_double) function swept_share(n0, size, speed, gamma)
    real(c_double), intent(in) :: n0, size, speed, gamma
    swept_share = 0.25d0 * CIRCLE * gamma * n0 * size * size * size * speed
  end function

  elemental real(c_double) function ventilated(n0, size, speed, gamma, rho)
    real(c_double), intent(in) :: n0, size, speed, gamma, rho
    ventilated = 2.0d0 * CIRCLE * n0 * size * size * (0.78d0 + 0.26d0 * gamma * sqrt(rho * speed * size / VISCOSITY))
  end function

  elemental real(c_double) function collisions(n1, size1, density1, n2, size2, speed_difference)
    real(c_double), intent(in) :: n1, size1, density1, n2, size2, speed_difference
    collisions = CIRCLE * CIRCLE * density1 * n1 * n2 * abs(speed_difference) * size1 ** 4 * size2 * (5.0d0 &
        * size1 * size1 + 2.0d0 * size1 * size2 + 0.5d0 * size2 * size2)
  end function

  elemental real(c_double) function resistance(heat, t, diffusivity, saturated_density)
    real(c_double), intent(in) :: heat, t, diffusivity, saturated_density
    resistance = heat * heat / (CONDUCTIVITY * R_VAPOUR * t * t) + 1.0d0 / (diffusivity * saturated_density)
  end function

  elemental real(c_double) function affordable(stock, loss)
    real(c_double), intent(in) :: stock, loss
    affordable = min(1.0d0, max(stock, 0.0d0) / max(loss, 1.0d-30))
  end function

  subroutine one_block(ni, nk, dt, hhl, p, rho, t, qv, qc, qi, qr, qs, qg, ice_flux, rain_flux, snow_flux, &
      graupel_flux)
    integer(c_int), intent(in) :: ni, nk
    real(c_double), intent(in) :: dt, hhl(ni, nk + 1), p(ni, nk), rho(ni, nk)
    real(c_double), intent(inout), dimension(ni, nk) :: t, qv, qc, qi, qr, qs, qg
    real(c_double), intent(out), dimension(ni) :: ice_flux, rain_flux, snow_flux, graupel_flux
    real(c_double) :: depth, thin_air, celsius, ice_fall, rain_size, rain_speed, rain_fall, snow_n0, snow_size, &
        snow_speed, snow_fall, graupel_size, graupel_speed, graupel_fall, q_water, q_ice, diffusivity, drying, &
        growth, cloud_to_rain, cloud_to_ice, cloud_to_snow, cloud_to_graupel, ice_to_cloud, ice_to_snow, &
        ice_to_graupel, rain_to_vapour, rain_to_snow, rain_to_graupel, snow_to_rain, snow_to_graupel, &
        graupel_to_rain, vapour_to_ice, vapour_to_snow, vapour_to_graupel, crystals, diameter, rain_swept, cube, &
        freezing, hits, frozen, snow_swept, snow_surface, rain_on_snow, snow_on_rain, graupel_swept, &
        graupel_surface, rain_on_graupel, sticking, room, of_vapour, deposited, cloud_loss, ice_loss, rain_loss, &
        snow_loss, of_cloud, of_ice, of_rain, of_snow, of_graupel, evaporated, melted, solidified, slope, condensed
    integer :: i, k

    ice_flux = 0.0d0
    rain_flux = 0.0d0
    snow_flux = 0.0d0
    graupel_flux = 0.0d0
    do k = 1, nk
      do i = 1, ni
        depth = hhl(i, k) - hhl(i, k + 1)
        thin_air = sqrt(1.28d0 / rho(i, k))
        celsius = t(i, k) - TRIPLE_POINT

        qi(i, k) = qi(i, k) + dt * ice_flux(i) / (rho(i, k) * depth)
        qr(i, k) = qr(i, k) + dt * rain_flux(i) / (rho(i, k) * depth)
        qs(i, k) = qs(i, k) + dt * snow_flux(i) / (rho(i, k) * depth)
        qg(i, k) = qg(i, k) + dt * graupel_flux(i) / (rho(i, k) * depth)

        ice_fall = 0.0d0
        if (qi(i, k) > TRACE) then
          ice_fall = 3.29d0 * (rho(i, k) * qi(i, k)) ** 0.16d0
          qi(i, k) = qi(i, k) / (1.0d0 + ice_fall * dt / depth)
        end if
        rain_size = 0.0d0
        rain_speed = 0.0d0
        rain_fall = 0.0d0
        if (qr(i, k) > TRACE) then
          rain_size = mean_size(rho(i, k) * qr(i, k), RAIN_N0, RAIN_DENSITY)
          rain_speed = RAIN_A * thin_air * rain_size ** DENSE_B
          rain_fall = (3.0d0 + DENSE_B) * DENSE_SWEEP / 6.0d0 * rain_speed
          qr(i, k) = qr(i, k) / (1.0d0 + rain_fall * dt / depth)
        end if
        snow_n0 = 0.0d0
        snow_size = 0.0d0
        snow_speed = 0.0d0
        snow_fall = 0.0d0
        if (qs(i, k) > TRACE) then
          snow_n0 = snow_intercept(t(i, k))
          snow_size = mean_size(rho(i, k) * qs(i, k), snow_n0, SNOW_DENSITY)
          snow_speed = SNOW_A * thin_air * snow_size ** SNOW_B
          snow_fall = (3.0d0 + SNOW_B) * SNOW_SWEEP / 6.0d0 * snow_speed
          qs(i, k) = qs(i, k) / (1.0d0 + snow_fall * dt / depth)
        end if
        graupel_size = 0.0d0
        graupel_speed = 0.0d0
        graupel_fall = 0.0d0
        if (qg(i, k) > TRACE) then
          graupel_size = mean_size(rho(i, k) * qg(i, k), GRAUPEL_N0, GRAUPEL_DENSITY)
          graupel_speed = GRAUPEL_A * thin_air * graupel_size ** DENSE_B
          graupel_fall = (3.0d0 + DENSE_B) * DENSE_SWEEP / 6.0d0 * graupel_speed
          qg(i, k) = qg(i, k) / (1.0d0 + graupel_fall * dt / depth)
        end if
        ice_flux(i) = rho(i, k) * qi(i, k) * ice_fall
        rain_flux(i) = rho(i, k) * qr(i, k) * rain_fall
        snow_flux(i) = rho(i, k) * qs(i, k) * snow_fall
        graupel_flux(i) = rho(i, k) * qg(i, k) * graupel_fall

        q_water = saturation(t(i, k), p(i, k))
        q_ice = ice_saturation(t(i, k), p(i, k))
        diffusivity = 8.794d-5 * t(i, k) ** 1.81d0 / p(i, k)
        drying = max(1.0d0 - qv(i, k) / q_water, 0.0d0) / (rho(i, k) &
            * resistance(L_VAPORISATION, t(i, k), diffusivity, rho(i, k) * q_water))
        growth = (qv(i, k) / q_ice - 1.0d0) / (rho(i, k) &
            * resistance(L_SUBLIMATION, t(i, k), diffusivity, rho(i, k) * q_ice))

        cloud_to_rain = 0.0d0
        cloud_to_ice = 0.0d0
        cloud_to_snow = 0.0d0
        cloud_to_graupel = 0.0d0
        ice_to_cloud = 0.0d0
        ice_to_snow = 0.0d0
        ice_to_graupel = 0.0d0
        rain_to_vapour = 0.0d0
        rain_to_snow = 0.0d0
        rain_to_graupel = 0.0d0
        snow_to_rain = 0.0d0
        snow_to_graupel = 0.0d0
        graupel_to_rain = 0.0d0
        vapour_to_ice = 0.0d0
        vapour_to_snow = 0.0d0
        vapour_to_graupel = 0.0d0

        if (qc(i, k) > TRACE) then
          cloud_to_rain = dt * 0.355d0 * qc(i, k) ** 2.47d0
          if (t(i, k) < HOMOGENEOUS_FREEZING) then
            cloud_to_ice = qc(i, k)
          else if (celsius < 0.0d0) then
            cloud_to_ice = dt * 100.0d0 * (exp(-0.66d0 * celsius) - 1.0d0) * rho(i, k) * qc(i, k) * qc(i, k) &
                / (RAIN_DENSITY * 1.0d8)
          end if
        end if

        crystals = 0.0d0
        if (celsius < 0.0d0 .and. (qi(i, k) > TRACE .or. qv(i, k) > q_ice)) then
          crystals = 5.0d0 * exp(0.304d0 * min(-celsius, 35.0d0))
          if (celsius < -8.0d0 .and. qv(i, k) > 1.08d0 * q_ice) then
            vapour_to_ice = max(1.0d-12 * crystals / rho(i, k) - qi(i, k), 0.0d0)
          end if
          if (qi(i, k) > TRACE) then
            diameter = min(11.9d0 * sqrt(rho(i, k) * qi(i, k) / crystals), 5.0d-4)
            vapour_to_ice = vapour_to_ice + dt * 4.0d0 * diameter * crystals * growth
            ice_to_snow = dt * 1.0d-3 * exp(0.025d0 * celsius) * max(qi(i, k) - 8.0d-5 / rho(i, k), 0.0d0)
          end if
        else if (qi(i, k) > TRACE) then
          ice_to_cloud = qi(i, k)
        end if

        if (rain_size > 0.0d0) then
          rain_swept = dt * swept_share(RAIN_N0, rain_size, rain_speed, DENSE_SWEEP)
          cloud_to_rain = cloud_to_rain + rain_swept * qc(i, k)
          rain_to_vapour = dt * drying * ventilated(RAIN_N0, rain_size, rain_speed, DENSE_VENT, rho(i, k))
          rain_to_vapour = min(rain_to_vapour, 0.5d0 * max(q_water - qv(i, k), 0.0d0))
          if (celsius < 0.0d0) then
            cube = rain_size * rain_size * rain_size
            freezing = 100.0d0 * (exp(0.66d0 * min(-celsius, 60.0d0)) - 1.0d0)
            rain_to_graupel = dt * 20.0d0 * CIRCLE * CIRCLE * RAIN_N0 * RAIN_DENSITY / rho(i, k) * freezing &
                * cube * cube * rain_size
            if (qi(i, k) > TRACE) then
              hits = (5.0d0 + DENSE_B) * (4.0d0 + DENSE_B) * (3.0d0 + DENSE_B) * rain_swept * crystals
              frozen = hits * CIRCLE / 6.0d0 * RAIN_DENSITY * cube / rho(i, k)
              if (qr(i, k) > 1.0d-4) then
                rain_to_graupel = rain_to_graupel + frozen
                ice_to_graupel = ice_to_graupel + rain_swept * qi(i, k)
              else
                rain_to_snow = rain_to_snow + frozen
                ice_to_snow = ice_to_snow + rain_swept * qi(i, k)
              end if
            end if
          end if
        end if

        if (snow_size > 0.0d0) then
          snow_swept = dt * swept_share(snow_n0, snow_size, snow_speed, SNOW_SWEEP)
          snow_surface = dt * ventilated(snow_n0, snow_size, snow_speed, SNOW_VENT, rho(i, k))
          rain_on_snow = 0.0d0
          snow_on_rain = 0.0d0
          if (rain_size > 0.0d0) then
            rain_on_snow = dt / rho(i, k) &
                * collisions(RAIN_N0, rain_size, RAIN_DENSITY, snow_n0, snow_size, rain_fall - snow_fall)
            snow_on_rain = dt / rho(i, k) &
                * collisions(snow_n0, snow_size, SNOW_DENSITY, RAIN_N0, rain_size, rain_fall - snow_fall)
          end if
          if (celsius < 0.0d0) then
            cloud_to_snow = snow_swept * qc(i, k)
            ice_to_snow = ice_to_snow + snow_swept * qi(i, k) * exp(0.07d0 * celsius)
            vapour_to_snow = growth * snow_surface
            if (qs(i, k) > 6.0d-4) then
              snow_to_graupel = dt * 1.0d-3 * exp(0.09d0 * celsius) * (qs(i, k) - 6.0d-4)
            end if
            if (qr(i, k) > 1.0d-4 .or. qs(i, k) > 1.0d-4) then
              rain_to_graupel = rain_to_graupel + rain_on_snow
              snow_to_graupel = snow_to_graupel + snow_on_rain
            else
              rain_to_snow = rain_to_snow + rain_on_snow
            end if
          else
            cloud_to_rain = cloud_to_rain + snow_swept * qc(i, k)
            snow_to_rain = celsius / L_FUSION * (CONDUCTIVITY * snow_surface / rho(i, k) + C_WATER &
                * (snow_swept * qc(i, k) + rain_on_snow))
            snow_to_rain = snow_to_rain + snow_on_rain
            vapour_to_snow = -drying * snow_surface
          end if
        end if

        if (graupel_size > 0.0d0) then
          graupel_swept = dt * swept_share(GRAUPEL_N0, graupel_size, graupel_speed, DENSE_SWEEP)
          graupel_surface = dt * ventilated(GRAUPEL_N0, graupel_size, graupel_speed, DENSE_VENT, rho(i, k))
          rain_on_graupel = 0.0d0
          if (rain_size > 0.0d0) then
            rain_on_graupel = dt / rho(i, k) &
                * collisions(RAIN_N0, rain_size, RAIN_DENSITY, GRAUPEL_N0, graupel_size, rain_fall - graupel_fall)
          end if
          if (snow_size > 0.0d0) then
            sticking = exp(0.09d0 * min(celsius, 0.0d0))
            snow_to_graupel = snow_to_graupel + dt / rho(i, k) * sticking &
                * collisions(snow_n0, snow_size, SNOW_DENSITY, GRAUPEL_N0, graupel_size, snow_fall - graupel_fall)
          end if
          if (celsius < 0.0d0) then
            cloud_to_graupel = graupel_swept * qc(i, k)
            ice_to_graupel = ice_to_graupel + 0.1d0 * graupel_swept * qi(i, k)
            rain_to_graupel = rain_to_graupel + rain_on_graupel
            vapour_to_graupel = growth * graupel_surface
          else
            cloud_to_rain = cloud_to_rain + graupel_swept * qc(i, k)
            graupel_to_rain = celsius / L_FUSION * (CONDUCTIVITY * graupel_surface / rho(i, k) + C_WATER &
                * (graupel_swept * qc(i, k) + rain_on_graupel))
            vapour_to_graupel = -drying * graupel_surface
          end if
        end if

        room = 0.5d0 * abs(qv(i, k) - q_ice)
        of_vapour = affordable(room, abs(vapour_to_ice + vapour_to_snow + vapour_to_graupel))
        vapour_to_ice = max(of_vapour * vapour_to_ice, -max(qi(i, k), 0.0d0))
        vapour_to_snow = max(of_vapour * vapour_to_snow, -max(qs(i, k), 0.0d0))
        vapour_to_graupel = max(of_vapour * vapour_to_graupel, -max(qg(i, k), 0.0d0))
        deposited = vapour_to_ice + vapour_to_snow + vapour_to_graupel
        qi(i, k) = qi(i, k) + vapour_to_ice
        qs(i, k) = qs(i, k) + vapour_to_snow
        qg(i, k) = qg(i, k) + vapour_to_graupel

        cloud_loss = cloud_to_rain + cloud_to_ice + cloud_to_snow + cloud_to_graupel
        ice_loss = ice_to_cloud + ice_to_snow + ice_to_graupel
        rain_loss = rain_to_vapour + rain_to_snow + rain_to_graupel
        snow_loss = snow_to_rain + snow_to_graupel
        of_cloud = affordable(qc(i, k), cloud_loss)
        of_ice = affordable(qi(i, k), ice_loss)
        of_rain = affordable(qr(i, k), rain_loss)
        of_snow = affordable(qs(i, k), snow_loss)
        of_graupel = affordable(qg(i, k), graupel_to_rain)
        evaporated = of_rain * rain_to_vapour
        melted = of_ice * ice_to_cloud + of_snow * snow_to_rain + of_graupel * graupel_to_rain
        solidified = of_cloud * (cloud_to_ice + cloud_to_snow + cloud_to_graupel) + of_rain * (rain_to_snow &
            + rain_to_graupel)

        qv(i, k) = qv(i, k) + (evaporated - deposited)
        qc(i, k) = max(qc(i, k) - cloud_loss, min(qc(i, k), 0.0d0)) + of_ice * ice_to_cloud
        qi(i, k) = max(qi(i, k) - ice_loss, min(qi(i, k), 0.0d0)) + of_cloud * cloud_to_ice
        qr(i, k) = max(qr(i, k) - rain_loss, min(qr(i, k), 0.0d0)) + of_cloud * cloud_to_rain + of_snow &
            * snow_to_rain + of_graupel * graupel_to_rain
        qs(i, k) = max(qs(i, k) - snow_loss, min(qs(i, k), 0.0d0)) + of_cloud * cloud_to_snow + of_ice &
            * ice_to_snow + of_rain * rain_to_snow
        qg(i, k) = max(qg(i, k) - graupel_to_rain, min(qg(i, k), 0.0d0)) + of_cloud * cloud_to_graupel + of_ice &
            * ice_to_graupel
        qg(i, k) = qg(i, k) + (of_rain * rain_to_graupel + of_snow * snow_to_graupel)
        t(i, k) = t(i, k) + ((L_SUBLIMATION * deposited - L_VAPORISATION * evaporated + L_FUSION * (solidified &
            - melted)) / CP_DRY)

        if (qc(i, k) > 0.0d0 .or. qv(i, k) > q_water) then
          slope = saturation_slope(t(i, k), saturation(t(i, k), p(i, k)))
          condensed = max((qv(i, k) - saturation(t(i, k), p(i, k))) / (1.0d0 + L_VAPORISATION / CP_DRY &
              * slope), -qc(i, k))
          qv(i, k) = qv(i, k) - condensed
          qc(i, k) = qc(i, k) + condensed
          t(i, k) = t(i, k) + L_VAPORISATION / CP_DRY * condensed
        end if

      end do
    end do
  end subroutine

  subroutine all_blocks(ni, nk, blocks, dt, hhl, p, rho, t, qv, qc, qi, qr, qs, qg, ice_flux, rain_flux, &
      snow_flux, graupel_flux) bind(c)
    integer(c_int), value :: ni, nk, blocks
    real(c_double), value :: dt
    real(c_double), intent(in) :: hhl(ni, nk + 1, blocks), p(ni, nk, blocks), rho(ni, nk, blocks)
    real(c_double), intent(inout), dimension(ni, nk, blocks) :: t, qv, qc, qi, qr, qs, qg
    real(c_double), intent(out), dimension(ni, blocks) :: ice_flux, rain_flux, snow_flux, graupel_flux
    integer :: b

    !$omp parallel do
    do b = 1, blocks
      call one_block(ni, nk, dt, hhl(:, :, b), p(:, :, b), rho(:, :, b), t(:, :, b), &
          qv(:, :, b), qc(:, :, b), qi(:, :, b), qr(:, :, b), qs(:, :, b), qg(:, :, b), &
          ice_flux(:, b), rain_flux(:, b), snow_flux(:, b), graupel_flux(:, b))
    end do
  end subroutine
end module
