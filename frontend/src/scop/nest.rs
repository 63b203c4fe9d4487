//! Finds the affine loops and conditions of a region, and the statements inside them.
//!
//! A loop or condition that is not affine becomes one statement, with all that it holds.

use std::ops::Range;

use foehn_middle::affine::{Array, Cond, Excerpt, Listing, Piece, Region, Role, Statement};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use rustc_hash::FxHashSet;

use super::accesses::Effects;
use super::declarations::Surroundings;
use super::parse::{Node, Tree};
use super::reader::Reader;
use super::{Result, Unit};
use crate::gtclang::lex::Kind;

const MOST_STATEMENTS: usize = 1000;
const MOST_LOOPS: usize = 16;

struct Nest<'a> {
    reader: Reader<'a>,
    /// The counters that are declared outside their loops.
    outer_counters: Vec<String>,
    /// The loops and conditions without their statements.
    skeleton: Vec<String>,
    label: Option<String>,
}

pub fn excerpt(
    unit: &Unit,
    surroundings: &Surroundings,
    tree: &Tree,
    tokens: Range<usize>,
    span: Span,
) -> Result<Excerpt> {
    let (mut assigned, mut pinned) = (FxHashSet::default(), FxHashSet::default());
    tree.root().walk(&mut |it| assigned.extend(it.target().map(|it| variable_of(unit, it))));
    loop {
        let mut reader = Reader::new(unit, surroundings, tokens.clone(), &assigned, pinned.clone());
        reader.adopt_rows(tree.root());
        let mut nest =
            Nest { reader, outer_counters: Vec::new(), skeleton: Vec::new(), label: None };
        let outcome = tree.root().children().into_iter().try_for_each(|it| nest.statement(it));
        if nest.reader.pinned == pinned {
            return outcome.and_then(|()| nest.finish(span));
        }
        pinned = nest.reader.pinned;
    }
}

/// `grid->u` for `grid->u[i].x`.
fn variable_of(unit: &Unit, target: Node) -> String {
    match target.subscripted().0 {
        base if base.kind() == "field_expression" && !base.is_path() => {
            variable_of(unit, base.part("argument"))
        }
        base => unit.tokens[base.tokens()].iter().map(|it| &*it.text).collect(),
    }
}

