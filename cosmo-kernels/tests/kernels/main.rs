//! Holds each kernel to something that no compiler made: an analytic solution, an order of
//! convergence, a conservation law, a bound or a residual.

/// Calls a kernel: `run!(name(grid; fields read; fields written; settings))`.
macro_rules! run {
    ($kernel:ident($grid:expr; $($read:expr),*; $($written:expr),* $(; $($setting:expr),*)?)) => {
        $kernel(&$grid.domain, $($read.view(),)* $($written.view_mut(),)* $($($setting),*)?).unwrap()
    };
}

mod advection;
mod air;
mod fast_waves;
mod forcing;
mod grid;
mod horizontal_diffusion;
mod in_rust;
mod microphysics;
mod thermodynamics;
mod tracers;
mod vertical_diffusion;
