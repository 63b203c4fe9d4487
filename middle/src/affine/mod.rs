//! Loops with affine bounds and subscripts, before and after the polyhedral optimiser.
//!
//! A [`Region`] says which instances of each statement run, what they touch and in which order. A
//! [`Scan`] runs the same instances in another order. Neither knows what a statement computes.

mod expr;
pub mod guard;

pub use expr::{Atom, Cond, Expr};

use self::guard::{Premises, Stride};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Region {
    pub span: Span,
    /// Integers that are fixed while the region runs.
    pub params: Vec<String>,
    /// What is known of them.
    pub context: Cond,
    pub arrays: Vec<Array>,
    /// In the order of the source.
    pub statements: Vec<Statement>,
}

/// A scalar is an array of rank 0.
#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub rank: usize,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Others see what the region leaves in it.
    Visible,
    /// It exists outside the region, but nothing there reads it.
    Unread,
    /// It has no memory until the optimiser gives it some.
    Temporary,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub name: String,
    pub span: Span,
    /// The loops around it, outermost first.
    pub loops: Vec<Counter>,
    pub domain: Cond,
    pub accesses: Vec<Access>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    /// Statements in one loop have the same.
    pub id: usize,
    pub name: String,
    pub is_falling: bool,
}

/// An instance reads all that it reads before it writes.
#[derive(Clone, Debug)]
pub struct Access {
    pub cell: Cell,
    pub reads: bool,
    pub writes: Writes,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Never,
    Maybe,
    Always,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub array: usize,
    /// One that is not affine is absent, and may have any value.
    pub subscripts: Vec<Option<Expr>>,
}

impl Cell {
    pub fn exact(&self) -> Option<Vec<Expr>> {
        self.subscripts.iter().cloned().collect()
    }

    pub fn at(&self, counters: &[Expr]) -> Cell {
        let subscripts = self.subscripts.iter().map(|it| Some(it.as_ref()?.at(counters)));
        Cell { array: self.array, subscripts: subscripts.collect() }
    }
}

/// Loops that visit a region's instances.
#[derive(Clone, Debug)]
pub struct Scan {
    pub temporaries: Vec<Temporary>,
    pub body: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Temporary {
    /// What a [`Cell`] calls it. It may lie beyond the region's arrays.
    pub array: usize,
    /// The array of the region whose name and type it has.
    pub origin: usize,
    pub dims: Vec<Dim>,
    pub home: Home,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dim {
    /// The length is at least 1.
    Whole { first: Expr, length: Expr },
    /// Subscripts that differ by this much share memory.
    Folded(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It is small, and lives from a [`Step::Declare`] to the end of that block.
    Block,
    /// Each thread has its own, for use within one iteration of a parallel loop.
    Thread,
    Shared,
}

#[derive(Clone, Debug)]
pub enum Step {
    Loop(Loop),
    If { condition: Cond, then: Vec<Step>, otherwise: Vec<Step> },
    Declare(usize),
    Run(Instance),
    Copy { to: Cell, from: Cell },
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// Its counter is [`Atom::Counter`] of this. Loops inside it have greater depths.
    pub depth: usize,
    pub name: String,
    pub first: Expr,
    pub last: Expr,
    pub step: i64,
    pub mode: Mode,
    pub body: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Serial,
    /// Threads share the iterations, if there are `fewest` or more. `Coarse` ones are worth
    /// handing out one by one.
    Parallel { fewest: i64, is_coarse: bool },
    /// The iterations may run in the lanes of a vector.
    Vector,
    /// It leaves no loop in a [`Scan`].
    Unrolled,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub statement: usize,
    /// The values of the statement's own counters.
    pub counters: Vec<Expr>,
    /// One for each of its accesses.
    pub cells: Vec<Cell>,
}

/// The source of a region's statements, for a back end that copies it.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub statements: Vec<Vec<Piece>>,
    /// The type of each array's elements.
    pub elements: Vec<String>,
    /// For each array whose last subscript in the source became several, the strides of those.
    pub strides: std::collections::BTreeMap<usize, Vec<Stride>>,
    /// Names that new code must not declare.
    pub taken: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// The value of an expression in the statement's counters, in this type.
    Value(Expr, String),
    /// One of the statement's accesses, whose subscripts are all affine.
    Access(usize),
}

/// A region within a file, with what it takes to replace it.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub region: Region,
    pub listing: Listing,
    /// The bytes to replace, and those among them that are code.
    pub whole: std::ops::Range<usize>,
    pub code: std::ops::Range<usize>,
    pub premises: Premises,
    /// Lines that leave the file's own counters as its loops would.
    pub epilogue: Vec<String>,
}
