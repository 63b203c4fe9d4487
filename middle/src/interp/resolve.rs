//! Binds every name to a register or a stored field, which leaves a tree that is trivial to run.
//!
//! Calls by name would make that tree exponential in the depth of nested calls. So a function or a
//! lazy field is resolved once for each set of arguments and each offset, as a [`Thunk`].

use std::ops::Range;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::dims::Dims;
use crate::geometry::{Axes, Axis, Extent, Offset, Window};
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;
use crate::stencil::{self, *};

define_index_type! { pub struct Register = u32; }
define_index_type! { pub struct FieldId = u32; }
define_index_type! { pub struct ThunkId = u32; }
define_index_type! { struct ClosureId = u32; }

#[derive(Default)]
pub struct Program<'m> {
    /// The API fields come first.
    pub fields: IndexVec<FieldId, Field>,
    /// Every statement, in source order.
    pub statements: Vec<Stmt<'m>>,
    pub control: Vec<Step<'m>>,
    pub thunks: IndexVec<ThunkId, Thunk<'m>>,
    pub registers: usize,
}

pub struct Field {
    pub name: String,
    pub element: Scalar,
    pub axes: Axes,
    pub dims: Dims,
    pub is_api: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub field: FieldId,
    pub offset: Offset,
    /// Set if the level is computed.
    pub levels: Option<Levels>,
}

/// A place, with the registers that pick one of its elements.
pub struct Element {
    pub place: Place,
    pub level: Option<Register>,
    pub indices: Vec<Register>,
}

pub struct Stmt<'m> {
    pub region: &'m Region,
    pub steps: Vec<Step<'m>>,
    pub reads: Vec<Place>,
    pub writes: Vec<Place>,
    pub extent: Extent,
    pub within: Window,
    pub is_extent_given: bool,
    /// Counts the fences and the edges of branches before it.
    pub section: usize,
}

/// The body of a function or lazy field, with its arguments bound.
pub struct Thunk<'m> {
    pub steps: Vec<Step<'m>>,
    /// The registers from outside that it can read or write.
    pub inputs: Vec<Register>,
    pub result: Register,
}

pub enum Step<'m> {
    Assign(Register, Source),
    Force(Register, ThunkId),
    Write(Element, Register),
    /// Zeroes a local with data dimensions.
    Clear(FieldId),
    SetGlobal(GlobalId, Register),
    If(Register, Vec<Step<'m>>, Vec<Step<'m>>),
    Repeat(Register, Vec<Step<'m>>),
    /// Runs again while the register is true.
    Loop(Vec<Step<'m>>, Register, Span),
    Sweep(&'m Region, Range<usize>),
}

pub enum Source {
    Constant(Constant),
    Copy(Register),
    Prim(Prim, Vec<Register>, Scalar),
    Context(Context),
    Position(Axis, i32),
    Global(GlobalId),
    Length(FieldId, usize),
    ColumnEnd(FieldId, bool),
    Read(Element),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Binding {
    /// A scalar, or a local that lives within one point or in control code.
    Register(Register),
    Offset(Offset),
    Field(FieldId, Offset),
    Lazy(ClosureId, Offset),
}

/// A body, and the names that it takes from around it.
struct Closure<'m> {
    scope: Scope<'m>,
    body: &'m Block,
    inputs: Vec<Register>,
}

/// A body and what its names are bound to.
type ClosureKey = (*const Block, Vec<(Value, Binding)>);

#[derive(Clone)]
struct Scope<'m> {
    function: &'m Function,
    names: FxHashMap<Value, Binding>,
}

impl Scope<'_> {
    fn register(&self, value: Value) -> Register {
        match self.names[&value] {
            Binding::Register(register) => register,
            _ => unreachable!("verified IR uses only scalars as operands"),
        }
    }

    fn offset(&self, offset: &OffsetExpr) -> Offset {
        offset.terms.iter().fold(offset.constant, |sum, (factor, term)| match self.names[term] {
            Binding::Offset(term) => sum + term.times(*factor),
            _ => unreachable!("verified IR adds only offsets"),
        })
    }
}

type Resolved<T> = Result<T, Box<Diagnostic>>;

