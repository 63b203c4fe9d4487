//! Reductions. Each column reduces into a two-dimensional temporary, in the order of the sweeps.
//! A last region reduces that plane into a field without axes, which every engine does in one
//! order. So the bits of a sum do not depend on the threads.

use foehn_middle::geometry::{Axes, Bound, Direction, Interval, Offset, Window};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Emit, Feedback, Region, Type, Value};

use super::Lowerer;
use super::variable::Slot;
use crate::rust::tree::{Function, Kind, Variable, VariableId};

const FIRST: Interval = Interval { first: Bound::START, last: Bound::START };

/// The reductions that a stencil returns, each with a name that no other argument has.
pub(super) fn results(function: &Function, mut taken: Vec<String>) -> Vec<(VariableId, String)> {
    taken.extend(function.parameters.iter().map(|parameter| parameter.name.clone()));
    let result = |&id: &VariableId| {
        let mut name = function.variables[id].name.clone();
        while taken.contains(&name) {
            name.push('_');
        }
        taken.push(name.clone());
        (id, name)
    };
    function.reductions.iter().map(result).collect()
}

impl Lowerer<'_, '_> {
    pub(super) fn declare_reduction(&mut self, id: VariableId) {
        let variable = &self.function.variables[id];
        let name = Some(format!("{}_columns", variable.name));
        let columns = self.builder.temp(self.scalar(variable.ty), Axes::IJ, name, variable.span);
        self.slots[id] = vec![Slot::Place(columns)];
        self.on_first_level(Window::WHOLE, variable.span, |this| this.reset(columns, variable));
    }

    pub(super) fn reduce(&mut self, id: VariableId, into: Value, value: Value, span: Span) {
        let so_far = self.builder.read(into, Offset::ZERO, span);
        // `min` and `max` give their second operand for a NaN, which is therefore skipped.
        let next = self.builder.prim(prim_of(&self.function.variables[id]), &[value, so_far], span);
        self.builder.write(into, Offset::ZERO, next, span);
    }

    pub(super) fn return_reductions(&mut self, results: &[(VariableId, String)]) {
        for &(id, ref name) in results {
            let variable = &self.function.variables[id];
            let (ty, span) = (Type::field(self.scalar(variable.ty), Axes::NONE), variable.span);
            let result = self.builder.param(ty, Some(name.clone()), span);
            self.on_first_level(Window([Some(FIRST); 2]), span, |this| {
                this.reset(result, variable)
            });
            self.on_first_level(Window::WHOLE, span, |this| {
                let column = this.builder.read(this.place(id), Offset::ZERO, span);
                this.reduce(id, result, column, span);
            });
        }
    }

    fn reset(&mut self, field: Value, variable: &Variable) {
        let identity = identity(prim_of(variable), self.scalar(variable.ty));
        let identity = self.builder.constant(identity, variable.span);
        self.builder.write(field, Offset::ZERO, identity, variable.span);
    }

    fn on_first_level(&mut self, window: Window, span: Span, statement: impl FnOnce(&mut Self)) {
        let head = Region::new(Direction::Forward, FIRST, window, Feedback::Live);
        self.region(head, span, |this| this.at_each_point(span, statement));
    }
}

fn prim_of(variable: &Variable) -> Prim {
    match variable.kind {
        Kind::Reduction(prim) => prim,
        _ => unreachable!("`{}` was checked to be a reduction", variable.name),
    }
}

fn identity(prim: Prim, ty: Scalar) -> Constant {
    match prim {
        Prim::Min => Constant::float(ty, f64::INFINITY),
        Prim::Max => Constant::float(ty, f64::NEG_INFINITY),
        _ => Constant::zero(ty),
    }
}
