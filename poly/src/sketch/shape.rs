//! Reads a sketch.

use foehn_middle::affine::{Cond, Expr, Mode, Role};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};
use foehn_middle::text::{Cursor, Token};

use super::Specification;
use crate::Result;
use crate::isl::Set;
use crate::notation::{self, NOTATION, listed};
use crate::tree::{Header, Leaf, Node, nest};

const MOST_LOOPS: usize = 16;
const MOST_USES: usize = 256;

pub struct Sketch {
    /// A leaf's statement is an index into `uses`. The last leaf, one past them, stands for the
    /// caller, who needs the outputs.
    pub tree: Vec<Node>,
    pub uses: Vec<Use>,
    pub span: Span,
}

/// A place where the sketch computes an array.
pub struct Use {
    pub array: usize,
    pub indices: Vec<Expr>,
    /// It has a `!`, which forbids shifts.
    pub is_exact: bool,
    /// The loops around it, and the bounds that they were given.
    pub counters: Vec<String>,
    pub bounds: Cond,
    pub span: Span,
}

struct Reader<'a> {
    specification: &'a Specification,
    uses: Vec<Use>,
    counters: Vec<String>,
    /// The temporaries of a stencil that the sketch leaves out. Each is computed where it is read.
    implicit: Vec<usize>,
}

fn leaf(statement: usize, rank: usize) -> Node {
    let (name, instances) = (String::new(), Set::parse(""));
    Node::Leaf(Leaf {
        name,
        statement,
        rank,
        instances,
        rows: (0..rank).map(Expr::counter).collect(),
    })
}

impl Sketch {
    pub fn parse(file: FileId, text: &str, specification: &Specification) -> Result<Sketch> {
        let mut cursor = Cursor::with_notation(&NOTATION, file, text);
        let start = cursor.here();
        notation::version(&mut cursor, "foehn_sketch")?;
        let arrays = &specification.model.arrays;
        let is_implicit = |&it: &usize| {
            specification.is_stencil
                && arrays[it].role == Role::Temporary
                && cursor.ahead().all(|token| token.text != arrays[it].name)
        };
        let implicit = (0..arrays.len()).filter(is_implicit).collect();
        let mut reader = Reader { specification, uses: Vec::new(), counters: Vec::new(), implicit };
        let mut tree = reader.block(&mut cursor, "", &Cond::TRUE)?;
        tree.push(leaf(reader.uses.len(), 0));
        Ok(Sketch { tree, uses: reader.uses, span: cursor.since(start) })
    }
}

