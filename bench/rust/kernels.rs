//! The kernels of `bench/kernels`, with the same arithmetic in the same order.

foehn::stencil! {
    const EARTH_RADIUS: f64 = 6371229.0;

    /// Five-point horizontal Laplacian.
    pub fn laplacian(phi: &Field<f64>, out: &mut Field<f64>) {
        for k in k_start..=k_end {
            out = phi[i + 1] + phi[i - 1] + phi[j + 1] + phi[j - 1] - 4.0 * phi;
        }
    }

    /// The flux along an axis, or zero where it would run up the gradient.
    fn limited_flux(d: Axis, lap: Field<f64>, phi: Field<f64>) -> f64 {
        let flux = lap[d + 1] - lap;
        if flux * (phi[d + 1] - phi) > 0.0 { 0.0 } else { flux }
    }

    /// Fourth-order horizontal diffusion.
    pub fn hdiff(phi: &Field<f64>, coeff: &Field<f64>, out: &mut Field<f64>) {
        for k in k_start..=k_end {
            let lap = 4.0 * phi - (phi[i + 1] + phi[i - 1] + phi[j + 1] + phi[j - 1]);
            let flx = limited_flux(i, lap, phi);
            let fly = limited_flux(j, lap, phi);
            out = phi - coeff * (flx - flx[i - 1] + fly - fly[j - 1]);
        }
    }

    fn metric_laplacian(f: Field<f64>, north: f64, south: f64) -> f64 {
        f[i + 1] + f[i - 1] - 2.0 * f + north * (f[j + 1] - f) + south * (f[j - 1] - f)
    }

    /// Smagorinsky diffusion of the horizontal wind on a staggered latitude-longitude grid.
    pub fn hdiff_smag(
        u: &Field<f64>,
        v: &Field<f64>,
        mask: &Field<f64>,
        acrlat0: &Field<f64, J>,
        crlato: &Field<f64, J>,
        crlatu: &Field<f64, J>,
        crlavo: &Field<f64, J>,
        crlavu: &Field<f64, J>,
        u_out: &mut Field<f64>,
        v_out: &mut Field<f64>,
        eddlon: f64,
        eddlat: f64,
        tau_smag: f64,
        weight_smag: f64,
    ) {
        let rdy = eddlat / EARTH_RADIUS;
        for k in k_start..=k_end {
            let rdx = acrlat0 * eddlon;
            let tension2 = ((u - u[i - 1]) * rdx - (v - v[j - 1]) * rdy).powi(2);
            let shear2 = ((u[j + 1] - u) * rdy + (v[i + 1] - v) * rdx).powi(2);

            let background = weight_smag * mask;
            let strain_u = 0.5 * (tension2[i + 1] + tension2) + 0.5 * (shear2[j - 1] + shear2);
            let strain_v = 0.5 * (tension2[j + 1] + tension2) + 0.5 * (shear2[i - 1] + shear2);
            let ku = tau_smag * strain_u.sqrt() - background;
            let kv = tau_smag * strain_v.sqrt() - background;
            u_out = u + ku.clamp(0.0, 0.5) * metric_laplacian(u, crlato, crlatu);
            v_out = v + kv.clamp(0.0, 0.5) * metric_laplacian(v, crlavo, crlavu);
        }
    }

    /// Crank-Nicolson vertical advection of u: one tridiagonal system for each column.
    pub fn vadv(
        utens_stage: &mut Field<f64>,
        u_stage: &Field<f64>,
        wcon: &Field<f64>,
        u_pos: &Field<f64>,
        utens: &Field<f64>,
        dtr_stage: f64,
    ) {
        let mut ccol: Field<f64>;
        let mut dcol: Field<f64>;
        let mut x: Field<f64>;
        for k in k_start..=k_start {
            let c = 0.125 * (wcon[[i + 1, k + 1]] + wcon[k + 1]);
            let d = dtr_stage * u_pos + utens + utens_stage - c * (u_stage[k + 1] - u_stage);
            let pivot = 1.0 / (dtr_stage - c);
            ccol = c * pivot;
            dcol = d * pivot;
        }
        for k in k_start + 1..k_end {
            let a = -0.125 * (wcon[i + 1] + wcon);
            let c = 0.125 * (wcon[[i + 1, k + 1]] + wcon[k + 1]);
            let d = dtr_stage * u_pos + utens + utens_stage
                - a * (u_stage[k - 1] - u_stage)
                - c * (u_stage[k + 1] - u_stage);
            let pivot = 1.0 / (dtr_stage - a - c - ccol[k - 1] * a);
            ccol = c * pivot;
            dcol = (d - dcol[k - 1] * a) * pivot;
        }
        for k in k_end..=k_end {
            let a = -0.125 * (wcon[i + 1] + wcon);
            let d = dtr_stage * u_pos + utens + utens_stage - a * (u_stage[k - 1] - u_stage);
            let pivot = 1.0 / (dtr_stage - a - ccol[k - 1] * a);
            dcol = (d - dcol[k - 1] * a) * pivot;
        }
        for k in k_end..=k_end {
            x = dcol;
            utens_stage = dtr_stage * (x - u_pos);
        }
        for k in (k_start..k_end).rev() {
            x = dcol - ccol * x[k + 1];
            utens_stage = dtr_stage * (x - u_pos);
        }
    }

    /// -60 times the speed times the derivative, biased towards the side the wind comes from.
    fn upwind(d: Axis, f: Field<f64>, speed: f64) -> f64 {
        if speed > 0.0 {
            speed * (2.0 * f[d - 3] - 15.0 * f[d - 2] + 60.0 * f[d - 1] - 20.0 * f
                - 30.0 * f[d + 1] + 3.0 * f[d + 2])
        } else {
            -speed * (2.0 * f[d + 3] - 15.0 * f[d + 2] + 60.0 * f[d + 1] - 20.0 * f
                - 30.0 * f[d - 1] + 3.0 * f[d - 2])
        }
    }

    /// Fifth-order upwind horizontal advection of u and v, with the spherical metric terms.
    pub fn hadv5(
        u: &Field<f64>,
        v: &Field<f64>,
        acrlat0: &Field<f64, J>,
        acrlat1: &Field<f64, J>,
        tgrlat0: &Field<f64, J>,
        tgrlat1: &Field<f64, J>,
        u_tens: &mut Field<f64>,
        v_tens: &mut Field<f64>,
        eddlon: f64,
        eddlat: f64,
    ) {
        let sx = eddlon / 60.0;
        let sy = eddlat / (60.0 * EARTH_RADIUS);
        for k in k_start..=k_end {
            let u_at_u = (u[i - 1] + u + u[i + 1]) * (1.0 / 3.0);
            let v_at_u = 0.25 * (v[j - 1] + v[[i + 1, j - 1]] + v + v[i + 1]);
            u_tens = upwind(i, u, u_at_u * (acrlat0 * sx))
                + upwind(j, u, v_at_u * sy)
                + tgrlat0 * u * v_at_u;

            let u_at_v = 0.25 * (u[i - 1] + u + u[[i - 1, j + 1]] + u[j + 1]);
            let v_at_v = (v[j - 1] + v + v[j + 1]) * (1.0 / 3.0);
            v_tens = upwind(i, v, u_at_v * (acrlat1 * sx))
                + upwind(j, v, v_at_v * sy)
                - tgrlat1 * u_at_v * u_at_v;
        }
    }

    /// The part of a pressure difference that is due to the slope of the half levels.
    fn slope_correction(d: Axis, dpdz: Field<f64>, hhl: Field<f64>) -> f64 {
        let sum = hhl[k + 1] + hhl;
        let depth = hhl[k + 1] - hhl;
        0.5 * (dpdz[d + 1] + dpdz) * (sum - sum[d + 1]) / (depth + depth[d + 1])
    }

    /// Pressure-gradient update of u and v in terrain-following coordinates, flat in the top ten levels.
    pub fn fastwaves_uv(
        u: &Field<f64>,
        v: &Field<f64>,
        u_tens: &Field<f64>,
        v_tens: &Field<f64>,
        rho: &Field<f64>,
        pp: &Field<f64>,
        wgtfac: &Field<f64>,
        hhl: &Field<f64>,
        fx: &Field<f64, J>,
        u_out: &mut Field<f64>,
        v_out: &mut Field<f64>,
        dt: f64,
        edadlat: f64,
    ) {
        let mut pp_half: Field<f64>;
        let mut corr_x: Field<f64>;
        let mut corr_y: Field<f64>;
        let mut grad_x: Field<f64>;
        let mut grad_y: Field<f64>;
        for k in k_start + 10..=k_end {
            pp_half = wgtfac * pp + (1.0 - wgtfac) * pp[k - 1];
        }
        for k in k_start + 10..k_end {
            let dpdz = pp_half[k + 1] - pp_half;
            corr_x = slope_correction(i, dpdz, hhl);
            corr_y = slope_correction(j, dpdz, hhl);
        }
        for k in k_start..k_start + 10 {
            grad_x = pp[i + 1] - pp;
            grad_y = pp[j + 1] - pp;
        }
        for k in k_start + 10..k_end {
            grad_x = pp[i + 1] - pp + corr_x;
            grad_y = pp[j + 1] - pp + corr_y;
        }
        for k in k_end..=k_end {
            grad_x = pp[i + 1] - pp + corr_x[k - 1];
            grad_y = pp[j + 1] - pp + corr_y[k - 1];
        }
        for k in k_start..=k_end {
            u_out = u + dt * (u_tens - grad_x * (2.0 * fx) / (rho[i + 1] + rho));
            v_out = v + dt * (v_tens - grad_y * (2.0 * edadlat) / (rho[j + 1] + rho));
        }
    }
}
