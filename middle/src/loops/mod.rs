//! The loop IR: affine loops over arrays, with explicit threads, buffers and vectors.
//!
//! It holds every decision about speed, so a back end only prints it. Array indices count from the
//! first point of the compute domain. The number of lanes in a vector is left to the back end.

mod carry;
mod coalesce;
mod emit;
pub mod eval;
mod index;
mod interchange;
mod interleave;
mod launch;
mod lower;
mod parse;
mod print;
mod registers;
pub mod setup;
mod skip;
pub(crate) mod storage;
mod tidy;
mod tiles;
mod traffic;
mod unswitch;
mod vectorise;
mod verify;

pub use carry::carry;
pub use index::{Index, IndexOp, Param, Var};
pub use interchange::interchange;
pub use interleave::interleave;
pub use launch::{Launch, ThreadLoop};
pub use lower::lower;
pub use parse::parse;
pub use skip::skip;
pub use tidy::tidy;
pub use traffic::traffic;
pub use unswitch::unswitch;
pub use vectorise::vectorise;
pub use verify::verify;

pub use crate::schedule::Aim;
pub use crate::target::Layout;

use std::collections::BTreeSet;

use crate::dims::Dimension;
use crate::geometry::{Axes, Axis};
use crate::maths::Elementary;
use crate::scalar::{Constant, Prim, Scalar};
use crate::signature::{FieldIndex, ScalarIndex, Signature};
use crate::source::{Origin, Span};
use crate::target::{Costs, Price, Target};

#[derive(Clone, Debug)]
pub struct Kernel {
    pub signature: Signature,
    pub target: Target,
    /// A run takes the first plan that suits it. The last suits every run.
    pub plans: Vec<Plan>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub aim: Aim,
    /// It suits only domains with this many levels or more.
    pub min_levels: i64,
    /// And only runs whose levels make the first index of each pair less than the second.
    pub level_order: Vec<(Index, Index)>,
    /// The layout on which it is fast. Any strides give right results.
    pub layout: Layout,
    /// A run is *large* if this many bytes for each point of the domain exceed the cache.
    pub bytes_per_point: i64,
    /// Temporaries that all nests and threads see.
    pub shared: Vec<Buffer>,
    /// They run one after another.
    pub nests: Vec<Nest>,
}

/// Scratch memory. What it holds is unspecified until it is written.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub element: Scalar,
    /// The contiguous one first.
    pub dims: Vec<Dim>,
    /// How many times it has those. They are its only data dimension.
    pub elements: i64,
}

#[derive(Clone, Debug)]
pub struct Dim {
    pub axis: Axis,
    /// The lowest index, which is 0 or less.
    pub low: i64,
    /// In terms of the domain's size alone.
    pub length: Index,
}

#[derive(Clone, Debug, Default)]
pub struct Nest {
    /// Each thread has its own, for use within one iteration of a parallel loop.
    pub private: Vec<Buffer>,
    /// The arrays in main memory whose cells it writes once, never reads, and need not keep near.
    pub outputs: BTreeSet<Array>,
    /// Its private buffers have room for whole vectors from the start of each independent loop.
    pub is_padded: bool,
    /// A name for each [`Var`]. They need not be distinct.
    pub vars: Vec<String>,
    pub values: Vec<ValueInfo>,
    pub body: Block,
}

