//! The stencil IR: typed SSA with nested regions. `docs/ir.md` gives its text and its meaning.
//!
//! A block belongs to one of three [`Layer`]s. A stencil's body is *control* code that runs once. A
//! region's body is a *sweep*: statements that run level by level. A statement's body is *point*
//! code that runs at each point of the plane. What changes lives in fields and locals.

mod access;
mod builder;
mod origins;
pub(crate) mod parse;
pub(crate) mod print;
mod verify;

pub use access::{Access, accesses, updated_by_column};
pub use builder::{Builder, Emit, Instances, OutOfRange};
pub use parse::{parse, parse_among};
pub use verify::verify;

use index_vec::{Idx, IndexVec};
use rustc_hash::FxHashMap;

use crate::dims::Dims;
use crate::geometry::{Axes, Axis, ContextId, Direction, Extent, Interval, Offset, Window};
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;

/// The version in the first line of the textual form.
pub const FORMAT_VERSION: u32 = 1;

/// An SSA value: an index into its function's `values`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

/// An index into the module's `functions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// An index into the module's `globals`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(pub u32);

macro_rules! indices {
    ($($id:ident),*) => {$(
        impl Idx for $id {
            fn from_usize(index: usize) -> $id {
                $id(index.try_into().expect("the limits keep every table small"))
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

indices!(Value, FunctionId, GlobalId, ContextId);

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub globals: IndexVec<GlobalId, Global>,
    pub contexts: IndexVec<ContextId, ContextConstant>,
    /// A function calls only those before it.
    pub functions: IndexVec<FunctionId, Function>,
    /// Its stencils are to [check](crate::checks) themselves. This is no part of its text.
    pub is_checked: bool,
    /// Temporaries and locals that are to become fields, after the others. Nor is this.
    pub saved: Vec<String>,
}

/// A scalar that the caller may set, and that keeps its value from one run to the next.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub initial: Constant,
    /// Without one it starts as zero, and its caller is expected to set it.
    pub has_default: bool,
    pub span: Span,
}

/// A scalar that the caller names at run time and no stencil changes. It is zero until set.
/// Only the stencils that read it offer it, so two may share a name if no stencil reads both.
#[derive(Clone, Debug)]
pub struct ContextConstant {
    pub name: String,
    pub ty: Scalar,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Unique in the module. `::` separates namespaces.
    pub name: String,
    pub kind: FunctionKind,
    pub params: Vec<Value>,
    pub body: Block,
    pub values: IndexVec<Value, ValueInfo>,
    /// In a checked module, the calls that each scalar was inlined through, outermost first.
    pub calls: FxHashMap<Value, Vec<Span>>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// A stencil that users can run. Its parameters are the API fields.
    Entry,
    /// A stencil that only other stencils call.
    Stencil,
    /// Statements that take the place of the call. Called from point code, they run point by point.
    Procedure,
    /// Point code that ends in `yield`.
    Function(Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Control,
    Sweep,
    Point,
}

#[derive(Clone, Debug)]
pub struct ValueInfo {
    pub ty: Type,
    /// The user's name for it, which generated code keeps. It need not be unique.
    pub name: Option<String>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Scalar),
    /// A parameter takes on the axes of its argument, whatever it declares, and any lengths that it
    /// leaves open. A table has data dimensions and no axes.
    Field(Scalar, Axes, Dims),
    /// Only parameters have this type.
    Offset,
}

pub type Block = Vec<Op>;

#[derive(Clone, Debug)]
pub struct Op {
    pub result: Option<Value>,
    pub kind: OpKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum OpKind {
    Constant(Constant),
    Prim(Prim, Vec<Value>),
    /// Calls a pure C++ function of the user's, which only `foehn gtclang` output can see.
    Extern {
        name: String,
        arguments: Vec<Value>,
    },
    Context(Context),
    /// The `i32` index of this point. The first point of the (global) compute domain has index 0.
    Position(Axis),
    GetGlobal(GlobalId),
    SetGlobal(GlobalId, Value),
    /// The `i32` length of one of a field's data dimensions.
    Length(Value, usize),
    /// The lowest level, or with `true` the highest, in the array of one of an entry's fields.
    ColumnEnd(Value, bool),
    /// An `i32` as it is. A checked program requires it to be an index into so many elements.
    InRange(Value, u32),
    /// A field that is zero when the run starts. Each call has its own.
    Temp,
    /// A variable that is zero whenever it is declared. It has the type of a field over i, j and k,
    /// but is never accessed at an offset. In control code it holds one value for all points.
    Local,
    /// A read-only field. Each read runs the block, moved by the read's offset, for what it yields.
    Lazy(Block),
    Read(Place),
    Write(Place, Value),
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    /// Runs point code `count` times, an `i32`; never if that is negative.
    Repeat {
        count: Value,
        body: Block,
    },
    /// Runs point code, and again for as long as it yields true, but at most `i32::MAX` times.
    Loop(Block),
    /// The block yields whether all is well. It runs only in a checked program.
    Assert(Block),
    Call {
        callee: FunctionId,
        arguments: Vec<Argument>,
    },
    Yield(Value),
    Region(Box<Region>),
    Statement(Box<Statement>),
    /// Extents of API fields do not grow across it, nor into or out of a branch in control code.
    Fence,
}

/// An element of a field, seen from the current point.
#[derive(Clone, Debug)]
pub struct Place {
    pub field: Value,
    pub offset: OffsetExpr,
    /// An `i32` in place of the point's own level. A vertical offset, which an argument may bring,
    /// is added before it is clamped.
    pub level: Option<(Value, Levels)>,
    /// An `i32` for each data dimension, which is clamped to its length.
    pub indices: Vec<Value>,
}

/// What a computed level is clamped to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Levels {
    /// The compute domain, as it was before the statement. Only for reads.
    Before,
    /// The compute domain, with what this point has written. Only for reads.
    Domain,
    /// The whole array, with what this point has written. A temporary has the levels of the domain
    /// and any that are written beyond it, which extent inference fills in.
    Column(Option<Interval>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    /// The first index of the compute domain, as an `i32`: always 0.
    Start(Axis),
    /// The last index of the (global) compute domain, as an `i32`.
    End(Axis),
    Constant(ContextId),
}

#[derive(Clone, Debug)]
pub enum Argument {
    Scalar(Value),
    /// Passed by name: offsets in the callee add to this one. Along an axis that the field lacks
    /// they have no effect.
    Field(Value, OffsetExpr),
    Offset(OffsetExpr),
}

/// A constant plus multiples of the function's offset parameters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OffsetExpr {
    pub constant: Offset,
    pub terms: Vec<(i32, Value)>,
}

/// A `vertical_region`: a directed sweep of statements.
#[derive(Clone, Debug)]
pub struct Region {
    pub direction: Direction,
    /// Lower end first, whatever the direction.
    pub levels: Interval,
    pub window: Window,
    pub feedback: Feedback,
    pub body: Block,
}

/// What a statement reads when its result flows back into the field it reads, through a read at a
/// horizontal offset or ahead of the sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feedback {
    /// What the field holds at that moment, as for any other read.
    Live,
    /// A private copy, as in gtclang. Versioning spells the copy out.
    Private,
    /// The program is refused if the two would differ. gtclang has no computed levels, so a read
    /// at one is live.
    Refused,
}

/// Point code that runs over the whole plane before the next statement starts.
#[derive(Clone, Debug, Default)]
pub struct Statement {
    /// How far beyond the region's window it runs. Inferred if absent.
    pub extent: Option<Extent>,
    /// It runs only on this part of its widened plane. The bounds refer to the global domain, and
    /// may lie outside it.
    pub within: Window,
    /// The calls that it was inlined through, outermost first.
    pub calls: Vec<Span>,
    pub body: Block,
}

impl Module {
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id]
    }

    /// The same declarations around other functions.
    pub fn with_functions(&self, functions: IndexVec<FunctionId, Function>) -> Module {
        let (globals, contexts) = (self.globals.clone(), self.contexts.clone());
        Module {
            globals,
            contexts,
            functions,
            is_checked: self.is_checked,
            saved: self.saved.clone(),
        }
    }

    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.functions.push(function)
    }

    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id]
    }

    pub fn context(&self, id: ContextId) -> &ContextConstant {
        &self.contexts[id]
    }

    pub fn entries(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.kind == FunctionKind::Entry)
    }
}

