//! The words, formulas and conditions that scripts, specifications and sketches share.

use foehn_middle::affine::{Cond, Expr};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};

use crate::Result;

/// Brackets inside one another.
const NESTING: usize = 64;

#[derive(Clone, Debug)]
pub struct Word {
    /// Empty at the end.
    pub text: String,
    pub span: Span,
    pub starts_line: bool,
}

impl Word {
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }

    pub fn is_number(&self) -> bool {
        self.text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(code, self.span, message).into()
    }
}

/// Gives a name its value in a formula.
pub type Names<'a> = &'a dyn Fn(&Word) -> Result<Expr>;

#[derive(Clone)]
pub struct Words {
    words: Vec<Word>,
    at: usize,
    depth: usize,
}

fn length_of_word(text: &str) -> usize {
    const PAIRS: [&str; 10] = [":=", "<=", ">=", "==", "!=", "&&", "||", "..", "//", "/*"];
    let run = |from: usize, test: fn(char) -> bool| {
        text[from..].find(|c| !test(c)).map_or(text.len(), |at| from + at)
    };
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let digits = |from| run(from, |c| c.is_ascii_digit());
    if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        let mut end = digits(0);
        if text[end..].starts_with('.') && !text[end..].starts_with("..") {
            end = digits(end + 1);
        }
        let exponent = ["e-", "e+", "E-", "E+"].iter().any(|it| text[end..].starts_with(it));
        return run(if exponent { end + 2 } else { end }, is_part);
    }
    match run(0, is_part) {
        0 if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
        0 => text.chars().next().map_or(0, char::len_utf8),
        length => length,
    }
}

impl Words {
    /// A comment runs from `#` or `//` to the end of its line.
    pub fn new(file: FileId, text: &str) -> Words {
        let (mut words, mut at, mut starts_line) = (Vec::<Word>::new(), 0, true);
        while let Some(c) = text[at..].chars().next() {
            let rest = &text[at..];
            if c.is_whitespace() || c == '\u{feff}' {
                starts_line |= matches!(c, '\n' | '\r');
                at += c.len_utf8();
            } else if c == '#' || rest.starts_with("//") {
                at += rest.find(['\n', '\r']).unwrap_or(rest.len());
            } else {
                let end = at + length_of_word(rest);
                words.push(Word {
                    text: text[at..end].into(),
                    span: Span::new(file, at..end),
                    starts_line,
                });
                (at, starts_line) = (end, false);
            }
        }
        let end = words.last().map_or(0, |last| last.span.end as usize);
        words.push(Word {
            text: String::new(),
            span: Span::new(file, end..end),
            starts_line: true,
        });
        Words { words, at: 0, depth: 0 }
    }

    /// Takes the rest of the line.
    pub fn line(&mut self) -> Words {
        let mut words = vec![self.next()];
        while !self.peek().starts_line {
            words.push(self.next());
        }
        let span = Span { start: self.last().end, ..self.last() };
        words.push(Word { text: String::new(), span, starts_line: true });
        Words { words, at: 0, depth: 0 }
    }

    pub fn peek(&self) -> &Word {
        self.ahead(0)
    }

    pub fn ahead(&self, count: usize) -> &Word {
        &self.words[(self.at + count).min(self.words.len() - 1)]
    }

