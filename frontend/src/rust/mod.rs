//! The body of `stencil!` to stencil IR. `docs/rust.md` describes the language.
//!
//! `check` resolves names and infers types, once for each function however generic, and yields a
//! typed `tree`. `lower` turns that into IR for each float type. `unready` then refuses the reads
//! of a `let` that would find no value there.

mod check;
#[cfg(feature = "rust-files")]
mod file;
mod items;
mod lower;
pub mod report;
mod shape;
mod tree;
mod types;
mod unready;

use foehn_middle::diagnostic::Diagnostic;
use foehn_middle::interface::Interface;
use foehn_middle::maths::Maths;
use foehn_middle::source::{FileId, Span};
use foehn_middle::stencil::Module;
use proc_macro2::TokenStream;

#[cfg(feature = "rust-files")]
pub use file::{Bytes, parse_file};
use report::{Locate, Report};

/// What one or more blocks declare. If a diagnostic is an error, the rest is incomplete.
#[derive(Default)]
pub struct Stencils {
    pub module: Module,
    pub interfaces: Vec<Interface>,
    /// The functions marked `#[tensor]`, which are in another language and are left unread.
    pub tensors: Vec<syn::ItemFn>,
    pub diagnostics: Vec<Diagnostic>,
    pub allowed: Allowed,
}

/// The codes in each function's `#[allow]`, with the function's span.
#[derive(Debug, Default)]
pub struct Allowed(Vec<(String, Span)>);

impl Allowed {
    /// Whether a warning's function, or one that calls it, has an `#[allow]` for it.
    pub fn covers(&self, warning: &Diagnostic) -> bool {
        let mut places = warning.related.iter().chain([&warning.primary]).map(|label| label.span);
        places.any(|place| {
            let holds = |span: &Span| span.file == place.file && span.to(place) == *span;
            self.0.iter().any(|(code, span)| code == warning.code.name() && holds(span))
        })
    }
}

/// The tokens that spans stand for. A macro has no source text, so its spans count entries here.
#[derive(Default)]
pub struct SpanTable(Vec<proc_macro2::Span>);

impl SpanTable {
    /// The first and the last token.
    pub fn tokens(&self, span: Span) -> Option<[proc_macro2::Span; 2]> {
        let token = |index: u32| self.0.get(index as usize).copied();
        (span != Span::NONE).then_some([token(span.start)?, token(span.end)?])
    }
}

impl Locate for SpanTable {
    fn locate(&mut self, first: proc_macro2::Span, last: proc_macro2::Span) -> Span {
        let start = self.0.len();
        self.0.extend([first, last]);
        Span::new(FileId(0), start..start + 1)
    }
}

/// Reads the tokens that a macro was given.
pub fn parse_tokens(body: TokenStream) -> (Stencils, SpanTable) {
    let (mut stencils, mut table) = <(Stencils, SpanTable)>::default();
    add_block(&mut stencils, body, &mut table);
    (stencils, table)
}

fn add_block(stencils: &mut Stencils, body: TokenStream, locate: &mut dyn Locate) {
    let mut report = Report::new(locate);
    let (first, mut wants_system_maths) = (stencils.module.functions.len(), false);
    let (functions, structs) = items::parse(body, &mut report)
        .and_then(|mut items| {
            stencils.tensors.append(&mut items.tensors);
            wants_system_maths = items.wants_system_maths;
            stencils.module.is_checked |= items.is_checked;
            check::check(&items, &mut report)
        })
        .unwrap_or_default();
    for function in &functions {
        let codes = function.allowed.iter().map(|name| (name.replace('_', "-"), function.whole));
        stencils.allowed.0.extend(codes);
    }
    let mut diagnostics = report.finish();
    if diagnostics.is_empty() {
        diagnostics = lower::lower(&functions, &structs, stencils);
    }
    if wants_system_maths {
        Maths::System.settle(stencils.module.functions.iter_mut().skip(first));
    }
    // The instances of a generic function share their faults.
    for diagnostic in diagnostics {
        if !stencils.diagnostics.contains(&diagnostic) {
            stencils.diagnostics.push(diagnostic);
        }
    }
}