impl FunctionKind {
    pub fn layer(self) -> Layer {
        match self {
            FunctionKind::Entry | FunctionKind::Stencil => Layer::Control,
            FunctionKind::Procedure => Layer::Sweep,
            FunctionKind::Function(_) => Layer::Point,
        }
    }
}

impl Function {
    pub fn info(&self, value: Value) -> &ValueInfo {
        &self.values[value]
    }

    pub fn add_value(&mut self, ty: Type, name: Option<String>, span: Span) -> Value {
        self.values.push(ValueInfo { ty, name, span })
    }

    /// What to call a value in a message.
    pub fn name_of(&self, value: Value) -> &str {
        self.info(value).name.as_deref().unwrap_or("field")
    }

    /// The type of a scalar, or of a field's elements.
    pub fn element(&self, value: Value) -> Scalar {
        match self.info(value).ty {
            Type::Scalar(element) | Type::Field(element, ..) => element,
            Type::Offset => unreachable!("verified IR uses no offset as a scalar or field"),
        }
    }

    pub fn axes(&self, value: Value) -> Axes {
        match self.info(value).ty {
            Type::Field(_, axes, _) => axes,
            Type::Scalar(_) | Type::Offset => Axes::NONE,
        }
    }

    pub fn dims(&self, value: Value) -> Dims {
        match self.info(value).ty {
            Type::Field(.., dims) => dims,
            Type::Scalar(_) | Type::Offset => Dims::NONE,
        }
    }
}

