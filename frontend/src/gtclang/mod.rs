//! The gtclang language, which `docs/language.md` describes.
//!
//! ```text
//! files -> lex -> preprocess -> outline -> parse -> syntax -> check -> tree -> lower -> stencil IR
//! ```
//!
//! Only `parse` sees tree-sitter. SIR is read into `syntax` and written from `tree`.

pub(crate) mod check;
mod config;
pub(crate) mod files;
pub(crate) mod findings;
pub(crate) mod json;
mod layout;
pub(crate) mod lex;
pub mod limits;
pub(crate) mod literal;
mod lower;
mod math;
mod outline;
#[cfg(feature = "gtclang")]
mod parse;
pub(crate) mod preprocess;
mod symbols;
pub(crate) mod syntax;
pub(crate) mod tokens;
pub(crate) mod tree;

use std::path::{Path, PathBuf};

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::maths::Maths;
use foehn_middle::scalar::Scalar;
use foehn_middle::source::{Sources, Span};
use foehn_middle::stencil::Module;

use check::Checker;
use files::Files;
use findings::Findings;
pub use layout::{Layout, Piece};
use preprocess::Preprocessed;
use tree::Program;

#[derive(Clone, Debug)]
pub struct Options {
    pub include_dirs: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub config: Option<PathBuf>,
    /// The type of every field, literal, local and global that is not an integer: `F64` or `F32`.
    pub precision: Scalar,
    pub maths: Maths,
}

impl Default for Options {
    fn default() -> Options {
        let (include_dirs, defines, config, maths) = Default::default();
        Options { include_dirs, defines, config, precision: Scalar::F64, maths }
    }
}

#[derive(Debug, Default)]
pub struct Translation {
    /// Absent if any diagnostic is an error.
    pub module: Option<Module>,
    pub diagnostics: Vec<Diagnostic>,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    /// The C++ around the DSL. A program whose layout is an error can still be compiled.
    pub layout: Option<Result<Layout, Box<Diagnostic>>>,
    pub(crate) program: Option<Program>,
}

impl Translation {
    /// The `std::string` globals with their values. No stencil can use one, so the IR has none.
    pub fn string_globals(&self) -> impl Iterator<Item = (&str, &str)> {
        let globals = self.program.iter().flat_map(|program| &program.globals);
        globals.filter_map(|global| match &global.value {
            tree::GlobalValue::String(text) if !global.is_fixed => Some((&*global.name, &**text)),
            _ => None,
        })
    }
}

#[cfg(feature = "gtclang")]
pub fn translate(path: &Path, options: &Options, sources: &mut Sources) -> Translation {
    let (mut files, mut findings) = (Files::new(sources), Findings::default());
    let Some(file) = files.read(path, Span::NONE, &mut findings) else {
        return finish(None, options, files, findings);
    };
    let source = preprocess::preprocess(file, path, options, &mut files, &mut findings);
    let (mut program, mut layout) = (None, None);
    if !findings.has_errors() {
        let items = outline::outline(&source.tokens, &mut findings);
        let mut checker = Checker::new(options.precision, &mut findings);
        let parts = checker.items(items);
        program = Some(checker.program);
        layout = Some(layout::layout(file, &source, &parts, &files));
    }
    let mut translation = Translation { layout, ..finish(program, options, files, findings) };
    translation.diagnostics.iter_mut().for_each(|diagnostic| name_macro(diagnostic, &source));
    translation
}

/// The tokens after preprocessing, a line for each line of the source that yields some.
pub fn preprocessed(
    path: &Path,
    options: &Options,
    sources: &mut Sources,
) -> Result<String, Vec<Diagnostic>> {
    let (mut files, mut findings) = (Files::new(sources), Findings::default());
    let file = files.read(path, Span::NONE, &mut findings);
    let source =
        file.map(|file| preprocess::preprocess(file, path, options, &mut files, &mut findings));
    let Some(source) = source.filter(|_| !findings.has_errors()) else {
        return Err(findings.finish());
    };
    let line = |tokens: &[lex::Token]| {
        let pragma = if tokens[0].kind == lex::Kind::Pragma { "#pragma " } else { "" };
        format!(
            "{pragma}{}\n",
            tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")
        )
    };
    let shares_line = |left: &lex::Token, right: &lex::Token| {
        !right.starts_line && ![left.kind, right.kind].contains(&lex::Kind::Pragma)
    };
    Ok(source.tokens.chunk_by(shares_line).map(line).collect())
}

/// Applies the config file and lowers the program.
pub(crate) fn finish(
    mut program: Option<Program>,
    options: &Options,
    mut files: Files,
    mut findings: Findings,
) -> Translation {
    if let (Some(path), Some(program)) = (&options.config, &mut program) {
        config::apply(path, &mut program.globals.raw, &mut files, &mut findings);
    }
    let program = program.filter(|_| !findings.has_errors());
    let module = program.as_ref().and_then(|program| lower::lower(program, &mut findings));
    let (module, program) = module.zip(program).filter(|_| !findings.has_errors()).unzip();
    let mut diagnostics = findings.finish();
    // Faults in the outline are found first. Within a file, people read from the top.
    diagnostics.sort_by_key(|diagnostic| {
        let span = diagnostic.primary.span;
        (diagnostic.code == Code::Limit, std::cmp::Reverse(span.file), span.start)
    });
    Translation { module, diagnostics, files: files.paths, layout: None, program }
}

/// A fault in the body of a macro has its caret on the invocation. This points at the body too.
fn name_macro(diagnostic: &mut Diagnostic, source: &Preprocessed) {
    if let Some((name, definition)) = source.invocations.get(&diagnostic.primary.span)
        && *definition != Span::NONE
        && diagnostic.related.iter().all(|label| label.span != *definition)
    {
        *diagnostic =
            diagnostic.clone().related(*definition, format!("in the expansion of `{name}`"));
    }
}
