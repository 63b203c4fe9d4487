//! What generated code runs on. None of it is public API: it changes with the compiler, whose
//! version is tied to this crate's.

#![allow(missing_docs)]

mod arguments;
mod check;
mod foreign;
mod guest;
pub mod halos;
mod instance;
mod kernel;
mod report;
mod run;
mod scratch;
mod simd;
mod team;
pub mod tensor;

#[cfg(feature = "half")]
pub use half::f16;
pub use ndarray::{ArrayView0, ArrayView1, ArrayView2, ArrayView3};
pub use ndarray::{ArrayView4, ArrayView5, ArrayView6, ArrayViewD};
pub use ndarray::{ArrayViewMut0, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3};
pub use ndarray::{ArrayViewMut4, ArrayViewMut5, ArrayViewMut6, ArrayViewMutD};

pub use arguments::{Arrays, RawField, RawScalar};
pub use foreign::{CInstance, CKernel};
pub use instance::{Instance, Overrides};
pub use kernel::{Area, I, J, K, Kernel, Place, Plan, index};
pub use run::{Nest, Run};
pub use simd::{Isa, Level, Mask, Vector, in_doubles, libm, padded, position, scalar, strips};

pub use crate::{Boundary, Domain, Error, Float, Halo};
