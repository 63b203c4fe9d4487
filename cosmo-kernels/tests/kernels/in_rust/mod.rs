//! A kernel gives the same bits through `stencil!` and rustc as through gtclang's language and C.

mod stencils;

use crate::grid::{Field, Grid};

fn bits(field: &Field) -> Vec<u64> {
    field.iter().map(|it| it.to_bits()).collect()
}

/// Runs both versions of a kernel on copies of one noisy field for each that it writes.
macro_rules! compare {
    ($kernel:ident($grid:expr; $($read:expr),*; $($written:ident),* $(; $($setting:expr),*)?)) => {{
        let start = $grid.noise(9.0);
        let results = [cosmo_kernels::$kernel, stencils::$kernel].map(|$kernel| {
            $(let mut $written = start.clone();)*
            run!($kernel($grid; $($read),*; $($written),* $(; $($setting),*)?));
            [$(bits(&$written)),*]
        });
        assert!(results[0] == results[1], "the versions of {} differ", stringify!($kernel));
        assert!(!results[0].contains(&bits(&start)));
    }};
}

#[test]
fn both_languages_give_the_same_bits() {
    let g = Grid::new(19);
    let [u, v, w, pp, tp] = [1.0, 2.0, 3.0, 4.0, 5.0].map(|seed| 40.0 * g.noise(seed) - 20.0);
    let [q, strength, p] = [6.0, 7.0, 8.0].map(|seed| g.noise(seed).powi(4) + 1e-3);
    let (f, e) = (g.surface(|p| p.ripple(1.0)), g.surface(|p| p.ripple(2.0)));

    compare!(diffusion4(g; tp, strength, g.rdx, g.rdx_v; q_new));
    compare!(diffusion4_limited(g; tp, strength, g.hhl, g.rdx, g.rdx_v; q_new));
    compare!(smagorinsky(g; u, v, g.rdx, g.rdx_v; u_new, v_new; 150.0, g.rdy, 0.03));
    compare!(cold_pool_diffusion(g; tp, g.rdx, g.rdx_v; tp_new; 10.0));
    compare!(upwind5_pt(g; u, v, pp, tp, g.rdx; pp_tens, tp_tens; g.rdy));
    compare!(contravariant_velocity(g; u, v, w, g.hhl, g.rdx; wcon; g.rdy));
    compare!(vertical_advection_w(g; w, u; w_tens; 0.1));
    compare!(coriolis(g; u, v, w, g.hhl, f, e; u_tens, v_tens, w_tens));
    compare!(buoyancy(g; q, p, tp, strength, g.hhl; w_tens));
    compare!(tracer_advection_x(g; q, u, g.hhl, g.rdx; q_new; 25.0));
}
