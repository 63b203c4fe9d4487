//! Reads tensor index notation: `y(i) = A(i,j) * x(j)`, one statement to a line or after `;`.

use foehn_middle::diagnostic::Code;
use foehn_middle::source::FileId;
use foehn_middle::text::{Cursor, Notation, Parse};

use crate::check::compound_assignment;
use crate::{Assignment, Expr, Name, Reference};

const NOTATION: Notation = Notation {
    comments: &["#", "//"],
    marks: &["+=", "-=", "*=", "/=", "**"],
    is_word: |c| c.is_alphanumeric() || c == '_',
    nesting: 64,
};

/// Tensors and numbers in one statement.
const OPERANDS: usize = 256;

const EXAMPLE: &str = "a statement looks like `y(i) = A(i,j) * x(j) + 2 * b(i)`";

pub fn parse(file: FileId, text: &str) -> Parse<Vec<Assignment>> {
    let cursor = Cursor::with_notation(&NOTATION, file, text);
    Parser { cursor, brackets: 0, operands: 0 }.program().map_err(|mut error| {
        if error.code == Code::Syntax && error.help.is_empty() {
            error.help.push(EXAMPLE.into());
        }
        error
    })
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// How many are open.
    brackets: usize,
    operands: usize,
}

impl Parser<'_> {
    fn program(&mut self) -> Parse<Vec<Assignment>> {
        let mut assignments = Vec::new();
        loop {
            while self.cursor.eat(";") {}
            if self.cursor.is_at_end() && !assignments.is_empty() {
                return Ok(assignments);
            }
            assignments.push(self.assignment()?);
            if !self.cursor.is_at_line_end() && self.cursor.peek() != ";" {
                return self.expected_operator("the end of the statement");
            }
        }
    }

    /// Reads a mark that could also be left out. Outside brackets it must be on the same line.
    fn continues_with(&mut self, mark: &str) -> bool {
        (self.brackets > 0 || !self.cursor.is_at_line_end()) && self.cursor.eat(mark)
    }

    fn expected<T>(&self, what: &str, help: &str) -> Parse<T> {
        self.cursor.expected(what).map_err(|error| Box::new(error.help(help)))
    }

    fn expected_operator<T>(&self, or: &str) -> Parse<T> {
        let help = match self.cursor.peek() {
            "**" | "^" => "write a power as a product, as in `x(i) * x(i)`",
            "[" => "indices stand in round brackets, as in `A(i,j)`",
            "@" => "a matrix product is written with its indices, as in `A(i,j) * B(j,k)`",
            _ => EXAMPLE,
        };
        self.expected(&format!("an operator or {or}"), help)
    }

    fn name(&mut self, what: &str) -> Parse<Name> {
        let token = self.cursor.name(what)?;
        Ok(Name { text: token.text.to_owned(), span: token.span })
    }

    fn reference(&mut self, what: &str) -> Parse<Reference> {
        const PLAIN: &str = "an index is a plain name that runs over a whole mode; for a shift or \
                             a single element, multiply by a sparse tensor that selects it";
        let (tensor, mut indices) = (self.name(what)?, Vec::new());
        if self.continues_with("(") {
            while !self.cursor.eat(")") {
                if !indices.is_empty() && !self.cursor.eat(",") {
                    let help = match self.cursor.peek() {
                        "(" => "tensor programs have no functions, only `+`, `-`, `*` and `/`",
                        "+" | "-" | "*" | "/" => PLAIN,
                        _ => EXAMPLE,
                    };
                    return self.expected("`,` or `)`", help);
                }
                if self.cursor.token().is_number() || self.cursor.peek() == ":" {
                    return self.expected("the name of an index", PLAIN);
                }
                indices.push(self.name("the name of an index")?);
            }
        }
        Ok(Reference { span: self.cursor.since(tensor.span), tensor, indices })
    }

    fn assignment(&mut self) -> Parse<Assignment> {
        self.operands = 0;
        if ["+", "-", "*", "/"].contains(&self.cursor.peek()) {
            let help = "to continue a statement, put the operator at the end of the line before";
            return self.expected("a tensor to assign", help);
        }
        let target = self.reference("a tensor to assign")?;
        match self.cursor.peek() {
            "=" => _ = self.cursor.take(),
            mark @ ("+=" | "-=" | "*=" | "/=") => {
                return Err(Box::new(compound_assignment(&target, mark, self.cursor.here())));
            }
            "[" => return self.expected("`=`", "indices stand in round brackets, as in `y(i)`"),
            _ => return self.cursor.expected("`=`"),
        }
        let value = self.sum()?;
        Ok(Assignment { span: self.cursor.since(target.span), target, value })
    }

    fn sum(&mut self) -> Parse<Expr<Reference>> {
        let mut terms = vec![self.product()?];
        loop {
            if self.continues_with("+") {
                terms.push(self.product()?);
            } else if self.continues_with("-") {
                terms.push(self.product()?.negated());
            } else {
                return Ok(Expr::sum(terms));
            }
        }
    }

    fn product(&mut self) -> Parse<Expr<Reference>> {
        let mut factors = vec![self.factor()?];
        loop {
            if self.continues_with("*") {
                factors.push(self.factor()?);
            } else if self.continues_with("/") {
                factors.push(Expr::Divisor(Box::new(self.factor()?)));
            } else {
                return Ok(Expr::product(factors));
            }
        }
    }

    fn factor(&mut self) -> Parse<Expr<Reference>> {
        self.cursor.enter()?;
        self.operands += 1;
        if self.operands > OPERANDS {
            return Err(self.cursor.token().error(Code::Limit, "this statement is too long"));
        }
        let factor = if self.cursor.eat("-") {
            self.factor()?.negated()
        } else if self.cursor.eat("(") {
            self.brackets += 1;
            let sum = self.sum()?;
            if !self.cursor.eat(")") {
                return self.expected_operator("`)`");
            }
            self.brackets -= 1;
            sum
        } else if self.cursor.token().is_number() {
            let finite = |text: &str| text.parse().ok().filter(|it: &f64| it.is_finite());
            Expr::Number(self.cursor.word("a finite number", finite)?)
        } else {
            Expr::Read(self.reference("a tensor, a number or `(`")?)
        };
        self.cursor.leave();
        Ok(factor)
    }
}
