//! Tokens and names, shared by the textual forms of the IRs and of schedules.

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

/// Reads tokens on demand. White space and `//` comments separate them.
pub struct Cursor<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
    /// Where the last token ended.
    end: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: FileId, text: &'a str) -> Cursor<'a> {
        let mut cursor = Cursor { file, text, at: 0, end: 0, depth: 0 };
        cursor.advance(if text.starts_with('\u{feff}') { 3 } else { 0 });
        cursor
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn advance(&mut self, bytes: usize) {
        self.end = self.at + bytes;
        let mut rest = self.text[self.end..].trim_start();
        while rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
        }
        self.at = self.text.len() - rest.len();
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// The next word or punctuation mark.
    pub fn peek(&self) -> &'a str {
        let rest = self.rest();
        let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        &rest[..word.max(rest.chars().next().map_or(0, char::len_utf8))]
    }

    /// The place of the next token.
    pub fn here(&self) -> Span {
        Span::new(self.file, self.at..self.at + self.peek().len())
    }

    /// From `start` to the last token read.
    pub fn since(&self, start: Span) -> Span {
        Span { end: (self.end as u32).max(start.start), ..start }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let splits_word = token.ends_with(is_word)
            && self.rest().get(token.len()..).is_some_and(|after| after.starts_with(is_word));
        let found = self.rest().starts_with(token) && !splits_word;
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parse<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Parse<T> {
        let found = match self.peek() {
            "" => "the end of the file".to_owned(),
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
        let Some(quoted) = rest.strip_prefix('"') else {
            return self.word("a name", |word| word.starts_with(is_word).then(|| word.to_owned()));
        };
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
        if self.depth <= limits::NESTING {
            return Ok(());
        }
        let message = format!("more than {} levels of nesting", limits::NESTING);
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