/// An index into its nest's `values`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct ValueInfo {
    pub ty: Scalar,
    pub is_vector: bool,
    pub name: Option<String>,
    pub origin: Option<Origin>,
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub enum Stmt {
    /// Says which statements of the source the code after it comes from.
    Source(Vec<Span>),
    Let(Var, Index),
    /// Visits `from..to`, which may be empty or reversed, and then runs nothing.
    For {
        var: Var,
        from: Index,
        to: Index,
        kind: LoopKind,
        body: Block,
    },
    /// A variable that has one value for the length of a block.
    With {
        var: Var,
        value: Index,
        body: Block,
    },
    /// Runs its body once for each strip. The body holds one vector loop.
    Strips(Strips, Block),
    If {
        condition: Condition,
        body: Block,
    },
    /// Runs `count` times, a scalar `i32`; never if that is negative.
    Repeat {
        count: Value,
        body: Block,
    },
    /// Ends the [`Stmt::Repeat`] whose body it stands in, unless a scalar `i1` is true.
    While(Value),
    /// Opens a loop's body, and runs only before its first iteration; what it defines lasts for
    /// all iterations.
    Start(Block),
    Define(Value, Op),
    /// Gives [`Op::Variable`]s new values, all at once.
    Assign(Vec<(Value, Value)>),
    /// A streaming store bypasses the cache where [`Strips::streams_from`] says so.
    Store {
        access: Access,
        value: Value,
        is_streaming: bool,
    },
    /// Fetches a cell into the cache, in a large run. It may lie outside its array.
    Prefetch(Access),
    /// Waits until this thread's streaming stores are visible to the others.
    Drain,
    /// Sets all shared buffers to zero.
    Clear,
    /// Assigns one of the signature's scalars.
    SetScalar(ScalarIndex, Value),
}

#[derive(Clone, Debug)]
pub enum LoopKind {
    Rising {
        step: i64,
    },
    Falling,
    /// Rising, around definitions and one independent loop whose range is the same in all iterations.
    /// They are independent too, so all of them may run on a part of that range at a time.
    Rows {
        step: i64,
    },
    /// The iterations are independent. Each thread should take a contiguous share of them.
    Parallel,
    /// A loop along an axis whose iterations are independent. It holds no loop but sweeps over k.
    Independent {
        axis: Axis,
        /// It does much of the work of a run, unlike a loop for a boundary or for leftover rows.
        /// Only then is it worth the tuning that makes its code longer.
        is_hot: bool,
    },
    /// The same on the current strip of its range, where each iteration does as many points as a
    /// vector has lanes. Vectors exist only in the body, and [`Op::Splat`] makes them from scalars.
    Vector(Axis),
    /// The iterations are independent, and each is a thread of a GPU. Up to three such loops, each
    /// the whole body of the one before, make a kernel. The code around them runs on the host.
    Threads {
        axis: Axis,
        step: i64,
        /// The threads of a block along this axis.
        block: i64,
        /// The kernel is worth a copy for fields that have a stride of 1 along this axis.
        is_hot: bool,
    },
}

/// Cuts the range of a vector loop into up to three strips: the whole vectors, and then the points
/// before them and those after them, which each fill a part of one vector.
///
/// A back end may fill the other lanes of such a vector from the neighbouring points of the range,
/// as the C does, or with zeros, as the Rust does. It goes point by point if it must: when a dense
/// field has another stride than 1, or the range is too short to fill a vector from.
///
/// In a [padded](Nest::is_padded) nest only its own buffers are dense, and one copy of the body
/// serves all cases: whole vectors from the start of the range, and then a part of one.
#[derive(Clone, Debug)]
pub struct Strips {
    pub axis: Axis,
    pub from: Index,
    pub to: Index,
    /// Whole vectors start where the loop's variable plus this is a multiple of their length.
    pub phase: Index,
    /// The arrays whose lanes are taken to be adjacent. Others are loaded and stored lane by lane.
    pub dense: BTreeSet<Array>,
    /// Streaming stores bypass the cache only in whole vectors of at least this many bytes, in a
    /// large run, and if every row of each of their arrays starts a cache line.
    pub streams_from: i64,
    /// As in [`LoopKind::Independent`].
    pub is_hot: bool,
    /// The body is worth a copy for each kind of strip, in which nothing asks for the kind again.
    pub is_unswitched: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// A scalar `i1`.
    Value(Value),
    Less(Index, Index),
}

