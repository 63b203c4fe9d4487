use std::f64::consts::PI;

use cosmo_kernels::*;

use crate::air;
use crate::grid::Place::{Mass, U, V, W};
use crate::grid::*;

/// The linear scheme, the limited one and the monotonic one.
fn fourth_order(g: &Grid, q: &Field, strength: &Field) -> [Field; 3] {
    let [mut linear, mut limited, mut monotonic] = g.unset();
    run!(diffusion4(g; q, strength, g.rdx, g.rdx_v; linear));
    run!(diffusion4_limited(g; q, strength, g.hhl, g.rdx, g.rdx_v; limited));
    run!(diffusion4_monotonic(g; q, strength, g.rdx, g.rdx_v; monotonic));
    [linear, limited, monotonic]
}

/// Zero near the edges, so that nothing leaves.
fn patch(g: &Grid, seed: f64) -> Field {
    let is_inside = |it: f64| (it / WIDTH - 0.5).abs() < 0.25;
    g.noise(seed) * g.field(Mass, |p| f64::from(is_inside(p.x) && is_inside(p.y)))
}

#[test]
fn diffusion4_damps_each_wave_by_the_analytic_factor() {
    let g = Grid::plane(12);
    for (along_i, along_j) in [(PI, PI), (PI, 0.0), (0.5, 1.0), (0.0, 0.3)] {
        let wave = |(i, j, _)| (along_i * i as f64 + along_j * j as f64).cos();
        let q = Field::from_shape_fn(g.domain.size(), wave);
        let response = (along_i / 2.0_f64).sin().powi(2) + (along_j / 2.0_f64).sin().powi(2);
        let expected = (1.0 - 0.6 * response * response / 4.0) * &q;
        let [linear, limited, _] = fourth_order(&g, &q, &g.constant(0.6));
        assert_small(g.distance(&linear, &expected) + g.distance(&limited, &expected));
    }
}

#[test]
fn diffusion4_conserves_on_the_sphere() {
    let g = Grid::new(16);
    let q = patch(&g, 1.0);
    for q_new in fourth_order(&g, &q, &g.noise(2.0)) {
        assert_close(g.area_sum(&q_new), g.area_sum(&q), 1e-13);
        assert!(g.area_sum(&q_new.pow2()) < 0.95 * g.area_sum(&q.pow2()));
    }
}

#[test]
fn diffusion4_overshoots_at_an_edge_only_without_a_limiter() {
    let g = Grid::plane(12);
    let q = g.field(Mass, |p| f64::from(p.x > WIDTH / 2.0 && p.y > WIDTH / 2.0));
    let [linear, limited, monotonic] = fourth_order(&g, &q, &g.constant(1.0));
    let overshoot = |q_new: &Field| largest(g.cells().map(|at| q_new[at] - 0.5)) - 0.5;
    assert!(overshoot(&linear) > 0.01);
    assert_small(overshoot(&limited));
    assert_small(overshoot(&monotonic));
    assert!(g.distance(&limited, &q) > 0.05 && g.distance(&monotonic, &q) > 0.05);
}

#[test]
fn diffusion4_limited_fades_out_on_slopes() {
    let g = Grid::plane(8);
    let q = Field::from_shape_fn(g.domain.size(), |(i, j, _)| ((i + j) % 2) as f64);
    for (rise_i, rise_j, left) in [(0.0, 0.0, 0.0), (125.0, 0.0, 0.125), (300.0, -250.0, 1.0)] {
        let tilt = |(i, j, _)| rise_i * i as f64 + rise_j * j as f64;
        let (hhl, [mut q_new]) = (Field::from_shape_fn(g.domain.size(), tilt), g.unset());
        run!(diffusion4_limited(g; q, g.constant(1.0), hhl, g.rdx, g.rdx_v; q_new));
        assert_small(g.distance(&q_new, &(0.5 + left * (&q - 0.5))));
    }
}

fn is_within_neighbours(g: &Grid, q: &Field, q_new: &Field) -> bool {
    g.cells().all(|at @ [i, j, k]| {
        let around =
            [at, [i - 1, j, k], [i + 1, j, k], [i, j - 1, k], [i, j + 1, k]].map(|it| q[it]);
        around.iter().any(|it| q_new[at] <= it + 1e-12)
            && around.iter().any(|it| q_new[at] >= it - 1e-12)
    })
}

