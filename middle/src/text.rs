//! The tokeniser of foehn's own notations, and the names that the textual IRs print.
//!
//! A [`Notation`] says what a token is, and a parser pulls tokens from a [`Cursor`]. C and C++ have
//! a lexer of their own, in the preprocessor.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::scalar::{Constant, Scalar};
use crate::source::{FileId, Span};

/// Boxed, to keep the frames of recursive parsers small.
pub type Parse<T> = Result<T, Box<Diagnostic>>;

/// A name after a sigil, in quotes if it is not a plain word.
pub struct Symbol<'a>(pub char, pub &'a str);

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Symbol(sigil, name) = *self;
        if !name.is_empty() && name.chars().all(is_word) {
            return write!(f, "{sigil}{name}");
        }
        let escaped = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        write!(f, "{sigil}\"{escaped}\"")
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

/// Hands out distinct labels: `x`, `x.1`, `x.2` for a name, and `0`, `1`, `2` for the nameless.
#[derive(Clone, Default)]
pub struct Labels(FxHashMap<String, usize>);

impl Labels {
    pub fn fresh(&mut self, name: Option<&str>) -> String {
        let count = self.0.entry(name.unwrap_or_default().to_owned()).or_default();
        *count += 1;
        match (name, *count - 1) {
            (None | Some(""), number) => number.to_string(),
            (Some(name), 0) if Labels::name(name) == Some(name) => name.to_owned(),
            (Some(name), number) => format!("{name}.{number}"),
        }
    }

    /// The name that a label was made from.
    pub fn name(label: &str) -> Option<&str> {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        match label.rsplit_once('.') {
            Some((name, number)) if !name.is_empty() && is_number(number) => Some(name),
            _ => (!is_number(label)).then_some(label),
        }
    }
}

/// How the text of one notation falls into tokens: words, numbers such as `1.5e-3`, and marks.
pub struct Notation {
    /// What starts a comment, which runs to the end of its line.
    pub comments: &'static [&'static str],
    /// The marks of several characters. Any other character is a mark by itself.
    pub marks: &'static [&'static str],
    pub is_word: fn(char) -> bool,
    /// How deep [`Cursor::enter`] may go.
    pub nesting: usize,
}

impl Notation {
    /// That of the IRs and of schedules, where a word may hold dots.
    pub const IR: Notation =
        Notation { comments: &["//"], marks: &[], is_word, nesting: limits::NESTING };

    fn token_length(&self, text: &str) -> usize {
        let number = number_length(text);
        let word = text.len() - text[number..].trim_start_matches(self.is_word).len();
        let mark = || self.marks.iter().find(|mark| text.starts_with(**mark)).map(|it| it.len());
        match word {
            0 => mark().unwrap_or_else(|| text.chars().next().map_or(0, char::len_utf8)),
            _ => word,
        }
    }
}

/// The length of a leading `12`, `.5` or `1.5e-3`. In `0..n` the dots are no part of it.
fn number_length(text: &str) -> usize {
    fn digits(text: &str) -> Option<&str> {
        Some(text.trim_start_matches(|c: char| c.is_ascii_digit()))
            .filter(|it| it.len() < text.len())
    }
    let Some(mut rest) = digits(text.strip_prefix('.').unwrap_or(text)) else { return 0 };
    if let Some(fraction) = rest.strip_prefix('.').filter(|it| !it.starts_with('.')) {
        rest = digits(fraction).unwrap_or(fraction);
    }
    let exponent =
        rest.strip_prefix(['e', 'E']).and_then(|it| digits(it.strip_prefix(['+', '-'])?));
    text.len() - exponent.unwrap_or(rest).len()
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// Empty at the end.
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn is_number(self) -> bool {
        number_length(self.text) > 0
    }

    pub fn error(self, code: Code, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(code, self.span, message))
    }
}

/// Reads tokens on demand. White space and comments separate them. A clone looks ahead.
#[derive(Clone)]
pub struct Cursor<'a> {
    notation: &'static Notation,
    file: FileId,
    text: &'a str,
    /// Where the next token starts.
    at: usize,
    /// Where the last token ended.
    end: usize,
    depth: usize,
    /// What to call the end of the text.
    ending: &'static str,
}

const LINE_ENDS: [char; 2] = ['\n', '\r'];

impl<'a> Cursor<'a> {
    /// Reads [`Notation::IR`].
    pub fn new(file: FileId, text: &'a str) -> Cursor<'a> {
        Cursor::with_notation(&Notation::IR, file, text)
    }

    pub fn with_notation(notation: &'static Notation, file: FileId, text: &'a str) -> Cursor<'a> {
        let ending = "the end of the file";
        let mut cursor = Cursor { notation, file, text, at: 0, end: 0, depth: 0, ending };
        cursor.advance(0);
        cursor
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn advance(&mut self, bytes: usize) {
        let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
        self.end = self.at + bytes;
        let mut rest = self.text[self.end..].trim_start_matches(is_blank);
        while self.notation.comments.iter().any(|start| rest.starts_with(start)) {
            rest = rest.split_once(LINE_ENDS).map_or("", |it| it.1).trim_start_matches(is_blank);
        }
        self.at = self.text.len() - rest.len();
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// Whether the end of a line, or of the text, comes before the next token.
    pub fn is_at_line_end(&self) -> bool {
        self.is_at_end() || self.text[self.end..self.at].contains(LINE_ENDS)
    }

    /// The text of the next token.
    pub fn peek(&self) -> &'a str {
        &self.rest()[..self.notation.token_length(self.rest())]
    }

    /// The place of the next token.
    pub fn here(&self) -> Span {
        Span::new(self.file, self.at..self.at + self.peek().len())
    }

    /// The next token, which stays unread.
    pub fn token(&self) -> Token<'a> {
        Token { text: self.peek(), span: self.here() }
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.token();
        if !self.is_at_end() {
            self.advance(token.text.len());
        }
        token
    }