#[derive(Clone, Debug)]
pub enum Op {
    Constant(Constant),
    /// One of the signature's scalars.
    Scalar(ScalarIndex),
    /// An `i32`. In a vector it is the loop's variable plus something, and so rises by lane.
    Index(Index),
    Load(Access),
    /// An `f16` occurs only in `select`, and in `cast` to and from `f32`.
    Prim(Prim, Vec<Value>),
    /// Calls one of the signature's externs where `guard` is true, and is zero elsewhere.
    Extern {
        index: usize,
        guard: Value,
        arguments: Vec<Value>,
    },
    /// A value that [`Stmt::Assign`] changes, with its first content.
    Variable(Value),
    /// A vector with a scalar in every lane.
    Splat(Value),
    /// Whether an `i1` is true in any lane up to the last that is stored.
    Any(Value),
    /// The same for the stored lanes alone. The others may hold points that are already overwritten.
    AnyStored(Value),
    /// A vector with the first lane of another in every lane.
    FirstLane(Value),
    /// The last lane of the first vector, and then all but the last of the second.
    Slide(Value, Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Array {
    /// One of the signature's fields.
    Field(FieldIndex),
    Shared(usize),
    Private(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub array: Array,
    /// 0 along an axis that the array lacks. In a vector loop, the index along its axis either
    /// rises by one with the loop's variable or does not mention it, and the others never do.
    pub index: [Index; 3],
    /// The `i32` values that give its data indices, and its level if the index along k is 0. They lie
    /// within the array. A vector among them makes the access a gather or a scatter.
    pub picks: Vec<(Dimension, Value)>,
}

impl Access {
    pub fn new(array: Array, index: [Index; 3]) -> Access {
        Access { array, index, picks: Vec::new() }
    }

    /// The same with something done to its index along each axis.
    pub fn map(&self, change: impl Fn(Axis, &Index) -> Index) -> Access {
        Access { index: Axis::ALL.map(|axis| change(axis, &self.index[axis])), ..self.clone() }
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.picks.iter().map(|&(_, value)| value)
    }

    /// Whether its lanes have picks of their own.
    pub fn is_scattered(&self, values: &[ValueInfo]) -> bool {
        self.operands().any(|it| values[it.index()].is_vector)
    }

    /// Whether it is to a buffer that has just one cell for each lane. All lanes are stored there.
    pub fn is_in_lanes(&self) -> bool {
        self.index[Axis::I] == Index::Param(Param::Lane)
    }

    /// Whether each lane of a vector loop has its own cell.
    pub fn moves_with(&self, var: Var, axis: Axis) -> bool {
        self.index[axis].mentions(var) || self.is_in_lanes()
    }
}

impl Kernel {
    /// The field whose strides choose between plans: the first written one with all three axes,
    /// or else the first read one.
    pub fn leading_field(&self) -> Option<FieldIndex> {
        let signature = &self.signature;
        let volumes =
            signature.fields.indices().filter(|&it| signature.fields[it].axes == Axes::IJK);
        volumes
            .clone()
            .find(|&it| signature.writes(it))
            .or_else(|| volumes.clone().find(|&it| signature.reads(it)))
    }

    /// Those of foehn's own maths functions that it calls, each with its type.
    pub fn elementary_calls(&self) -> BTreeSet<(Elementary, Scalar)> {
        let mut calls = BTreeSet::new();
        for nest in self.plans.iter().flat_map(|plan| &plan.nests) {
            walk(&nest.body, &mut |stmt| {
                if let Stmt::Define(value, Op::Prim(Prim::Elementary(function), _)) = stmt {
                    calls.insert((*function, nest.info(*value).ty));
                }
            });
        }
        calls
    }

    /// Whether a nest is so long and so rarely run that optimising it would only waste build time.
    pub fn is_better_unoptimised(&self, plan: &Plan, nest: &Nest) -> bool {
        plan.aim == Aim::Short && size(&nest.body) > self.target.code.rare
    }

    pub fn nests_mut(&mut self) -> impl Iterator<Item = &mut Nest> {
        self.plans.iter_mut().flat_map(|plan| &mut plan.nests)
    }

    /// The bytes of its widest vector element, and at least 4. A back end divides its vector
    /// registers into lanes of this size, and uses that number of lanes for every type.
    pub fn lane_bytes(&self) -> usize {
        let values = self.plans.iter().flat_map(|plan| &plan.nests).flat_map(|nest| &nest.values);
        values.filter(|value| value.is_vector).map(|value| value.ty.bytes()).fold(4, usize::max)
    }
}

impl Plan {
    /// One of its buffers, as a nest sees it, unless the array is a field.
    pub fn buffer<'a>(&'a self, nest: &'a Nest, array: Array) -> Option<&'a Buffer> {
        match array {
            Array::Field(_) => None,
            Array::Shared(index) => Some(&self.shared[index]),
            Array::Private(index) => Some(&nest.private[index]),
        }
    }
}

impl Nest {
    pub fn info(&self, value: Value) -> &ValueInfo {
        &self.values[value.index()]
    }

    /// For each value, how many operands name it.
    pub fn use_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.values.len()];
        walk(&self.body, &mut |stmt| stmt.operands().iter().for_each(|it| counts[it.index()] += 1));
        counts
    }

    pub fn add_value(&mut self, info: ValueInfo) -> Value {
        self.values.push(info);
        Value(self.values.len() as u32 - 1)
    }

    pub fn add_var(&mut self, name: impl Into<String>) -> Var {
        self.vars.push(name.into());
        Var(self.vars.len() as u32 - 1)
    }
}

impl Op {
    pub fn operands(&self) -> Vec<Value> {
        self.clone().operands_mut().into_iter().map(|it| *it).collect()
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Op::Constant(_) | Op::Scalar(_) | Op::Index(_) => Vec::new(),
            Op::Load(access) => access.picks.iter_mut().map(|(_, value)| value).collect(),
            Op::Prim(_, operands) => operands.iter_mut().collect(),
            Op::Extern { guard, arguments, .. } => [guard].into_iter().chain(arguments).collect(),
            Op::Slide(before, next) => vec![before, next],
            Op::Variable(value)
            | Op::Splat(value)
            | Op::Any(value)
            | Op::AnyStored(value)
            | Op::FirstLane(value) => vec![value],
        }
    }

