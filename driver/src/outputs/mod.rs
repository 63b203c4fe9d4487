//! The files that commands make, and writing them without the loss of any file of the user's.

mod cuda;
mod generate;
mod guard;
mod origin;

use std::path::PathBuf;

pub use cuda::{cuda_library_name, cuda_library_source};
pub use generate::{Wrapper, generate, generate_for_build, library_name};
pub use guard::Guard;
pub use origin::LIBRARY_MARK;

/// Who chose the name of an output, which decides what it may replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// The user did, as in `--output out.npz`, and so expects a file of that name to go.
    Given,
    /// foehn did, as with `STEM.py`. A file of that name may well be the user's own.
    Derived,
}

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub naming: Naming,
}

impl File {
    /// A file whose name foehn chose.
    pub fn new(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> File {
        File { path: path.into(), content: content.into(), naming: Naming::Derived }
    }

    /// A file whose name the user gave.
    pub fn named(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> File {
        File { naming: Naming::Given, ..File::new(path, content) }
    }
}
