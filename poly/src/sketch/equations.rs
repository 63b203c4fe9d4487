//! Reads and checks a system of affine recurrence equations.

use foehn_middle::affine::{
    Access, Array, Cell, Cond, Counter, Dim, Expr, Listing, Piece, Region, Role, Statement, Writes,
};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};
use foehn_middle::text::{Cursor, Token};

use super::{Layout, Specification};
use crate::Result;
use crate::isl::{Map, Set, constraint, counters};
use crate::model::Model;
use crate::notation::{self, NOTATION, listed};

const MOST_EQUATIONS: usize = 256;
const MOST_DIMENSIONS: usize = 16;

pub struct Equations {
    /// One statement for each case of each equation, whose counters are its indices.
    pub region: Region,
    pub listing: Listing,
    declarations: Vec<Declaration>,
    /// Where each array is first named.
    mentions: Vec<Span>,
}

struct Declaration {
    array: usize,
    domain: Cond,
    is_input: bool,
    span: Span,
}

impl Equations {
    pub fn parse(file: FileId, text: &str) -> Result<Equations> {
        let mut cursor = Cursor::with_notation(&NOTATION, file, text);
        notation::version(&mut cursor, "foehn_spec")?;
        let (params, arrays, statements) = Default::default();
        let region =
            Region { span: cursor.here(), params, context: Cond::TRUE, arrays, statements };
        let mut this = Equations {
            region,
            listing: Listing::default(),
            declarations: Vec::new(),
            mentions: Vec::new(),
        };
        while !cursor.is_at_end() {
            if cursor.eat("param") {
                this.params(&mut cursor)?
            } else {
                this.declaration(&mut cursor)?
            }
            cursor.eat(";");
        }
        let is_declared = |array: &usize| this.declarations.iter().any(|it| it.array == *array);
        if let Some(array) = (0..this.mentions.len()).find(|it| !is_declared(it)) {
            let message = format!("`{}` is not declared", this.region.arrays[array].name);
            return Err(Diagnostic::error(Code::UnknownName, this.mentions[array], message).into());
        }
        let is_output =
            |it: &Declaration| !it.is_input && this.region.arrays[it.array].role == Role::Visible;
        if !this.declarations.iter().any(is_output) {
            return Err(cursor.token().error(Code::Syntax, "the specification has no `out` array"));
        }
        Ok(this)
    }

    /// `param N, M : N >= 2`
    fn params(&mut self, cursor: &mut Cursor) -> Result<()> {
        loop {
            let name = cursor.name("the name of a parameter")?;
            if self.region.params.iter().any(|it| it == name.text)
                || self.region.arrays.iter().any(|it| it.name == name.text)
            {
                return Err(
                    name.error(Code::DuplicateName, format!("`{}` is declared twice", name.text))
                );
            }
            self.assume(Expr::param(self.region.params.len()).at_least(0));
            self.region.params.push(name.text.into());
            let goes_on = notation::is_at_name(cursor)
                && !cursor.is_at_line_end()
                && !matches!(cursor.peek(), "in" | "out" | "param");
            if !cursor.eat(",") && !goes_on {
                break;
            }
        }
        if cursor.eat(":") {
            let condition = notation::condition(cursor, &|name| self.value(&[], name))?;
            self.assume(condition);
        }
        Ok(())
    }

    fn assume(&mut self, condition: Cond) {
        self.region.context = self.region.context.clone().and(condition);
    }

    pub(super) fn value(&self, indices: &[String], name: Token) -> Result<Expr> {
        let params = &self.region.params;
        let index = indices.iter().position(|it| *it == name.text).map(Expr::counter);
        index.or_else(|| params.iter().position(|it| *it == name.text).map(Expr::param)).ok_or_else(
            || {
                let error = name.error(
                    Code::UnknownName,
                    format!("`{}` is neither an index nor a parameter", name.text),
                );
                error.help(format!("those are {}", listed(indices.iter().chain(params)))).into()
            },
        )
    }

