use cosmo_kernels::*;

use crate::air::{self, Air, CP, CV, G, L, R, R_VAPOUR};
use crate::grid::Place::{Mass, W};
use crate::grid::*;

#[test]
fn reference_state_is_the_standard_atmosphere() {
    let g = Grid::plane(10);
    let hhl = Field::from_shape_fn(g.domain.size(), |(_, _, k)| 21e3 - 2e3 * k as f64);
    let [mut p0, mut t0, mut rho0, mut dt0dz] = g.unset();
    run!(reference_state(g; hhl; p0, t0, rho0, dt0dz; 101325.0, 288.15, 0.0065, 11e3));
    // At 20, 12, 10 and 2 km.
    for (k, expected) in [
        (0, [5474.9, 216.65, 0.088035, 0.0]),
        (4, [19330.0, 216.65, 0.31083, 0.0]),
        (5, [26436.0, 223.15, 0.41271, -0.0065]),
        (9, [79495.0, 275.15, 1.0065, -0.0065]),
    ] {
        for (field, expected) in [&p0, &t0, &rho0, &dt0dz].iter().zip(expected) {
            assert_close(field[[4, 5, k]], expected, 1e-4);
        }
    }
}

#[test]
fn condensate_loading_obeys_daltons_law() {
    let g = Grid::new(8);
    let (a, p0, t0) = (Air::new(&g), g.field(Mass, air::p0), g.field(Mass, air::t0));
    let [qv, qc, qi, qr, qs] = [1.0, 2.0, 3.0, 4.0, 5.0].map(|seed| 0.01 * g.noise(seed));
    let [mut p, mut t, mut qx, mut rho] = g.unset();
    run!(condensate_loading(g; a.pp, a.tp, p0, t0, qv, qc, qi, qr, qs; p, t, qx, rho));
    let dry = 1.0 - (&qv + qc + qi + qr + qs);
    assert_small(g.distance(&((R * dry + R_VAPOUR * qv) * &rho * &a.t), &a.p));
    assert_small(g.distance(&p, &a.p) + g.distance(&t, &a.t));
    assert_small(g.distance(&(1.0 + qx), &(&a.rho / rho)));
}

#[test]
fn hydrostatic_balance_converges_to_the_barometric_formula() {
    assert_order(2.0, |n| {
        let (g, isothermal, humidity) = (Grid::new(n), 265.0, 0.01);
        let gas_constant = R + (R_VAPOUR - R) * humidity;
        let exact = |p: Point| 1e5 * (-G * p.z / (gas_constant * isothermal)).exp() - air::p0(p);
        let [p0, t0, rho0] = [air::p0, air::t0, air::rho0].map(|f| g.field(Mass, f));
        let (tp, qv, none) = (isothermal - &t0, g.constant(humidity), g.constant(0.0));
        let mut pp = g.field(Mass, |p| if g.level(p) < 1.0 { exact(p) } else { 0.0 });
        for _ in 0..8 {
            let ([mut p, mut t, mut qx, mut rho], mut w_tens) = (g.unset(), none.clone());
            run!(condensate_loading(g; pp, tp, p0, t0, qv, none, none, none, none; p, t, qx, rho));
            run!(buoyancy(g; qx, p, t, rho0, g.hhl; w_tens));
            run!(hydrostatic_balance(g; tp, w_tens, p, rho, rho0, g.hhl; pp));
        }
        [g.error(Mass, &pp, exact)]
    });
}

#[test]
fn buoyancy_is_what_moisture_adds_to_archimedes_force() {
    assert_order(2.0, |n| {
        let (g, qx) = (Grid::new(n), |p: Point| 0.01 * p.wave(7.0));
        let (a, mut w_tens) = (Air::new(&g), g.constant(1.0));
        run!(buoyancy(g; g.field(Mass, qx), a.p, a.t, a.rho0, g.hhl; w_tens));
        let lift = |p, rho: f64| G * (air::rho0(p) - rho) / rho;
        let exact = |p| lift(p, air::rho(p) / (1.0 + qx(p))) - lift(p, air::rho(p));
        [g.error(W, &(w_tens - 1.0), exact)]
    });
}

