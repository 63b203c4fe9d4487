//! The IRs, the interpreter and the passes. Internal to foehn: this API may change in any release.

pub mod affine;
pub mod boundary;
pub mod checks;
pub mod columns;
pub mod diagnostic;
pub mod dims;
pub mod domain;
pub mod exchange;
pub mod explain;
pub mod geometry;
pub mod interface;
pub mod interp;
pub mod limits;
pub mod loops;
pub mod maths;
pub mod passes;
pub mod pipeline;
pub mod scalar;
pub mod schedule;
pub mod signature;
pub mod source;
pub mod stencil;
pub mod target;
pub mod text;
