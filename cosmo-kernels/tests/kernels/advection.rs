use cosmo_kernels::*;

use crate::air::{self, Air};
use crate::grid::Place::{Mass, U, V, W};
use crate::grid::*;

#[test]
fn contravariant_velocity_is_the_rate_at_which_a_parcel_changes_level() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let (a, [mut wcon]) = (Air::new(&g), g.unset());
        run!(contravariant_velocity(g; a.u, a.v, a.w, g.hhl, g.rdx; wcon; g.rdy));
        assert!(g.indices(0..1).chain(g.indices(n..n + 1)).all(|at| wcon[at] == 0.0));
        let level = |p: Point| g.level(Point { ground: g.ground(p.x, p.y), ..p });
        let exact = |p| {
            air::u(p) * g.d_dx(level, p)
                + air::v(p) * d_dy(level, p)
                + air::updraught(p) * d_dz(level, p)
        };
        [g.error(W, &wcon, exact)]
    });
}

/// The tendency of `q` from advection along the levels.
fn carried(g: &Grid, q: impl Function, u: impl Function, v: impl Function, p: Point) -> f64 {
    -u(p) * g.d_dx(q, p) - v(p) * d_dy(q, p)
}

fn gust(p: Point) -> f64 {
    3.0 + 10.0 * p.level_wave(1.0)
}

fn crosswind(p: Point) -> f64 {
    -2.0 + 8.0 * p.level_wave(2.0)
}

macro_rules! upwind_tests {
    ($module:ident, $order:literal, $winds:ident, $scalars:ident) => {
        mod $module {
            use super::*;

            fn scalar_errors(g: &Grid, u: impl Function, v: impl Function) -> [f64; 2] {
                let (pp, tp) = (|p: Point| p.level_wave(4.0), |p: Point| p.level_wave(5.0));
                let (mut pp_tens, mut tp_tens) = (g.constant(1.0), g.constant(1.0));
                run!($scalars(g;
                    g.field(U, u), g.field(V, v), g.field(Mass, pp), g.field(Mass, tp), g.rdx;
                    pp_tens, tp_tens; g.rdy));
                [
                    g.error(Mass, &(pp_tens - 1.0), |p| carried(g, pp, u, v, p)),
                    g.error(Mass, &(tp_tens - 1.0), |p| carried(g, tp, u, v, p)),
                ]
            }

            fn wind_tendencies(g: &Grid, u: &Field, v: &Field, w: &Field) -> [Field; 3] {
                let [mut u_tens, mut v_tens, mut w_tens] = [1.0; 3].map(|it| g.constant(it));
                run!($winds(g; u, v, w, g.hhl, g.rdx, g.rdx_v; u_tens, v_tens, w_tens; g.rdy));
                [u_tens, v_tens, w_tens].map(|it| it - 1.0)
            }

            #[test]
            fn scalars_converge() {
                assert_order($order, |n| scalar_errors(&Grid::new(n), |_| 7.0, |_| -4.0));
                assert_order(2.0, |n| scalar_errors(&Grid::new(n), gust, crosswind));
            }

            #[test]
            fn scalars_lose_variance_whichever_way_the_wind_blows() {
                let g = Grid::plane(12);
                for (u, v) in [(5.0, 0.0), (-5.0, 0.0), (0.0, 5.0), (0.0, -5.0)] {
                    let (q, mut pp_tens, mut tp_tens) = (g.noise(1.0), g.constant(0.0), g.constant(0.0));
                    run!($scalars(g; g.constant(u), g.constant(v), q, q, g.rdx; pp_tens, tp_tens; g.rdy));
                    assert_small(g.area_sum(&tp_tens) / g.area_sum(&tp_tens.abs()));
                    assert!(g.area_sum(&(pp_tens * q)) < -0.1 * g.area_sum(&tp_tens.abs()));
                }
            }

            #[test]
            fn winds_converge_on_the_sphere() {
                assert_order(2.0, |n| {
                    let (g, u, v, w) = (Grid::new(n), gust, crosswind, air::updraught);
                    let tens = wind_tendencies(&g, &g.field(U, u), &g.field(V, v), &g.field(W, w));
                    let turning = |p| u(p) * latitude(p).tan() / RADIUS;
                    [
                        g.error(U, &tens[0], |p| carried(&g, u, u, v, p) + turning(p) * v(p)),
                        g.error(V, &tens[1], |p| carried(&g, v, u, v, p) - turning(p) * u(p)),
                        g.error(W, &tens[2], |p| carried(&g, w, u, v, p)),
                    ]
                });
            }

            #[test]
            fn winds_reach_the_full_order_where_the_carrier_is_uniform() {
                assert_order($order, |n| {
                    let g = Grid::plane(n);
                    let (steady, w) = (|_: Point| -6.0, air::updraught);
                    let u = |p: Point| Point { x: 0.0, ..p }.ripple(1.0);
                    let v = |p: Point| Point { y: 0.0, ..p }.ripple(2.0);
                    let (uniform, ws) = (g.constant(-6.0), g.field(W, w));
                    let [u_tens, ..] = wind_tendencies(&g, &g.field(U, u), &uniform, &ws);
                    let [_, v_tens, _] = wind_tendencies(&g, &uniform, &g.field(V, v), &ws);
                    let [.., w_tens] = wind_tendencies(&g, &uniform, &uniform, &ws);
                    [
                        g.error(U, &u_tens, |p| carried(&g, u, u, steady, p)),
                        g.error(V, &v_tens, |p| carried(&g, v, steady, v, p)),
                        g.error(W, &w_tens, |p| carried(&g, w, steady, steady, p)),
                    ]
                });
            }
        }
    };
}

