//! Loop IR to source code. Internal to foehn: this API may change in any release.
//!
//! A back end decides nothing about speed, and a wrapper sees only signatures.

pub mod c;
mod code;
pub mod dawn;
pub mod gridtools;
mod names;
pub mod python;
pub mod rust;
