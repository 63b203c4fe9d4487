//! Ten of the kernels as `stencil!`, with the same arithmetic in the same order.

foehn::stencil! {
    fn ahead(d: Axis, q: Field<f64>) -> f64 { 0.5 * (q + q[d + 1]) }
    fn behind(d: Axis, q: Field<f64>) -> f64 { 0.5 * (q[d - 1] + q) }
    fn delta(d: Axis, q: Field<f64>) -> f64 { q[d + 1] - q }
    fn thickness(hhl: Field<f64>) -> f64 { hhl - hhl[k + 1] }
    fn spacing(hhl: Field<f64>) -> f64 { 0.5 * (hhl[k - 1] - hhl[k + 1]) }

    fn at_half_level(q: Field<f64>, hhl: Field<f64>) -> f64 {
        q + 0.5 * thickness(hhl) / spacing(hhl) * (q[k - 1] - q)
    }

    fn outflow(east: Field<f64>, north: Field<f64>, rdx: f64, rdx_v: Field<f64>) -> f64 {
        east - east[i - 1] + rdx / rdx_v * north - rdx / rdx_v[j - 1] * north[j - 1]
    }

    fn laplacian(q: Field<f64>, rdx: f64, rdx_v: Field<f64>) -> f64 {
        outflow(delta(i, q), delta(j, q), rdx, rdx_v)
    }

    fn fourth_order_flux(d: Axis, lap: Field<f64>, strength: Field<f64>) -> f64 {
        (1.0 / 64.0) * ahead(d, strength) * delta(d, lap)
    }

    pub fn diffusion4(
        q: &Field<f64>, strength: &Field<f64>, rdx: &Field<f64, J>, rdx_v: &Field<f64, J>,
        q_new: &mut Field<f64>,
    ) {
        for k in k_start..=k_end {
            let lap = laplacian(q, rdx, rdx_v);
            let east = fourth_order_flux(i, lap, strength);
            let north = fourth_order_flux(j, lap, strength);
            q_new = q - outflow(east, north, rdx, rdx_v);
        }
    }

    fn limited_flux(d: Axis, flux: f64, q: Field<f64>, hhl: Field<f64>) -> f64 {
        let steepness = delta(d, ahead(k, hhl)) * (1.0 / 250.0);
        if flux * delta(d, q) < 0.0 { flux * (1.0 - steepness * steepness).max(0.0) } else { 0.0 }
    }

    pub fn diffusion4_limited(
        q: &Field<f64>, strength: &Field<f64>, hhl: &Field<f64>,
        rdx: &Field<f64, J>, rdx_v: &Field<f64, J>, q_new: &mut Field<f64>,
    ) {
        for k in k_start..=k_end {
            let lap = laplacian(q, rdx, rdx_v);
            let east = limited_flux(i, fourth_order_flux(i, lap, strength), q, hhl);
            let north = limited_flux(j, fourth_order_flux(j, lap, strength), q, hhl);
            q_new = q - outflow(east, north, rdx, rdx_v);
        }
    }

    pub fn smagorinsky(
        u: &Field<f64>, v: &Field<f64>, rdx: &Field<f64, J>, rdx_v: &Field<f64, J>,
        u_new: &mut Field<f64>, v_new: &mut Field<f64>, dt: f64, rdy: f64, c_smagorinsky: f64,
    ) {
        for k in k_start..=k_end {
            let tension2 = (rdx * (u - u[i - 1]) - rdy * (v - v[j - 1])).powi(2);
            let shear2 = (rdy * delta(j, u) + rdx_v * delta(i, v)).powi(2);
            let at_u = c_smagorinsky * dt * (ahead(i, tension2) + behind(j, shear2)).sqrt();
            let at_v = c_smagorinsky * dt * (ahead(j, tension2) + behind(i, shear2)).sqrt();
            u_new = u + at_u.min(0.2) * laplacian(u, rdx, rdx_v);
            v_new = v + at_v.min(0.2) * laplacian(v, rdx_v, rdx[j + 1]);
        }
    }

    fn row_sum(q: Field<f64>) -> f64 { q[i - 1] + q + q[i + 1] }

    pub fn cold_pool_diffusion(
        tp: &Field<f64>, rdx: &Field<f64, J>, rdx_v: &Field<f64, J>, tp_new: &mut Field<f64>,
        cold_pool_depth: f64,
    ) {
        for k in k_start..=k_end {
            let around = 0.125 * (row_sum(tp[j - 1]) + row_sum(tp) + row_sum(tp[j + 1]) - tp);
            let weight: f64 = if around - tp > cold_pool_depth { 0.1 } else { 0.0 };
            let east = -weight.max(weight[i + 1]) * delta(i, tp);
            let north = -weight.max(weight[j + 1]) * delta(j, tp);
            tp_new = tp - outflow(east, north, rdx, rdx_v);
        }
    }

    fn upwind5(d: Axis, q: Field<f64>, speed: f64) -> f64 {
        let centred =
            45.0 * (q[d + 1] - q[d - 1]) - 9.0 * (q[d + 2] - q[d - 2]) + (q[d + 3] - q[d - 3]);
        let rough = 20.0 * q - 15.0 * (q[d + 1] + q[d - 1]) + 6.0 * (q[d + 2] + q[d - 2])
            - (q[d + 3] + q[d - 3]);
        (speed * centred + speed.abs() * rough) * (1.0 / 60.0)
    }

    pub fn upwind5_pt(
        u: &Field<f64>, v: &Field<f64>, pp: &Field<f64>, tp: &Field<f64>, rdx: &Field<f64, J>,
        pp_tens: &mut Field<f64>, tp_tens: &mut Field<f64>, rdy: f64,
    ) {
        for k in k_start..=k_end {
            let along_i = rdx * behind(i, u);
            let along_j = rdy * behind(j, v);
            pp_tens -= upwind5(i, pp, along_i) + upwind5(j, pp, along_j);
            tp_tens -= upwind5(i, tp, along_i) + upwind5(j, tp, along_j);
        }
    }

    pub fn contravariant_velocity(
        u: &Field<f64>, v: &Field<f64>, w: &Field<f64>, hhl: &Field<f64>, rdx: &Field<f64, J>,
        wcon: &mut Field<f64>, rdy: f64,
    ) {
        for k in k_start..=k_start { wcon = 0.0; }
        for k in k_start + 1..=k_end {
            let climb = at_half_level(behind(i, u), hhl) * rdx * behind(i, delta(i, hhl))
                + at_half_level(behind(j, v), hhl) * rdy * behind(j, delta(j, hhl));
            wcon = (climb - w) / spacing(hhl);
        }
        for k in k_end + 1..=k_end + 1 { wcon = 0.0; }
    }

    pub fn vertical_advection_w(
        w: &Field<f64>, wcon: &Field<f64>, w_tens: &mut Field<f64>, dt: f64,
    ) {
        let mut ratio: Field<f64>;
        for k in k_start..=k_start {
            ratio = 0.0;
            w_tens = 0.0;
        }
        for k in k_start + 1..=k_end {
            let lower = -0.25 * dt * ahead(k, wcon[k - 1]);
            let upper = 0.25 * dt * ahead(k, wcon);
            let rhs = w_tens - behind(k, ahead(k, wcon) * delta(k, w));
            let pivot = 1.0 / (1.0 - lower - upper - lower * ratio[k - 1]);
            ratio = upper * pivot;
            w_tens = (rhs - lower * w_tens[k - 1]) * pivot;
        }
        for k in (k_start..k_end).rev() { w_tens -= ratio * w_tens[k + 1]; }
    }

    pub fn coriolis(
        u: &Field<f64>, v: &Field<f64>, w: &Field<f64>, hhl: &Field<f64>,
        f: &Field<f64, IJ>, e: &Field<f64, IJ>,
        u_tens: &mut Field<f64>, v_tens: &mut Field<f64>, w_tens: &mut Field<f64>,
    ) {
        for k in k_start..=k_end {
            u_tens += ahead(i, f * behind(j, v) - e * ahead(k, w));
            v_tens += ahead(j, -f * behind(i, u));
        }
        for k in k_start + 1..=k_end {
            w_tens += behind(k, e * behind(i, u) * thickness(hhl)) / spacing(hhl);
        }
    }

    const GRAVITY: f64 = 9.80665;
    const R_DRY: f64 = 287.05;

    pub fn buoyancy(
        qx: &Field<f64>, p: &Field<f64>, t: &Field<f64>, rho0: &Field<f64>, hhl: &Field<f64>,
        w_tens: &mut Field<f64>,
    ) {
        for k in k_start + 1..=k_end {
            w_tens += at_half_level(GRAVITY * R_DRY * rho0 * t * qx / p, hhl);
        }
    }

    pub fn tracer_advection_x(
        q: &Field<f64>, u: &Field<f64>, hhl: &Field<f64>, rdx: &Field<f64, J>,
        q_new: &mut Field<f64>, dt: f64,
    ) {
        for k in k_start..=k_end {
            let mass = q * thickness(hhl);
            let courant = dt * rdx * u;
            let sum1 = mass[i + 1] + mass[i - 1];
            let sum2 = mass[i + 2] + mass[i - 2];
            let gap1 = mass[i + 1] - mass[i - 1];
            let gap2 = mass[i + 2] - mass[i - 2];
            let a0 = (9.0 * sum2 - 116.0 * sum1 + 2134.0 * mass) * (1.0 / (1920.0 * 2.0));
            let a1 = (34.0 * gap1 - 5.0 * gap2) * (1.0 / (48.0 * 8.0));
            let a2 = (12.0 * sum1 - sum2 - 22.0 * mass) * (1.0 / (16.0 * 24.0));
            let a3 = (gap2 - 2.0 * gap1) * (1.0 / (12.0 * 64.0));
            let a4 = (sum2 - 4.0 * sum1 + 6.0 * mass) * (1.0 / (24.0 * 160.0));
            let f = 1.0 - 2.0 * courant.max(0.0);
            let b = -1.0 - 2.0 * courant[i - 1].min(0.0);
            let up_to_f = f * (a0 + f * (a1 + f * (a2 + f * (a3 + f * a4))));
            let up_to_b = b * (a0 + b * (a1 + b * (a2 + b * (a3 + b * a4))));
            let front = (a0 + (a1 + (a2 + (a3 + a4))) - up_to_f).max(0.0);
            let back = (up_to_b + (a0 - (a1 - (a2 - (a3 - a4))))).max(0.0);
            let scale = if front + back > mass { mass / (front + back) } else { 1.0 };
            let east = scale * front;
            let west = scale * back;
            q_new = ((mass - east - west).max(0.0) + east[i - 1] + west[i + 1]) / thickness(hhl);
        }
    }
}
