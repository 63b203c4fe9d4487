//! Cuts the DSL out of the source text, for `foehn gtclang` to fill the gaps with classes.
//!
//! The text is not preprocessed, so directives stay, even those inside a block. An included file
//! that holds DSL is expanded in place.

use std::ops::Range;
use std::path::PathBuf;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::lex::Token;
use super::preprocess::{Directive, DirectiveKind, Preprocessed};

#[derive(Clone, Debug)]
pub struct Layout {
    pub pieces: Vec<Piece>,
    /// Every macro that the source defines, in order of name.
    pub macros: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// The user's C++, in the user's encoding.
    Text(Vec<u8>),
    Globals,
    /// An entry, by its qualified name.
    Stencil(String),
}

/// Tokens that are DSL rather than C++.
pub struct Part {
    pub tokens: Range<usize>,
    /// What takes their place.
    pub piece: Option<Piece>,
    /// Those around it, joined by `::`.
    pub namespaces: String,
}

impl Part {
    pub fn dropped(tokens: Range<usize>) -> Part {
        Part { tokens, piece: None, namespaces: String::new() }
    }
}

/// A range of one file that is replaced.
struct Cut<'a> {
    span: Span,
    tokens: Range<usize>,
    parts: &'a [Part],
}

pub fn layout(
    main: FileId,
    source: &Preprocessed,
    parts: &[Part],
    files: &Files,
) -> Result<Layout, Box<Diagnostic>> {
    let mut writer = Writer {
        tokens: &source.tokens,
        files,
        cuts: FxHashMap::default(),
        directives: FxHashMap::default(),
        holds_dsl: FxHashSet::default(),
        expanded: FxHashSet::default(),
        deferred: None,
        pieces: Vec::new(),
    };
    for cut in cuts(&source.tokens, parts)? {
        writer.holds_dsl.insert(cut.span.file);
        writer.cuts.entry(cut.span.file).or_default().push(cut);
    }
    for directive in source.directives.iter().rev() {
        let brings_dsl = match &directive.kind {
            DirectiveKind::Include { file: Some(file), .. } => writer.holds_dsl.contains(file),
            kind => *kind == DirectiveKind::IncludeDsl,
        };
        if brings_dsl {
            writer.holds_dsl.insert(directive.span.file);
        }
    }
    for directive in &source.directives {
        writer.directives.entry(directive.span.file).or_default().push(directive);
    }
    writer.file(main, true);
    let mut macros: Vec<_> = source.macro_names.iter().map(|name| name.to_string()).collect();
    macros.sort();
    Ok(Layout { pieces: writer.pieces, macros })
}

/// A macro invocation that yields some DSL is cut whole.
fn cuts<'a>(tokens: &[Token], mut parts: &'a [Part]) -> Result<Vec<Cut<'a>>, Box<Diagnostic>> {
    let shares_site = |at: usize| {
        let pair = at.checked_sub(1).and_then(|before| tokens.get(before..=at));
        pair.is_some_and(|pair| {
            pair[0].site.file == pair[1].site.file && pair[0].site.end > pair[1].site.start
        })
    };
    let mut cuts = Vec::new();
    while let Some(first) = parts.first() {
        let (Range { mut start, mut end }, mut count) = (first.tokens.clone(), 0);
        while shares_site(start) {
            start -= 1;
        }
        while let Some(part) = parts.get(count).filter(|part| part.tokens.start < end) {
            (end, count) = (end.max(part.tokens.end), count + 1);
            while shares_site(end) {
                end += 1;
            }
        }
        let (from, to) = (tokens[start].site, tokens[end - 1].site);
        if from.file != to.file {
            let message = "this starts in one file and ends in another, so it cannot be replaced";
            return Err(Box::new(Diagnostic::error(Code::MisplacedBlock, from, message)));
        }
        cuts.push(Cut { span: from.to(to), tokens: start..end, parts: &parts[..count] });
        parts = &parts[count..];
    }
    Ok(cuts)
}

struct Writer<'a> {
    tokens: &'a [Token],
    files: &'a Files<'a>,
    cuts: FxHashMap<FileId, Vec<Cut<'a>>>,
    directives: FxHashMap<FileId, Vec<&'a Directive>>,
    holds_dsl: FxHashSet<FileId>,
    expanded: FxHashSet<&'a PathBuf>,
    /// Present inside an include at file scope. Its classes go after it, because its guard would
    /// hide them from the second of two outputs that are included side by side.
    deferred: Option<Vec<&'a Part>>,
    pieces: Vec<Piece>,
}

