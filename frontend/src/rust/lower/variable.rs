//! Where variables live, and how their scalars are read and written. A small array is a slot for
//! each element, among which an index selects. A large one is a local with data dimensions.

use foehn_middle::dims::Dims;
use foehn_middle::geometry::{Axes, Offset};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Emit, Levels, OpKind, OutOfRange, Place, Type, Value};

use super::{Lowered, Lowerer};
use crate::rust::shape;
use crate::rust::tree::{
    Access, Expr, Kind, Length, Reach, Role, Variable, VariableId, element_at,
};

/// Elements of an array among which it is still cheaper to select than to index memory.
const SELECTED_ELEMENTS: usize = 16;

/// What a variable, or an element of a small array, has become.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Constant(Constant),
    /// A scalar or an offset.
    Value(Value),
    /// A field, a local or a lazy field.
    Place(Value),
}

impl Slot {
    pub fn field(self) -> Value {
        match self {
            Slot::Place(field) => field,
            _ => unreachable!("only fields and mutable or shifted variables are used as places"),
        }
    }
}

/// What an access comes to, once its indices are computed.
pub(super) enum Target {
    Place(Place),
    Slot(Slot),
    /// The one that the index gives.
    Among(Vec<Slot>, Value),
}

impl Variable {
    /// Whether it is one field of the IR whatever its dimensions, in a function of this role.
    pub(super) fn is_in_memory(&self, role: Role) -> bool {
        match self.kind {
            Kind::Field(_) => true,
            Kind::Uniform => false,
            Kind::Scalar if role == Role::Stencil => false,
            _ => self.is_indexed && !self.is_shifted && self.scalar_count() > SELECTED_ELEMENTS,
        }
    }

    pub(super) fn lengths(&self) -> Vec<usize> {
        self.dims.iter().flatten().copied().collect()
    }

    pub(super) fn scalar_count(&self) -> usize {
        self.dims.iter().flatten().product()
    }

    pub(super) fn ir_dims(&self) -> Dims {
        let lengths: Vec<_> = self.dims.iter().map(|it| it.map(|length| length as u32)).collect();
        Dims::new(&lengths).expect("the rank and the lengths were checked")
    }

    /// Its name as one word: `p.rate` gives `p_rate`.
    pub(super) fn label(&self) -> String {
        self.name.replace('.', "_")
    }

    /// A table, in an instance that is given the elements of an array.
    pub(super) fn as_array(&self, lengths: &[usize]) -> Variable {
        let dims = lengths.iter().copied().map(Some).collect();
        Variable { kind: Kind::Scalar, dims, ..self.clone() }
    }
}

/// New storage for the scalars of a variable.
pub(super) struct Storage {
    pub fields: Vec<Value>,
    /// For each scalar, its field and its indices there.
    pub cells: Vec<(Value, Vec<usize>)>,
}

impl Lowerer<'_, '_> {
    /// Declares locals that hold zero or, if other points read them, temporaries. The variable may
    /// be a callee's, which has this role and makes this of its type.
    pub(super) fn allocate(
        &mut self,
        variable: &Variable,
        (role, element): (Role, Scalar),
        is_shared: bool,
        span: Span,
    ) -> Storage {
        let name = Some(variable.label());
        if variable.is_in_memory(role) {
            let ty = Type::Field(element, Axes::IJK, variable.ir_dims());
            let local = self.builder.define(OpKind::Local, ty, name, span);
            let cells = shape::elements(&variable.lengths()).into_iter().map(|at| (local, at));
            return Storage { fields: vec![local], cells: cells.collect() };
        }
        let declare = |_| match is_shared {
            true => self.builder.temp(element, Axes::IJK, name.clone(), span),
            false => self.builder.local(element, name.clone(), span),
        };
        let fields: Vec<_> = (0..variable.scalar_count()).map(declare).collect();
        self.lets.extend(fields.iter().filter(|_| is_shared));
        Storage { cells: fields.iter().map(|&field| (field, Vec::new())).collect(), fields }
    }

    pub(super) fn cell(&mut self, (field, at): &(Value, Vec<usize>), span: Span) -> Target {
        let indices = at.iter().map(|&at| self.builder.int(at as i64, span)).collect();
        Target::Place(Place { indices, ..Place::new(*field, Offset::ZERO) })
    }

    pub(super) fn place(&self, id: VariableId) -> Value {
        self.slots[id][0].field()
    }

    pub(super) fn locate(&mut self, access: &Access, span: Span) -> Lowered<Target> {
        let (id, dims) = (access.variable, self.variables[access.variable].dims.clone());
        if !dims.is_empty() && !self.variables[id].is_in_memory(self.function.role) {
            return self.locate_element(access, span);
        }
        let Slot::Place(field) = self.slots[id][0] else {
            return Ok(Target::Slot(self.slots[id][0]));
        };
        let mut place = Place::new(field, self.offset(&access.shift)?);
        if let Some((reach, level)) = &access.level {
            let levels = match reach {
                Reach::Interior => Levels::Domain,
                Reach::Array => Levels::Column(None),
            };
            self.hazards += usize::from(*reach == Reach::Array);
            place.level = Some((self.expression(level)?, levels));
        }
        for index in self.slots[id][1..].iter().map(|slot| slot.field()) {
            self.hazards += 1;
            place.indices.push(self.builder.read(index, Offset::ZERO, span));
        }
        for (index, length) in access.indices.iter().zip(dims) {
            let known = self.known_index(index, length)?;
            self.hazards += usize::from(known.is_none() || length.is_none());
            place.indices.push(match known {
                Some(at) => self.builder.int(at as i64, index.span),
                None => self.index(index)?,
            });
        }
        Ok(Target::Place(place))
    }

