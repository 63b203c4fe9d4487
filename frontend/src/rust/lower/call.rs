//! Calls. A function of the IR gives one scalar. One of the source that gives several, or assigns
//! `&mut` scalars, becomes a procedure that writes its caller's locals.

use foehn_middle::geometry::{Axis, Offset};
use foehn_middle::scalar::{Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{self, Context, Emit, Value};

use super::expression::Joints;
use super::variable::Slot;
use super::{Instance, Lowered, Lowerer};
use crate::rust::tree::{
    Access, Argument, Base, Call, Expr, ExprKind, Kind, Level, Role, Variable, VariableId,
};

impl Lowerer<'_, '_> {
    /// Gives the scalars of the result.
    pub(super) fn call(&mut self, call: &Call, span: Span) -> Lowered<Vec<Value>> {
        let callee = &self.block.functions[call.callee];
        let float = call.float.map_or(Scalar::F64, |ty| self.scalar(ty));
        let element = |ty| callee.types.resolve(ty).with(float);
        let mut instance = Instance {
            item: call.callee,
            float,
            levels: Vec::new(),
            arrays: Vec::new(),
            elements: Vec::new(),
        };
        let (mut arguments, mut loans, mut joints) = (Vec::new(), Vec::new(), Joints::new());
        for (argument, id) in call.arguments.iter().zip(callee.inputs()) {
            let (parameter, as_array) =
                (&callee.variables[id], self.table_as_array(argument, span));
            let owner = (callee.role, element(parameter.ty));
            match as_array.as_ref().unwrap_or(argument) {
                Argument::Values { lengths, parts, is_uniform } => {
                    if matches!(parameter.kind, Kind::Field(_)) {
                        instance.arrays.push((id, lengths.clone()));
                    }
                    let parameter = &parameter.as_array(lengths);
                    arguments.extend(self.by_value(
                        parameter,
                        owner,
                        parts,
                        *is_uniform,
                        &mut joints,
                    )?);
                }
                Argument::Borrowed(accesses) => {
                    let storage = self.allocate(parameter, owner, false, span);
                    let read =
                        |it: &Access| Expr::read(it.clone(), self.variables[it.variable].ty, span);
                    let old: Vec<_> = accesses.iter().map(read).collect();
                    self.fill(&Vec::from_iter(storage.cells.iter().cloned().zip(&old)), span)?;
                    loans.extend(accesses.iter().cloned().zip(storage.cells));
                    arguments.extend(storage.fields.into_iter().map(stencil::Argument::field));
                }
                Argument::Level(level) => {
                    instance.levels.push(self.bound(level)?);
                    arguments.push(stencil::Argument::Scalar(self.level_value(level)?));
                }
                Argument::Field(value) => match self.named_field(value) {
                    Some(access) => arguments.extend(self.by_name(access, id, &mut instance)?),
                    None => {
                        arguments.push(stencil::Argument::field(self.lazy(value, &parameter.name)?))
                    }
                },
                Argument::Element(access) => {
                    arguments.extend(self.by_name(access, id, &mut instance)?)
                }
                Argument::Whole(id, shift) => {
                    arguments.push(stencil::Argument::Field(self.place(*id), self.offset(shift)?));
                }
                Argument::Offset(shift) => {
                    arguments.push(stencil::Argument::Offset(self.offset(shift)?))
                }
                Argument::Unused => {}
            }
        }
        let outputs = if callee.yields() { Vec::new() } else { callee.result.types() };
        let declare = |ty| self.builder.local(element(ty), Some(callee.name.clone()), span);
        let outputs: Vec<_> = outputs.into_iter().map(declare).collect();
        arguments.extend(outputs.iter().copied().map(stencil::Argument::field));

        let id = self.block.instance(instance)?;
        self.hazards += usize::from(self.block.hazardous.contains(&id));
        let yielded = self.block.instances.call(&mut self.builder, id, arguments, span);
        if !loans.is_empty() {
            self.at_each_point(span, |this| {
                let new = loans.iter().map(|(_, cell)| {
                    let copy = this.cell(cell, span);
                    this.read(copy, span)
                });
                let new = new.collect();
                this.assign(loans.iter().map(|it| &it.0), new, span)
            })?;
        }
        let outputs = outputs.into_iter().map(|local| self.builder.read(local, Offset::ZERO, span));
        Ok(yielded.into_iter().chain(outputs).collect())
    }

    /// The elements of a table that is passed on, if this instance was given an array for it.
    fn table_as_array(&self, argument: &Argument, span: Span) -> Option<Argument> {
        let &Argument::Whole(id, _) = argument else { return None };
        let array = Some(&self.variables[id]).filter(|it| it.kind == Kind::Scalar)?;
        let (lengths, read) = (array.lengths(), |access| Expr::read(access, array.ty, span));
        let parts = Access::to(id).elements(&lengths, span).into_iter().map(read).collect();
        Some(Argument::Values { lengths, parts, is_uniform: true })
    }

    fn by_value(
        &mut self,
        parameter: &Variable,
        owner @ (role, _): (Role, Scalar),
        parts: &[Expr],
        is_uniform: bool,
        joints: &mut Joints,
    ) -> Lowered<Vec<stencil::Argument>> {
        let (is_in_memory, span) = (parameter.is_in_memory(role), parts[0].span);
        if !is_in_memory && role != Role::Procedure {
            let values = parts.iter().map(|part| self.part(part, joints));
            return values.map(|value| value.map(stencil::Argument::Scalar)).collect();
        }
        // A sweep holds no values, so it passes them in fields.
        if !is_in_memory && is_uniform {
            let lazies = parts.iter().map(|part| self.lazy(part, &parameter.label()));
            return lazies.map(|lazy| lazy.map(stencil::Argument::field)).collect();
        }
        let storage = self.allocate(parameter, owner, parameter.is_shifted, span);
        self.fill(&Vec::from_iter(storage.cells.into_iter().zip(parts)), span)?;
        Ok(storage.fields.into_iter().map(stencil::Argument::field).collect())
    }

    /// The access, if that is all of the expression and the IR can pass its field.
    fn named_field<'e>(&self, value: &'e Expr) -> Option<&'e Access> {
        let ExprKind::Read(access) = &value.kind else { return None };
        let is_field = matches!(self.slots[access.variable][0], Slot::Place(_))
            && self.variables[access.variable].kind != Kind::Uniform;
        (access.is_whole() && is_field).then_some(access)
    }

    /// A field and, if one element of its data is meant, a lazy field for each index.
    fn by_name(
        &mut self,
        access: &Access,
        parameter: VariableId,
        instance: &mut Instance,
    ) -> Lowered<Vec<stencil::Argument>> {
        let mut fields = self.slots[access.variable].iter().map(|slot| slot.field());
        let field = fields.next().expect("a declared variable has a slot");
        let mut indices: Vec<_> = fields.collect();
        for (index, length) in
            access.indices.iter().zip(self.variables[access.variable].dims.clone())
        {
            self.known_index(index, length)?;
            indices.push(self.lazy_field("index", index.span, |this| this.index(index))?);
        }
        if !indices.is_empty() {
            instance.elements.push((parameter, self.builder.function().dims(field)));
        }
        let whole = stencil::Argument::Field(field, self.offset(&access.shift)?);
        Ok([whole].into_iter().chain(indices.into_iter().map(stencil::Argument::field)).collect())
    }

    fn level_value(&mut self, Level { base, distance }: &Level) -> Lowered<Value> {
        let kind = match *base {
            Base::Start => ExprKind::Edge(Context::Start(Axis::K)),
            Base::End => ExprKind::Edge(Context::End(Axis::K)),
            Base::Parameter(id) => ExprKind::Read(Box::new(Access::to(id))),
        };
        let operands = [self.expression(&Expr { kind, ..*distance })?, self.expression(distance)?];
        Ok(self.builder.prim(Prim::Add, &operands, distance.span))
    }
}
