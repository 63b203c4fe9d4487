//! Prints a tensor program as C, with a Python module around it, or as Rust.

mod c;
mod nest;
mod python;
pub mod rust;

pub use c::Unit;
