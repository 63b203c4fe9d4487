//! What the CLI, build scripts and tests share. Internal to foehn: this API may change in any release.

#[cfg(any(feature = "cargo", feature = "run"))]
mod c_compiler;
#[cfg(feature = "cargo")]
pub mod cargo;
#[cfg(feature = "run")]
pub mod explain;
pub mod gtclang;
pub mod report;

mod error;
pub mod outputs;
#[cfg(feature = "poly")]
pub mod poly;
mod program;
#[cfg(feature = "run")]
pub mod run;

pub use error::{Error, Result};
pub use foehn_frontend::gtclang::Options as SourceOptions;
pub use program::{Program, Source, read_text};
