//! Weather and climate stencils as safe, fast Rust functions.
//!
//! [`stencil!`] compiles stencils to Rust that is fused, threaded and vectorised, with no C compiler
//! and no compiler flags. With the feature `build`, the module `build` compiles gtclang files from
//! a build script to functions that are called the same way.
//!
#![doc = include_str!("../docs/rust.md")]
#![warn(missing_docs)]

pub mod axes;
mod boundary;
#[cfg(feature = "build")]
pub mod build;
mod domain;
mod element;
mod error;
mod field;
mod runtime;
mod sparse;

pub use boundary::Boundary;
pub use domain::{Domain, Halo};
pub use element::{Element, Float};
pub use error::Error;
pub use field::Field;
pub use ndarray;
pub use sparse::Sparse;

/// For generated code only.
#[doc(hidden)]
pub mod __private {
    pub use foehn_macros::expand;

    pub use crate::runtime::*;
}

/// Defines stencils. The [crate's documentation](crate) describes the language.
///
/// ```
/// use foehn::{Domain, Field};
///
/// foehn::stencil! {
///     /// The sum of each column from the top down to each level.
///     pub fn integrate(q: &Field<f64>, out: &mut Field<f64>) {
///         for k in k_start..=k_start { out = q; }
///         for k in k_start + 1..=k_end { out = out[k - 1] + q; }
///     }
/// }
///
/// let dom = Domain::new([8, 8, 4]);
/// let q: Field<f64> = Field::from_fn(&dom, |(_, _, k)| k as f64);
/// let mut out: Field<f64> = Field::zeros(&dom);
/// integrate(&dom, q.view(), out.view_mut())?;
/// assert_eq!(out[[0, 0, 3]], 6.0);
/// # Ok::<(), foehn::Error>(())
/// ```
#[macro_export]
macro_rules! stencil {
    ($($block:tt)*) => {
        $crate::__private::expand! { $crate $($block)* }
    };
}

/// Defines the stencils that a build script compiled under this name with `foehn::build`.
#[macro_export]
macro_rules! include_stencils {
    ($name:literal) => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/foehn/", $name, ".rs"));
    };
}
