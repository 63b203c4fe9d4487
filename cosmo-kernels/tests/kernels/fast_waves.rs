use cosmo_kernels::*;

use crate::air::{self, Air, CP, CV, G, LAPSE_RATE, R};
use crate::grid::Place::{Mass, U, V, W};
use crate::grid::*;

const BETA: f64 = 0.7;

/// The w of air that follows the terrain less and less with height, plus an updraught.
fn free_slip_w(g: &Grid, p: Point) -> f64 {
    let ground = |p: Point| g.ground(p.x, p.y);
    let climb = air::u(p) * g.d_dx(ground, p) + air::v(p) * d_dy(ground, p);
    (1.0 - p.sigma()) * climb + air::updraught(p)
}

fn exact_divergence(g: &Grid, p: Point) -> f64 {
    g.horizontal_divergence(air::u, air::v, p) + d_dz(|p| free_slip_w(g, p), p)
}

#[test]
fn divergence_converges() {
    let error = |n: usize, margin: usize| {
        let g = Grid::new(n);
        let (a, w, [mut div]) = (Air::new(&g), g.field(W, |p| free_slip_w(&g, p)), g.unset());
        run!(divergence(g; a.u, a.v, w, g.hhl, g.rdx, g.rdx_v; div; g.rdy));
        [g.error_on(margin..n - margin, Mass, &div, |p| exact_divergence(&g, p))]
    };
    assert_order(2.0, |n| error(n, 1));
    assert_order(1.0, |n| error(n, 0));
}

#[test]
fn divergence_sums_to_zero_in_a_closed_box() {
    let g = Grid::with(12, 400.0, false);
    let ([u, v, mut w], [mut div]) = ([1.0, 2.0, 3.0].map(|seed| g.noise(seed)), g.unset());
    run!(boundary_w(g; u, v, g.hhl, g.rdx; w; g.rdy));
    run!(divergence(g; u, v, w, g.hhl, g.rdx, g.rdx_v; div; g.rdy));
    assert_small(g.volume_sum(&div) / g.volume_sum(&div.abs()));
}

#[test]
fn boundary_w_follows_the_terrain() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let (a, mut w) = (Air::new(&g), g.constant(7.0));
        run!(boundary_w(g; a.u, a.v, g.hhl, g.rdx; w; g.rdy));
        assert!(g.cells().all(|at| w[at] == if at[2] == 0 { 0.0 } else { 7.0 }));
        [g.error_on(n..n + 1, W, &w, |p| free_slip_w(&g, p))]
    });
}

#[test]
fn damping_coefficient_is_limited_only_over_steep_slopes() {
    let (g, dt) = (Grid::plane(8), 0.5);
    let alpha = |rise_i: f64, rise_j: f64| {
        let (t, [mut alpha]) = (g.constant(288.15), g.unset());
        let hhl = Field::from_shape_fn(g.domain.size(), |(i, j, k)| {
            rise_i * i as f64 + rise_j * j as f64 - 10.0 * k as f64
        });
        run!(damping_coefficient(g; t, hhl, g.rdx; alpha; dt, g.rdy, 0.1));
        alpha[[5, 6, 3]]
    };
    let speed_of_sound: f64 = 340.29;
    assert_close(alpha(10.0, 0.0), 0.1 * dt * speed_of_sound.powi(2), 1e-3);
    assert_close(alpha(-580.0, 780.0), (2000.0_f64 / 100.0).powi(2) / dt, 1e-12);
}

#[test]
fn divergence_damping_converges() {
    assert_order(2.0, |n| {
        let (g, dt) = (Grid::new(n), 2.0);
        let (div, alpha) = (|p: Point| 1e-3 * p.wave(6.0), |p: Point| 1e4 + p.z);
        let (a, mut u, mut v) = (Air::new(&g), g.constant(1.0), g.constant(1.0));
        let (divs, alphas) = (g.field(Mass, div), g.field(Mass, alpha));
        run!(divergence_damping(g; divs, alphas, a.rho, g.hhl, g.rdx; u, v; dt, g.rdy));
        let stress = |p| alpha(p) * air::rho(p) * div(p);
        [
            g.error(U, &(u - 1.0), |p| dt * g.d_dx(stress, p) / air::rho(p)),
            g.error(V, &(v - 1.0), |p| dt * d_dy(stress, p) / air::rho(p)),
        ]
    });
}