impl Reader<'_> {
    fn block(&mut self, cursor: &mut Cursor, close: &str, bounds: &Cond) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        while cursor.peek() != close {
            if cursor.is_at_end() {
                return cursor.expected("`}`");
            }
            let is_loop = cursor.peek() == "for" || notation::is_second(cursor, "for");
            nodes.extend(if is_loop {
                vec![self.for_loop(cursor, bounds)?]
            } else {
                self.statement(cursor, bounds)?
            });
        }
        cursor.take();
        Ok(nodes)
    }

    fn value(&self, name: Token) -> Result<Expr> {
        let params = &self.specification.model.params;
        let counter = self.counters.iter().position(|it| *it == name.text).map(Expr::counter);
        counter
            .or_else(|| params.iter().position(|it| *it == name.text).map(Expr::param))
            .ok_or_else(|| {
                let error =
                    name.error(Code::UnknownName, format!("`{}` has no value here", name.text));
                error
                    .help(format!(
                        "the names with a value are {}",
                        listed(self.counters.iter().chain(params))
                    ))
                    .into()
            })
    }

    fn for_loop(&mut self, cursor: &mut Cursor, outer: &Cond) -> Result<Node> {
        let start = cursor.here();
        let mode = match () {
            () if cursor.eat("parallel") => Mode::Parallel { fewest: 0, is_coarse: false },
            () if cursor.eat("vector") => Mode::Vector,
            () => Mode::Serial,
        };
        cursor.expect("for")?;
        let name = cursor.name("a name for the loop")?;
        if self.value(name).is_ok() {
            return Err(
                name.error(Code::DuplicateName, format!("`{}` has a value already", name.text))
            );
        }
        if self.counters.len() == MOST_LOOPS {
            return Err(
                name.error(Code::Limit, format!("a sketch nests at most {MOST_LOOPS} loops"))
            );
        }
        let counter = Expr::counter(self.counters.len());
        self.counters.push(name.text.into());
        let names = |name: Token| self.value(name);
        let bounds = if !cursor.eat("in") {
            Cond::TRUE
        } else if cursor.eat("{") {
            notation::condition(cursor, &names).and_then(|it| cursor.expect("}").map(|()| it))?
        } else {
            let first = notation::formula(cursor, &names)?;
            cursor.expect("..")?;
            counter.clone().at_least(first).and(counter.below(notation::formula(cursor, &names)?))
        };
        cursor.expect("{")?;
        let body = self.block(cursor, "}", &outer.clone().and(bounds))?;
        self.counters.pop();
        Ok(Node::Loop(Header { mode, span: start.to(name.span), ..Header::new(name.text) }, body))
    }

    fn statement(&mut self, cursor: &mut Cursor, bounds: &Cond) -> Result<Vec<Node>> {
        let (name, model) = (cursor.name("`for` or an array")?, &self.specification.model);
        let computed = (0..model.arrays.len()).filter(|&it| model.is_written(it));
        let named: Vec<_> =
            computed.clone().filter(|&it| model.arrays[it].name == name.text).collect();
        let [array] = named[..] else {
            let how_many = if named.is_empty() { "no" } else { "more than one" };
            let error = name.error(
                Code::UnknownName,
                format!("the specification computes {how_many} `{}`", name.text),
            );
            return Err(error
                .help(format!("it computes {}", listed(computed.map(|it| &model.arrays[it].name))))
                .into());
        };
        let is_exact = cursor.eat("!");
        let indices = notation::subscripts(cursor, &|name| self.value(name))?;
        let (span, rank) = (cursor.since(name.span), model.arrays[array].rank);
        if indices.len() != rank {
            let message = format!("`{}` has {rank} dimensions, not {}", name.text, indices.len());
            return Err(Token { span, ..name }.error(Code::TypeMismatch, message));
        }
        if cursor.peek() != "}" && !cursor.is_at_end() {
            cursor.expect(";")?;
        }
        let (indices, counters) = (self.specification.mirrored(&indices), self.counters.clone());
        self.add(Use { array, indices, is_exact, counters, bounds: bounds.clone(), span }, &[])
    }

    /// Adds a statement, after any that it needs and the sketch leaves out. `waiting` holds the
    /// arrays that it is being added for.
    fn add(&mut self, statement: Use, waiting: &[usize]) -> Result<Vec<Node>> {
        let (mut nodes, waiting) = (Vec::new(), [waiting, &[statement.array]].concat());
        for array in self.implicit.clone().into_iter().filter(|it| !waiting.contains(it)) {
            if self.specification.operands(statement.array, array).is_empty()? {
                continue;
            }
            let (depth, name) = (self.counters.len(), &self.specification.model.arrays[array].name);
            let own = ["k", "j", "i"].map(|axis| format!("{name}_{axis}"));
            let indices = (depth..depth + own.len()).map(Expr::counter).collect();
            let (counters, bounds) =
                ([&self.counters[..], &own].concat(), statement.bounds.clone());
            let operand =
                Use { array, indices, is_exact: true, counters, bounds, span: statement.span };
            nodes.extend(self.add(operand, &waiting)?);
        }
        if self.uses.len() == MOST_USES {
            let message = format!("a sketch has at most {MOST_USES} statements");
            return Err(Diagnostic::error(Code::Limit, statement.span, message).into());
        }
        let own = statement.counters[self.counters.len()..].iter().map(Header::new);
        nodes.extend(nest(own, vec![leaf(self.uses.len(), statement.counters.len())]));
        self.uses.push(statement);
        Ok(nodes)
    }
}
