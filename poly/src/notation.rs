//! The formulas and conditions that scripts, specifications and sketches share.

use std::ops::RangeInclusive;

use foehn_middle::affine::{Cond, Expr};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use foehn_middle::text::{Cursor, Notation, Token};

use crate::Result;

pub const NOTATION: Notation = Notation {
    comments: &["#", "//"],
    marks: &[":=", "<=", ">=", "==", "!=", "&&", "||", ".."],
    is_word: |c| c.is_ascii_alphanumeric() || c == '_',
    nesting: 64,
};

/// Gives a name its value in a formula.
pub type Names<'a> = &'a dyn Fn(Token) -> Result<Expr>;

pub fn is_at_name(cursor: &Cursor) -> bool {
    cursor.clone().name("a name").is_ok()
}

/// Whether the token after the next is this one.
pub fn is_second(cursor: &Cursor, text: &str) -> bool {
    cursor.ahead().nth(1).is_some_and(|it| it.text == text)
}

pub fn integer(cursor: &mut Cursor, range: RangeInclusive<i64>) -> Result<i64> {
    let sign = if cursor.eat("-") { -1 } else { 1 };
    let what = format!("a number from {} to {}", range.start(), range.end());
    cursor.word(&what, |it| Some(sign * it.parse::<i64>().ok()?).filter(|it| range.contains(it)))
}

/// Reads a file's version, which it may leave out.
pub fn version(cursor: &mut Cursor, keyword: &str) -> Result<()> {
    if cursor.peek() == keyword { cursor.header(keyword, 1) } else { Ok(()) }
}

pub fn nested<T>(cursor: &mut Cursor, read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
    cursor.enter()?;
    let result = read(cursor);
    cursor.leave();
    result
}

/// An affine formula. `/` rounds down, and `%` is never negative.
pub fn formula(cursor: &mut Cursor, names: Names) -> Result<Expr> {
    let (start, mut sum) = (cursor.here(), product(cursor, names)?);
    while matches!(cursor.peek(), "+" | "-") {
        sum = if cursor.take().text == "+" {
            sum + product(cursor, names)?
        } else {
            sum - product(cursor, names)?
        };
    }
    moderate(cursor, sum, start)
}

fn moderate(cursor: &Cursor, value: Expr, start: Span) -> Result<Expr> {
    if value.magnitude() <= Expr::LARGEST {
        return Ok(value);
    }
    let message = format!("this holds a number beyond {}", Expr::LARGEST);
    Err(Diagnostic::error(Code::Limit, cursor.since(start), message).into())
}

fn product(cursor: &mut Cursor, names: Names) -> Result<Expr> {
    let (start, left) = (cursor.here(), factor(cursor, names)?);
    more_factors(cursor, left, start, names)
}

fn more_factors(cursor: &mut Cursor, left: Expr, start: Span, names: Names) -> Result<Expr> {
    if !matches!(cursor.peek(), "*" | "/" | "%") {
        return Ok(left);
    }
    let (operator, right) = (cursor.take().text, factor(cursor, names)?);
    let value = match (operator, left.as_constant(), right.as_constant()) {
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
                Diagnostic::error(Code::NotAffine, cursor.since(start), "this is not affine");
            return Err(error.label(why).into());
        }
    };
    let value = moderate(cursor, value, start)?;
    nested(cursor, |cursor| more_factors(cursor, value, start, names))
}

fn factor(cursor: &mut Cursor, names: Names) -> Result<Expr> {
    nested(cursor, |cursor| {
        if cursor.eat("-") {
            return Ok(-factor(cursor, names)?);
        }
        if cursor.eat("(") {
            let inner = formula(cursor, names)?;
            return cursor.expect(")").map(|()| inner);
        }
        if !is_at_name(cursor) && !cursor.token().is_number() {
            return cursor.expected("a number or a name");
        }
        if cursor.token().is_number() {
            return integer(cursor, 0..=Expr::LARGEST as i64).map(Expr::from);
        }
        let name = cursor.take();
        if !matches!(name.text, "min" | "max") || !cursor.eat("(") {
            return names(name);
        }
        let all = formulas(cursor, names, ")")?;
        Ok(if name.text == "min" { Expr::least(all) } else { Expr::greatest(all) })
    })
}

/// One or more, with commas, and then the closing bracket.
pub fn formulas(cursor: &mut Cursor, names: Names, close: &str) -> Result<Vec<Expr>> {
    let mut all = vec![formula(cursor, names)?];
    while cursor.eat(",") {
        all.push(formula(cursor, names)?);
    }
    cursor.expect(close).map(|()| all)
}

/// `[i, j]`, `[i][j]` or nothing.
pub fn subscripts(cursor: &mut Cursor, names: Names) -> Result<Vec<Expr>> {
    let mut all = Vec::new();
    while cursor.eat("[") {
        all.extend(formulas(cursor, names, "]")?);
    }
    Ok(all)
}

/// Chains of comparisons, joined by `and`, `or` and their usual symbols.
pub fn condition(cursor: &mut Cursor, names: Names) -> Result<Cond> {
    let mut any = conjunction(cursor, names)?;
    while cursor.eat("or") || cursor.eat("||") {
        any = any.or(conjunction(cursor, names)?);
    }
    Ok(any)
}

fn conjunction(cursor: &mut Cursor, names: Names) -> Result<Cond> {
    let mut all = comparison(cursor, names)?;
    while cursor.eat("and") || cursor.eat("&&") || cursor.eat(",") {
        all = all.and(comparison(cursor, names)?);
    }
    Ok(all)
}

fn comparison(cursor: &mut Cursor, names: Names) -> Result<Cond> {
    for (open, close) in [("{", "}"), ("(", ")")] {
        if encloses_comparison(cursor) && cursor.eat(open) {
            let inner = nested(cursor, |cursor| condition(cursor, names))?;
            return cursor.expect(close).map(|()| inner);
        }
    }
    let (mut left, mut chain) = (formula(cursor, names)?, None);
    while let Some(operator) = comparison_operator(cursor.peek()) {
        cursor.take();
        let right = formula(cursor, names)?;
        let link = left.compare(operator, right.clone()).expect("it is a comparison");
        (left, chain) = (right, Some(chain.unwrap_or(Cond::TRUE).and(link)));
    }
    chain.map_or_else(|| cursor.expected("a comparison"), Ok)
}

/// Whether the bracket ahead holds a condition, and not the start of a formula.
fn encloses_comparison(cursor: &Cursor) -> bool {
    let mut depth = 0;
    let inside = cursor.ahead().take_while(|token| {
        depth +=
            i32::from(matches!(token.text, "(" | "{")) - i32::from(matches!(token.text, ")" | "}"));
        depth > 0
    });
    inside.into_iter().any(|token| comparison_operator(token.text).is_some())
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
