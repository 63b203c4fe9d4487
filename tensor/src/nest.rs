//! Loops whose bounds and indices come from memory. Like the stencils' loop IR, whose [`Index`] it
//! shares, it holds every decision, so a back end only prints it.

use foehn_middle::loops::{Index, Var};

use super::{SizeId, TensorId};

#[derive(Clone, Debug)]
pub struct Nest {
    pub target: TensorId,
    pub assembly: Assembly,
    /// A name for each [`Var`], whether it holds an integer or a float. They need not be distinct.
    pub vars: Vec<String>,
    /// The variables that hold sizes from the start.
    pub sizes: Vec<(Var, SizeId)>,
    /// If set, threads share this range, and the body does [`Nest::FIRST`] up to [`Nest::END`].
    pub split: Option<SizeId>,
    /// The tensors that it reads.
    pub operands: Vec<TensorId>,
    pub body: Block,
}

impl Nest {
    pub const FIRST: Var = Var(0);
    pub const END: Var = Var(1);
}

/// How the target gets its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assembly {
    /// It is dense, and the body sets each element or adds to what an earlier step left.
    InPlace,
    /// It is dense, and must be zero before the body runs.
    Zeroed,
    /// The body appends each entry once, in the order of the levels.
    Ordered,
    /// The same, by gathering each fibre in a workspace as long as the last level.
    Workspace,
    /// The body appends entries in any order. They are then sorted, and duplicates added up.
    Unordered,
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(Var, Integer),
    Set(Var, Integer),
    LetFloat(Var, Float),
    /// Declares this many floats, all zero, that should live in registers.
    LetLanes(Var, usize),
    For {
        var: Var,
        from: Index,
        to: Index,
        kind: LoopKind,
        body: Block,
    },
    While {
        condition: Condition,
        body: Block,
    },
    If {
        condition: Condition,
        then: Block,
        otherwise: Block,
    },
    /// Sets an element of a dense target.
    Store(Index, Float),
    Add(Place, Float),
    /// Adds an entry to the open fibre, with its last coordinate, unless it is zero.
    Append(Index, Float),
    /// Appends what the workspace holds in rising order, and empties it.
    Drain,
    /// Ends the open fibre, with the coordinates of all levels but the last.
    Close(Vec<Index>),
    /// Fetches an element into the cache. It may lie beyond its array.
    Prefetch(Array, Index),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    Plain,
    /// Its iterations are independent, and should run in vectors.
    Independent,
    /// The same, and their number is a small constant.
    Lanes,
    /// Its body is so short that it should be repeated this often, with an exit after each.
    Unrolled(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Array {
    Pos(LevelId),
    Crd(LevelId),
    Values(TensorId),
}

#[derive(Clone, Debug)]
pub enum Place {
    Variable(Var),
    Lane(Var, Index),
    /// Of a dense target.
    Element(Index),
    Workspace(Index),
}

/// A level of a tensor, for its `pos` or `crd` array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LevelId(pub TensorId, pub usize);

#[derive(Clone, Debug)]
pub enum Integer {
    Index(Index),
    Pos(LevelId, Index),
    Crd(LevelId, Index),
    /// How many positions a sparse level has.
    Count(LevelId),
    /// The first position in `from..to` whose coordinate is at least `least`, or else `to`. It
    /// takes time logarithmic in the distance moved.
    Seek {
        level: LevelId,
        from: Index,
        to: Index,
        least: Index,
    },
    /// Only the chosen side is evaluated.
    Select(Condition, Box<Integer>, Index),
}

#[derive(Clone, Debug)]
pub enum Float {
    Number(f64),
    Var(Var),
    Lane(Var, Index),
    Load(TensorId, Index),
    Negate(Box<Float>),
    /// `+`, `-`, `*` or `/`.
    Binary(char, Box<[Float; 2]>),
    /// Zero, and not evaluated, unless the condition holds.
    When(Condition, Box<Float>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Always,
    Less(Index, Index),
    Equal(Index, Index),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub(super) fn all(parts: impl Iterator<Item = Condition>) -> Condition {
        let mut parts: Vec<_> = parts.filter(|it| *it != Condition::Always).collect();
        if parts.len() > 1 { Condition::All(parts) } else { parts.pop().unwrap_or(Self::Always) }
    }

    pub(super) fn any(parts: impl Iterator<Item = Condition>) -> Condition {
        let parts: Vec<_> = parts.collect();
        if parts.contains(&Condition::Always) { Condition::Always } else { Condition::Any(parts) }
    }
}

impl Integer {
    pub(super) fn when(self, condition: Condition, otherwise: Index) -> Integer {
        match condition {
            Condition::Always => self,
            _ => Integer::Select(condition, Box::new(self), otherwise),
        }
    }
}

impl Float {
    pub(super) fn when(self, condition: Condition) -> Float {
        if condition == Condition::Always { self } else { Float::When(condition, Box::new(self)) }
    }

    /// Spells a factor of -1 as a sign, which gives the same bits.
    pub(super) fn binary(operator: char, x: Float, y: Float) -> Float {
        match (operator, x, y) {
            ('*', Float::Number(-1.0), y) => Float::Negate(Box::new(y)),
            ('+', x, Float::Negate(y)) => Float::Binary('-', Box::new([x, *y])),
            (_, x, y) => Float::Binary(operator, Box::new([x, y])),
        }
    }
}
