//! Respells statements so that tree-sitter-cpp reads them as a C++ compiler would.
//!
//! The grammar cannot know which names are types, so it takes `(a) - b` for a cast, `a * b;` for a
//! declaration and `a < b || c > (d)` for a template, and needs quadratic time to weigh the
//! readings of a long sum. Here that is known. Each type becomes `int`, each declared name `n`,
//! each region `while`, and each other name or literal `0_n`, which is only ever a value and may
//! stand left of `=`:
//!
//! ```text
//! vertical_region(k_start, k_end) { const double d = (a) - math::exp(b[i + 1]); }
//! while ( 0_n , 0_n ) { int n = ( 0_n ) - 0_n ( 0_n [ 0_n + 0_n ] ) ; }
//! ```

use std::ops::Range;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;

use super::Context;
use crate::gtclang::files::SUBSTITUTE;
use crate::gtclang::lex::{Kind, Token};
use crate::gtclang::syntax::{BaseType, Type};
use crate::gtclang::tokens::*;

pub const VALUE: &str = "0_n";
pub const DECLARED: &str = "n";
pub const TYPE: &str = "int";
pub const REGION: &str = "while";

pub struct Rewritten<'a> {
    /// A function whose body is the statements.
    pub text: String,
    pub words: Vec<Word<'a>>,
}

/// One token of the text.
pub struct Word<'a> {
    pub text: &'a str,
    pub position: usize,
    /// What it stands for; never empty.
    pub tokens: &'a [Token],
    /// It is `;`, `else`, a brace of a block, or the `)` that ends the head of an `if` or a region.
    pub precedes_statement: bool,
}

impl<'a> Rewritten<'a> {
    /// The word at or after a position in the text, or else the last.
    pub fn word_at(&self, position: usize) -> &Word<'a> {
        let index = self.words.partition_point(|word| word.position < position);
        &self.words[index.min(self.words.len() - 1)]
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let last = self.words.partition_point(|word| word.position < range.end).saturating_sub(1);
        span_of(self.word_at(range.start).tokens).to(span_of(self.words[last].tokens))
    }
}

pub fn rewrite<'a>(tokens: &'a [Token], context: &mut Context) -> Option<Rewritten<'a>> {
    let mut rewriter = Rewriter {
        context,
        rest: tokens,
        output: Rewritten { text: "void f() { ; ".into(), words: Vec::new() },
        open: Vec::new(),
        declaration_depth: None,
        expects_declarator: false,
        is_sound: true,
    };
    while !rewriter.rest.is_empty() && (rewriter.is_sound || !rewriter.context.findings.is_full()) {
        rewriter.step();
    }
    rewriter.output.text.push('}');
    rewriter.is_sound.then_some(rewriter.output)
}

#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    Block,
    /// Holds a condition or bounds.
    Head,
    /// The `(` of `for(auto k : {lo, hi})`, which is closed by `})`.
    RangeFor,
    Other,
}

struct Rewriter<'a, 'b, 'c> {
    context: &'b mut Context<'c>,
    rest: &'a [Token],
    output: Rewritten<'a>,
    open: Vec<Bracket>,
    /// How many brackets were open where the current declaration began.
    declaration_depth: Option<usize>,
    expects_declarator: bool,
    is_sound: bool,
}

impl<'a> Rewriter<'a, '_, '_> {
    fn emit(&mut self, text: &'a str, length: usize) {
        self.emit_word(text, length, false);
    }

    fn emit_word(&mut self, text: &'a str, length: usize, precedes_statement: bool) {
        let tokens;
        (tokens, self.rest) = self.rest.split_at(length);
        let position = self.output.text.len();
        self.output.words.push(Word { text, position, tokens, precedes_statement });
        self.output.text.extend([text, " "]);
    }

    fn step(&mut self) {
        let rest = self.rest;
        let previous = self.output.words.last().map_or("", |word| word.text);
        let starts_statement = self.output.words.last().is_none_or(|word| word.precedes_statement);
        let starts_condition = previous == "(" && self.open.last() == Some(&Bracket::Head);
        if (starts_statement || starts_condition)
            && let Some(length) = self.declaration_type()
        {
            (self.declaration_depth, self.expects_declarator) = (Some(self.open.len()), true);
            return self.emit(TYPE, length);
        }
        if self.expects_declarator
            && let Some(name) = name_at(rest, 0)
        {
            self.expects_declarator = false;
            self.context.declared.insert(name.text);
            return self.emit(DECLARED, 1);
        }
        if let Some(length) = self.cast_type() {
            return self.emit(TYPE, length);
        }
        if let Some(length) = range_for_length(rest) {
            self.emit(REGION, 1);
            self.open.push(Bracket::RangeFor);
            return self.emit("(", length - 1);
        }
        if let ("vertical_region" | "iteration_space", "(") = (text_at(rest, 0), text_at(rest, 1)) {
            return self.emit(REGION, 1);
        }
        if let Some((_, length)) = path(rest) {
            return self.emit(VALUE, type_argument(rest).map_or(length, |(_, length)| length));
        }
        if let ("this", "->", Some(_)) = (text_at(rest, 0), text_at(rest, 1), name_at(rest, 2)) {
            return self.emit(VALUE, 3);
        }
        match (rest[0].kind, &*rest[0].text) {
            (Kind::Number | Kind::Character | Kind::String, _) | (_, "true" | "false") => {
                self.emit(VALUE, 1);
            }
            (_, word @ ("if" | "return")) => self.emit(word, 1),
            (_, "else") => self.emit_word("else", 1, true),
            (Kind::Punctuation, "." | "->" | "->*" | "..." | "::" | "#" | "##") => self.refuse(),
            (Kind::Punctuation, symbol) => self.punctuation(symbol, previous, starts_statement),
            _ => self.refuse(),
        }
    }