    /// On a vector.
    fn price(&self, result: Value, values: &[ValueInfo], costs: &Costs) -> Price {
        match self {
            Op::Load(access) if access.is_scattered(values) => costs.gather,
            Op::Load(_) | Op::Splat(_) => costs.load,
            Op::Slide(..) => costs.slide,
            Op::Prim(prim, _) => costs.of(*prim, values[result.index()].ty),
            Op::Extern { .. } => costs.call,
            _ => costs.add,
        }
    }
}

impl Stmt {
    pub fn body(&self) -> Option<&Block> {
        match self {
            Stmt::For { body, .. }
            | Stmt::With { body, .. }
            | Stmt::Strips(_, body)
            | Stmt::If { body, .. }
            | Stmt::Repeat { body, .. }
            | Stmt::Start(body) => Some(body),
            _ => None,
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut Block> {
        match self {
            Stmt::For { body, .. }
            | Stmt::With { body, .. }
            | Stmt::Strips(_, body)
            | Stmt::If { body, .. }
            | Stmt::Repeat { body, .. }
            | Stmt::Start(body) => Some(body),
            _ => None,
        }
    }

    pub fn is_threads(&self) -> bool {
        matches!(self, Stmt::For { kind: LoopKind::Threads { .. }, .. })
    }

    /// Whether this statement itself changes memory.
    pub fn is_effect(&self) -> bool {
        matches!(self, Stmt::Store { .. } | Stmt::SetScalar(..) | Stmt::Clear)
    }

    /// The cell that this statement itself loads, stores or prefetches.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Stmt::Define(_, Op::Load(access))
            | Stmt::Store { access, .. }
            | Stmt::Prefetch(access) => Some(access),
            _ => None,
        }
    }

