//! Source text to stencil IR. Internal to foehn: this API may change in any release.

#[cfg(feature = "dsl")]
#[cfg_attr(not(feature = "gtclang"), allow(dead_code, unused_imports))]
pub mod gtclang;
#[cfg(feature = "rust")]
pub mod rust;
#[cfg(feature = "scop")]
pub mod scop;
#[cfg(feature = "sir")]
pub mod sir;
#[cfg(any(feature = "dsl", feature = "rust"))]
mod suggest;
