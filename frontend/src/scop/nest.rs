//! Finds the affine loops and conditions of a region, and the statements inside them.
//!
//! A loop or condition that is not affine becomes one statement, with all that it holds.

use std::ops::Range;

use foehn_middle::affine::{
    self, Array, Cond, Counter, Excerpt, Expr, Listing, Region, Role, Statement,
};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use rustc_hash::FxHashSet;

use super::declarations::{Class, Shape, Surroundings};
use super::effects::Effects;
use super::parse::{Node, Tree};
use super::{Result, Unit};
use crate::gtclang::lex::Kind;

const MOST_STATEMENTS: usize = 1000;
const MOST_LOOPS: usize = 16;

/// What a name that the region declares or counts with stands for.
#[derive(Clone, Copy)]
pub enum Meaning {
    Counter(usize),
    /// An array, with a copy for each iteration of this many loops.
    Local(usize, usize),
    /// It lives within one statement.
    Inner,
}

pub struct Loop {
    pub counter: Counter,
    pub base: String,
    pub is_unsigned: bool,
}

pub struct Reader<'a> {
    pub unit: &'a Unit<'a>,
    pub surroundings: &'a Surroundings,
    pub tokens: Range<usize>,
    /// Every variable that the region assigns.
    assigned: &'a FxHashSet<String>,
    /// Macros that are read as their numbers, since an affine formula needs that.
    pub pinned: FxHashSet<String>,
    pub names: Vec<(String, Meaning)>,
    pub loops: Vec<Loop>,
    domain: Cond,
    pub params: Vec<String>,
    pub assumptions: Vec<String>,
    /// Values just read that would wrap around if they were negative.
    pub unsigned: Vec<Expr>,
    hazards: Vec<(usize, Cond)>,
    pub arrays: Vec<Array>,
    statements: Vec<Statement>,
    pub listing: Listing,
    /// The counters that are declared outside the region.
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
        let mut reader = Reader {
            unit,
            surroundings,
            tokens: tokens.clone(),
            assigned: &assigned,
            pinned: pinned.clone(),
            names: Vec::new(),
            loops: Vec::new(),
            domain: Cond::TRUE,
            params: Vec::new(),
            assumptions: Vec::new(),
            unsigned: Vec::new(),
            hazards: Vec::new(),
            arrays: Vec::new(),
            statements: Vec::new(),
            listing: Listing::default(),
            outer_counters: Vec::new(),
            skeleton: Vec::new(),
            label: None,
        };
        let outcome = tree.root().children().into_iter().try_for_each(|it| reader.statement(it));
        if reader.pinned == pinned {
            return outcome.and_then(|()| reader.finish(span));
        }
        pinned = reader.pinned;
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

/// Whether one name is the other, or a member of it.
pub fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
}