impl Type {
    /// A field without data dimensions.
    pub fn field(element: Scalar, axes: Axes) -> Type {
        Type::Field(element, axes, Dims::NONE)
    }
}

impl Place {
    /// With no computed level and no indices.
    pub fn new(field: Value, offset: impl Into<OffsetExpr>) -> Place {
        Place { field, offset: offset.into(), level: None, indices: Vec::new() }
    }

    fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.level.iter_mut().map(|(level, _)| level).chain(&mut self.indices)
    }

    fn uses(&self) -> impl Iterator<Item = Value> {
        let terms = self.offset.terms.iter().map(|term| term.1);
        let level = self.level.map(|(level, _)| level);
        [self.field].into_iter().chain(level).chain(self.indices.iter().copied()).chain(terms)
    }
}

impl OpKind {
    /// What it reads or writes.
    pub fn place(&self) -> Option<&Place> {
        match self {
            OpKind::Read(place) | OpKind::Write(place, _) => Some(place),
            _ => None,
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, OpKind::Repeat { .. } | OpKind::Loop(_))
    }
}

/// What a block yields.
pub fn yielded(block: &[Op]) -> Option<Value> {
    match block.last()?.kind {
        OpKind::Yield(value) => Some(value),
        _ => None,
    }
}

impl Value {
    pub fn index(self) -> usize {
        Idx::index(self)
    }
}

impl Argument {
    /// A field without an offset.
    pub fn field(field: Value) -> Argument {
        Argument::Field(field, OffsetExpr::default())
    }
}

impl OffsetExpr {
    /// An offset parameter by itself.
    pub fn parameter(parameter: Value) -> OffsetExpr {
        OffsetExpr { constant: Offset::ZERO, terms: vec![(1, parameter)] }
    }

    /// Adds a multiple of another offset.
    pub fn add_times(&mut self, other: OffsetExpr, factor: i32) {
        self.constant = self.constant + other.constant.times(factor);
        let terms = other.terms.into_iter().filter(|_| factor != 0);
        self.terms.extend(terms.map(|(own, parameter)| (own.saturating_mul(factor), parameter)));
    }

    /// What it comes to, given its parameters.
    pub fn evaluate(&self, parameter: impl Fn(Value) -> Offset) -> Offset {
        self.terms
            .iter()
            .fold(self.constant, |sum, &(factor, it)| sum + parameter(it).times(factor))
    }
}

impl From<Offset> for OffsetExpr {
    fn from(constant: Offset) -> OffsetExpr {
        OffsetExpr { constant, terms: Vec::new() }
    }
}

impl Region {
    /// A region whose body is still empty.
    pub fn new(direction: Direction, levels: Interval, window: Window, feedback: Feedback) -> Self {
        Region { direction, levels, window, feedback, body: Block::new() }
    }

    pub fn into_op(self, span: Span) -> Op {
        Op { result: None, kind: OpKind::Region(Box::new(self)), span }
    }
}

impl Statement {
    pub fn into_op(self, span: Span) -> Op {
        Op { result: None, kind: OpKind::Statement(Box::new(self)), span }
    }
}