    /// An array may be used before it is declared.
    pub(super) fn array(&mut self, name: Token, rank: usize) -> Result<usize> {
        let arrays = &mut self.region.arrays;
        let Some(known) = arrays.iter().position(|it| it.name == name.text) else {
            arrays.push(Array { name: name.text.into(), rank, role: Role::Temporary });
            self.listing.elements.push("double".into());
            self.mentions.push(name.span);
            return Ok(arrays.len() - 1);
        };
        if arrays[known].rank == rank {
            return Ok(known);
        }
        let error =
            name.error(Code::TypeMismatch, format!("`{}` has {rank} indices here", name.text));
        Err(error.related(self.mentions[known], format!("and {} here", arrays[known].rank)).into())
    }

    fn declaration(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (is_input, is_output) =
            if cursor.eat("in") { (true, false) } else { (false, cursor.eat("out")) };
        let (name, mut indices) = (cursor.name("`param`, `in`, `out` or an equation")?, Vec::new());
        while cursor.eat("[") {
            loop {
                let index = cursor.name("the name of an index")?;
                if self.value(&indices, index).is_ok() {
                    return Err(index.error(
                        Code::DuplicateName,
                        format!("`{}` has a value already", index.text),
                    ));
                }
                indices.push(index.text.into());
                if !cursor.eat(",") {
                    break;
                }
            }
            cursor.expect("]")?;
        }
        let (span, array) = (cursor.since(name.span), self.array(name, indices.len())?);
        if indices.len() > MOST_DIMENSIONS
            || self.declarations.len().max(self.region.statements.len()) >= MOST_EQUATIONS
        {
            let message = format!(
                "there may be {MOST_EQUATIONS} equations of {MOST_DIMENSIONS} dimensions at most"
            );
            return Err(name.error(Code::Limit, message));
        }
        let earlier = self.declarations.iter().find(|it| it.array == array);
        if earlier.is_some_and(|it| it.is_input || is_input) || self.value(&[], name).is_ok() {
            return Err(
                name.error(Code::DuplicateName, format!("`{}` is declared twice", name.text))
            );
        }
        if is_input || is_output {
            self.region.arrays[array].role = Role::Visible;
        }
        let domain = if cursor.eat(":") {
            notation::condition(cursor, &|it| self.value(&indices, it))?
        } else {
            Cond::TRUE
        };
        self.declarations.push(Declaration { array, domain: domain.clone(), is_input, span });
        if is_input {
            return Ok(());
        }
        cursor.expect(":=")?;
        if !cursor.eat("case") {
            return self.equation(cursor, array, &indices, domain);
        }
        cursor.expect("{")?;
        // The first case that holds is taken.
        let mut left = domain;
        while !cursor.eat("}") {
            let holds = if cursor.eat("otherwise") {
                Cond::TRUE
            } else {
                notation::condition(cursor, &|it| self.value(&indices, it))?
            };
            cursor.expect(":")?;
            self.equation(cursor, array, &indices, left.clone().and(holds.clone()))?;
            left = left.and(!holds);
            if cursor.peek() != "}" {
                cursor.expect(";")?;
            }
        }
        Ok(())
    }

    fn equation(
        &mut self,
        cursor: &mut Cursor,
        array: usize,
        indices: &[String],
        domain: Cond,
    ) -> Result<()> {
        let (start, id) = (cursor.here(), self.region.statements.len());
        let cell = Cell {
            array,
            subscripts: (0..indices.len()).map(|it| Some(Expr::counter(it))).collect(),
        };
        let accesses = vec![Access { cell, reads: false, writes: Writes::Always, span: start }];
        let pieces = vec![Piece::Access(0), Piece::Text(" = ".into())];
        let mut value = super::values::Value { equations: self, indices, accesses, pieces };
        value.read(cursor)?;
        let super::values::Value { mut accesses, mut pieces, .. } = value;
        pieces.push(Piece::Text(";".into()));
        accesses[0].span = cursor.since(start);
        let counter = |name: &String| Counter { id, name: name.clone(), is_falling: false };
        let (name, loops) =
            (self.region.arrays[array].name.clone(), indices.iter().map(counter).collect());
        self.region.statements.push(Statement {
            name,
            span: accesses[0].span,
            loops,
            domain,
            accesses,
        });
        self.listing.statements.push(pieces);
        Ok(())
    }

