//! Each kernel starts from the state whose backward-Euler step ends on a known function.

use std::f64::consts::PI;

use cosmo_kernels::*;

use crate::air::{self, Air};
use crate::grid::Place::{Mass, U, V, W};
use crate::grid::*;

/// Far longer than an explicit step could be.
const DT: f64 = 600.0;

/// Zero at the lid and the ground, so that any profile meets the boundary conditions.
fn diffusivity(p: Point) -> f64 {
    1e3 * (2.0 + p.ripple(6.0)) * (PI * p.sigma()).sin()
}

fn rate(end: impl Function, p: Point) -> f64 {
    d_dz(|p| air::rho(p) * diffusivity(p) * d_dz(end, p), p) / air::rho(p)
}

fn start(g: &Grid, place: Place, end: impl Function) -> Field {
    g.field(place, |p| end(p) - DT * rate(end, p))
}

/// What the column above a point gains in a second.
fn gain(g: &Grid, rho: &Field, rate: &Field, [i, j, _]: [usize; 3]) -> f64 {
    (0..g.n).map(|k| [i, j, k]).map(|at| rho[at] * g.thickness(at) * rate[at]).sum()
}

fn lowest_cells(g: &Grid) -> impl Iterator<Item = [usize; 3]> {
    g.indices(g.n - 1..g.n)
}

/// Gives the rate of change of theta.
fn mix_heat(g: &Grid, a: &Air, theta: &Field, transfer: f64) -> Field {
    let (exner, mut tp_tens) = (a.p.mapv(air::exner), g.constant(1e-3));
    let (transfer, ground) = (g.surface(|_| transfer), g.surface(|p| 310.0 + p.ripple(1.0)));
    run!(vertical_diffusion_heat(g;
        a.p, theta * &exner, a.rho, g.field(W, diffusivity), g.hhl, transfer, ground; tp_tens; DT));
    (tp_tens - 1e-3) / exner
}

#[test]
fn vertical_diffusion_heat_converges() {
    assert_order(2.0, |n| {
        let (g, theta) = (Grid::new(n), |p| 300.0 + air::tp(p));
        let found = mix_heat(&g, &Air::new(&g), &start(&g, Mass, theta), 0.0);
        [g.error(Mass, &found, |p| rate(air::tp, p))]
    });
}

#[test]
fn vertical_diffusion_heat_gains_what_the_ground_gives() {
    let g = Grid::new(8);
    let (a, theta) = (Air::new(&g), 300.0 + g.noise(1.0));
    let rate = mix_heat(&g, &a, &theta, 0.05);
    for at in lowest_cells(&g) {
        let contrast = 310.0 + g.point(Mass, at).ripple(1.0) - (theta[at] + DT * rate[at]);
        assert_close(gain(&g, &a.rho, &rate, at), a.rho[at] * 0.05 * contrast, 1e-10);
    }
}

fn mix_winds(g: &Grid, rho: &Field, u: &Field, v: &Field, drag: f64) -> [Field; 2] {
    let (mut u_tens, mut v_tens) = (g.constant(1e-3), g.constant(1e-3));
    run!(vertical_diffusion_uv(g;
        u, v, rho, g.field(W, diffusivity), g.hhl, g.surface(|_| drag); u_tens, v_tens; DT));
    [u_tens - 1e-3, v_tens - 1e-3]
}

#[test]
fn vertical_diffusion_uv_converges() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let (u, v) = (start(&g, U, air::u), start(&g, V, air::v));
        let [u_rate, v_rate] = mix_winds(&g, &g.field(Mass, air::rho), &u, &v, 0.0);
        [g.error(U, &u_rate, |p| rate(air::u, p)), g.error(V, &v_rate, |p| rate(air::v, p))]
    });
}

#[test]
fn vertical_diffusion_uv_loses_the_surface_stress() {
    let g = Grid::plane(8);
    let (rho, winds, speed) = (g.field(Mass, air::rho0), [6.0, -8.0], 10.0);
    let rates = mix_winds(&g, &rho, &g.constant(winds[0]), &g.constant(winds[1]), 2e-3);
    for (wind, rate) in winds.iter().zip(&rates) {
        for at in lowest_cells(&g) {
            let stress = rho[at] * 2e-3 * speed * (wind + DT * rate[at]);
            assert_close(gain(&g, &rho, rate, at), -stress, 1e-10);
        }
    }
}

#[test]
fn vertical_diffusion_w_converges() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        // Its rate vanishes at the lid and the ground, where w is fixed.
        let end = |p: Point| air::u(p) * (PI * p.sigma()).sin().powi(2);
        let (rho, mut w_tens) = (g.field(Mass, air::rho), g.constant(1.0));
        run!(vertical_diffusion_w(g; start(&g, W, end), rho, g.field(W, diffusivity), g.hhl; w_tens; DT));
        [g.error(W, &(w_tens - 1.0), |p| rate(end, p))]
    });
}

fn mix_moisture(g: &Grid, rho: &Field, old: &[Field; 2], transfer: f64) -> [Field; 2] {
    let [mut qv, mut qc] = old.clone();
    let (transfer, ground) = (g.surface(|_| transfer), g.surface(|_| 0.02));
    run!(vertical_diffusion_moisture(g;
        rho, g.field(W, diffusivity), g.hhl, transfer, ground; qv, qc; DT));
    [qv, qc]
}

#[test]
fn vertical_diffusion_moisture_converges() {
    assert_order(2.0, |n| {
        let (g, ends) = (Grid::new(n), [air::tp, air::pp]);
        let old = ends.map(|end| start(&g, Mass, end));
        let new = mix_moisture(&g, &g.field(Mass, air::rho), &old, 0.0);
        [0, 1].map(|it| g.error(Mass, &((&new[it] - &old[it]) / DT), |p| rate(ends[it], p)))
    });
}

#[test]
fn vertical_diffusion_moisture_gains_only_vapour_and_stays_positive() {
    let g = Grid::new(8);
    let (rho, old) = (g.field(Mass, air::rho), [1.0, 2.0].map(|it| 0.01 * g.noise(it).powi(8)));
    let [qv, qc] = mix_moisture(&g, &rho, &old, 0.05);
    assert!(g.cells().all(|at| qv[at] > 0.0 && qc[at] > 0.0));
    let vapour_rate = (&qv - &old[0]) / DT;
    for at in lowest_cells(&g) {
        assert_close(gain(&g, &rho, &vapour_rate, at), rho[at] * 0.05 * (0.02 - qv[at]), 1e-10);
        assert_close(gain(&g, &rho, &qc, at), gain(&g, &rho, &old[1], at), 1e-12);
    }
}