    pub fn holds(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.text == text)
    }

    pub fn is_done(&self) -> bool {
        self.peek().text.is_empty()
    }

    pub fn next(&mut self) -> Word {
        let word = self.peek().clone();
        self.at += usize::from(!self.is_done());
        word
    }

    /// The place of the word just taken.
    pub fn last(&self) -> Span {
        self.words[self.at.saturating_sub(1)].span
    }

    pub fn whole(&self) -> Span {
        self.words[0].span.to(self.words[self.words.len() - 1].span)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.peek().text == text;
        self.at += usize::from(is_there);
        is_there
    }

    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        let found = if self.is_done() {
            String::new()
        } else {
            format!(", not `{}`", self.peek().text.escape_debug())
        };
        self.peek().error(Code::Syntax, format!("expected {what}{found}"))
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self, what: &str) -> Result<Word> {
        if self.peek().is_name() { Ok(self.next()) } else { Err(self.expected(what)) }
    }

    pub fn integer(&mut self, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        match self.peek().text.parse::<i64>().map(|it| sign * it) {
            Ok(value) if range.contains(&value) => {
                self.next();
                Ok(value)
            }
            _ => Err(self.expected(&format!("a number from {} to {}", range.start(), range.end()))),
        }
    }

    /// Reads a file's version, which it may leave out.
    pub fn version(&mut self, keyword: &str) -> Result<()> {
        if self.eat(keyword) && !self.eat("1") {
            return Err(self
                .peek()
                .error(Code::Syntax, format!("this foehn reads only `{keyword} 1`")));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Words) -> Result<T>) -> Result<T> {
        if self.depth == NESTING {
            return Err(self
                .peek()
                .error(Code::Limit, format!("this is nested more than {NESTING} deep")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// An affine formula. `/` rounds down, and `%` is never negative.
    pub fn formula(&mut self, names: Names) -> Result<Expr> {
        let (start, mut sum) = (self.peek().span, self.product(names)?);
        while matches!(&*self.peek().text, "+" | "-") {
            sum = if self.next().text == "+" {
                sum + self.product(names)?
            } else {
                sum - self.product(names)?
            };
        }
        self.moderate(sum, start)
    }

    fn moderate(&self, value: Expr, start: Span) -> Result<Expr> {
        if value.magnitude() <= Expr::LARGEST {
            return Ok(value);
        }
        let message = format!("this holds a number beyond {}", Expr::LARGEST);
        Err(Diagnostic::error(Code::Limit, start.to(self.last()), message).into())
    }

    fn product(&mut self, names: Names) -> Result<Expr> {
        let (start, left) = (self.peek().span, self.factor(names)?);
        self.more_factors(left, start, names)
    }

    fn more_factors(&mut self, left: Expr, start: Span, names: Names) -> Result<Expr> {
        if !matches!(&*self.peek().text, "*" | "/" | "%") {
            return Ok(left);
        }
        let (operator, right) = (self.next().text, self.factor(names)?);
        let value = match (&*operator, left.as_constant(), right.as_constant()) {
            ("*", Some(factor), _) => right * factor,
            ("*", _, Some(factor)) => left * factor,
            ("/", _, Some(divisor @ 1..)) => left.floor(divisor),
            ("%", _, Some(divisor @ 1..)) => left.modulo(divisor),
            _ => {
                let why = if operator == "*" {
                    "one factor must be a number"
                } else {
                    "the divisor must be a positive number"
                };
                let error =
                    Diagnostic::error(Code::NotAffine, start.to(self.last()), "this is not affine");
                return Err(error.label(why).into());
            }
        };
        let value = self.moderate(value, start)?;
        self.nested(|words| words.more_factors(value, start, names))
    }

    fn factor(&mut self, names: Names) -> Result<Expr> {
        self.nested(|words| {
            if words.eat("-") {
                return Ok(-words.factor(names)?);
            }
            if words.eat("(") {
                let inner = words.formula(names)?;
                return words.expect(")").map(|()| inner);
            }
            if !words.peek().is_name() && !words.peek().is_number() {
                return Err(words.expected("a number or a name"));
            }
            if words.peek().is_number() {
                return words.integer(0..=Expr::LARGEST as i64).map(Expr::from);
            }
            let name = words.next();
            if !matches!(&*name.text, "min" | "max") || !words.eat("(") {
                return names(&name);
            }
            let all = words.formulas(names, ")")?;
            Ok(if name.text == "min" { Expr::least(all) } else { Expr::greatest(all) })
        })
    }

    /// One or more, with commas, and then the closing bracket.
    pub fn formulas(&mut self, names: Names, close: &str) -> Result<Vec<Expr>> {
        let mut all = vec![self.formula(names)?];
        while self.eat(",") {
            all.push(self.formula(names)?);
        }
        self.expect(close).map(|()| all)
    }

    /// `[i, j]`, `[i][j]` or nothing.
    pub fn subscripts(&mut self, names: Names) -> Result<Vec<Expr>> {
        let mut all = Vec::new();
        while self.eat("[") {
            all.extend(self.formulas(names, "]")?);
        }
        Ok(all)
    }

    /// Chains of comparisons, joined by `and`, `or` and their usual symbols.
    pub fn condition(&mut self, names: Names) -> Result<Cond> {
        let mut any = self.conjunction(names)?;
        while self.eat("or") || self.eat("||") {
            any = any.or(self.conjunction(names)?);
        }
        Ok(any)
    }

    fn conjunction(&mut self, names: Names) -> Result<Cond> {
        let mut all = self.comparison(names)?;
        while self.eat("and") || self.eat("&&") || self.eat(",") {
            all = all.and(self.comparison(names)?);
        }
        Ok(all)
    }

    fn comparison(&mut self, names: Names) -> Result<Cond> {
        for (open, close) in [("{", "}"), ("(", ")")] {
            if self.encloses_comparison() && self.eat(open) {
                let inner = self.nested(|words| words.condition(names))?;
                return self.expect(close).map(|()| inner);
            }
        }
        let (mut left, mut chain) = (self.formula(names)?, None);
        while let Some(operator) = comparison_operator(&self.peek().text) {
            self.next();
            let right = self.formula(names)?;
            let link = left.compare(operator, right.clone()).expect("it is a comparison");
            (left, chain) = (right, Some(chain.unwrap_or(Cond::TRUE).and(link)));
        }
        chain.ok_or_else(|| self.expected("a comparison"))
    }

    /// Whether the bracket ahead holds a condition, and not the start of a formula.
    fn encloses_comparison(&self) -> bool {
        let mut depth = 0;
        let inside = self.words[self.at..].iter().take_while(|word| {
            depth += i32::from(matches!(&*word.text, "(" | "{"))
                - i32::from(matches!(&*word.text, ")" | "}"));
            depth > 0
        });
        inside.into_iter().any(|word| comparison_operator(&word.text).is_some())
    }
}

fn comparison_operator(text: &str) -> Option<&'static str> {
    let spelled = if text == "=" { "==" } else { text };
    ["<", "<=", ">", ">=", "==", "!="].into_iter().find(|it| *it == spelled)
}

/// `a`, `b` and `c`, each in backquotes.
pub fn listed<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    let mut all: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match all.pop() {
        None => "none".into(),
        Some(last) if all.is_empty() => last,
        Some(last) => format!("{} and {last}", all.join(", ")),
    }
}
