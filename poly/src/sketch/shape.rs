//! Reads a sketch.

use foehn_middle::affine::{Cond, Expr, Mode, Role};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};

use super::Specification;
use crate::Result;
use crate::isl::Set;
use crate::tree::{Header, Leaf, Node, nest};
use crate::words::{Word, Words, listed};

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
        let mut words = Words::new(file, text);
        words.version("foehn_sketch")?;
        let arrays = &specification.model.arrays;
        let is_implicit = |&it: &usize| {
            specification.is_stencil
                && arrays[it].role == Role::Temporary
                && !words.holds(&arrays[it].name)
        };
        let implicit = (0..arrays.len()).filter(is_implicit).collect();
        let mut reader = Reader { specification, uses: Vec::new(), counters: Vec::new(), implicit };
        let mut tree = reader.block(&mut words, "", &Cond::TRUE)?;
        tree.push(leaf(reader.uses.len(), 0));
        Ok(Sketch { tree, uses: reader.uses, span: words.whole() })
    }
}

impl Reader<'_> {
    fn block(&mut self, words: &mut Words, close: &str, bounds: &Cond) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        while words.peek().text != close {
            if words.is_done() {
                return Err(words.expected("`}`"));
            }
            let is_loop = words.peek().text == "for" || words.ahead(1).text == "for";
            nodes.extend(if is_loop {
                vec![self.for_loop(words, bounds)?]
            } else {
                self.statement(words, bounds)?
            });
        }
        words.next();
        Ok(nodes)
    }

    fn value(&self, name: &Word) -> Result<Expr> {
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

    fn for_loop(&mut self, words: &mut Words, outer: &Cond) -> Result<Node> {
        let start = words.peek().span;
        let mode = match () {
            () if words.eat("parallel") => Mode::Parallel { fewest: 0, is_coarse: false },
            () if words.eat("vector") => Mode::Vector,
            () => Mode::Serial,
        };
        words.expect("for")?;
        let name = words.name("a name for the loop")?;
        if self.value(&name).is_ok() {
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
        self.counters.push(name.text.clone());
        let names = |name: &Word| self.value(name);
        let bounds = if !words.eat("in") {
            Cond::TRUE
        } else if words.eat("{") {
            words.condition(&names).and_then(|it| words.expect("}").map(|()| it))?
        } else {
            let first = words.formula(&names)?;
            words.expect("..")?;
            counter.clone().at_least(first).and(counter.below(words.formula(&names)?))
        };
        words.expect("{")?;
        let body = self.block(words, "}", &outer.clone().and(bounds))?;
        self.counters.pop();
        Ok(Node::Loop(Header { mode, span: start.to(name.span), ..Header::new(name.text) }, body))
    }

    fn statement(&mut self, words: &mut Words, bounds: &Cond) -> Result<Vec<Node>> {
        let (name, model) = (words.name("`for` or an array")?, &self.specification.model);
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
        let is_exact = words.eat("!");
        let indices = words.subscripts(&|name| self.value(name))?;
        let (span, rank) = (name.span.to(words.last()), model.arrays[array].rank);
        if indices.len() != rank {
            let message = format!("`{}` has {rank} dimensions, not {}", name.text, indices.len());
            return Err(Word { span, ..name }.error(Code::TypeMismatch, message));
        }
        if words.peek().text != "}" && !words.is_done() {
            words.expect(";")?;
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
