//! Weather and climate stencils as safe, fast Rust functions.

#![warn(missing_docs)]

pub mod axes;
mod domain;
mod element;
mod field;

pub use domain::{Domain, Halo};
pub use element::{Element, Float};
pub use field::Field;
pub use ndarray;
