//! Binds every name to a register or a stored field, which leaves a tree that is trivial to run.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Axes, Axis, Extent, Offset};
use crate::scalar::{Constant, Prim, Scalar};
use crate::stencil::*;

pub type Register = usize;

#[derive(Default)]
pub struct Program<'m> {
    /// The API fields come first.
    pub fields: Vec<Field>,
    /// Every statement, in source order.
    pub planes: Vec<Plane<'m>>,
    pub control: Vec<Step<'m>>,
    pub registers: usize,
}

pub struct Field {
    pub name: String,
    pub element: Scalar,
    pub axes: Axes,
    pub is_api: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub field: usize,
    pub offset: Offset,
    pub any_level: bool,
}

/// A statement.
pub struct Plane<'m> {
    pub region: &'m Region,
    pub steps: Vec<Step<'m>>,
    pub reads: Vec<Place>,
    pub writes: Vec<Place>,
    pub extent: Extent,
    pub is_extent_given: bool,
    /// Counts the fences and the edges of branches before it.
    pub section: usize,
}

pub enum Step<'m> {
    Assign(Register, Source),
    Write(Place, Register),
    SetGlobal(GlobalId, Register),
    If(Register, Vec<Step<'m>>, Vec<Step<'m>>),
    Repeat(Register, Vec<Step<'m>>),
    Sweep(&'m Region, Range<usize>),
}

pub enum Source {
    Constant(Constant),
    Copy(Register),
    Prim(Prim, Vec<Register>, Scalar),
    Context(Context),
    Position(Axis, i32),
    Global(GlobalId),
    Read(Place),
    ReadAt(Place, Register),
}

#[derive(Clone)]
enum Meaning<'m> {
    /// A scalar, or a local that lives within one point or in control code.
    Register(Register),
    Offset(Offset),
    Field(usize, Offset),
    Lazy(Rc<Scope<'m>>, &'m Block, Offset),
}

#[derive(Clone)]
struct Scope<'m> {
    function: &'m Function,
    names: FxHashMap<Value, Meaning<'m>>,
}

