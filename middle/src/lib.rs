//! The IRs, the interpreter and the passes. Internal to foehn: this API may change in any release.

pub mod diagnostic;
pub mod geometry;
pub mod limits;
pub mod scalar;
pub mod source;
pub mod stencil;
mod text;
