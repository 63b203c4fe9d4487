//! Loop IR to source code. Internal to foehn: this API may change in any release.
//!
//! A back end decides nothing about speed, and a wrapper sees only signatures.

pub mod c;
pub mod cmake;
pub mod code;
pub mod dawn;
pub mod fortran;
pub mod gridtools;
pub mod mpi;
pub mod names;
pub mod python;
pub mod rust;
