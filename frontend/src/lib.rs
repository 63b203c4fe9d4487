//! Source text to stencil IR. Internal to foehn: this API may change in any release.

#[cfg(feature = "gtclang")]
pub mod gtclang;
#[cfg(feature = "rust")]
pub mod rust;
#[cfg(feature = "scop")]
pub mod scop;
#[cfg(feature = "sir")]
pub mod sir;