    fn punctuation(&mut self, symbol: &'a str, previous: &str, starts_statement: bool) {
        let mut precedes_statement = false;
        match symbol {
            "(" if previous == "if" || previous == REGION => self.open.push(Bracket::Head),
            "{" if starts_statement => {
                self.open.push(Bracket::Block);
                precedes_statement = true;
            }
            "(" | "[" | "{" => self.open.push(Bracket::Other),
            ")" | "]" | "}" => match self.open.pop() {
                Some(Bracket::RangeFor) if text_at(self.rest, 1) == ")" => {
                    return self.emit_word(")", 2, true);
                }
                bracket => {
                    precedes_statement = matches!(bracket, Some(Bracket::Block | Bracket::Head));
                }
            },
            "," => self.expects_declarator = self.declaration_depth == Some(self.open.len()),
            ";" => precedes_statement = true,
            _ => {}
        }
        if precedes_statement {
            (self.declaration_depth, self.expects_declarator) = (None, false);
        }
        self.emit_word(symbol, 1, precedes_statement);
    }

    /// The length of the type that starts a declaration here.
    fn declaration_type(&self) -> Option<usize> {
        let (ty, mut length) = specified_type(self.rest)?;
        let BaseType::Named(path) = &ty.base else {
            return (!matches!(text_at(self.rest, length), "(" | "{")).then_some(length);
        };
        let is_known = !self.context.declared.contains(path.last())
            && ((self.context.is_scalar_type)(path) || path.last().starts_with("storage"));
        if is_known && matches!(text_at(self.rest, length), "*" | "&") {
            return Some(length);
        }
        if self.context.declared.contains(path.last()) && text_at(self.rest, length) == "<" {
            return None;
        }
        if path.simple().is_none() {
            length += angle_length(&self.rest[length..]).unwrap_or(0);
        }
        (ty.is_const || name_at(self.rest, length).is_some()).then_some(length)
    }

    /// The length of a type inside an expression, or of a whole `static_cast<T>`.
    fn cast_type(&self) -> Option<usize> {
        if self.rest[0].is("static_cast") {
            let (_, length) = specified_type(self.rest.get(2..)?)?;
            let is_whole = self.rest[1].is("<") && text_at(self.rest, 2 + length) == ">";
            return is_whole.then_some(length + 3);
        }
        let (ty, length) = specified_type(self.rest)?;
        let BaseType::Named(path) = &ty.base else { return Some(length) };
        let is_hidden = path.simple().is_some_and(|name| self.context.declared.contains(name));
        (!is_hidden && (self.context.is_scalar_type)(path)).then_some(length)
    }

    fn refuse(&mut self) {
        let token = &self.rest[0];
        let unsupported = |what: &str| {
            Diagnostic::error(
                Code::UnsupportedSyntax,
                token.span,
                format!("a stencil cannot use {what}"),
            )
        };
        let error = match (token.kind, &*token.text) {
            (Kind::Pragma, _) => {
                let message = "`#pragma gtclang` belongs before a stencil or stencil function";
                Diagnostic::error(Code::MisplacedPragma, token.span, message)
            }
            (Kind::Other, text) => {
                let message = match text.chars().next() {
                    _ if text.contains(['"', '\'']) => "this quotation is never closed".into(),
                    Some(SUBSTITUTE) => {
                        "this byte is not UTF-8, so only a comment can hold it".into()
                    }
                    first => format!("unexpected character {:?}", first.unwrap_or(' ')),
                };
                Diagnostic::error(Code::Syntax, token.span, message)
            }
            (_, "for" | "while" | "do") => unsupported("loops")
                .help("`vertical_region` sweeps over levels, and each statement over the plane"),
            (_, "switch") => unsupported("`switch`").help("use `if` and `else if`"),
            // These only come with a statement that is refused already.
            (_, "case" | "default" | "break" | "continue") if !self.is_sound => {
                return self.emit(VALUE, 1);
            }
            (_, text) => unsupported(&format!("`{text}` here")),
        };
        self.context.findings.add(error);
        self.is_sound = false;
        self.emit(VALUE, 1);
    }
}

/// The type in the `math::sqrt<double>` or `std::max<double>` that starts `tokens`, and the length
/// of the whole. Every parameter of these templates has that type.
pub fn type_argument(tokens: &[Token]) -> Option<(Type, usize)> {
    let (path, open) = path(tokens).filter(|(_, length)| text_at(tokens, *length) == "<")?;
    let [.., namespace, name] = &path.parts[..] else { return None };
    let is_uniform =
        namespace == "math" || (namespace == "std" && (name == "min" || name == "max"));
    let (ty, length) = specified_type(&tokens[open + 1..]).filter(|_| is_uniform)?;
    (text_at(tokens, open + 1 + length) == ">").then_some((ty, open + length + 2))
}

/// The length of the `for(auto k : {` that starts `tokens`.
fn range_for_length(tokens: &[Token]) -> Option<usize> {
    let (_, length) = specified_type(tokens.get(2..).filter(|_| tokens[0].is("for"))?)?;
    let name = 2 + length + usize::from(matches!(text_at(tokens, 2 + length), "&" | "&&"));
    let fits =
        tokens[1].is("(") && text_at(tokens, name + 1) == ":" && text_at(tokens, name + 2) == "{";
    fits.then_some(name + 3)
}