    /// Checks that each cell has one definition, and that all that is read exists. Also lays out
    /// the arrays that the caller passes.
    pub(super) fn checked(&self) -> Result<(Specification, Vec<Layout>)> {
        let model = Model::of(&self.region)?;
        let is_computed =
            |array| if model.is_written(array) { model.reads(array) } else { Map::parse("") };
        let needs: Vec<_> = (0..model.arrays.len()).map(is_computed).collect();
        let specification =
            Specification { model, needs, originals: Vec::new(), is_stencil: false };
        let model = &specification.model;
        let refuse = |cells: &Set, array: usize, span: Span, fault: &str| match cells.sample()? {
            None => Ok(()),
            Some(it) => {
                let message = format!(
                    "{}{} {fault}",
                    model.setting(&it),
                    specification.cell(array, &it.coordinates)
                );
                Err(Box::new(Diagnostic::error(Code::InvalidEquations, span, message)))
            }
        };
        let mut domains = vec![Set::parse(""); model.arrays.len()];
        for Declaration { array, domain, is_input, span } in &self.declarations {
            let rank = model.arrays[*array].rank;
            let cells = Set::parse(&format!(
                "A{array}[{}] : {}",
                counters('x', rank),
                constraint(domain, 'x')
            ));
            let cells = cells.given(&model.context);
            for at in 0..if cells.is_empty()? { 0 } else { rank } {
                if !cells.uniform().is_bounded(at)? {
                    let message = format!("index {} of this array lacks a bound", at + 1);
                    return Err(Diagnostic::error(Code::InvalidEquations, *span, message).into());
                }
            }
            refuse(&cells.intersect(&domains[*array]), *array, *span, "is defined twice")?;
            if !is_input {
                refuse(
                    &cells.subtract(&model.writes(*array).range()),
                    *array,
                    *span,
                    "falls under no case",
                )?;
            }
            domains[*array] = domains[*array].union(&cells).coalesce();
        }
        for (index, statement) in model.statements.iter().enumerate() {
            for Access { cell, span, .. } in statement.accesses.iter().filter(|it| it.reads) {
                let outside = model.touches(index, cell).range().subtract(&domains[cell.array]);
                refuse(&outside, cell.array, *span, "is read, and lies outside its domain").map_err(|it| {
                    it.help("if the parameters never have such values, say so, as in `param N : N >= 2`")
                })?;
            }
        }
        let mut layouts: Vec<Layout> = Vec::new();
        for &Declaration { array, .. } in &self.declarations {
            if model.arrays[array].role == Role::Visible && layouts.iter().all(|it| it.0 != array) {
                layouts.push((array, layout(&domains[array], array, model.arrays[array].rank)?));
            }
        }
        Ok((specification, layouts))
    }
}

/// Each index runs from 0, or from its least value if that can be negative, to its greatest.
fn layout(cells: &Set, array: usize, rank: usize) -> Result<Vec<Dim>> {
    let dim = |at: usize| {
        let (least, greatest) =
            if cells.is_empty()? { Default::default() } else { cells.uniform().range(at)? };
        let negative =
            cells.intersect(&Set::parse(&format!("A{array}[{}] : x{at} < 0", counters('x', rank))));
        let first =
            if negative.is_empty()? { 0.into() } else { Expr::least(vec![least, 0.into()]) };
        Ok(Dim::Whole { length: greatest - first.clone() + 1, first })
    };
    (0..rank).map(dim).collect()
}
