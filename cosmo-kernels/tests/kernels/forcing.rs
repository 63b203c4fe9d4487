use std::f64::consts::FRAC_PI_2;

use cosmo_kernels::*;
use foehn::ndarray::Array1;

use crate::air::{self, Air};
use crate::grid::Place::{Mass, U, V, W};
use crate::grid::*;

fn f(p: Point) -> f64 {
    1.458e-4 * latitude(p).sin()
}

fn e(p: Point) -> f64 {
    1.458e-4 * latitude(p).cos()
}

#[test]
fn coriolis_converges() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let (a, [mut u_tens, mut v_tens, mut w_tens]) =
            (Air::new(&g), [1.0; 3].map(|it| g.constant(it)));
        run!(coriolis(g; a.u, a.v, a.w, g.hhl, g.surface(f), g.surface(e); u_tens, v_tens, w_tens));
        [
            g.error(U, &(u_tens - 1.0), |p| f(p) * air::v(p) - e(p) * air::updraught(p)),
            g.error(V, &(v_tens - 1.0), |p| -f(p) * air::u(p)),
            g.error(W, &(w_tens - 1.0), |p| e(p) * air::u(p)),
        ]
    });
}

#[test]
fn coriolis_does_no_work() {
    let g = Grid::plane(12);
    let (u, v, w) = (g.noise(1.0), g.noise(2.0), g.noise(3.0) * g.field(W, air::updraught));
    let (f, e) = (g.surface(|p| p.ripple(1.0)), g.surface(|p| p.ripple(2.0)));
    let [mut u_tens, mut v_tens, mut w_tens] = [0.0; 3].map(|it| g.constant(it));
    run!(coriolis(g; u, v, w, g.hhl, f, e; u_tens, v_tens, w_tens));
    let horizontal = u * u_tens + v * v_tens;
    let vertical = |[i, j, k]: [usize; 3]| w[[i, j, k]] * w_tens[[i, j, k]];
    let work = g.cells().map(|at @ [i, j, k]| {
        g.thickness(at) * (horizontal[at] + (vertical(at) + vertical([i, j, k + 1])) / 2.0)
    });
    let (sum, scale) = work.fold((0.0, 0.0), |(sum, scale), it| (sum + it, scale + it.abs()));
    assert_small(sum / scale);
}

const PLACES: [Place; 5] = [U, V, W, Mass, Mass];

#[test]
fn rayleigh_damping_converges_to_exponential_decay_above_its_base() {
    let (base, depth, time) = (4e3, 3e3, 50.0);
    let rate = |p: Point| (FRAC_PI_2 * ((p.z - base) / depth).clamp(0.0, 1.0)).sin().powi(2) / time;
    assert_order(1.0, |steps| {
        let (g, outer) = (Grid::with(8, 0.0, true), [1.0, 2.0, 0.0, 3.0, 4.0]);
        let [u_outer, v_outer, _, pp_outer, tp_outer] = outer.map(|it| g.constant(it));
        let mut state = outer.map(|it| g.constant(it + 1.0));
        for _ in 0..steps {
            let [u, v, w, pp, tp] = &mut state;
            run!(rayleigh_damping(g; u_outer, v_outer, pp_outer, tp_outer, g.hhl; u, v, w, pp, tp;
                100.0 / steps as f64, base, depth, time));
        }
        [0, 1, 2, 3, 4].map(|it| {
            assert!(g.indices(5..8).all(|at| state[it][at] == outer[it] + 1.0));
            g.error(PLACES[it], &(&state[it] - outer[it]), |p| (-100.0 * rate(p)).exp())
        })
    });
}

#[test]
fn lateral_relaxation_fades_from_the_outer_state_to_the_inner() {
    let (g, width) = (Grid::plane(16), 4.0);
    let from_edge = |position: f64| position.min(WIDTH - position) * g.rdy;
    let edge = Array1::from_shape_fn(g.n + 2 * HALO, |i| from_edge(g.point(Mass, [i, 0, 0]).x));
    let outer = [1.0, 2.0, 3.0, 4.0, 5.0].map(|seed| g.noise(seed));
    let mut state = outer.each_ref().map(|it| it + 1.0);
    let [u, v, w, pp, tp] = &mut state;
    run!(lateral_relaxation(g;
        outer[0], outer[1], outer[2], outer[3], outer[4], edge, edge; u, v, w, pp, tp; width));
    let kept = |p: Point| match from_edge(p.x).min(from_edge(p.y)) / width {
        inward if inward < 1.0 - 1e-9 => 1.0 - (-6.0 * inward).exp(),
        _ => 1.0,
    };
    for (it, place) in PLACES.into_iter().enumerate() {
        assert_small(g.error(place, &(&state[it] - &outer[it]), kept));
    }
}
