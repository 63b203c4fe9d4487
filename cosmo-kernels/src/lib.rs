//! The stencils of a compressible dynamical core: split-explicit Runge-Kutta on a staggered,
//! terrain-following grid. They are COSMO-like, written from the published schemes, and are not
//! COSMO's code.
//!
//! Each kernel is a function, and an object that keeps its scratch memory between calls. It takes
//! the fields that it reads, then those that it writes, then its settings. The comment that opens
//! `kernels/NAME.cpp` gives its equation, and `kernels/grid.hpp` describes the grid.
//!
//! Levels count down from the lid, and the ground is one level past the last, so a domain needs a
//! halo of one there. Three points on each side are enough for every kernel.
//!
//! ```
//! use cosmo_kernels::diffusion4;
//! use foehn::{Domain, Field, Halo, axes::J};
//!
//! let dom = Domain::new([22, 22, 11]).with_halo(Halo { low: [3, 3, 0], high: [3, 3, 1] });
//! let chequerboard: Field<f64> = Field::from_fn(&dom, |(i, j, _)| ((i + j) % 2) as f64);
//! let strength: Field<f64> = Field::from_fn(&dom, |_| 1.0);
//! let rdx: Field<f64, J> = Field::from_fn(&dom, |_| 1.0 / 2200.0);
//! let mut smooth: Field<f64> = Field::zeros(&dom);
//!
//! let (q, rdx) = (chequerboard.view(), rdx.view());
//! diffusion4(&dom, q, strength.view(), rdx, rdx, smooth.view_mut())?;
//! assert_eq!(smooth[[10, 10, 5]], 0.5);
//! # Ok::<(), foehn::Error>(())
//! ```

#![warn(missing_docs)]

foehn::include_stencils!("kernels");