impl Reader<'_> {
    pub fn spelling(&self, node: Node) -> String {
        self.unit.tokens[node.tokens()].iter().map(|it| &*it.text).collect()
    }

    pub fn meaning(&self, name: &str) -> Option<Meaning> {
        self.names.iter().rfind(|(known, _)| known == name).map(|(_, meaning)| *meaning)
    }

    pub fn changes(&self, name: &str) -> bool {
        self.assigned.iter().any(|assigned| is_within(name, assigned))
    }

    /// Whether the region assigns it, or a member of it.
    pub fn touches_assigned(&self, name: &str) -> bool {
        self.changes(name) || self.assigned.iter().any(|assigned| is_within(assigned, name))
    }

    pub fn error(&self, code: Code, node: Node, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(code, self.unit.span(&node.tokens()), message).into()
    }

    fn statement(&mut self, node: Node) -> Result<()> {
        match node.kind() {
            "compound_statement" => {
                let mark = self.names.len();
                node.children().into_iter().try_for_each(|it| self.statement(it))?;
                self.names.truncate(mark);
                Ok(())
            }
            "labeled_statement" => {
                self.label = Some(self.spelling(node.part("label")));
                node.children().into_iter().skip(1).try_for_each(|it| self.statement(it))?;
                self.label = None;
                Ok(())
            }
            "expression_statement" if node.children().is_empty() => Ok(()),
            "declaration" => self.declaration(node),
            "for_statement" if self.for_loop(node)? => Ok(()),
            "if_statement" if self.branch(node)? => Ok(()),
            _ => {
                let mut effects = Effects::default();
                self.effects(node, true, &mut effects)?;
                self.add(node, effects, "")
            }
        }
    }

    pub fn add(&mut self, node: Node, effects: Effects, ending: &str) -> Result<()> {
        if self.statements.len() == MOST_STATEMENTS {
            return Err(self.error(
                Code::Limit,
                node,
                format!("a region has at most {MOST_STATEMENTS} statements"),
            ));
        }
        self.note_hazards(self.domain.clone());
        let mut pieces = self.pieces(node.tokens(), effects.replacements);
        pieces.push(affine::Piece::Text(ending.into()));
        self.listing.statements.push(pieces);
        let numbered = (self.statements.len() + 1..).map(|number| format!("S{number}"));
        let mut names = self.label.take().into_iter().chain(numbered);
        let name = names.find(|name| self.statements.iter().all(|it| it.name != *name));
        self.statements.push(Statement {
            name: name.expect("there are more numbers than statements"),
            span: self.unit.span(&node.tokens()),
            loops: self.loops.iter().map(|it| it.counter.clone()).collect(),
            domain: self.domain.clone(),
            accesses: effects.accesses,
        });
        Ok(())
    }

    /// Takes the instances at which the values just read are computed.
    fn note_hazards(&mut self, domain: Cond) {
        let mut values = std::mem::take(&mut self.unsigned);
        values.sort();
        values.dedup();
        if !values.is_empty() {
            let wraps = Cond::Any(values.into_iter().map(|it| it.below(0)).collect());
            self.hazards.push((self.loops.len(), domain.and(wraps)));
        }
    }

    /// Reads the body of a loop or a branch.
    fn inside(&mut self, head: String, condition: Cond, body: Node) -> Result<()> {
        let (outer, mark) = (self.domain.clone(), self.skeleton.len());
        let is_loop = head.starts_with("for");
        self.domain = outer.clone().and(condition);
        self.skeleton.push(head + " {");
        self.statement(body)?;
        self.skeleton.push("}".into());
        if !is_loop && self.skeleton.len() == mark + 2 {
            self.skeleton.truncate(mark);
        }
        self.domain = outer;
        Ok(())
    }

    fn branch(&mut self, node: Node) -> Result<bool> {
        let Some(condition) = self.condition(node.part("condition")) else { return Ok(false) };
        self.note_hazards(self.domain.clone());
        let test = self.quote(node.part("condition").tokens());
        self.inside(format!("if {test}"), condition.clone(), node.part("consequence"))?;
        for otherwise in node.field("alternative").map_or(Vec::new(), Node::children) {
            self.inside(format!("if (!{test})"), !condition.clone(), otherwise)?;
        }
        Ok(true)
    }

    fn for_loop(&mut self, node: Node) -> Result<bool> {
        let (depth, mark) = (self.loops.len(), self.names.len());
        if depth == MOST_LOOPS {
            return Err(self.error(
                Code::Limit,
                node,
                format!("a region nests at most {MOST_LOOPS} loops"),
            ));
        }
        let bounds = self.attempt(|this| this.bounds(node));
        let is_affine = bounds.is_some();
        if let Some((range, tested)) = bounds {
            self.note_hazards(self.domain.clone().and(tested));
            let name = &self.loops[depth].counter.name;
            if node.part("initializer").kind() != "declaration"
                && !self.outer_counters.contains(name)
            {
                self.outer_counters.push(name.clone());
            }
            let head = self.quote(node.tokens().start..node.part("body").tokens().start);
            self.inside(head, range, node.part("body"))?;
        }
        self.loops.truncate(depth);
        self.names.truncate(mark);
        Ok(is_affine)
    }

    /// Opens a loop if it is affine. Returns its iterations, and where its condition is tested.
    fn bounds(&mut self, node: Node) -> Option<(Cond, Cond)> {
        let (name, start, class, base) = self.initializer(node.field("initializer")?)?;
        let mut is_disturbed = false;
        node.part("body").walk(&mut |it| {
            is_disturbed |= it.target().is_some_and(|it| self.spelling(it) == name);
        });
        if is_disturbed
            || !matches!(class, Class::Signed | Class::Unsigned)
            || self.leaves_early(node.part("body"))
        {
            return None;
        }
        let (start, depth) = (self.formula(start)?, self.loops.len());
        let step = self.step(node.field("update")?, &name).filter(|&it| it != 0)?;
        let counter = Counter { id: node.tokens().start, name: name.clone(), is_falling: step < 0 };
        self.loops.push(Loop { counter, base, is_unsigned: class == Class::Unsigned });
        self.names.push((name, Meaning::Counter(depth)));
        let condition = Cond::TRUE.and(self.condition(node.field("condition")?)?);
        // Once the condition fails it must stay false, and it must come to fail.
        let Cond::All(parts) = &condition else { return None };
        let slope = |part: &Cond| match part {
            Cond::NotNegative(it) => {
                let factor = it.factor_of(&affine::Atom::Counter(depth));
                (!(it.clone() - Expr::counter(depth) * factor).mentions(depth))
                    .then(|| factor * step.signum())
            }
            other => (!other.has(&|it| *it == affine::Atom::Counter(depth))).then_some(0),
        };
        let slopes = parts.iter().map(slope).collect::<Option<Vec<_>>>()?;
        if slopes.iter().any(|&it| it > 0) || slopes.iter().all(|&it| it == 0) {
            return None;
        }
        let progress = (Expr::counter(depth) - start) * step.signum();
        let mut visited = progress.clone().at_least(0);
        if step.abs() > 1 {
            visited = visited.and(progress.clone().modulo(step.abs()).equals(0));
        }
        let earlier: Vec<_> =
            (0..=depth).map(|it| Expr::counter(it) - if it == depth { step } else { 0 }).collect();
        let tested =
            visited.clone().and(progress.equals(0).or(condition.map(&|it| it.at(&earlier))));
        Some((visited.and(condition), tested))
    }

    /// The counter, its first value and its type.
    fn initializer<'t>(&self, node: Node<'t>) -> Option<(String, Node<'t>, Class, String)> {
        if node.kind() == "declaration" {
            let (class, base, _) =
                self.surroundings.specifiers(&self.unit.tokens[node.tokens()])?;
            let [only] = self.declarators(node).try_into().ok()?;
            let name = only.field("declarator").filter(|it| it.kind() == "identifier")?;
            return Some((self.spelling(name), only.field("value")?, class, base));
        }
        let name = self.spelling(
            node.target().filter(|it| it.kind() == "identifier" && node.operator() == "=")?,
        );
        let (class, base) = match (self.meaning(&name), self.surroundings.get(&name)) {
            (Some(Meaning::Local(array, _)), _) => {
                let base = &self.listing.elements[array];
                (self.surroundings.type_class(base.split(' ').next()?)?, base.clone())
            }
            (Some(_), _) => return None,
            (None, Some(it)) if it.shape == Shape::Scalar => (it.class, it.base.clone()),
            (None, Some(_)) => return None,
            (None, None) => (Class::Signed, "int".into()),
        };
        Some((name, node.part("right"), class, base))
    }

    fn step(&mut self, update: Node, name: &str) -> Option<i64> {
        let is_counter = |this: &Self, node: Node| this.spelling(node.bare()) == name;
        update.target().filter(|&it| is_counter(self, it))?;
        let (operator, amount) = match update.operator() {
            "++" => return Some(1),
            "--" => return Some(-1),
            "=" => match update.part("right").bare() {
                sum if sum.kind() != "binary_expression" => return None,
                sum if is_counter(self, sum.part("left")) => (sum.operator(), sum.part("right")),
                sum if is_counter(self, sum.part("right")) && sum.operator() == "+" => {
                    ("+", sum.part("left"))
                }
                _ => return None,
            },
            compound => (compound.trim_end_matches('='), update.part("right")),
        };
        match operator {
            "+" => self.number(amount),
            "-" => self.number(amount).map(|it| -it),
            _ => None,
        }
    }

    /// Whether the body of a loop has a `break` or `continue` of that loop.
    fn leaves_early(&self, node: Node) -> bool {
        match node.kind() {
            "break_statement" | "continue_statement" => true,
            "for_statement" | "while_statement" | "do_statement" => false,
            _ => node.children().into_iter().any(|it| self.leaves_early(it)),
        }
    }

    fn is_local(&self, name: &str) -> bool {
        self.surroundings.get(name).is_none()
            && self.arrays.iter().any(|it| it.name == name && it.role == Role::Temporary)
    }

    /// The loops with nothing in them, which a C compiler reduces to their effect on the counters.
    fn replay(&self) -> Vec<String> {
        let locals = self.outer_counters.iter().filter(|name| self.is_local(name));
        locals.map(|name| format!("long {name};")).chain(self.skeleton.iter().cloned()).collect()
    }

    fn finish(self, span: Span) -> Result<Excerpt> {
        let (tokens, surroundings) = (self.unit.tokens, self.surroundings);
        let is_seen = |name: &str| surroundings.is_seen_outside(name, tokens, &self.tokens);
        for access in self.statements.iter().flat_map(|it| &it.accesses) {
            let Array { name, role, .. } = &self.arrays[access.cell.array];
            if self.outer_counters.contains(name) && (access.reads || *role == Role::Visible) {
                let error = Diagnostic::error(
                    Code::NotAffine,
                    access.span,
                    format!("`{name}` is used outside the loop that it counts"),
                );
                return Err(error.help("give this use a variable of its own").into());
            }
        }
        let is_replayed =
            self.outer_counters.iter().any(|name| is_seen(name) && !self.is_local(name));
        let epilogue = if is_replayed { self.replay() } else { Vec::new() };
        // New loops may hide a counter, since no statement spells it any more.
        let counted: FxHashSet<_> =
            self.statements.iter().flat_map(|it| &it.loops).map(|it| &it.name).collect();
        let is_used = |name: &String| {
            !counted.contains(name)
                || self.arrays.iter().any(|it| it.name == *name && it.role != Role::Temporary)
                || self.listing.taken.contains(name)
        };
        let names = tokens[self.tokens.clone()]
            .iter()
            .filter(|it| it.kind == Kind::Name)
            .map(|it| it.text.to_string());
        let mut taken: Vec<_> = names.filter(is_used).collect();
        taken.extend(self.unit.macros.iter().map(|it| it.to_string()));
        let Reader { params, hazards, arrays, statements, listing, assumptions, .. } = self;
        Ok(Excerpt {
            region: Region { span, params, context: Cond::TRUE, hazards, arrays, statements },
            listing: Listing { taken, ..listing },
            whole: 0..0,
            code: 0..0,
            assumptions,
            epilogue,
        })
    }
}