#[test]
fn fast_waves_uv_converges() {
    assert_order(2.0, |n| {
        let (g, dt) = (Grid::new(n), 2.0);
        let (a, [mut u, mut v]) = (Air::new(&g), g.unset());
        let (u_tens, v_tens) = (g.constant(0.01), g.constant(-0.02));
        run!(fast_waves_uv(g; a.u, a.v, a.pp, u_tens, v_tens, a.rho, g.hhl, g.rdx; u, v; dt, g.rdy));
        [
            g.error(U, &((u - &a.u) / dt), |p| 0.01 - g.d_dx(air::pp, p) / air::rho(p)),
            g.error(V, &((v - &a.v) / dt), |p| -0.02 - d_dy(air::pp, p) / air::rho(p)),
        ]
    });
}

#[test]
fn fast_waves_uv_leaves_layered_air_at_rest_over_mountains() {
    let g = Grid::with(12, 2000.0, true);
    let pp = g.field(Mass, |p| 0.3 * p.z - 2e-5 * p.z * p.z);
    let (zero, rho, [mut u, mut v]) = (g.constant(0.0), g.constant(1.0), g.unset());
    run!(fast_waves_uv(g; zero, zero, pp, zero, zero, rho, g.hhl, g.rdx; u, v; 1.0, g.rdy));
    assert_small(largest(g.cells().flat_map(|at| [u[at], v[at]])));
}

/// Tendencies from outside the fast waves, for w, pp and tp.
const FORCING: [f64; 3] = [0.02, 30.0, -0.04];

/// Gives `rhs`, `pp_known` and `tp_known`.
fn known(g: &Grid, a: &Air, [w, pp, tp]: [&Field; 3], dt: f64, beta: f64) -> [Field; 3] {
    let [w_tens, pp_tens, tp_tens] = FORCING.map(|it| g.constant(it));
    let [mut rhs, mut pp_known, mut tp_known] = g.unset();
    run!(fast_waves_rhs(g;
        a.u, a.v, w, pp, tp, w_tens, pp_tens, tp_tens, a.p, a.t, a.rho, a.rho0, a.dt0dz, g.hhl,
        g.rdx, g.rdx_v; rhs, pp_known, tp_known; dt, g.rdy, beta));
    [rhs, pp_known, tp_known]
}

/// With beta = 0 the step is explicit, so it shows the discrete equations' right sides.
fn rates(g: &Grid, a: &Air, state: [&Field; 3]) -> [Field; 3] {
    let next = known(g, a, state, 2.0, 0.0);
    std::array::from_fn(|it| (&next[it] - state[it]) / 2.0)
}

fn matrix(g: &Grid, a: &Air, dt: f64) -> [Field; 3] {
    let [mut lower, mut diagonal, mut upper] = g.unset();
    run!(fast_waves_lhs(g; a.p, a.t, a.rho, a.rho0, a.dt0dz, g.hhl; lower, diagonal, upper; dt, BETA));
    [lower, diagonal, upper]
}

fn solve(g: &Grid, a: &Air, matrix: &[Field; 3], known: &[Field; 3], dt: f64) -> [Field; 3] {
    let [mut w, mut pp, mut tp] = g.unset();
    run!(fast_waves_wpt(g;
        matrix[0], matrix[1], matrix[2], known[0], known[1], known[2], a.p, a.t, a.rho0, a.dt0dz,
        g.hhl; w, pp, tp; dt, BETA));
    [w, pp, tp]
}

#[test]
fn fast_waves_rhs_converges_to_the_euler_equations() {
    let errors = |n: usize, margin: usize| {
        let g = Grid::new(n);
        let (a, w) = (Air::new(&g), |p| free_slip_w(&g, p));
        let [w_rate, pp_rate, tp_rate] = rates(&g, &a, [&g.field(W, w), &a.pp, &a.tp]);
        let (div, levels) = (|p| exact_divergence(&g, p), margin..n - margin);
        [
            g.error(W, &w_rate, |p| {
                FORCING[0] + (G * (air::rho0(p) - air::rho(p)) - d_dz(air::pp, p)) / air::rho(p)
            }),
            g.error_on(levels.clone(), Mass, &pp_rate, |p| {
                FORCING[1] - CP / CV * air::pressure(p) * div(p) - w(p) * d_dz(air::p0, p)
            }),
            g.error_on(levels, Mass, &tp_rate, |p| {
                FORCING[2] - R / CV * air::temperature(p) * div(p) + w(p) * LAPSE_RATE
            }),
        ]
    };
    assert_order(2.0, |n| errors(n, 1));
    assert_order(1.0, |n| errors(n, 0));
}

