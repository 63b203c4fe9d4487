//! Tensor programs in files to Rust, for build scripts and `foehn compile`. No C compiler is needed.

use std::path::{Path, PathBuf};

use foehn_driver::{Error, Result, read_text};
use foehn_frontend::rust::{Bytes, parse_file};
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Sources;

use crate::{Function, TensorSource, attribute, print};

/// The functions, for a crate that depends on `foehn` under that name.
pub fn rust(functions: &[Function]) -> String {
    functions.iter().map(|it| print::rust::items(it, "::foehn")).collect()
}

/// The `#[tensor]` functions in the `stencil!` blocks of a file. Only a Rust file has any.
pub fn marked_functions(path: &Path) -> Result<Vec<Function>> {
    if path.extension().is_none_or(|it| it != "rs") {
        return Ok(Vec::new());
    }
    let mut sources = Sources::default();
    let (file, _) = read_text(path, &mut sources)?;
    attribute::functions(&parse_file(&sources, file).tensors, &mut Bytes(file))
        .map_err(|errors| Error::located(errors, &sources))
}

/// The `.tensor` files of a build script.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub files: Vec<PathBuf>,
    /// The name of a tensor, and its format.
    pub formats: Vec<(String, String)>,
}

impl Job {
    /// The Rust for these programs and for the `#[tensor]` functions among `stencil_files`.
    pub fn bindings(&self, element: Scalar, stencil_files: &[PathBuf]) -> Result<String> {
        let mut functions = self.programs(element)?;
        for path in stencil_files {
            functions.extend(marked_functions(path)?);
        }
        Ok(rust(&functions))
    }

    fn programs(&self, element: Scalar) -> Result<Vec<Function>> {
        let load = |path: &PathBuf| {
            println!("cargo::rerun-if-changed={}", path.display());
            TensorSource::load(path, element)
        };
        let mut sources = self.files.iter().map(load).collect::<Result<Vec<_>>>()?;
        for (name, format) in &self.formats {
            let mut holders =
                sources.iter_mut().filter(|it| it.program.find(name).is_some()).peekable();
            if holders.peek().is_none() {
                return Err(Error::new(
                    Code::UnknownTensor,
                    format!("no .tensor file has `{name}`"),
                ));
            }
            holders.try_for_each(|source| source.set_format(name, format))?;
        }
        sources.iter().map(|source| source.plan().map(Function::of)).collect()
    }
}
