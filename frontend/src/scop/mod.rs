//! Plain C between `#pragma scop` and `#pragma endscop`, which `docs/loops.md` describes.
//!
//! ```text
//! preprocess -> declarations before the region -> parse -> nest -> arrays -> excerpt
//! ```
//!
//! `nest` walks the region with a [`reader::Reader`]. Each of these modules adds methods to that,
//! and calls only those after it: `header` and `locals`, `effects`, `accesses`, `formulas`, `params`,
//! `premises`, `listing`.
//!
//! The region is read with its macros expanded, and its statements are copied without that.

mod accesses;
mod arrays;
mod declarations;
mod delinearize;
mod effects;
mod formulas;
mod header;
mod listing;
mod locals;
mod nest;
mod params;
mod parse;
mod polynomial;
mod premises;
mod purity;
mod reader;
mod types;

use std::ops::Range;
use std::path::{Path, PathBuf};

use foehn_middle::affine::Excerpt;
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Sources, Span};
use rustc_hash::FxHashSet;

use crate::gtclang::Options;
use crate::gtclang::files::Files;
use crate::gtclang::findings::Findings;
use crate::gtclang::lex::{Kind, Lexer, Token};
use crate::gtclang::preprocess::{Preprocessed, preprocess_with};
use crate::gtclang::tokens::text_at;

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

#[derive(Default)]
pub struct Translation {
    /// The file, which the excerpts point into.
    pub bytes: Vec<u8>,
    pub excerpts: Vec<Excerpt>,
    pub diagnostics: Vec<Diagnostic>,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
}

/// What the regions of a file have in common.
struct Unit<'a> {
    file: FileId,
    text: &'a str,
    tokens: &'a [Token],
    macros: &'a FxHashSet<std::rc::Rc<str>>,
    /// Macros that the file sets to a number whatever the compiler is told.
    settled: FxHashSet<String>,
    /// Functions that the user vouches for.
    pure: &'a [String],
}

/// `pure` names functions that neither touch memory nor have other effects.
pub fn translate(
    path: &Path,
    options: &Options,
    pure: &[String],
    sources: &mut Sources,
) -> Translation {
    const PREDEFINED: &[&str] = &["__STDC__ 1", "__STDC_VERSION__ 201112L"];
    let (mut files, mut findings) = (Files::new(sources), Findings::default());
    let mut translation = Translation::default();
    if let Some(file) = files.read(path, Span::NONE, &mut findings) {
        let output = preprocess_with(PREDEFINED, file, path, options, &mut files, &mut findings);
        if !findings.has_errors() {
            let (text, tokens, macros) = (files.text(file), &output.tokens, &output.macro_names);
            let unit =
                Unit { file, text, tokens, macros, settled: settled(file, text, &output), pure };
            for region in unit
                .regions(&output)
                .unwrap_or_else(|error| findings.refuse(*error).unwrap_or_default())
            {
                match unit.excerpt(region) {
                    Ok(excerpt) => translation.excerpts.push(excerpt),
                    Err(error) => findings.add(*error),
                }
            }
        }
        translation.bytes = files.bytes(file).to_vec();
    }
    Translation { diagnostics: findings.finish(), files: files.paths, ..translation }
}

/// The directives of the file itself, each as its tokens after the `#`.
fn directives<'a>(
    file: FileId,
    text: &'a str,
    output: &'a Preprocessed,
) -> impl Iterator<Item = (Span, Vec<Token>)> + 'a {
    let own = output.directives.iter().filter(move |it| it.span.file == file);
    own.map(move |it| (it.span, Lexer::new(file, &text[it.span.range()]).skip(1).collect()))
}

fn settled(file: FileId, text: &str, output: &Preprocessed) -> FxHashSet<String> {
    let (mut names, mut depth) = (FxHashSet::default(), 0);
    for (_, line) in directives(file, text, output) {
        match text_at(&line, 0) {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" => depth -= 1,
            "define" if depth == 0 && line[2..].iter().all(|it| it.kind != Kind::Name) => {
                names.insert(line[1].text.to_string());
            }
            _ => {}
        }
    }
    names
}