#[test]
fn diffusion4_monotonic_makes_no_new_extremum() {
    let g = Grid::new(16);
    let q = g.noise(1.0).powi(8);
    let [linear, _, monotonic] = fourth_order(&g, &q, &g.constant(1.0));
    assert!(is_within_neighbours(&g, &q, &monotonic) && !is_within_neighbours(&g, &q, &linear));
}

fn laplace_beltrami(g: &Grid, q: impl Function, weight: impl Function, p: Point) -> f64 {
    g.horizontal_divergence(|p| weight(p) * g.d_dx(q, p), |p| weight(p) * d_dy(q, p), p)
}

#[test]
fn smagorinsky_converges() {
    assert_order(2.0, |n| {
        let (g, dt, constant) = (Grid::plane(n), 10.0, 0.03);
        let (u, v) = (|p: Point| air::u(p) + 0.01 * p.x, |p: Point| air::v(p) + 0.008 * p.x);
        let (us, vs, [mut u_new, mut v_new]) = (g.field(U, u), g.field(V, v), g.unset());
        run!(smagorinsky(g; us, vs, g.rdx, g.rdx_v; u_new, v_new; dt, g.rdy, constant));
        let deformation = |p| (g.d_dx(u, p) - d_dy(v, p)).hypot(d_dy(u, p) + g.d_dx(v, p));
        let viscosity = |p| constant * deformation(p) / (g.rdy * g.rdy);
        [
            g.error(U, &((u_new - us) / dt), |p| {
                viscosity(p) * laplace_beltrami(&g, u, |_| 1.0, p)
            }),
            g.error(V, &((v_new - vs) / dt), |p| {
                viscosity(p) * laplace_beltrami(&g, v, |_| 1.0, p)
            }),
        ]
    });
}

#[test]
fn smagorinsky_never_overshoots() {
    let g = Grid::new(12);
    let (u, v, [mut u_new, mut v_new]) = (g.noise(1.0), g.noise(2.0), g.unset());
    run!(smagorinsky(g; u, v, g.rdx, g.rdx_v; u_new, v_new; 1e9, g.rdy, 0.03));
    assert!(is_within_neighbours(&g, &u, &u_new) && is_within_neighbours(&g, &v, &v_new));
}

#[test]
fn cold_pool_diffusion_fills_only_deep_cold_pools() {
    let g = Grid::plane(12);
    let (mut tp, [mut tp_new]) = (g.constant(1.0), g.unset());
    (tp[[5, 5, 11]], tp[[10, 5, 11]], tp[[5, 10, 11]]) = (-19.0, -8.0, 21.0);
    run!(cold_pool_diffusion(g; tp, g.rdx, g.rdx_v; tp_new; 10.0));
    tp[[5, 5, 11]] = -11.0;
    [[4, 5, 11], [6, 5, 11], [5, 4, 11], [5, 6, 11]].into_iter().for_each(|at| tp[at] = -1.0);
    assert_small(g.distance(&tp_new, &tp));
}

#[test]
fn cold_pool_diffusion_conserves_heat() {
    let g = Grid::new(16);
    let (tp, [mut tp_new]) = (-40.0 * patch(&g, 1.0), g.unset());
    run!(cold_pool_diffusion(g; tp, g.rdx, g.rdx_v; tp_new; 10.0));
    assert_close(g.area_sum(&tp_new), g.area_sum(&tp), 1e-13);
    assert!(is_within_neighbours(&g, &tp, &tp_new) && g.distance(&tp_new, &tp) > 0.1);
}

#[test]
fn horizontal_mixing_converges_on_the_sphere() {
    assert_order(2.0, |n| {
        let (g, diffusivity) = (Grid::new(n), |p: Point| 1e4 * (2.0 + p.level_wave(6.0)));
        let variables = [(U, 1.0), (V, 2.0), (W, 3.0), (Mass, 4.0)];
        let [u, v, w, tp] = variables.map(|(place, seed)| g.field(place, |p| p.level_wave(seed)));
        let mut tens = [1.0; 4].map(|it| g.constant(it));
        let [u_tens, v_tens, w_tens, tp_tens] = &mut tens;
        run!(horizontal_mixing(g; u, v, w, tp, g.field(Mass, diffusivity), g.rdx, g.rdx_v;
            u_tens, v_tens, w_tens, tp_tens; g.rdy));
        [0, 1, 2, 3].map(|it| {
            let (place, seed) = variables[it];
            let exact = |p| laplace_beltrami(&g, |p: Point| p.level_wave(seed), diffusivity, p);
            g.error(place, &(&tens[it] - 1.0), exact)
        })
    });
}
