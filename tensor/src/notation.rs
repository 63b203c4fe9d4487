//! Reads tensor index notation: `y(i) = A(i,j) * x(j)`, one statement to a line or after `;`.

use crate::{Assignment, Expr, Name, Reference};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};

/// Brackets and signs inside one another.
const NESTING: usize = 64;
/// Tensors and numbers in one statement.
const OPERANDS: usize = 256;

type Parse<T> = Result<T, Box<Diagnostic>>;

pub fn parse(file: FileId, text: &str) -> Parse<Vec<Assignment>> {
    let at = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut parser = Parser { file, text, at, end: at, depth: 0, brackets: 0, operands: 0 };
    let mut assignments = Vec::new();
    loop {
        while parser.eat(";") || parser.eat("\n") {}
        if parser.peek().is_empty() && !assignments.is_empty() {
            return Ok(assignments);
        }
        assignments.push(parser.assignment()?);
        if !["", ";", "\n"].contains(&parser.peek()) {
            return parser.expected("an operator or the end of the statement");
        }
    }
}

struct Parser<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
    /// Where the last token ended.
    end: usize,
    depth: usize,
    /// Within brackets a statement goes on over the end of a line, as it does after an operator.
    brackets: usize,
    operands: usize,
}

impl<'a> Parser<'a> {
    /// The next word, number or mark. It is empty at the end.
    fn peek(&mut self) -> &'a str {
        let is_blank = |c: char| c.is_whitespace() && (c != '\n' || self.brackets > 0);
        let mut rest = self.text[self.at..].trim_start_matches(is_blank);
        while rest.starts_with('#') || rest.starts_with("//") {
            rest = rest.trim_start_matches(|c| c != '\n').trim_start_matches(is_blank);
        }
        self.at = self.text.len() - rest.len();
        let is_number = rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let goes_on = |&(at, c): &(usize, char)| {
            let is_sign = "+-".contains(c) && rest[..at].ends_with(['e', 'E']);
            c.is_alphanumeric() || c == '_' || is_number && (c == '.' || is_sign)
        };
        let length = rest.char_indices().find(|it| !goes_on(it)).map_or(rest.len(), |it| it.0);
        &rest[..length.max(rest.chars().next().map_or(0, char::len_utf8))]
    }

    fn here(&mut self) -> Span {
        let length = self.peek().len();
        Span::new(self.file, self.at..self.at + length)
    }

    fn advance(&mut self) {
        self.end = self.here().end as usize;
        self.at = self.end;
    }

    fn since(&self, start: Span) -> Span {
        Span { end: self.end as u32, ..start }
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expected<T>(&mut self, what: &str) -> Parse<T> {
        let found = match self.peek() {
            "" => "the end of the program".to_owned(),
            "\n" => "the end of the line".to_owned(),
            token => format!("`{}`", token.chars().take(40).collect::<String>().escape_debug()),
        };
        let error =
            Diagnostic::error(Code::Syntax, self.here(), format!("expected {what}, found {found}"));
        Err(Box::new(error.help("a statement looks like `y(i) = A(i,j) * x(j) + 2 * b(i)`")))
    }

    fn name(&mut self, what: &str) -> Parse<Name> {
        let name = Name { text: self.peek().to_owned(), span: self.here() };
        if !name.text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return self.expected(what);
        }
        self.advance();
        Ok(name)
    }

    fn reference(&mut self, what: &str) -> Parse<Reference> {
        let (tensor, mut indices) = (self.name(what)?, Vec::new());
        if self.eat("(") {
            self.brackets += 1;
            while !self.eat(")") {
                if !indices.is_empty() && !self.eat(",") {
                    return self.expected("`,` or `)`");
                }
                indices.push(self.name("the name of an index")?);
            }
            self.brackets -= 1;
        }
        Ok(Reference { span: self.since(tensor.span), tensor, indices })
    }

    fn assignment(&mut self) -> Parse<Assignment> {
        self.operands = 0;
        let target = self.reference("a tensor to assign")?;
        if !self.eat("=") {
            return self.expected("`=`");
        }
        let value = self.sum()?;
        Ok(Assignment { span: self.since(target.span), target, value })
    }

    fn sum(&mut self) -> Parse<Expr<Reference>> {
        let mut terms = vec![self.product()?];
        loop {
            if self.eat("+") {
                terms.push(self.product()?);
            } else if self.eat("-") {
                terms.push(self.product()?.negated());
            } else {
                return Ok(Expr::sum(terms));
            }
        }
    }

    fn product(&mut self) -> Parse<Expr<Reference>> {
        let mut factors = vec![self.factor()?];
        loop {
            if self.eat("*") {
                factors.push(self.factor()?);
            } else if self.eat("/") {
                factors.push(Expr::Divisor(Box::new(self.factor()?)));
            } else {
                return Ok(Expr::product(factors));
            }
        }
    }

    fn factor(&mut self) -> Parse<Expr<Reference>> {
        while self.eat("\n") {}
        (self.depth, self.operands) = (self.depth + 1, self.operands + 1);
        if self.depth > NESTING || self.operands > OPERANDS {
            let message = "this statement is too long or nested too deeply";
            return Err(Box::new(Diagnostic::error(Code::Limit, self.here(), message)));
        }
        let factor = if self.eat("-") {
            self.factor()?.negated()
        } else if self.eat("(") {
            self.brackets += 1;
            let sum = self.sum()?;
            if !self.eat(")") {
                return self.expected("an operator or `)`");
            }
            self.brackets -= 1;
            sum
        } else if let Some(number) = self.peek().parse().ok().filter(|it: &f64| it.is_finite()) {
            self.advance();
            Expr::Number(number)
        } else {
            Expr::Read(self.reference("a tensor, a number or `(`")?)
        };
        self.depth -= 1;
        Ok(factor)
    }
}
