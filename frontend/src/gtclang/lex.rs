//! Splits text into the preprocessing tokens of C++14.

use std::rc::Rc;

use foehn_middle::source::{FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or a keyword.
    Name,
    Number,
    Character,
    String,
    Punctuation,
    /// A whole `#pragma gtclang` line.
    Pragma,
    /// A comment or raw string that runs into the end of the file.
    Unterminated,
    /// Anything else. It is an error only inside a DSL block.
    Other,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    /// Where a caret should point. For a token from the body of a macro, that is the invocation.
    pub span: Span,
    /// The text that the token stands for: itself, or the outermost macro invocation.
    pub site: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// It named a macro during that macro's own expansion, and is never expanded.
    pub is_painted: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn respelled(&self, kind: Kind, text: &str) -> Token {
        Token { kind, text: text.into(), is_painted: false, ..self.clone() }
    }

    /// Turns `and`, `not` and their kin into the operators that they stand for.
    pub fn with_plain_operators(self) -> Token {
        let operator = match &*self.text {
            "and" => "&&",
            "or" => "||",
            "not" => "!",
            "not_eq" => "!=",
            "bitand" => "&",
            "bitor" => "|",
            "xor" => "^",
            "compl" => "~",
            "and_eq" => "&=",
            "or_eq" => "|=",
            "xor_eq" => "^=",
            _ => return self,
        };
        self.respelled(Kind::Punctuation, operator)
    }
}

/// The tokens of one text, made as they are asked for.
pub struct Lexer {
    file: FileId,
    /// The text without its line splices.
    text: String,
    /// For each splice, its place in `text` and the bytes removed up to there.
    splices: Vec<(usize, usize)>,
    at: usize,
}

impl Lexer {
    pub fn new(file: FileId, source: &str) -> Lexer {
        let (mut text, mut splices, mut rest) = (String::new(), Vec::new(), source);
        while let Some((before, after)) = rest.split_once('\\') {
            text.push_str(before);
            rest = after;
            match after.trim_start_matches([' ', '\t', '\r']).strip_prefix('\n') {
                Some(next_line) => {
                    rest = next_line;
                    splices.push((text.len(), source.len() - rest.len() - text.len()));
                }
                None => text.push('\\'),
            }
        }
        text.push_str(rest);
        Lexer { file, text, splices, at: 0 }
    }

    /// Skips white space and comments, and tells whether a line ended.
    fn skip_space(&mut self) -> bool {
        let mut line_ended = false;
        loop {
            let rest = &self.text[self.at..];
            self.at += match rest.chars().next() {
                Some(space) if space.is_whitespace() || space == '\u{feff}' => {
                    line_ended |= space == '\n';
                    space.len_utf8()
                }
                _ if rest.starts_with("//") => line_length(rest),
                _ => match rest.strip_prefix("/*").and_then(|comment| comment.find("*/")) {
                    Some(length) => length + 4,
                    None => return line_ended,
                },
            };
        }
    }

    fn original_position(&self, at: usize) -> usize {
        let passed = self.splices.partition_point(|&(place, _)| place <= at);
        at + passed.checked_sub(1).map_or(0, |last| self.splices[last].1)
    }
}

impl Iterator for Lexer {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let previous_end = self.at;
        let starts_line = self.skip_space() || previous_end == 0;
        let start = self.at;
        let (kind, length) = scan(&self.text[start..])?;
        self.at += length;
        let range = self.original_position(start)..self.original_position(self.at - 1) + 1;
        let span = Span::new(self.file, range);
        let text = match &self.text[start..self.at] {
            "<%" => "{",
            "%>" => "}",
            "<:" => "[",
            ":>" => "]",
            "%:" => "#",
            "%:%:" => "##",
            text => text,
        };
        let (text, follows_space) = (text.into(), start > previous_end);
        Some(Token { kind, text, span, site: span, starts_line, follows_space, is_painted: false })
    }
}

/// The kind and length of the token that starts `text`.
pub fn scan(text: &str) -> Option<(Kind, usize)> {
    // Longest first.
    const PUNCTUATION: [&str; 31] = [
        "%:%:", "<<=", ">>=", "...", "->*", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==",
        "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "<%", "%>", "<:",
        ":>", "%:",
    ];
    let first = text.chars().next()?;
    Some(match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'/', b'*', ..] => (Kind::Unterminated, text.len()),
        [b'<', b':', b':', ..] => (Kind::Punctuation, 1),
        _ if is_name_character(first) => {
            let length = text.find(|c| !is_name_character(c)).unwrap_or(text.len());
            match (&text[..length], text.as_bytes().get(length)) {
                ("R" | "LR" | "uR" | "UR" | "u8R", Some(b'"')) => raw_string(text, length),
                ("L" | "u" | "U" | "u8", Some(b'"' | b'\'')) => quoted(text, length),
                _ => (Kind::Name, length),
            }
        }
        _ if "{}[]()#;:?.+-*/%^&|~!=<>,".contains(first) => {
            let long = PUNCTUATION.iter().find(|&&symbol| text.starts_with(symbol));
            (Kind::Punctuation, long.map_or(1, |symbol| symbol.len()))
        }
        _ => (Kind::Other, first.len_utf8()),
    })
}

pub fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let mut at = 0;
    loop {
        at += match text.as_bytes()[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', next, ..] if next.is_ascii_alphanumeric() => 1,
            [byte, ..] if byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_' => 1,
            _ => return at,
        };
    }
}

fn quoted(text: &str, opening: usize) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let kind = if bytes[opening] == b'"' { Kind::String } else { Kind::Character };
    let mut at = opening + 1;
    loop {
        at += match bytes[at..] {
            [] | [b'\n', ..] => return (Kind::Other, at),
            [b'\\', b'\\' | b'"' | b'\'', ..] => 2,
            [byte, ..] if byte == bytes[opening] => return (kind, at + 1),
            _ => 1,
        };
    }
}

fn raw_string(text: &str, opening: usize) -> (Kind, usize) {
    const LONGEST_DELIMITER: usize = 16;
    let rest = &text[opening + 1..];
    let Some(length) = rest.bytes().take(LONGEST_DELIMITER + 1).position(|byte| byte == b'(')
    else {
        return quoted(text, opening);
    };
    let closing = format!("){}\"", &rest[..length]);
    match rest[length..].find(&closing) {
        Some(at) => (Kind::String, opening + 1 + length + at + closing.len()),
        None => (Kind::Unterminated, text.len()),
    }
}