pub fn resolve<'m>(module: &'m Module, entry: &'m Function) -> Resolved<Program<'m>> {
    let mut resolver = Resolver {
        module,
        program: Program::default(),
        steps: Vec::new(),
        region: None,
        stmt: None,
        shift: Offset::ZERO,
        section: 0,
        closures: IndexVec::new(),
        closure_ids: FxHashMap::default(),
        thunks: FxHashMap::default(),
    };
    let mut scope = Scope { function: entry, names: FxHashMap::default() };
    for &param in &entry.params {
        scope.names.insert(param, resolver.new_field(entry, param, true));
    }
    resolver.program.control = resolver.nested(&mut scope, &entry.body)?;
    Ok(resolver.program)
}

struct Resolver<'m> {
    module: &'m Module,
    program: Program<'m>,
    /// The block being filled.
    steps: Vec<Step<'m>>,
    region: Option<&'m Region>,
    stmt: Option<Stmt<'m>>,
    /// How far the lazy fields being read have moved the point.
    shift: Offset,
    section: usize,
    closures: IndexVec<ClosureId, Closure<'m>>,
    closure_ids: FxHashMap<ClosureKey, ClosureId>,
    /// Those of the current statement.
    thunks: FxHashMap<(ClosureId, Offset), ThunkId>,
}