    /// The indices that this statement itself computes.
    pub fn indices(&self) -> Vec<&Index> {
        match self {
            Stmt::Let(_, index)
            | Stmt::With { value: index, .. }
            | Stmt::Define(_, Op::Index(index)) => vec![index],
            Stmt::For { from: x, to: y, .. }
            | Stmt::If { condition: Condition::Less(x, y), .. } => vec![x, y],
            Stmt::Strips(strips, _) => vec![&strips.from, &strips.to, &strips.phase],
            _ => self.access().into_iter().flat_map(|access| &access.index).collect(),
        }
    }

    /// Whether this statement, or one inside it, passes a test.
    pub fn holds(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.body().is_some_and(|body| body.iter().any(|it| it.holds(test)))
    }

    /// The values that this statement itself reads.
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Stmt::Define(_, op) => op.operands(),
            Stmt::Assign(pairs) => pairs.iter().map(|&(_, value)| value).collect(),
            Stmt::If { condition: Condition::Value(value), .. }
            | Stmt::While(value)
            | Stmt::Repeat { count: value, .. }
            | Stmt::SetScalar(_, value) => vec![*value],
            Stmt::Store { access, value, .. } => access.operands().chain([*value]).collect(),
            Stmt::Prefetch(access) => access.operands().collect(),
            _ => Vec::new(),
        }
    }
}

/// What a loop's [`Stmt::Start`] holds, if it has one, and the rest of its body.
pub fn split_start(body: &[Stmt]) -> (&[Stmt], &[Stmt]) {
    match body {
        [Stmt::Start(start), rest @ ..] => (start, rest),
        _ => (&[], body),
    }
}

/// The statements of a block and of the blocks nested in it.
pub fn size(block: &[Stmt]) -> usize {
    block.iter().map(|stmt| 1 + stmt.body().map_or(0, |body| size(body))).sum()
}

/// Whether the body of a vector loop goes through levels.
pub fn has_sweeps(body: &[Stmt]) -> bool {
    body.iter().any(|stmt| matches!(stmt, Stmt::For { .. } | Stmt::With { .. }))
}

/// The arrays that a block loads, stores or prefetches.
pub fn arrays(block: &[Stmt]) -> BTreeSet<Array> {
    let mut arrays = BTreeSet::new();
    walk(block, &mut |stmt| arrays.extend(stmt.access().map(|access| access.array)));
    arrays
}

/// The parameters that the indices of a block mention.
pub fn params(block: &[Stmt]) -> BTreeSet<Param> {
    let mut params = BTreeSet::new();
    let mut note =
        |leaf: &Index| params.extend(if let Index::Param(it) = leaf { Some(*it) } else { None });
    walk(block, &mut |stmt| stmt.indices().into_iter().for_each(|index| index.leaves(&mut note)));
    params
}

/// The arrays that a block has streaming stores to.
pub fn streamed(block: &[Stmt]) -> BTreeSet<Array> {
    let mut arrays = BTreeSet::new();
    walk(block, &mut |stmt| {
        if let Stmt::Store { access, is_streaming: true, .. } = stmt {
            arrays.insert(access.array);
        }
    });
    arrays
}

/// Whether a block does anything in a large run that it does not do in a small one.
pub fn minds_traffic(block: &[Stmt]) -> bool {
    let minds =
        |it: &Stmt| matches!(it, Stmt::Prefetch(_) | Stmt::Store { is_streaming: true, .. });
    block.iter().any(|stmt| stmt.holds(&minds))
}

/// Visits every statement of a block and of the blocks nested in it, the inner ones first.
fn rewrite(block: &mut Block, visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        stmt.body_mut().into_iter().for_each(|body| rewrite(body, visit));
        visit(stmt);
    }
}

/// Visits every statement of a block and of the blocks nested in it, in order.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.body().into_iter().for_each(|body| walk(body, visit));
    }
}
