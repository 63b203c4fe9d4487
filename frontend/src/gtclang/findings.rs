//! Collects diagnostics. Throughout this front end, `None` from a function that may fail means
//! that the reason is already in here.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;

use super::limits;

#[derive(Default)]
pub struct Findings {
    diagnostics: Vec<Diagnostic>,
    errors: usize,
    warnings: usize,
}

impl Findings {
    /// Drops every error.
    pub fn quiet() -> Findings {
        Findings { errors: limits::DIAGNOSTICS + 1, ..Findings::default() }
    }

    pub fn add(&mut self, diagnostic: Diagnostic) {
        let count = if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings };
        if *count > limits::DIAGNOSTICS || self.diagnostics.contains(&diagnostic) {
            return;
        }
        *count += 1;
        if *count <= limits::DIAGNOSTICS {
            self.diagnostics.push(diagnostic);
        } else if diagnostic.is_error() {
            let message = format!("stopping after {} errors", limits::DIAGNOSTICS);
            self.diagnostics.push(Diagnostic::error(Code::Limit, diagnostic.primary.span, message));
        }
    }

    pub fn refuse<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.add(diagnostic);
        None
    }

    pub fn error<T>(&mut self, code: Code, span: Span, message: impl Into<String>) -> Option<T> {
        self.refuse(Diagnostic::error(code, span, message))
    }

    pub fn too_deep<T>(&mut self, span: Span) -> Option<T> {
        self.error(Code::Limit, span, format!("this is nested more than {} deep", limits::NESTING))
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors are dropped, so that looking for them is wasted.
    pub fn is_full(&self) -> bool {
        self.errors > limits::DIAGNOSTICS
    }

    pub fn finish(self) -> Vec<Diagnostic> {
        self.diagnostics
    }
}

pub use crate::suggest::suggest;

/// "1 field", "2 fields".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