impl<'m> Resolver<'m> {
    fn nested(&mut self, scope: &mut Scope<'m>, block: &'m Block) -> Resolved<Vec<Step<'m>>> {
        let outer = std::mem::take(&mut self.steps);
        self.block(scope, block)?;
        Ok(std::mem::replace(&mut self.steps, outer))
    }

    /// Returns what the block yields.
    fn block(&mut self, scope: &mut Scope<'m>, block: &'m Block) -> Resolved<Option<Binding>> {
        let mut last = None;
        for op in block {
            last = self.op(scope, op)?;
            scope.names.extend(op.result.zip(last));
        }
        Ok(last)
    }

    fn op(&mut self, scope: &mut Scope<'m>, op: &'m Op) -> Resolved<Option<Binding>> {
        let function = scope.function;
        let result = || op.result.expect("verified IR names every result");
        let is_in_sweep = self.region.is_some() && self.stmt.is_none();
        let source = match &op.kind {
            OpKind::Constant(constant) => Source::Constant(*constant),
            OpKind::Prim(prim, operands) => {
                let operands = operands.iter().map(|&operand| scope.register(operand)).collect();
                Source::Prim(*prim, operands, function.element(result()))
            }
            OpKind::Extern { name, .. } => {
                let message = format!("the interpreter cannot call the C++ function `{name}`");
                return Err(Box::new(Diagnostic::error(Code::ExternCall, op.span, message)));
            }
            OpKind::Context(context) => Source::Context(*context),
            OpKind::Position(axis) => Source::Position(*axis, self.shift.0[*axis]),
            OpKind::GetGlobal(id) => Source::Global(*id),
            OpKind::Length(field, dimension) => match scope.names[field] {
                Binding::Field(field, _) => Source::Length(field, *dimension),
                _ => unreachable!("only a stored field has data dimensions"),
            },
            OpKind::ColumnEnd(field, is_last) => match scope.names[field] {
                Binding::Field(field, _) => Source::ColumnEnd(field, *is_last),
                _ => unreachable!("an entry's fields are stored"),
            },
            OpKind::InRange(index, _) => Source::Copy(scope.register(*index)),
            OpKind::Local if !is_in_sweep && !function.dims(result()).is_empty() => {
                return Ok(Some(self.local_array(function, result())));
            }
            OpKind::Local if !is_in_sweep => {
                Source::Constant(Constant::zero(function.element(result())))
            }
            OpKind::Local | OpKind::Temp => {
                return Ok(Some(self.new_field(function, result(), false)));
            }
            OpKind::Lazy(body) => {
                return Ok(Some(Binding::Lazy(self.close(scope, body), Offset::ZERO)));
            }
            OpKind::Read(place) => return self.read(scope, place),
            OpKind::Assert(_) => return Ok(None),
            OpKind::Call { callee, arguments } => return self.call(scope, *callee, arguments),
            OpKind::Yield(value) => return Ok(Some(scope.names[value])),
            _ => return self.effect(scope, op).map(|()| None),
        };
        Ok(Some(self.assign(source)))
    }

    fn effect(&mut self, scope: &mut Scope<'m>, op: &'m Op) -> Resolved<()> {
        let step = match &op.kind {
            OpKind::SetGlobal(id, value) => Step::SetGlobal(*id, scope.register(*value)),
            OpKind::Write(place, value) => match moved(scope, place.field, &place.offset) {
                Binding::Register(local) => {
                    Step::Assign(local, Source::Copy(scope.register(*value)))
                }
                Binding::Field(field, offset) => {
                    let element = self.element(scope, field, offset, place);
                    self.current_statement().writes.push(element.place);
                    Step::Write(element, scope.register(*value))
                }
                _ => unreachable!("checked IR writes no lazy field"),
            },
            OpKind::If { condition, then, otherwise } => {
                let edge = usize::from(self.region.is_none());
                self.section += edge;
                let then = self.nested(scope, then)?;
                self.section += edge;
                let otherwise = self.nested(scope, otherwise)?;
                self.section += edge;
                Step::If(scope.register(*condition), then, otherwise)
            }
            OpKind::Repeat { count, body } => {
                Step::Repeat(scope.register(*count), self.nested(scope, body)?)
            }
            OpKind::Loop(body) => {
                let steps = self.nested(scope, body)?;
                Step::Loop(steps, scope.register(yielded(body).expect("a loop yields")), op.span)
            }
            OpKind::Region(region) => {
                let first = self.program.statements.len();
                self.region = Some(region);
                self.block(scope, &region.body)?;
                self.region = None;
                Step::Sweep(region, first..self.program.statements.len())
            }
            OpKind::Statement(statement) => return self.statement(scope, statement),
            OpKind::Fence => {
                self.section += 1;
                return Ok(());
            }
            _ => unreachable!("this operation has a result"),
        };
        self.steps.push(step);
        Ok(())
    }

    fn statement(&mut self, scope: &mut Scope<'m>, statement: &'m Statement) -> Resolved<()> {
        if self.stmt.is_some() {
            return self.block(scope, &statement.body).map(drop);
        }
        self.thunks = FxHashMap::default();
        self.stmt = Some(Stmt {
            region: self.region.expect("a statement stands in a region"),
            steps: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            extent: statement.extent.unwrap_or_default(),
            within: statement.within,
            is_extent_given: statement.extent.is_some(),
            section: self.section,
        });
        self.current_statement().steps = self.nested(scope, &statement.body)?;
        self.program.statements.extend(self.stmt.take());
        Ok(())
    }

    fn call(
        &mut self,
        scope: &Scope<'m>,
        callee: FunctionId,
        arguments: &[Argument],
    ) -> Resolved<Option<Binding>> {
        let function = self.module.function(callee);
        let bindings = arguments.iter().map(|argument| match argument {
            Argument::Scalar(value) => scope.names[value],
            Argument::Field(field, offset) => moved(scope, *field, offset),
            Argument::Offset(offset) => Binding::Offset(scope.offset(offset)),
        });
        let names = function.params.iter().copied().zip(bindings).collect();
        let mut scope = Scope { function, names };
        if !matches!(function.kind, FunctionKind::Function(_)) {
            return self.block(&mut scope, &function.body);
        }
        let closure = self.close(&scope, &function.body);
        self.force(closure).map(Some)
    }

    fn close(&mut self, around: &Scope<'m>, body: &'m Block) -> ClosureId {
        let mut names = Vec::new();
        walk(body, &mut |op| {
            let known = |value| Some((value, *around.names.get(&value)?));
            names.extend(op.uses().into_iter().filter_map(known));
        });
        names.sort_unstable_by_key(|(value, _)| *value);
        names.dedup();
        let scope = Scope { function: around.function, names: names.iter().copied().collect() };
        *self.closure_ids.entry((std::ptr::from_ref(body), names)).or_insert_with(|| {
            let mut inputs = Vec::new();
            for binding in scope.names.values() {
                match *binding {
                    Binding::Register(register) => inputs.push(register),
                    Binding::Lazy(inner, _) => inputs.extend(&self.closures[inner].inputs),
                    Binding::Field(..) | Binding::Offset(_) => {}
                }
            }
            inputs.sort_unstable();
            inputs.dedup();
            self.closures.push(Closure { scope, body, inputs })
        })
    }

    fn force(&mut self, closure: ClosureId) -> Resolved<Binding> {
        let thunk = match self.thunks.get(&(closure, self.shift)) {
            Some(&thunk) => thunk,
            None => self.thunk(closure)?,
        };
        let result = self.new_register();
        self.steps.push(Step::Force(result, thunk));
        Ok(Binding::Register(result))
    }

    fn thunk(&mut self, id: ClosureId) -> Resolved<ThunkId> {
        let (outer, fields) = (std::mem::take(&mut self.steps), self.program.fields.len());
        let (mut scope, body) = (self.closures[id].scope.clone(), self.closures[id].body);
        let Some(Binding::Register(result)) = self.block(&mut scope, body)? else {
            unreachable!("verified IR yields a scalar");
        };
        let steps = std::mem::replace(&mut self.steps, outer);
        let inputs = self.closures[id].inputs.clone();
        let thunk = self.program.thunks.push(Thunk { steps, inputs, result });
        // Each call has temporaries of its own.
        if self.program.fields.len() == fields {
            self.thunks.insert((id, self.shift), thunk);
        }
        Ok(thunk)
    }

    fn read(&mut self, scope: &Scope<'m>, place: &stencil::Place) -> Resolved<Option<Binding>> {
        let source = match moved(scope, place.field, &place.offset) {
            Binding::Register(local) => Source::Copy(local),
            Binding::Field(field, offset) => {
                let element = self.element(scope, field, offset, place);
                self.current_statement().reads.push(element.place);
                Source::Read(element)
            }
            Binding::Lazy(closure, offset) => {
                let outer = self.shift;
                self.shift = outer + offset;
                let value = self.force(closure).map(Some);
                self.shift = outer;
                return value;
            }
            Binding::Offset(_) => unreachable!("verified IR reads only fields"),
        };
        Ok(Some(self.assign(source)))
    }

    fn element(
        &self,
        scope: &Scope,
        field: FieldId,
        by: Offset,
        place: &stencil::Place,
    ) -> Element {
        let axes = self.program.fields[field].axes;
        let (mut offset, level) =
            ((by + self.shift).on(axes), place.level.filter(|_| axes.has(Axis::K)));
        if level.is_some() {
            // An absolute level does not move with the point.
            offset.0[Axis::K] = by.k();
        }
        Element {
            place: Place { field, offset, levels: level.map(|(_, levels)| levels) },
            level: level.map(|(level, _)| scope.register(level)),
            indices: place.indices.iter().map(|&index| scope.register(index)).collect(),
        }
    }

    /// It is a field with one cell, which each declaration clears.
    fn local_array(&mut self, function: &Function, value: Value) -> Binding {
        let binding = self.new_field(function, value, false);
        let field = self.program.fields.last_idx();
        self.program.fields[field].axes = Axes::NONE;
        self.steps.push(Step::Clear(field));
        binding
    }

    fn current_statement(&mut self) -> &mut Stmt<'m> {
        self.stmt.as_mut().expect("fields are accessed only in statements")
    }

    fn assign(&mut self, source: Source) -> Binding {
        let register = self.new_register();
        self.steps.push(Step::Assign(register, source));
        Binding::Register(register)
    }

    fn new_register(&mut self) -> Register {
        self.program.registers += 1;
        Register::new(self.program.registers - 1)
    }

    fn new_field(&mut self, function: &Function, value: Value, is_api: bool) -> Binding {
        let (element, axes) = (function.element(value), function.axes(value));
        let field = self.program.fields.push(Field {
            name: function.name_of(value).into(),
            element,
            axes,
            dims: function.dims(value),
            is_api,
        });
        Binding::Field(field, Offset::ZERO)
    }
}

fn moved(scope: &Scope, field: Value, by: &OffsetExpr) -> Binding {
    let mut binding = scope.names[&field];
    if let Binding::Field(_, offset) | Binding::Lazy(_, offset) = &mut binding {
        *offset = *offset + scope.offset(by);
    }
    binding
}