/// The solution must satisfy the coupled equations from which the matrix was derived.
#[test]
fn fast_waves_lhs_makes_the_step_implicit() {
    let (g, dt) = (Grid::new(12), 5.0);
    let a = Air::new(&g);
    let old = [&a.w, &a.pp, &a.tp];
    let new = solve(&g, &a, &matrix(&g, &a, dt), &known(&g, &a, old, dt, BETA), dt);
    let (old_rates, new_rates) = (rates(&g, &a, old), rates(&g, &a, new.each_ref()));
    for it in 0..3 {
        let change = (&new[it] - old[it]) / dt;
        assert_small(g.distance(&change, &(BETA * &new_rates[it] + (1.0 - BETA) * &old_rates[it])));
    }
}

#[test]
fn fast_waves_wpt_solves_any_dominant_system() {
    let g = Grid::new(12);
    let matrix = [g.noise(1.0), g.noise(2.0) + 2.0, -g.noise(3.0)];
    let known = [4.0, 5.0, 6.0].map(|seed| g.noise(seed));
    let [w, ..] = solve(&g, &Air::new(&g), &matrix, &known, 1.0);
    assert_small(largest(g.cells().map(|at @ [i, j, k]| {
        let above = if k == 0 { 0.0 } else { w[[i, j, k - 1]] };
        let below = if k == g.n - 1 { 0.0 } else { w[[i, j, k + 1]] };
        matrix[0][at] * above + matrix[1][at] * w[at] + matrix[2][at] * below - known[0][at]
    })));
}

fn step(g: &Grid, a: &Air, tens: &[Field; 5], matrix: &[Field; 3], dt: f64) -> [Field; 5] {
    let [mut alpha, mut u, mut v, mut w, mut pp, mut tp] = g.unset();
    run!(damping_coefficient(g; a.t, g.hhl, g.rdx; alpha; dt, g.rdy, 0.1));
    run!(fast_waves_step(g;
        a.u, a.v, a.w, a.pp, a.tp, tens[0], tens[1], tens[2], tens[3], tens[4], matrix[0],
        matrix[1], matrix[2], g.periodic(alpha), a.p, a.t, a.rho, a.rho0, a.dt0dz, g.hhl, g.rdx,
        g.rdx_v; u, v, w, pp, tp; dt, g.rdy, BETA));
    [u, v, w, pp, tp]
}

#[test]
fn fast_waves_step_is_its_six_kernels_in_turn() {
    let (g, dt) = (Grid::with(12, 400.0, false), 1.5);
    let mut a = Air::new(&g);
    let tens = [0.01, -0.02, FORCING[0], FORCING[1], FORCING[2]].map(|it| g.constant(it));
    let matrix = matrix(&g, &a, dt);
    let together = step(&g, &a, &tens, &matrix, dt);

    let [mut alpha, mut div, mut u, mut v] = g.unset();
    run!(damping_coefficient(g; a.t, g.hhl, g.rdx; alpha; dt, g.rdy, 0.1));
    run!(divergence(g; a.u, a.v, a.w, g.hhl, g.rdx, g.rdx_v; div; g.rdy));
    run!(fast_waves_uv(g; a.u, a.v, a.pp, tens[0], tens[1], a.rho, g.hhl, g.rdx; u, v; dt, g.rdy));
    let (div, alpha) = (g.periodic(div), g.periodic(alpha));
    run!(divergence_damping(g; div, alpha, a.rho, g.hhl, g.rdx; u, v; dt, g.rdy));
    (a.u, a.v) = (g.periodic(u), g.periodic(v));
    let [mut w, pp, tp] =
        solve(&g, &a, &matrix, &known(&g, &a, [&a.w, &a.pp, &a.tp], dt, BETA), dt);
    run!(boundary_w(g; a.u, a.v, g.hhl, g.rdx; w; g.rdy));
    assert_small(largest(g.indices(g.n..g.n + 1).map(|at| together[2][at] - w[at])));
    for (found, expected) in together.iter().zip([&a.u, &a.v, &w, &pp, &tp]) {
        assert_small(g.distance(found, expected));
    }
}

#[test]
fn fast_waves_step_lets_noise_die_away_over_mountains() {
    let (g, dt) = (Grid::with(8, 1500.0, false), 2.5);
    let mut a = Air::new(&g);
    [a.u, a.v, a.w, a.tp] = [0.0; 4].map(|it| g.constant(it));
    a.pp = 100.0 * g.noise(1.0) - 50.0;
    let (tens, matrix) = ([0.0; 5].map(|it| g.constant(it)), matrix(&g, &a, dt));
    for _ in 0..400 {
        [a.u, a.v, a.w, a.pp, a.tp] = step(&g, &a, &tens, &matrix, dt).map(|it| g.periodic(it));
    }
    let left = largest(g.cells().map(|at| a.pp[at]));
    assert!(left < 10.0, "{left} Pa of 50 are left");
}
