//! Evaluates the condition of `#if`, in 64 bits as C++ does.

use foehn_middle::diagnostic::Code;
use foehn_middle::source::Span;

use super::Preprocessor;
use super::headers::Header;
use crate::gtclang::lex::{Kind, Token};
use crate::gtclang::tokens::text_at;
use crate::gtclang::{limits, literal};

impl Preprocessor<'_, '_> {
    pub(super) fn holds(&mut self, directive: &str, operand: &[Token], span: Span) -> Option<bool> {
        if let "ifdef" | "ifndef" = directive {
            let name = self.macro_name(operand, span)?;
            return Some(self.is_defined(&name) == (directive == "ifdef"));
        }
        let tokens = self.isolated(operand.to_vec(), span, Self::next_in_condition)?;
        let mut evaluator = Evaluator { tokens: &tokens, at: 0, depth: 0 };
        let fault = match evaluator.binary(0, true) {
            Ok(number) if evaluator.at == tokens.len() => return Some(number.bits != 0),
            Ok(_) => "expected an operator",
            Err(fault) => fault,
        };
        let place = tokens.get(evaluator.at).map_or(span, |token| token.span);
        self.findings.error(Code::Directive, place, format!("{fault} in `#{directive}`"))
    }

    fn is_defined(&self, name: &str) -> bool {
        self.macros.contains_key(name)
            || ["__has_include", "__LINE__", "__FILE__", "__COUNTER__"].contains(&name)
    }

    /// Like `next_expanded`, but answers `defined X`, `__has_include(X)` and their kin.
    fn next_in_condition(&mut self) -> Option<Option<Token>> {
        let keyword = match self.next_expanded()? {
            Some(token) if token.is("defined") || token.text.starts_with("__has_") => token,
            other => return Some(other.map(Token::with_plain_operators)),
        };
        let mut operand = Vec::from_iter(self.next_unexpanded()?);
        if text_at(&operand, 0) == "(" {
            operand.clear();
            loop {
                match self.next_unexpanded()? {
                    Some(token) if token.is(")") => break,
                    Some(token) => operand.push(token),
                    None => {
                        return self.findings.error(Code::Directive, keyword.span, "expected `)`");
                    }
                }
            }
        }
        let answer = match &*keyword.text {
            "defined" => {
                let name = self.macro_name(&operand, keyword.span)?;
                self.is_defined(&name)
            }
            "__has_include" => Header::spelled(&operand).is_some_and(|header| self.exists(&header)),
            _ => false,
        };
        Some(Some(keyword.respelled(Kind::Number, if answer { "1" } else { "0" })))
    }
}

#[derive(Clone, Copy)]
struct Number {
    bits: i64,
    is_unsigned: bool,
}

impl Number {
    fn signed(value: impl Into<i64>) -> Number {
        Number { bits: value.into(), is_unsigned: false }
    }
}

type Evaluation = Result<Number, &'static str>;

/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 11] = [
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Evaluator<'a> {
    tokens: &'a [Token],
    at: usize,
    depth: usize,
}

impl Evaluator<'_> {
    /// `is_used` is false in an operand that `&&`, `||` or `?:` passes over.
    fn binary(&mut self, loosest: usize, is_used: bool) -> Evaluation {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err("too much nesting");
        }
        let mut left = self.operand(is_used)?;
        loop {
            let operator = text_at(self.tokens, self.at);
            let level = OPERATORS.iter().position(|level| level.contains(&operator));
            let Some(level) = level.filter(|&level| level >= loosest) else { break };
            self.at += 1;
            let holds = left.bits != 0;
            left = if operator == "?" {
                let then = self.binary(0, is_used && holds)?;
                self.expect(":", "expected `:`")?;
                let otherwise = self.binary(0, is_used && !holds)?;
                let is_unsigned = then.is_unsigned || otherwise.is_unsigned;
                Number { is_unsigned, ..if holds { then } else { otherwise } }
            } else {
                let is_used = is_used && operator != if holds { "||" } else { "&&" };
                let right = self.binary(level + 1, is_used)?;
                if is_used && right.bits == 0 && matches!(operator, "/" | "%") {
                    return Err("division by zero");
                }
                apply(operator, left, right)
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, is_used: bool) -> Evaluation {
        let token = self.tokens.get(self.at).ok_or("expected a value")?;
        let number = match (token.kind, &*token.text) {
            (_, "(") => {
                self.at += 1;
                let inner = self.binary(0, is_used)?;
                return self.expect(")", "expected `)`").map(|()| inner);
            }
            (_, operator @ ("+" | "-" | "~" | "!")) => {
                self.at += 1;
                let operand = self.binary(OPERATORS.len(), is_used)?;
                return Ok(match operator {
                    "!" => Number::signed(operand.bits == 0),
                    "~" => Number { bits: !operand.bits, ..operand },
                    _ => apply(operator, Number::signed(0), operand),
                });
            }
            (Kind::Name, name) => Number::signed(name == "true"),
            (Kind::Number, text) => {
                let (value, is_unsigned) = literal::integer(text).ok_or("expected an integer")?;
                Number { bits: value as i64, is_unsigned }
            }
            (Kind::Character, text) => {
                Number::signed(literal::character(text).ok_or("expected an ASCII character")?)
            }
            _ => return Err("expected a value"),
        };
        self.at += 1;
        Ok(number)
    }

    fn expect(&mut self, text: &str, fault: &'static str) -> Result<(), &'static str> {
        if text_at(self.tokens, self.at) != text {
            return Err(fault);
        }
        self.at += 1;
        Ok(())
    }
}

fn apply(operator: &str, left: Number, right: Number) -> Number {
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !matches!(operator, "<<" | ">>"));
    let widen = |bits: i64| if is_unsigned { i128::from(bits as u64) } else { i128::from(bits) };
    let (x, y) = (widen(left.bits), widen(right.bits));
    let value = match operator {
        "||" => return Number::signed(x != 0 || y != 0),
        "&&" => return Number::signed(x != 0 && y != 0),
        "==" => return Number::signed(x == y),
        "!=" => return Number::signed(x != y),
        "<" => return Number::signed(x < y),
        "<=" => return Number::signed(x <= y),
        ">" => return Number::signed(x > y),
        ">=" => return Number::signed(x >= y),
        "|" => x | y,
        "^" => x ^ y,
        "&" => x & y,
        "<<" => x << (y & 63),
        ">>" => x >> (y & 63),
        "+" => x + y,
        "-" => x - y,
        "*" => x.wrapping_mul(y),
        "/" => x.checked_div(y).unwrap_or(0),
        _ => x.checked_rem(y).unwrap_or(0),
    };
    Number { bits: value as i64, is_unsigned }
}
