//! The C++ preprocessor. Every token that it yields keeps a place in one of the user's files.

mod condition;
mod headers;
mod macros;

use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::findings::{Findings, suggest};
use super::lex::{Kind, Lexer, Token};
use super::tokens::{span_of, spell, text_at};
use super::{Options, limits};
use macros::{Macro, Pending};

#[derive(Default)]
pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// In reading order. Each inclusion of a file has a `FileId` of its own.
    pub directives: Vec<Directive>,
    /// The name and definition of the macro that each invocation expands.
    pub invocations: FxHashMap<Span, (Rc<str>, Span)>,
    /// The name of every macro that the user defined at some point.
    pub macro_names: FxHashSet<Rc<str>>,
}

pub struct Directive {
    pub span: Span,
    pub kind: DirectiveKind,
    /// No brace is open around it.
    pub is_at_file_scope: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum DirectiveKind {
    /// The path is resolved. The text is absent if `#pragma once` kept it out.
    Include {
        path: PathBuf,
        file: Option<FileId>,
    },
    /// Includes one of the headers that declare the DSL.
    IncludeDsl,
    PragmaOnce,
    PragmaGtclang,
    Other,
}

pub fn preprocess(
    file: FileId,
    path: &Path,
    options: &Options,
    files: &mut Files,
    findings: &mut Findings,
) -> Preprocessed {
    preprocess_with(headers::ALWAYS_DEFINED, file, path, options, files, findings)
}

/// The same for another language, which has these macros from the start.
pub fn preprocess_with(
    predefined: &[&str],
    file: FileId,
    path: &Path,
    options: &Options,
    files: &mut Files,
    findings: &mut Findings,
) -> Preprocessed {
    let mut preprocessor = Preprocessor {
        include_dirs: &options.include_dirs,
        files,
        findings,
        open: Vec::new(),
        read_once: FxHashSet::default(),
        macros: FxHashMap::default(),
        saved_macros: FxHashMap::default(),
        expanding: FxHashSet::default(),
        pending: Vec::new(),
        depth: 0,
        counter: 0,
        open_braces: 0,
        spent: 0,
        output: Preprocessed::default(),
    };
    preprocessor
        .predefine(predefined)
        .and_then(|()| preprocessor.run(file, path, &options.defines));
    preprocessor.output
}

struct Preprocessor<'a, 'b> {
    include_dirs: &'a [PathBuf],
    files: &'a mut Files<'b>,
    findings: &'a mut Findings,
    /// The files being read, innermost last.
    open: Vec<OpenFile>,
    read_once: FxHashSet<PathBuf>,
    macros: FxHashMap<Rc<str>, Rc<Macro>>,
    saved_macros: FxHashMap<Rc<str>, Vec<Option<Rc<Macro>>>>,
    expanding: FxHashSet<Rc<str>>,
    /// What comes before the rest of the file, next item last.
    pending: Vec<Pending>,
    /// Macro arguments inside one another.
    depth: usize,
    counter: usize,
    open_braces: i64,
    /// Counts toward [`limits::TOKENS`].
    spent: usize,
    output: Preprocessed,
}

struct OpenFile {
    path: PathBuf,
    tokens: Peekable<Lexer>,
    conditionals: Vec<Conditional>,
}

struct Conditional {
    span: Span,
    is_live: bool,
    /// No later branch can be live.
    is_settled: bool,
    has_else: bool,
}

impl Preprocessor<'_, '_> {
    fn run(&mut self, file: FileId, path: &Path, defines: &[String]) -> Option<()> {
        for define in defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let file = self.files.sources.add("<command line>", format!("-D {name} {value}"));
            let line: Vec<_> = Lexer::new(file, self.files.text(file)).collect();
            self.define(&line[2..], span_of(&line))?;
        }
        self.enter(file, path);
        while let Some(token) = self.next_expanded()? {
            self.open_braces += i64::from(token.is("{")) - i64::from(token.is("}"));
            let token = match &*token.text {
                "_Pragma" => self.pragma_operator(token)?,
                _ => Some(token.with_plain_operators()),
            };
            self.output.tokens.extend(token);
        }
        Some(())
    }

    fn enter(&mut self, file: FileId, path: &Path) {
        let tokens = Lexer::new(file, self.files.text(file)).peekable();
        self.open.push(OpenFile { path: path.to_owned(), tokens, conditionals: Vec::new() });
    }

    fn spend(&mut self, token: &Token) -> Option<()> {
        // Pasting and `#` can double the length of a token at each step.
        self.spent += 1 + token.text.len() / 64;
        if self.spent <= limits::TOKENS {
            return Some(());
        }
        let message = format!("the program expands to more than {} tokens", limits::TOKENS);
        self.findings.error(Code::Limit, token.site, message)
    }

    /// The next live token of the files, with the directives before it obeyed.
    fn next_in_file(&mut self) -> Option<Option<Token>> {
        while let Some(file) = self.open.last_mut() {
            let is_live = file.conditionals.last().is_none_or(|innermost| innermost.is_live);
            let Some(token) = file.tokens.next() else {
                if let Some(unclosed) = self.open.pop()?.conditionals.last() {
                    return self.findings.error(
                        Code::Directive,
                        unclosed.span,
                        "this has no `#endif`",
                    );
                }
                continue;
            };
            if token.kind == Kind::Unterminated {
                let opening = Span { end: token.span.start + 2, ..token.span };
                return self.findings.error(Code::Syntax, opening, "this is never closed");
            }
            if token.starts_line && token.is("#") {
                let line = self.rest_of_line(token)?;
                if self.directive(&line, is_live)? == DirectiveKind::PragmaGtclang {
                    let (span, site) = (span_of(&line), span_of(&line));
                    let pragma = line[0].respelled(Kind::Pragma, &spell(&line[2..]));
                    return Some(Some(Token { span, site, ..pragma }));
                }
            } else if is_live {
                self.spend(&token)?;
                return Some(Some(token));
            }
        }
        Some(None)
    }