impl Op {
    /// The blocks nested directly in this operation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        let blocks = match &self.kind {
            OpKind::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            OpKind::Lazy(body)
            | OpKind::Repeat { body, .. }
            | OpKind::Loop(body)
            | OpKind::Assert(body) => [Some(body), None],
            OpKind::Region(region) => [Some(&region.body), None],
            OpKind::Statement(statement) => [Some(&statement.body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    pub fn blocks_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Block> {
        let blocks = match &mut self.kind {
            OpKind::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            OpKind::Lazy(body)
            | OpKind::Repeat { body, .. }
            | OpKind::Loop(body)
            | OpKind::Assert(body) => [Some(body), None],
            OpKind::Region(region) => [Some(&mut region.body), None],
            OpKind::Statement(statement) => [Some(&mut statement.body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// Every value that this operation itself uses: scalars, fields and offsets.
    pub fn uses(&self) -> Vec<Value> {
        let terms =
            |offset: &OffsetExpr| offset.terms.iter().map(|term| term.1).collect::<Vec<_>>();
        match &self.kind {
            OpKind::Prim(_, operands) | OpKind::Extern { arguments: operands, .. } => {
                operands.clone()
            }
            OpKind::SetGlobal(_, value)
            | OpKind::InRange(value, _)
            | OpKind::If { condition: value, .. }
            | OpKind::Repeat { count: value, .. }
            | OpKind::Yield(value) => vec![*value],
            OpKind::Length(field, _) | OpKind::ColumnEnd(field, _) => vec![*field],
            OpKind::Read(place) => place.uses().collect(),
            OpKind::Write(place, value) => place.uses().chain([*value]).collect(),
            OpKind::Call { arguments, .. } => arguments
                .iter()
                .flat_map(|argument| match argument {
                    Argument::Scalar(value) => vec![*value],
                    Argument::Field(field, offset) => [vec![*field], terms(offset)].concat(),
                    Argument::Offset(offset) => terms(offset),
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The scalars that this operation itself uses.
    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        match &mut self.kind {
            OpKind::Prim(_, operands) | OpKind::Extern { arguments: operands, .. } => {
                operands.iter_mut().collect()
            }
            OpKind::Read(place) => place.operands_mut().collect(),
            OpKind::Write(place, value) => place.operands_mut().chain([value]).collect(),
            OpKind::SetGlobal(_, value)
            | OpKind::InRange(value, _)
            | OpKind::If { condition: value, .. }
            | OpKind::Repeat { count: value, .. }
            | OpKind::Yield(value) => vec![value],
            OpKind::Call { arguments, .. } => arguments
                .iter_mut()
                .filter_map(|argument| match argument {
                    Argument::Scalar(value) => Some(value),
                    Argument::Field(..) | Argument::Offset(_) => None,
                })
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// The statements of a region's body, with their spans.
pub fn statements(body: &[Op]) -> impl DoubleEndedIterator<Item = (&Statement, Span)> {
    body.iter().filter_map(|op| match &op.kind {
        OpKind::Statement(statement) => Some((&**statement, op.span)),
        _ => None,
    })
}

/// The regions of control code that holds no calls, in source order.
pub fn regions(control: &[Op]) -> Vec<&Region> {
    let within = |op| match op {
        &Op { kind: OpKind::Region(ref region), .. } => vec![&**region],
        _ => op.blocks().flat_map(|branch| regions(branch)).collect(),
    };
    control.iter().flat_map(within).collect()
}

/// Replaces each region of control code with the operations that `rewrite` makes of it.
pub fn rewrite_regions(control: &mut Block, rewrite: &mut impl FnMut(Region, Span) -> Block) {
    for mut op in std::mem::take(control) {
        if let OpKind::Region(region) = op.kind {
            control.extend(rewrite(*region, op.span));
        } else {
            op.blocks_mut().for_each(|branch| rewrite_regions(branch, rewrite));
            control.push(op);
        }
    }
}

/// Visits every operation of a block and of the blocks nested in it, in source order.
pub fn walk<'a>(block: &'a [Op], visit: &mut impl FnMut(&'a Op)) {
    for op in block {
        visit(op);
        op.blocks().for_each(|nested| walk(nested, visit));
    }
}

pub fn walk_mut(block: &mut [Op], visit: &mut impl FnMut(&mut Op)) {
    for op in block {
        visit(op);
        op.blocks_mut().for_each(|nested| walk_mut(nested, visit));
    }
}
