//! What is known at one place of a region, while it is read from top to bottom.

use std::collections::BTreeMap;
use std::ops::Range;

use foehn_middle::affine::guard::{Points, Premises};
use foehn_middle::affine::{Array, Atom, Cond, Counter, Listing, Statement};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use rustc_hash::FxHashSet;

use super::Unit;
use super::declarations::Surroundings;
use super::parse::Node;
use super::polynomial::Polynomial;
use super::types::{Class, Integer, Interval};

/// What a name that the region declares or counts with stands for.
#[derive(Clone, Copy)]
pub enum Meaning {
    Counter(usize),
    /// An array, with a copy for each iteration of some loops.
    Local {
        array: usize,
        copies: usize,
        class: Class,
    },
    /// A pointer into an array. It has no memory: each use stands for its [`Definition`].
    Row,
    /// It lives within one statement, and takes this many subscripts.
    Inner(usize),
}

pub struct Loop {
    pub counter: Counter,
    /// The counter's type, and how the source spells that.
    pub ty: Integer,
    pub base: String,
    pub range: Interval,
}

/// A variable that still has the value of an expression, which a formula may read in its place.
#[derive(Clone)]
pub struct Definition<'a> {
    pub name: String,
    pub value: Node<'a>,
    /// A pointer has none.
    pub ty: Option<Integer>,
}

/// Something about an expression, noted before it is known which instances compute it.
pub struct Note {
    pub fact: Fact,
    /// What `&&` and `||` require for the expression to get this far.
    pub when: Cond,
    /// No other condition stands in the way.
    pub is_certain: bool,
}

pub enum Fact {
    /// The model is true only if this value stays in this range.
    Within(Polynomial, Interval),
    Param(usize),
    /// It reads a scalar that the region never assigns by this name.
    Reads(String, Span),
    /// It follows this pointer with `->`.
    Follows(usize),
    /// It calls a function that reads this variable of the file.
    Calls(String, Span),
}

/// An access to an array from outside the region.
pub struct Reference {
    pub statement: usize,
    pub access: usize,
    /// The last subscript, unless it has none or that is no polynomial.
    pub last: Option<Polynomial>,
    pub is_certain: bool,
    /// It goes on through a pointer in the element, as `a[i].p[j]` may.
    pub escapes: bool,
}

/// Where a variable is read.
pub type Reads = BTreeMap<String, (Span, Vec<Points>)>;

pub struct Reader<'a> {
    pub unit: &'a Unit<'a>,
    pub surroundings: &'a Surroundings,
    pub tokens: Range<usize>,
    /// Every variable that the region assigns.
    assigned: &'a FxHashSet<String>,
    /// Macros that are read as their numbers, since an affine formula needs that.
    pub pinned: FxHashSet<String>,

    pub names: Vec<(String, Meaning)>,
    pub definitions: Vec<Definition<'a>>,
    /// How many formulas are being read one inside another, and how many definitions.
    pub nesting: usize,
    pub substitutions: usize,
    pub loops: Vec<Loop>,
    pub domain: Cond,
    pub notes: Vec<Note>,

    pub params: Vec<String>,
    pub arrays: Vec<Array>,
    pub statements: Vec<Statement>,
    pub listing: Listing,
    pub premises: Premises,
    pub references: Vec<Reference>,
    /// What the region reads without an access: by itself, and in the functions that it calls.
    pub scalars: Reads,
    pub globals: Reads,
}

/// Whether one name is the other, or a member of it.
pub fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
}

impl<'a> Reader<'a> {
    pub fn new(
        unit: &'a Unit,
        surroundings: &'a Surroundings,
        tokens: Range<usize>,
        assigned: &'a FxHashSet<String>,
        pinned: FxHashSet<String>,
    ) -> Self {
        Reader {
            unit,
            surroundings,
            tokens,
            assigned,
            pinned,
            names: Vec::new(),
            definitions: Vec::new(),
            nesting: 0,
            substitutions: 0,
            loops: Vec::new(),
            domain: Cond::TRUE,
            notes: Vec::new(),
            params: Vec::new(),
            arrays: Vec::new(),
            statements: Vec::new(),
            listing: Listing::default(),
            premises: Premises::default(),
            references: Vec::new(),
            scalars: Reads::new(),
            globals: Reads::new(),
        }
    }

    pub fn spelling(&self, node: Node) -> String {
        self.unit.tokens[node.tokens()].iter().map(|it| &*it.text).collect()
    }

    pub fn span(&self, node: Node) -> Span {
        self.unit.span(&node.tokens())
    }

    pub fn error(&self, code: Code, node: Node, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(code, self.span(node), message).into()
    }

    pub fn meaning(&self, name: &str) -> Option<Meaning> {
        self.names.iter().rfind(|(known, _)| known == name).map(|(_, meaning)| *meaning)
    }

    pub fn definition(&self, name: &str) -> Option<&Definition<'a>> {
        self.definitions.iter().find(|it| it.name == name)
    }

    pub fn changes(&self, name: &str) -> bool {
        self.assigned.iter().any(|assigned| is_within(name, assigned))
    }

    /// Whether the region assigns it, or a member of it.
    pub fn touches_assigned(&self, name: &str) -> bool {
        self.changes(name) || self.assigned.iter().any(|assigned| is_within(assigned, name))
    }

    pub fn range(&self, value: &Polynomial) -> Interval {
        value.range(&|atom| match atom {
            Atom::Counter(depth) => self.loops[*depth].range,
            Atom::Param(index) => self.premises.params[*index].range,
            _ => unreachable!("the others are made of these"),
        })
    }

    pub fn note(&mut self, fact: Fact) {
        self.notes.push(Note { fact, when: Cond::TRUE, is_certain: true });
    }

    /// Reads a part of an expression that may not be computed, unless `is_certain`.
    pub fn perhaps<T>(&mut self, is_certain: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, found) = (self.notes.len(), read(self));
        self.notes[mark..].iter_mut().for_each(|it| it.is_certain &= is_certain);
        found
    }

    /// Leaves no trace of an attempt that fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let marks = (self.params.len(), self.premises.assumptions.len(), self.notes.len());
        let found = read(self);
        if found.is_none() {
            self.params.truncate(marks.0);
            self.premises.params.truncate(marks.0);
            self.premises.assumptions.truncate(marks.1);
            self.notes.truncate(marks.2);
        }
        found
    }

    pub fn assume(&mut self, condition: String) {
        if !self.premises.assumptions.contains(&condition) {
            self.premises.assumptions.push(condition);
        }
    }
}
