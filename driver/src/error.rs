//! Why a command failed.

use std::path::Path;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{Sources, Span};

use crate::report::{Format, render};

pub type Result<T> = std::result::Result<T, Error>;

/// Diagnostics, with the texts that they point into.
#[derive(Debug, thiserror::Error)]
#[error("{}", render(.diagnostics, .sources, Format::Human { color: false }).trim_end())]
pub struct Error {
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
}

impl Error {
    pub fn located(diagnostics: Vec<Diagnostic>, sources: &Sources) -> Error {
        Error { diagnostics, sources: sources.clone() }
    }

    /// A fault that lies in no source text.
    pub fn new(code: Code, message: impl Into<String>) -> Error {
        Error::located(vec![Diagnostic::error(code, Span::NONE, message)], &Sources::default())
    }

    pub fn io(verb: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
        Error::new(Code::Io, format!("cannot {verb} `{}`: {cause}", path.display()))
    }

    pub fn help(mut self, text: impl Into<String>) -> Error {
        self.diagnostics[0].help.push(text.into());
        self
    }
}