    /// All tokens from here on, which stay unread.
    pub fn ahead(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let mut scout = self.clone();
        std::iter::from_fn(move || (!scout.is_at_end()).then(|| scout.take()))
    }

    /// Takes the next token and the rest of its line, as a cursor that ends there.
    pub fn line(&mut self) -> Cursor<'a> {
        let at = self.at;
        self.take();
        while !self.is_at_line_end() {
            self.take();
        }
        let text = &self.text[..self.end.max(at)];
        Cursor { text, at, end: at, ending: "the end of the line", ..*self }
    }

    /// From `start` to the last token read.
    pub fn since(&self, start: Span) -> Span {
        Span { end: (self.end as u32).max(start.start), ..start }
    }

    /// Reads `text` if the next tokens spell it. It never splits a token.
    pub fn eat(&mut self, text: &str) -> bool {
        let is_word = self.notation.is_word;
        let is_there = self.rest().strip_prefix(text).is_some_and(|after| {
            text.len() >= self.peek().len()
                && !(text.ends_with(is_word) && after.starts_with(is_word))
        });
        if is_there {
            self.advance(text.len());
        }
        is_there
    }

    pub fn expect(&mut self, token: &str) -> Parse<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Parse<T> {
        let found = match self.peek() {
            "" => self.ending.to_owned(),
            token => format!("`{}`", token.chars().take(40).collect::<String>().escape_debug()),
        };
        self.fail(self.here(), format!("expected {what}, found {found}"))
    }

    pub fn fail<T>(&self, span: Span, message: impl Into<String>) -> Parse<T> {
        Err(Box::new(Diagnostic::error(Code::Syntax, span, message)))
    }

    /// Reads the next token if `meaning` has one for it.
    pub fn word<T>(&mut self, what: &str, meaning: impl FnOnce(&str) -> Option<T>) -> Parse<T> {
        let token = self.peek();
        let Some(value) = meaning(token) else { return self.expected(what) };
        self.advance(token.len());
        Ok(value)
    }

    /// Reads a word that is no number.
    pub fn name(&mut self, what: &str) -> Parse<Token<'a>> {
        let is_name = self.peek().starts_with(self.notation.is_word) && !self.token().is_number();
        if is_name { Ok(self.take()) } else { self.expected(what) }
    }

    pub fn scalar(&mut self) -> Parse<Scalar> {
        self.word("a scalar type", Scalar::from_name)
    }

    pub fn integer<T: TryFrom<i64>>(&mut self) -> Parse<T> {
        let sign = if self.eat("-") { "-" } else { "" };
        self.word("an integer", |digits| {
            format!("{sign}{digits}").parse::<i64>().ok()?.try_into().ok()
        })
    }

    pub fn constant(&mut self, ty: Scalar) -> Parse<Constant> {
        let rest = self.rest();
        let length = rest.find(|c| !is_word(c) && c != '-' && c != '+').unwrap_or(rest.len());
        let Some(constant) = Constant::parse(ty, &rest[..length]) else {
            return self.expected(&format!("a value of type `{ty}`"));
        };
        self.advance(length);
        Ok(constant)
    }

    /// Reads a [`Symbol`].
    pub fn symbol(&mut self, sigil: char) -> Parse<String> {
        let Some(rest) = self.rest().strip_prefix(sigil) else {
            return self.expected(&format!("a name that starts with `{sigil}`"));
        };
        self.at += 1;
        if rest.starts_with('"') {
            return self.quoted();
        }
        self.word("a name", |word| word.starts_with(is_word).then(|| word.to_owned()))
    }

    /// Reads text in quotes, where `\n` is the end of a line and `\` protects any other character.
    pub fn quoted(&mut self) -> Parse<String> {
        let rest = self.rest();
        let Some(quoted) = rest.strip_prefix('"') else { return self.expected("text in quotes") };
        let mut name = String::new();
        let mut chars = quoted.chars();
        loop {
            match chars.next() {
                Some('"') => break,
                Some('\\') => name.extend(chars.next().map(|c| if c == 'n' { '\n' } else { c })),
                Some('\n') | None => return self.fail(self.here(), "this quote is never closed"),
                Some(c) => name.push(c),
            }
        }
        self.advance(rest.len() - chars.as_str().len());
        Ok(name)
    }

    /// Reads a first line such as `foehn_ir 1`.
    pub fn header(&mut self, format: &str, version: u32) -> Parse<()> {
        self.expect(format)?;
        let at = self.here();
        match self.integer::<u32>()? {
            found if found == version => Ok(()),
            found => self.fail(at, format!("this foehn reads version {version}, not {found}")),
        }
    }

    /// Counts one level of nesting until [`Cursor::leave`].
    pub fn enter(&mut self) -> Parse<()> {
        self.depth += 1;
        if self.depth <= self.notation.nesting {
            return Ok(());
        }
        let message = format!("more than {} levels of nesting", self.notation.nesting);
        Err(Box::new(Diagnostic::error(Code::Limit, self.here(), message)))
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Steps through a list with commas: whether another item stands before `close`.
    pub fn next_item(&mut self, is_first: bool, close: &str) -> Parse<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if !is_first && !self.eat(",") {
            return self.expected(&format!("`,` or `{close}`"));
        }
        Ok(true)
    }
}

/// Displays items with commas between them.
pub fn commas<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
