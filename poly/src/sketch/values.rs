//! Reads the right side of an equation. Its operators are C's, and all its numbers are doubles.

use foehn_middle::affine::{Access, Cell, Piece, Writes};
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::Library;
use foehn_middle::text::{Cursor, Token};

use super::Equations;
use crate::Result;
use crate::notation;

const OPERATORS: [&str; 12] = ["+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "&&", "||"];

pub struct Value<'a> {
    pub equations: &'a mut Equations,
    pub indices: &'a [String],
    pub accesses: Vec<Access>,
    pub pieces: Vec<Piece>,
}

/// The name that C has for a function, and how many arguments it takes.
fn function(name: &str) -> Option<(&'static str, usize)> {
    let exact = [
        ("sqrt", 1),
        ("floor", 1),
        ("ceil", 1),
        ("fabs", 1),
        ("fmin", 2),
        ("fmax", 2),
        ("fmod", 2),
    ];
    let spelled = if matches!(name, "abs" | "min" | "max") { &format!("f{name}") } else { name };
    let known = exact.into_iter().find(|(it, _)| *it == spelled);
    known.or_else(|| Library::from_name(name).map(|it| (it.name(), it.arity())))
}

impl Value<'_> {
    fn put(&mut self, text: impl Into<String>) {
        self.pieces.push(Piece::Text(text.into()));
    }

    /// Operators keep their order, so C groups them as the user did. Comparisons give 0 or 1, and
    /// only a `?` may use that.
    pub fn read(&mut self, cursor: &mut Cursor) -> Result<()> {
        let mut comparison: Option<Token> = None;
        self.operand(cursor)?;
        while let Some(position) = OPERATORS.iter().position(|it| *it == cursor.peek()) {
            let operator = cursor.take();
            self.put(format!(" {} ", operator.text));
            comparison = comparison.or((position >= 4).then_some(operator));
            self.operand(cursor)?;
        }
        if !cursor.eat("?") {
            return comparison.map_or(Ok(()), |it| {
                Err(it.error(Code::TypeMismatch, "a comparison must be followed by `?`"))
            });
        }
        self.put(" ? ");
        notation::nested(cursor, |cursor| self.read(cursor))?;
        cursor.expect(":")?;
        self.put(" : ");
        notation::nested(cursor, |cursor| self.read(cursor))
    }

    fn operand(&mut self, cursor: &mut Cursor) -> Result<()> {
        if cursor.eat("-") {
            self.put(if cursor.peek() == "-" { "- " } else { "-" });
            return notation::nested(cursor, |cursor| self.operand(cursor));
        }
        if cursor.peek() == "(" {
            return self.arguments(cursor, 1);
        }
        if cursor.token().is_number() {
            let number = cursor.take();
            let value = number.text.parse::<f64>().ok().filter(|it| it.is_finite());
            let value = value.ok_or_else(|| {
                number.error(Code::InvalidLiteral, "this is not a number that a double holds")
            })?;
            self.put(format!("{value:?}"));
            return Ok(());
        }
        let name = cursor.name("a value")?;
        if cursor.peek() == "(" {
            let unknown = || {
                name.error(
                    Code::UnknownName,
                    format!("`{}` is not a function of the maths library", name.text),
                )
            };
            let (function, arity) = function(name.text).ok_or_else(unknown)?;
            self.put(function);
            return self.arguments(cursor, arity);
        }
        if let Ok(value) = self.equations.value(self.indices, name) {
            self.pieces.push(Piece::Value(value, "double".into()));
            return Ok(());
        }
        let subscripts =
            notation::subscripts(cursor, &|it| self.equations.value(self.indices, it))?;
        let array = self.equations.array(name, subscripts.len())?;
        let cell = Cell { array, subscripts: subscripts.into_iter().map(Some).collect() };
        self.pieces.push(Piece::Access(self.accesses.len()));
        self.accesses.push(Access {
            cell,
            reads: true,
            writes: Writes::Never,
            span: cursor.since(name.span),
        });
        Ok(())
    }

    fn arguments(&mut self, cursor: &mut Cursor, count: usize) -> Result<()> {
        for position in 0..count {
            cursor.expect(if position == 0 { "(" } else { "," })?;
            self.put(if position == 0 { "(" } else { ", " });
            notation::nested(cursor, |cursor| self.read(cursor))?;
        }
        self.put(")");
        cursor.expect(")")
    }
}