    fn locate_element(&mut self, access: &Access, span: Span) -> Lowered<Target> {
        let mut stride = self.variables[access.variable].scalar_count();
        let (mut candidates, mut computed) = (vec![0], Vec::new());
        for (index, length) in access.indices.iter().zip(self.variables[access.variable].lengths())
        {
            stride /= length;
            let range = match self.known_index(index, Some(length))? {
                Some(at) => at..at + 1,
                None => {
                    computed.push((self.index_below(index, length)?, length));
                    0..length
                }
            };
            let within = |start: usize| range.clone().map(move |at| start + at * stride);
            candidates = candidates.into_iter().flat_map(within).collect();
        }
        let slots: Vec<_> = candidates.iter().map(|&at| self.slots[access.variable][at]).collect();
        let position = match computed[..] {
            [] => return Ok(Target::Slot(slots[0])),
            [(index, _)] => index,
            _ => computed.iter().fold(self.builder.int(0, span), |outer, &(index, length)| {
                let index = self.clamp(index, 0, length as i64 - 1, span);
                let length = self.builder.int(length as i64, span);
                let start = self.builder.prim(Prim::Mul, &[outer, length], span);
                self.builder.prim(Prim::Add, &[start, index], span)
            }),
        };
        Ok(Target::Among(slots, position))
    }

    /// An index that is known while compiling must be in range.
    pub(super) fn known_index(&self, index: &Expr, length: Length) -> Lowered<Option<usize>> {
        self.evaluate(index).ok().map(|known| element_at(known, length, index.span)).transpose()
    }

    /// Any integer as an `i32`, which is out of range if the integer is.
    pub(super) fn index(&mut self, index: &Expr) -> Lowered<Value> {
        let mut value = self.expression(index)?;
        if self.scalar(index.ty) == Scalar::I64 {
            value = self.clamp(value, i32::MIN.into(), i32::MAX.into(), index.span);
        }
        Ok(self.builder.cast(value, Scalar::I32, index.span))
    }

    /// An index that selects. A checked program tests it, as it does one into memory.
    pub(super) fn index_below(&mut self, index: &Expr, length: usize) -> Lowered<Value> {
        let value = self.index(index)?;
        Ok(self.builder.in_range(value, length, index.span))
    }

    pub(super) fn clamp(&mut self, value: Value, least: i64, most: i64, span: Span) -> Value {
        let ty = self.builder.function().element(value);
        [(Prim::Max, least), (Prim::Min, most)].into_iter().fold(value, |value, (prim, end)| {
            let end = self.builder.constant(Constant::int(ty, end), span);
            self.builder.prim(prim, &[value, end], span)
        })
    }

    pub(super) fn read(&mut self, target: Target, span: Span) -> Value {
        match target {
            Target::Place(place) => {
                let element = self.builder.function().element(place.field);
                self.builder.scalar(OpKind::Read(place), element, span)
            }
            Target::Slot(Slot::Constant(constant)) => self.builder.constant(constant, span),
            Target::Slot(Slot::Value(value)) => value,
            Target::Slot(Slot::Place(field)) => self.builder.read(field, Offset::ZERO, span),
            Target::Among(slots, index) => {
                let all: Vec<_> =
                    slots.into_iter().map(|it| self.read(Target::Slot(it), span)).collect();
                self.builder.select_element(&all, index, OutOfRange::Clamped, span)
            }
        }
    }

    pub(super) fn write(&mut self, target: Target, value: Value, span: Span) {
        match target {
            Target::Place(place) => self.builder.effect(OpKind::Write(place, value), span),
            Target::Slot(slot) => self.builder.write(slot.field(), Offset::ZERO, value, span),
            Target::Among(slots, index) => {
                let locals: Vec<_> = slots.into_iter().map(Slot::field).collect();
                self.builder.write_element(&locals, index, value, OutOfRange::Clamped, span);
            }
        }
    }

    /// Finds all targets before it writes any, since one may be in the index of another.
    pub(super) fn assign<'e>(
        &mut self,
        accesses: impl IntoIterator<Item = &'e Access>,
        values: Vec<Value>,
        span: Span,
    ) -> Lowered {
        let targets = accesses.into_iter().map(|access| self.locate(access, span));
        for (target, value) in targets.collect::<Lowered<Vec<_>>>()?.into_iter().zip(values) {
            self.write(target, value, span);
        }
        Ok(())
    }

    /// Computes values into new storage, in one statement if this is a sweep.
    pub(super) fn fill(&mut self, cells: &[((Value, Vec<usize>), &Expr)], span: Span) -> Lowered {
        // A large array is often declared with zeros, which it holds already.
        let is_needed = |((_, indices), value): &&((Value, Vec<usize>), &Expr)| {
            indices.is_empty() || !self.evaluate(value).is_ok_and(|it| it.to_bits() == 0)
        };
        let cells: Vec<_> = cells.iter().filter(is_needed).collect();
        self.at_each_point(span, |this| {
            let values = this.values(cells.iter().map(|it| it.1))?;
            for ((cell, _), value) in cells.into_iter().zip(values) {
                let target = this.cell(cell, span);
                this.write(target, value, span);
            }
            Ok(())
        })
    }
}