impl<'a> Nest<'a> {
    fn statement(&mut self, node: Node<'a>) -> Result<()> {
        self.reader.forget_spoiled(node);
        match node.kind() {
            "compound_statement" => {
                let mark = self.reader.names.len();
                node.children().into_iter().try_for_each(|it| self.statement(it))?;
                self.reader.names.truncate(mark);
                self.reader.forget_inner(node);
            }
            "labeled_statement" => {
                self.label = Some(self.reader.spelling(node.part("label")));
                node.children().into_iter().skip(1).try_for_each(|it| self.statement(it))?;
                self.label = None;
            }
            "expression_statement" if node.children().is_empty() => {}
            "expression_statement" if self.reader.assign_row(node)? => {}
            "declaration" => {
                for declarator in node.declarators() {
                    self.reader.forget_spoiled(declarator);
                    if let Some(effects) = self.reader.declare(node, declarator)? {
                        self.add(declarator, effects, ";")?;
                    }
                }
            }
            "for_statement" if self.for_loop(node)? => {}
            "if_statement" if self.branch(node)? => {}
            kind => {
                let mut effects = Effects::default();
                self.reader.effects(node, true, &mut effects)?;
                self.add(node, effects, "")?;
                if kind == "expression_statement" {
                    self.reader.define_by_assignment(node);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, node: Node, effects: Effects, ending: &str) -> Result<()> {
        let (domain, reader) = (self.reader.domain.clone(), &mut self.reader);
        if reader.statements.len() == MOST_STATEMENTS {
            let message = format!("a region has at most {MOST_STATEMENTS} statements");
            return Err(reader.error(Code::Limit, node, message));
        }
        reader.file_notes(&domain, &domain);
        let mut pieces = reader.pieces(node.tokens(), effects.replacements);
        pieces.push(Piece::Text(ending.into()));
        reader.listing.statements.push(pieces);
        let numbered = (reader.statements.len() + 1..).map(|number| format!("S{number}"));
        let mut names = self.label.take().into_iter().chain(numbered);
        let name = names.find(|name| reader.statements.iter().all(|it| it.name != *name));
        reader.statements.push(Statement {
            name: name.expect("there are more numbers than statements"),
            span: reader.span(node),
            loops: reader.loops.iter().map(|it| it.counter.clone()).collect(),
            domain,
            accesses: effects.accesses,
        });
        Ok(())
    }

    /// Reads the body of a loop or a branch.
    fn inside(&mut self, head: String, condition: Cond, body: Node<'a>) -> Result<()> {
        let (outer, mark) = (self.reader.domain.clone(), self.skeleton.len());
        let is_loop = head.starts_with("for");
        self.reader.domain = outer.clone().and(condition);
        self.skeleton.push(head + " {");
        self.statement(body)?;
        self.skeleton.push("}".into());
        if !is_loop && self.skeleton.len() == mark + 2 {
            self.skeleton.truncate(mark);
        }
        self.reader.domain = outer;
        self.reader.forget_inner(body);
        Ok(())
    }

    fn branch(&mut self, node: Node<'a>) -> Result<bool> {
        let (reader, test) = (&mut self.reader, node.part("condition"));
        let Some(condition) = reader.condition(test) else { return Ok(false) };
        let (domain, test) = (reader.domain.clone(), reader.substituted(test.tokens()));
        reader.file_notes(&domain, &domain);
        self.inside(format!("if {test}"), condition.clone(), node.part("consequence"))?;
        for otherwise in node.field("alternative").map_or(Vec::new(), Node::children) {
            self.inside(format!("if (!{test})"), !condition.clone(), otherwise)?;
        }
        Ok(true)
    }

    fn for_loop(&mut self, node: Node<'a>) -> Result<bool> {
        let (depth, mark) = (self.reader.loops.len(), self.reader.names.len());
        if depth == MOST_LOOPS {
            let message = format!("a region nests at most {MOST_LOOPS} loops");
            return Err(self.reader.error(Code::Limit, node, message));
        }
        let iterations = self.reader.attempt(|reader| reader.open_loop(node));
        let is_affine = iterations.is_some();
        if let Some(iterations) = iterations {
            let (name, body) = (&self.reader.loops[depth].counter.name, node.part("body"));
            if node.part("initializer").kind() != "declaration"
                && !self.outer_counters.contains(name)
            {
                self.outer_counters.push(name.clone());
            }
            let head = self.reader.substituted(node.tokens().start..body.tokens().start);
            self.inside(head, iterations, body)?;
        }
        self.reader.loops.truncate(depth);
        self.reader.names.truncate(mark);
        Ok(is_affine)
    }

    /// The type of a counter that the region declares apart from its loop.
    fn local_type(&self, name: &str) -> Option<&str> {
        let Reader { arrays, surroundings, listing, .. } = &self.reader;
        let array = arrays.iter().position(|it| it.name == name && it.role == Role::Temporary)?;
        surroundings.get(name).is_none().then(|| &*listing.elements[array])
    }

    /// The loops with nothing in them, which a C compiler reduces to their effect on the counters.
    /// There are none if nothing looks at those afterwards.
    fn epilogue(&self) -> Vec<String> {
        let Reader { unit, surroundings, tokens, .. } = &self.reader;
        let is_seen = |name: &String| {
            self.local_type(name).is_none()
                && surroundings.is_seen_outside(name, unit.tokens, tokens)
        };
        if !self.outer_counters.iter().any(is_seen) {
            return Vec::new();
        }
        let declare = |name: &String| Some(format!("{} {name};", self.local_type(name)?));
        self.outer_counters
            .iter()
            .filter_map(declare)
            .chain(self.skeleton.iter().cloned())
            .collect()
    }

    /// The names that new code must not declare. It may hide a counter, which no statement spells.
    fn taken(&self) -> Vec<String> {
        let Reader { unit, tokens, statements, arrays, listing, .. } = &self.reader;
        let counted: FxHashSet<_> =
            statements.iter().flat_map(|it| &it.loops).map(|it| &it.name).collect();
        let is_used = |name: &String| {
            !counted.contains(name)
                || arrays.iter().any(|it| it.name == *name && it.role != Role::Temporary)
                || listing.taken.contains(name)
        };
        let names = unit.tokens[tokens.clone()].iter().filter(|it| it.kind == Kind::Name);
        let names = names.map(|it| it.text.to_string()).filter(is_used);
        let others = unit.macros.iter().map(|it| it.to_string());
        names.chain(others).chain(self.reader.globals.keys().cloned()).collect()
    }

    fn finish(mut self, span: Span) -> Result<Excerpt> {
        for access in self.reader.statements.iter().flat_map(|it| &it.accesses) {
            let Array { name, role, .. } = &self.reader.arrays[access.cell.array];
            if self.outer_counters.contains(name) && (access.reads || *role == Role::Visible) {
                let message = format!("`{name}` is used outside the loop that it counts");
                let error = Diagnostic::error(Code::NotAffine, access.span, message);
                return Err(error.help("give this use a variable of its own").into());
            }
        }
        let (epilogue, taken) = (self.epilogue(), self.taken());
        for name in &self.outer_counters {
            if self.local_type(name).is_none() {
                self.reader.add_counter(name, span);
            }
        }
        self.reader.finish_arrays();
        self.reader.add_reads();
        let Reader { params, arrays, statements, listing, premises, .. } = self.reader;
        Ok(Excerpt {
            region: Region { span, params, context: Cond::TRUE, arrays, statements },
            listing: Listing { taken, ..listing },
            whole: 0..0,
            code: 0..0,
            premises,
            epilogue,
        })
    }
}