impl Scope<'_> {
    fn register(&self, value: Value) -> Register {
        match self.names[&value] {
            Meaning::Register(register) => register,
            _ => unreachable!("verified IR uses only scalars as operands"),
        }
    }

    fn offset(&self, offset: &OffsetExpr) -> Offset {
        offset.terms.iter().fold(offset.constant, |sum, (factor, term)| match self.names[term] {
            Meaning::Offset(term) => sum + term.times(*factor),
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
        plane: None,
        shift: Offset::ZERO,
        section: 0,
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
    plane: Option<Plane<'m>>,
    /// How far the lazy fields being read have moved the point.
    shift: Offset,
    section: usize,
}

impl<'m> Resolver<'m> {
    fn nested(&mut self, scope: &mut Scope<'m>, block: &'m Block) -> Resolved<Vec<Step<'m>>> {
        let outer = std::mem::take(&mut self.steps);
        self.block(scope, block)?;
        Ok(std::mem::replace(&mut self.steps, outer))
    }

    /// Returns what the block yields.
    fn block(&mut self, scope: &mut Scope<'m>, block: &'m Block) -> Resolved<Option<Meaning<'m>>> {
        let mut last = None;
        for op in block {
            last = self.op(scope, op)?;
            scope.names.extend(op.result.zip(last.clone()));
        }
        Ok(last)
    }

    fn op(&mut self, scope: &mut Scope<'m>, op: &'m Op) -> Resolved<Option<Meaning<'m>>> {
        let function = scope.function;
        let result = || op.result.expect("verified IR names every result");
        let is_in_sweep = self.region.is_some() && self.plane.is_none();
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
            OpKind::Local if !is_in_sweep => {
                Source::Constant(Constant::zero(function.element(result())))
            }
            OpKind::Local | OpKind::Temp => {
                return Ok(Some(self.new_field(function, result(), false)));
            }
            OpKind::Lazy(body) => {
                return Ok(Some(Meaning::Lazy(captured(scope, body), body, Offset::ZERO)));
            }
            OpKind::Read { field, offset } => return self.read(scope, *field, offset, None),
            OpKind::ReadAt { field, offset, level } => {
                return self.read(scope, *field, offset, Some(scope.register(*level)));
            }
            OpKind::Call { callee, arguments } => return self.call(scope, *callee, arguments),
            OpKind::Yield(value) => return Ok(Some(scope.names[value].clone())),
            _ => return self.effect(scope, &op.kind).map(|()| None),
        };
        Ok(Some(self.assign(source)))
    }

    fn effect(&mut self, scope: &mut Scope<'m>, kind: &'m OpKind) -> Resolved<()> {
        let step = match kind {
            OpKind::SetGlobal(id, value) => Step::SetGlobal(*id, scope.register(*value)),
            OpKind::Write { field, offset, value } => match moved(scope, *field, offset) {
                Meaning::Register(local) => {
                    Step::Assign(local, Source::Copy(scope.register(*value)))
                }
                Meaning::Field(field, offset) => {
                    let place = self.place(field, offset, false);
                    self.current_plane().writes.push(place);
                    Step::Write(place, scope.register(*value))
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
            OpKind::Region(region) => {
                let first = self.program.planes.len();
                self.region = Some(region);
                self.block(scope, &region.body)?;
                self.region = None;
                Step::Sweep(region, first..self.program.planes.len())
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
        if self.plane.is_some() {
            return self.block(scope, &statement.body).map(drop);
        }
        self.plane = Some(Plane {
            region: self.region.expect("a statement stands in a region"),
            steps: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            extent: statement.extent.unwrap_or_default(),
            is_extent_given: statement.extent.is_some(),
            section: self.section,
        });
        self.current_plane().steps = self.nested(scope, &statement.body)?;
        self.program.planes.extend(self.plane.take());
        Ok(())
    }

    fn call(
        &mut self,
        scope: &Scope<'m>,
        callee: FunctionId,
        arguments: &[Argument],
    ) -> Resolved<Option<Meaning<'m>>> {
        let function = self.module.function(callee);
        let meanings = arguments.iter().map(|argument| match argument {
            Argument::Scalar(value) => scope.names[value].clone(),
            Argument::Field(field, offset) => moved(scope, *field, offset),
            Argument::Offset(offset) => Meaning::Offset(scope.offset(offset)),
        });
        let names = function.params.iter().copied().zip(meanings).collect();
        self.block(&mut Scope { function, names }, &function.body)
    }

    fn read(
        &mut self,
        scope: &Scope<'m>,
        field: Value,
        offset: &OffsetExpr,
        level: Option<Register>,
    ) -> Resolved<Option<Meaning<'m>>> {
        let source = match moved(scope, field, offset) {
            Meaning::Register(local) => Source::Copy(local),
            Meaning::Field(field, offset) => {
                let level = level.filter(|_| self.program.fields[field].axes.has(Axis::K));
                let mut place = self.place(field, offset, level.is_some());
                if place.any_level {
                    // An absolute level does not move with the point.
                    place.offset.0[Axis::K] = offset.k();
                }
                self.current_plane().reads.push(place);
                level.map_or(Source::Read(place), |level| Source::ReadAt(place, level))
            }
            Meaning::Lazy(captured, body, offset) => {
                let outer = self.shift;
                self.shift = outer + offset;
                let value = self.block(&mut Scope::clone(&captured), body);
                self.shift = outer;
                return value;
            }
            Meaning::Offset(_) => unreachable!("verified IR reads only fields"),
        };
        Ok(Some(self.assign(source)))
    }

    fn place(&self, field: usize, offset: Offset, any_level: bool) -> Place {
        Place {
            field,
            offset: (offset + self.shift).on(self.program.fields[field].axes),
            any_level,
        }
    }

    fn current_plane(&mut self) -> &mut Plane<'m> {
        self.plane.as_mut().expect("fields are accessed only in statements")
    }

    fn assign(&mut self, source: Source) -> Meaning<'m> {
        self.steps.push(Step::Assign(self.program.registers, source));
        self.program.registers += 1;
        Meaning::Register(self.program.registers - 1)
    }

    fn new_field(&mut self, function: &Function, value: Value, is_api: bool) -> Meaning<'m> {
        let (element, axes) = (function.element(value), function.axes(value));
        self.program.fields.push(Field {
            name: function.name_of(value).into(),
            element,
            axes,
            is_api,
        });
        Meaning::Field(self.program.fields.len() - 1, Offset::ZERO)
    }
}

fn moved<'m>(scope: &Scope<'m>, field: Value, by: &OffsetExpr) -> Meaning<'m> {
    let mut meaning = scope.names[&field].clone();
    if let Meaning::Field(_, offset) | Meaning::Lazy(_, _, offset) = &mut meaning {
        *offset = *offset + scope.offset(by);
    }
    meaning
}

/// The names that a lazy block takes from around it.
fn captured<'m>(scope: &Scope<'m>, body: &Block) -> Rc<Scope<'m>> {
    let mut names = FxHashMap::default();
    walk(body, &mut |op| {
        let known = |value| Some((value, scope.names.get(&value)?.clone()));
        names.extend(op.uses().into_iter().filter_map(known));
    });
    Rc::new(Scope { function: scope.function, names })
}