upwind_tests!(upwind3, 3.0, upwind3_winds, upwind3_pt);
upwind_tests!(upwind5, 5.0, upwind5_winds, upwind5_pt);

fn lifted(q: impl Function, p: Point) -> f64 {
    -air::updraught(p) * d_dz(q, p)
}

#[test]
fn upwind3_vertical_converges() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let mut tens = g.constant(1.0);
        run!(upwind3_vertical(g; g.field(Mass, air::tp), g.wcon(air::updraught); tens));
        [g.error(Mass, &(tens - 1.0), |p| lifted(air::tp, p))]
    });
    assert_order(3.0, |n| {
        let (g, turn) = (Grid::plane(n), 5.0 / n as f64);
        let profile = |f: fn(f64) -> f64| {
            Field::from_shape_fn(g.domain.size(), |(_, _, k)| f(turn * k as f64))
        };
        [2.0, -2.0].map(|speed| {
            let (mut tens, cos) = (g.constant(0.0), profile(f64::cos));
            run!(upwind3_vertical(g; profile(f64::sin), g.constant(speed); tens));
            largest(g.indices(2..n - 2).map(|at| tens[at] / (speed * turn) + cos[at]))
        })
    });
}

/// Long enough for air to cross several levels.
const DT: f64 = 200.0;

/// The tendency so far for which the Crank-Nicolson step of `q` has the tendency `answer`.
fn leading_to(g: &Grid, place: Place, q: impl Function, answer: impl Function) -> Field {
    g.field(place, |p| answer(p) - lifted(|p| q(p) + DT / 2.0 * answer(p), p))
}

fn answer(p: Point) -> f64 {
    0.02 * p.wave(6.0)
}

#[test]
fn vertical_advection_uv_converges_to_a_manufactured_solution() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let (mut u_tens, mut v_tens) =
            (leading_to(&g, U, air::u, answer), leading_to(&g, V, air::v, answer));
        let (a, wcon) = (Air::new(&g), g.wcon(air::updraught));
        run!(vertical_advection_uv(g; a.u, a.v, wcon; u_tens, v_tens; DT));
        [g.error(U, &u_tens, answer), g.error(V, &v_tens, answer)]
    });
}

#[test]
fn vertical_advection_pt_converges_to_a_manufactured_solution() {
    assert_order(2.0, |n| {
        let g = Grid::new(n);
        let (mut pp_tens, mut tp_tens) =
            (leading_to(&g, Mass, air::pp, answer), leading_to(&g, Mass, air::tp, answer));
        let (a, wcon) = (Air::new(&g), g.wcon(air::updraught));
        run!(vertical_advection_pt(g; a.pp, a.tp, wcon; pp_tens, tp_tens; DT));
        [g.error(Mass, &pp_tens, answer), g.error(Mass, &tp_tens, answer)]
    });
}

#[test]
fn vertical_advection_w_converges_to_a_manufactured_solution() {
    assert_order(2.0, |n| {
        let (g, answer) = (Grid::new(n), |p| answer(p) * air::updraught(p));
        let (w, mut w_tens) = (g.field(W, air::u), leading_to(&g, W, air::u, answer));
        run!(vertical_advection_w(g; w, g.wcon(air::updraught); w_tens; DT));
        [g.error(W, &w_tens, answer)]
    });
}

/// Each variable follows dq/dt = -q^2 from its own start.
#[test]
fn runge_kutta_stage_makes_a_third_order_step() {
    assert_order(3.0, |steps| {
        let (g, starts) = (Grid::plane(4), [0.5, 0.8, 1.0, 1.2, 1.5]);
        let mut state = starts.map(|it| g.constant(it));
        for _ in 0..steps {
            let start = state.clone();
            for weight in [0.0, 3.0 / 4.0, 1.0 / 3.0] {
                let tens = state.each_ref().map(|q| -q * q);
                let [u, v, w, pp, tp] = &mut state;
                run!(runge_kutta_stage(g;
                    start[0], start[1], start[2], start[3], start[4], tens[0], tens[1], tens[2],
                    tens[3], tens[4]; u, v, w, pp, tp; 1.0 / steps as f64, weight));
            }
        }
        assert_eq!(state[2][[4, 4, 0]], starts[2]);
        [(0, U), (1, V), (2, W), (3, Mass), (4, Mass)]
            .map(|(it, place)| g.error(place, &state[it], |_| 1.0 / (1.0 + 1.0 / starts[it])))
    });
}
