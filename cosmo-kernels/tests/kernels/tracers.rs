use std::f64::consts::TAU;

use cosmo_kernels::*;

use crate::air;
use crate::grid::Place::{Mass, U, V};
use crate::grid::*;

fn tracer(p: Point) -> f64 {
    2.0 + p.level_wave(4.0)
}

fn u(p: Point) -> f64 {
    3.0 + 10.0 * p.level_wave(1.0)
}

/// Zero at the north and south edges, since the sphere is not periodic there.
fn v(p: Point) -> f64 {
    8.0 * (TAU * p.y / WIDTH).sin() * (1.0 + p.level_wave(2.0))
}

/// The tendency of the tracer's density from the wind along each axis.
fn exact_rates(g: &Grid, p: Point) -> [f64; 3] {
    let depth = |p: Point| LID - g.ground(p.x, p.y);
    let (mass, calm) = (|p| depth(p) * tracer(p), |_: Point| 0.0);
    [
        -g.horizontal_divergence(|p| mass(p) * u(p), calm, p) / depth(p),
        -g.horizontal_divergence(calm, |p| mass(p) * v(p), p) / depth(p),
        -d_dz(|p| tracer(p) * air::updraught(p), p),
    ]
}

fn winds(g: &Grid) -> [Field; 3] {
    [g.field(U, u), g.field(V, v), g.wcon(air::updraught)]
}

fn bott(g: &Grid, axis: usize, q: &Field, wind: &Field, hhl: &Field, dt: f64) -> Field {
    let [mut q_new] = g.unset();
    match axis {
        0 => run!(tracer_advection_x(g; q, wind, hhl, g.rdx; q_new; dt)),
        1 => run!(tracer_advection_y(g; q, wind, hhl, g.rdx; q_new; dt, g.rdy)),
        _ => run!(tracer_advection_z(g; q, wind, hhl; q_new; dt)),
    }
    q_new
}

#[test]
fn tracer_advection_converges_to_the_continuity_equation() {
    assert_order(2.0, |n| {
        let (g, dt) = (Grid::new(n), 1e-3);
        let (q, winds) = (g.field(Mass, tracer), winds(&g));
        [0, 1, 2].map(|axis| {
            let rate = (bott(&g, axis, &q, &winds[axis], &g.hhl, dt) - &q) / dt;
            g.error(Mass, &rate, |p| exact_rates(&g, p)[axis])
        })
    });
}

#[test]
fn tracer_advection_conserves_mass_and_stays_positive() {
    let g = Grid::new(12);
    for (axis, wind) in winds(&g).iter().enumerate() {
        let mut q = g.noise(1.0).mapv(|it| if it > 0.8 { 1.0 } else { 0.0 });
        let (start, mass) = (q.clone(), g.volume_sum(&q));
        for _ in 0..20 {
            q = g.periodic(bott(&g, axis, &q, wind, &g.hhl, 50.0));
            assert!(g.cells().all(|at| q[at] >= 0.0));
        }
        assert_close(g.volume_sum(&q), mass, 1e-13);
        assert!(g.distance(&q, &start) > 0.5);
    }
}

/// The error of one step is an order higher than that of the polynomial's fit.
#[test]
fn tracer_advection_shifts_a_wave_at_the_order_of_its_polynomial() {
    for (axis, order) in [(0, 6.0), (1, 6.0), (2, 4.0)] {
        assert_order(order, |n| {
            let g = Grid::plane(n);
            let hhl = Field::from_shape_fn(g.domain.size(), |(_, _, k)| -100.0 * k as f64);
            let wave = |shift: f64| {
                Field::from_shape_fn(g.domain.size(), |(i, j, k)| {
                    2.0 + (TAU * ([i, j, k][axis] as f64 - shift) / n as f64).sin()
                })
            };
            [0.3, -0.8].map(|courant| {
                let wind = g.constant(if axis == 2 { courant } else { courant / g.rdy });
                let (found, exact) = (bott(&g, axis, &wave(0.0), &wind, &hhl, 1.0), wave(courant));
                largest(g.indices(2..n - 2).map(|at| found[at] - exact[at]))
            })
        });
    }
}

fn stage(g: &Grid, start: &Field, q: &Field, [u, v, wcon]: &[Field; 3], dt: f64) -> Field {
    let [mut q_new] = g.unset();
    run!(runge_kutta_tracer(g; start, q, u, v, wcon, g.hhl, g.rdx, g.rdx_v; q_new; dt, g.rdy));
    q_new
}

#[test]
fn runge_kutta_tracer_conserves_mass_and_converges() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let (start, q) = (g.noise(1.0), g.field(Mass, tracer));
        let q_new = stage(&g, &start, &q, &winds(&g), 20.0);
        assert_close(g.volume_sum(&q_new), g.volume_sum(&start), 1e-13);
        [g.error(Mass, &((q_new - start) / 20.0), |p| exact_rates(&g, p).iter().sum())]
    });
    assert_order(5.0, |n| {
        let g = Grid::plane(n);
        let winds = [7.0, -4.0, 0.0].map(|it| g.constant(it));
        let rate = stage(&g, &g.constant(0.0), &g.field(Mass, tracer), &winds, 1.0);
        [g.error(Mass, &rate, |p| 4.0 * d_dy(tracer, p) - 7.0 * g.d_dx(tracer, p))]
    });
}

#[test]
fn runge_kutta_tracer_is_stable_up_to_wicker_and_skamarocks_courant_number() {
    let g = Grid::plane(16);
    let winds = [1.0 / g.rdy, 0.0, 0.0].map(|it| g.constant(it));
    let peak_after_many_steps = |courant: f64| {
        let mut q = g.noise(1.0);
        for _ in 0..40 {
            let next =
                |last: Field, part: f64| g.periodic(stage(&g, &q, &last, &winds, courant / part));
            q = [3.0, 2.0, 1.0].into_iter().fold(q.clone(), next);
        }
        largest(g.cells().map(|at| q[at]))
    };
    assert!(peak_after_many_steps(1.42) < 1.3);
    assert!(peak_after_many_steps(1.6) > 10.0);
}