/// Tetens's formula, in the base and units that he used.
fn saturation(t: f64, p: f64) -> f64 {
    let e = 610.78 * 10_f64.powf(7.5 * (t - 273.16) / (t - 273.16 + 237.3));
    e / R_VAPOUR / (e / R_VAPOUR + (p - e) / R)
}

#[test]
fn saturation_adjustment_conserves_and_leaves_no_cloud_in_dry_air() {
    let g = Grid::new(12);
    let a = Air::new(&g);
    let mut qv = g.field(Mass, |p| saturation(air::temperature(p), air::pressure(p)));
    qv *= &(0.5 + g.noise(1.0));
    let (mut t, mut qc) = (a.t.clone(), 1e-3 * g.noise(2.0));
    let (water, enthalpy) = (&qv + &qc, CP * &t + L * &qv);
    run!(saturation_adjustment(g; a.p; t, qv, qc));
    assert_small(g.distance(&(&qv + &qc), &water));
    assert_small(g.distance(&(CP * &t + L * &qv), &enthalpy));
    let (cloudy, clear): (Vec<_>, Vec<_>) = g.cells().partition(|&at| qc[at] > 0.0);
    assert!(cloudy.len() > 100 && clear.len() > 100);
    cloudy.into_iter().for_each(|at| assert_close(qv[at], saturation(t[at], a.p[at]), 1e-7));
    assert!(clear.into_iter().all(|at| qc[at] == 0.0 && qv[at] <= saturation(t[at], a.p[at])));
}

#[test]
fn latent_heating_obeys_hess_and_the_gas_law() {
    let (g, rate) = (Grid::new(8), 1e-5);
    let a = Air::new(&g);
    let heat = |t: &Field, rates: [f64; 3]| {
        let [condensation, freezing, deposition] = rates.map(|it| g.constant(it));
        let (mut pp_tens, mut tp_tens) = (g.constant(1.0), g.constant(1.0));
        run!(latent_heating(g; condensation, freezing, deposition, a.p, t, a.rho; pp_tens, tp_tens));
        (pp_tens - 1.0, tp_tens - 1.0)
    };
    let (in_two_steps, at_once) = (heat(&a.t, [rate, rate, 0.0]), heat(&a.t, [0.0, 0.0, rate]));
    assert_small(g.distance(&in_two_steps.0, &at_once.0) + g.distance(&in_two_steps.1, &at_once.1));
    let at_constant_density = &a.rho * (R * &at_once.1 - R_VAPOUR * rate * &a.t);
    assert_small(g.distance(&at_once.0, &at_constant_density));

    // By the steam tables, the internal energies of vapour and water at 20 C are this far apart.
    let (_, warming) = heat(&g.constant(293.15), [rate, 0.0, 0.0]);
    assert_close(CV * warming[[4, 4, 4]] / rate, 2318.4e3, 1e-3);
    let (_, warming) = heat(&g.constant(273.15), [0.0, rate, 0.0]);
    assert_close(CV * warming[[4, 4, 4]] / rate, 333.6e3, 2e-3);
}

#[test]
fn temperature_conversion_gives_what_lifting_and_condensation_conserve() {
    let g = Grid::new(8);
    let (pp, p0, t0) = (g.field(Mass, air::pp), g.field(Mass, air::p0), g.field(Mass, air::t0));
    let (qx, qc) = (g.constant(0.005), 2e-3 * g.noise(1.0));
    let lifted = g.field(Mass, |p| 300.0 * air::exner(air::pressure(p)));
    let convert = |t: &Field, qc: &Field| {
        let [mut theta, mut theta_v, mut theta_l] = g.unset();
        run!(temperature_conversion(g; pp, t - &t0, p0, t0, qx, qc; theta, theta_v, theta_l));
        [theta, theta_v, theta_l]
    };
    for (found, expected) in convert(&lifted, &g.constant(0.0)).iter().zip([300.0, 301.5, 300.0]) {
        assert_small(g.error(Mass, found, |_| expected));
    }
    let [theta, _, theta_l] = convert(&(&lifted + L / CP * &qc), &qc);
    assert_small(g.error(Mass, &theta_l, |_| 300.0));
    assert!(g.cells().all(|at| theta[at] > 300.0));
}