impl Unit<'_> {
    /// The two pragmas of each region.
    fn regions(&self, output: &Preprocessed) -> Result<Vec<[Span; 2]>> {
        let (mut regions, mut open) = (Vec::new(), None);
        let misplaced = |span, message| Box::new(Diagnostic::error(Code::Directive, span, message));
        for (span, line) in directives(self.file, self.text, output) {
            match ((text_at(&line, 0), text_at(&line, 1)), open) {
                (("pragma", "scop"), None) => open = Some(span),
                (("pragma", "endscop"), None) => {
                    return Err(misplaced(span, "this has no `#pragma scop`"));
                }
                (("pragma", "endscop"), Some(start)) => {
                    regions.push([start, span]);
                    open = None;
                }
                (_, Some(start)) => {
                    let error = misplaced(span, "a region cannot hold a directive");
                    return Err(error.related(start, "the region starts here").into());
                }
                _ => {}
            }
        }
        match open {
            Some(start) => Err(misplaced(start, "this has no `#pragma endscop`")),
            None if regions.is_empty() => {
                let error = Diagnostic::error(
                    Code::NoRegion,
                    Span::new(self.file, 0..0),
                    "the file has no region",
                );
                Err(error.help("put loops between `#pragma scop` and `#pragma endscop`").into())
            }
            None => Ok(regions),
        }
    }

    fn excerpt(&self, [open, close]: [Span; 2]) -> Result<Excerpt> {
        let from = |span: Span| {
            let is_past = |it: &Token| it.site.file == self.file && it.site.start >= span.start;
            self.tokens.iter().position(is_past).unwrap_or(self.tokens.len())
        };
        let first = from(open);
        let is_inside = |it: &&Token| it.site.file == self.file && it.site.start < close.start;
        let tokens = first..first + self.tokens[first..].iter().take_while(is_inside).count();
        let surroundings = declarations::before(self.tokens, first);
        let tree = parse::parse(self, tokens.clone(), &surroundings)?;
        let mut excerpt = nest::excerpt(self, &surroundings, &tree, tokens.clone(), open)?;
        let is_governed =
            first > 0 && matches!(text_at(self.tokens, first - 1), ")" | "else" | "do");
        if is_governed && tree.root().children().len() > 1 {
            let message = "only the region's first statement belongs to the `if` or loop before it";
            return Err(Diagnostic::error(Code::UnsupportedSyntax, open, message)
                .help("add braces")
                .into());
        }
        excerpt.whole = open.start as usize..close.end as usize;
        excerpt.code = open.end as usize..close.start as usize;
        Ok(excerpt)
    }

    fn span(&self, tokens: &Range<usize>) -> Span {
        let (first, last) =
            (&self.tokens[tokens.start], &self.tokens[tokens.end.max(tokens.start + 1) - 1]);
        if first.span.end <= last.span.end {
            first.span.to(last.span)
        } else {
            first.site.to(last.site)
        }
    }

    fn source(&self, span: Span) -> &str {
        self.text.get(span.range()).filter(|_| span.file == self.file).unwrap_or("")
    }

    /// Whether a name is a macro that expands to numbers and operators only.
    fn is_number(&self, name: &str) -> bool {
        let mut own = self.tokens.iter().filter(|it| self.source(it.span) == name);
        self.macros.contains(name) && own.all(|it| it.kind != Kind::Name)
    }

    /// The macro without parameters that expands to exactly these tokens.
    fn macro_of(&self, tokens: &Range<usize>) -> Option<&str> {
        let span = self.tokens[tokens.start].span;
        let is_from = |at: usize| self.tokens.get(at).is_some_and(|it| it.span == span);
        let is_whole = tokens.clone().all(is_from)
            && !is_from(tokens.start.wrapping_sub(1))
            && !is_from(tokens.end);
        Some(self.source(span)).filter(|name| {
            is_whole && self.macros.contains(*name) && !self.tokens[tokens.start].is(name)
        })
    }
}