impl<'a> Writer<'a> {
    fn text(&mut self, text: impl AsRef<[u8]>) {
        match self.pieces.last_mut() {
            Some(Piece::Text(bytes)) => bytes.extend(text.as_ref()),
            _ => self.pieces.push(Piece::Text(text.as_ref().to_vec())),
        }
    }

    fn file(&mut self, file: FileId, is_main: bool) {
        let bytes = self.files.bytes(file);
        let mut directives =
            self.directives.remove(&file).unwrap_or_default().into_iter().peekable();
        let mut cuts = self.cuts.remove(&file).unwrap_or_default().into_iter().peekable();
        let mut at = 0;
        loop {
            let next_directive =
                directives.peek().map_or(u32::MAX, |directive| directive.span.start);
            if let Some(cut) = cuts.next_if(|cut| cut.span.start <= next_directive) {
                self.text(&bytes[at..at.max(cut.span.start as usize)]);
                self.cut(&cut);
                while let Some(inner) = directives.next_if(|inner| inner.span.start < cut.span.end)
                {
                    if inner.kind == DirectiveKind::Other {
                        self.text([b"\n", &bytes[inner.span.range()], b"\n"].concat());
                    }
                }
                at = at.max(cut.span.end as usize);
            } else if let Some(directive) = directives.next() {
                self.text(&bytes[at..directive.span.start as usize]);
                self.directive(directive, &bytes[directive.span.range()], is_main);
                at = directive.span.end as usize;
            } else {
                return self.text(&bytes[at..]);
            }
        }
    }

    fn cut(&mut self, cut: &Cut<'a>) {
        let mut at = cut.tokens.start;
        for part in cut.parts {
            self.respell(at..part.tokens.start.max(at));
            at = part.tokens.end;
            match &mut self.deferred {
                Some(deferred) => deferred.push(part),
                None => self.pieces.extend(part.piece.clone()),
            }
        }
        self.respell(at..cut.tokens.end);
    }

    /// Writes the C++ that a macro yields beside DSL.
    fn respell(&mut self, tokens: Range<usize>) {
        self.tokens[tokens].iter().for_each(|token| self.text(format!("{} ", token.text)));
    }

    fn directive(&mut self, directive: &'a Directive, text: &[u8], is_in_main: bool) {
        match &directive.kind {
            DirectiveKind::IncludeDsl | DirectiveKind::PragmaGtclang => {}
            DirectiveKind::PragmaOnce if !is_in_main => {}
            // What an expanded header includes might not be found from the output's folder.
            DirectiveKind::Include { path, file: Some(file) }
                if !is_in_main || self.holds_dsl.contains(file) =>
            {
                self.expanded.insert(path);
                self.expand(*file, is_in_main && directive.is_at_file_scope);
            }
            DirectiveKind::Include { path, .. } if !is_in_main || self.expanded.contains(path) => {}
            _ => self.text(text),
        }
    }

    fn expand(&mut self, file: FileId, defers: bool) {
        let is_once = |directive: &&Directive| directive.kind == DirectiveKind::PragmaOnce;
        let is_once = self.directives.get(&file).is_some_and(|all| all.iter().any(is_once));
        if defers {
            self.deferred = Some(Vec::new());
        }
        let needs_guard = is_once && self.deferred.is_some();
        if needs_guard {
            let guard = format!("FOEHN_ONCE_{:016X}", fingerprint(self.files.bytes(file)));
            self.text(format!("#ifndef {guard}\n#define {guard}\n"));
        }
        self.file(file, false);
        // The blank line ends a comment or directive that a final backslash would continue.
        self.text(if needs_guard { "\n\n#endif\n" } else { "\n\n" });
        for part in self.deferred.take_if(|_| defers).into_iter().flatten() {
            let Some(piece) = &part.piece else { continue };
            let namespaces = || part.namespaces.split("::").filter(|name| !name.is_empty());
            namespaces().for_each(|name| self.text(format!("namespace {name} {{\n")));
            self.pieces.push(piece.clone());
            namespaces().for_each(|_| self.text("}\n"));
        }
    }
}

/// FNV-1a, which is the same in every release and on every machine.
fn fingerprint(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