    fn rest_of_line(&mut self, first: Token) -> Option<Vec<Token>> {
        let continues = |token: &Token| !token.starts_line && token.kind != Kind::Unterminated;
        let mut line = vec![first];
        while let Some(token) = self.open.last_mut()?.tokens.next_if(continues) {
            self.spend(&token)?;
            line.push(token);
        }
        Some(line)
    }

    fn directive(&mut self, line: &[Token], is_live: bool) -> Option<DirectiveKind> {
        const NAMES: [&str; 11] = [
            "if", "ifdef", "ifndef", "elif", "else", "endif", "define", "undef", "include",
            "error", "pragma",
        ];
        let (name, rest, span) = (text_at(line, 1), line.get(2..).unwrap_or(&[]), span_of(line));
        let mut kind = DirectiveKind::Other;
        match name {
            "if" | "ifdef" | "ifndef" => {
                let holds = is_live && self.holds(name, rest, span)?;
                let is_settled = holds || !is_live;
                let conditional = Conditional { span, is_live: holds, is_settled, has_else: false };
                self.open.last_mut()?.conditionals.push(conditional);
            }
            "elif" | "else" | "endif" => self.continue_conditional(name, rest, span)?,
            _ if !is_live => return Some(kind),
            "define" => self.define(rest, span)?,
            "undef" => {
                let name = self.macro_name(rest, span)?;
                self.macros.remove(&name);
            }
            "include" => kind = self.include(rest, span)?,
            "pragma" => kind = self.pragma(line),
            "error" => return self.findings.error(Code::ErrorDirective, span, spell(line)),
            "warning" => {
                self.findings.add(Diagnostic::warning(Code::WarningDirective, span, spell(line)));
            }
            "" | "line" | "ident" | "include_next" => {}
            _ if line[1].kind == Kind::Number => {}
            _ => {
                let message = format!("`#{name}` is not a directive");
                let error = Diagnostic::error(Code::Directive, line[1].span, message);
                return self.findings.refuse(suggest(error, name, NAMES));
            }
        }
        self.output.directives.push(Directive {
            span,
            kind: kind.clone(),
            is_at_file_scope: self.open_braces == 0,
        });
        Some(kind)
    }

    fn continue_conditional(&mut self, name: &str, rest: &[Token], span: Span) -> Option<()> {
        let Some(mut conditional) = self.open.last_mut()?.conditionals.pop() else {
            return self.findings.error(Code::Directive, span, format!("`#{name}` without `#if`"));
        };
        if name == "endif" {
            return Some(());
        }
        if conditional.has_else {
            return self.findings.error(Code::Directive, span, format!("`#{name}` after `#else`"));
        }
        conditional.has_else = name == "else";
        conditional.is_live =
            !conditional.is_settled && (conditional.has_else || self.holds(name, rest, span)?);
        conditional.is_settled |= conditional.is_live;
        self.open.last_mut()?.conditionals.push(conditional);
        Some(())
    }

    fn macro_name(&mut self, tokens: &[Token], directive: Span) -> Option<Rc<str>> {
        match tokens.first() {
            Some(name) if name.kind == Kind::Name => Some(name.text.clone()),
            _ => self.findings.error(Code::Directive, directive, "expected the name of a macro"),
        }
    }

    fn pragma(&mut self, line: &[Token]) -> DirectiveKind {
        let saved_name = || Rc::<str>::from(text_at(line, 4).trim_matches('"'));
        match text_at(line, 2) {
            "once" => {
                self.read_once.extend(self.open.last().map(|file| headers::identity(&file.path)));
                return DirectiveKind::PragmaOnce;
            }
            "gtclang" => return DirectiveKind::PragmaGtclang,
            "push_macro" => {
                let definition = self.macros.get(&saved_name()).cloned();
                self.saved_macros.entry(saved_name()).or_default().push(definition);
            }
            "pop_macro" => match self.saved_macros.get_mut(&saved_name()).and_then(Vec::pop) {
                Some(Some(definition)) => drop(self.macros.insert(saved_name(), definition)),
                Some(None) => drop(self.macros.remove(&saved_name())),
                None => {}
            },
            _ => {}
        }
        DirectiveKind::Other
    }

    /// Reads the rest of `_Pragma("...")`, which yields a token if it is meant for gtclang.
    fn pragma_operator(&mut self, keyword: Token) -> Option<Option<Token>> {
        match [self.next_expanded()?, self.next_expanded()?, self.next_expanded()?] {
            [Some(open), Some(text), Some(close)] if open.is("(") && close.is(")") => {
                let text = text.text.trim_matches(['"', ' ']);
                let (span, site) = (keyword.span.to(close.span), keyword.site.to(close.site));
                let pragma = Token { span, site, ..keyword.respelled(Kind::Pragma, text) };
                Some(text.starts_with("gtclang ").then_some(pragma))
            }
            _ => self.findings.error(Code::Directive, keyword.span, "expected `_Pragma(\"...\")`"),
        }
    }
}
