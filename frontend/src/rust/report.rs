//! Collects diagnostics, and turns tokens into the spans of the IR.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use quote::ToTokens;

pub trait Locate {
    /// The span from one token to another.
    fn locate(&mut self, first: proc_macro2::Span, last: proc_macro2::Span) -> Span;
}

/// Stands for a diagnostic that has been recorded.
#[derive(Clone, Copy, Debug)]
pub struct Refused;

pub type Checked<T = ()> = Result<T, Refused>;

pub struct Report<'a> {
    locate: &'a mut dyn Locate,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Report<'a> {
    pub fn new(locate: &'a mut dyn Locate) -> Report<'a> {
        Report { locate, diagnostics: Vec::new() }
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.primary.span);
        self.diagnostics
    }

    pub fn token(&mut self, token: proc_macro2::Span) -> Span {
        self.locate.locate(token, token)
    }

    pub fn span(&mut self, node: &dyn ToTokens) -> Span {
        let mut tokens = node.to_token_stream().into_iter().map(|token| token.span());
        let Some(first) = tokens.next() else { return Span::NONE };
        self.locate.locate(first, tokens.last().unwrap_or(first))
    }

    pub fn add<T>(&mut self, diagnostic: Diagnostic) -> Checked<T> {
        self.diagnostics.push(diagnostic);
        Err(Refused)
    }

    pub fn refuse<T>(
        &mut self,
        code: Code,
        node: &dyn ToTokens,
        message: impl Into<String>,
    ) -> Checked<T> {
        let span = self.span(node);
        self.add(Diagnostic::error(code, span, message))
    }

    pub fn refuse_with_help<T>(
        &mut self,
        code: Code,
        node: &dyn ToTokens,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Checked<T> {
        let span = self.span(node);
        self.add(Diagnostic::error(code, span, message).help(help))
    }
}
