//! Lowers expressions. Operands run from left to right, and the value of an assignment before its
//! target.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Offset;
use foehn_middle::scalar::{Constant, Library, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Emit, OpKind, OutOfRange, Value};

use super::Lowering;
use crate::gtclang::math::Operation;
use crate::gtclang::syntax::Binary;
use crate::gtclang::tree::*;

impl Lowering<'_, '_> {
    pub(super) fn expr_as(&mut self, expr: &Expr, ty: Scalar) -> Value {
        if let ExprKind::Constant(constant) = expr.kind {
            return self.builder.constant(constant.cast(ty), expr.span);
        }
        let value = self.expr(expr);
        self.builder.cast(value, ty, expr.span)
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> Value {
        let (ty, span) = (expr.ty, expr.span);
        match &expr.kind {
            _ if self.is_too_large() => self.builder.constant(Constant::zero(ty), span),
            ExprKind::Constant(constant) => self.builder.constant(*constant, span),
            ExprKind::Read(place) => {
                let index = self.index(place);
                self.load(place, index, span)
            }
            ExprKind::Unary(operator, operand) => {
                let operand = self.expr_as(operand, ty);
                operator.prim().map_or(operand, |prim| self.builder.prim(prim, &[operand], span))
            }
            ExprKind::Chain(first, steps) => {
                let start = self.expr_as(first, steps.first().map_or(ty, |step| step.at));
                let step =
                    |left, step: &Step| self.step(left, step, first.span.to(step.operand.span));
                steps.iter().fold(start, step)
            }
            ExprKind::Conditional(parts) => {
                let condition = self.expr_as(&parts[0], Scalar::I1);
                let arm = |lowering: &mut Self, holds| {
                    lowering.expr_as(&parts[if holds { 1 } else { 2 }], ty)
                };
                self.choose(condition, arm, span, |condition, [x, y]| {
                    (Prim::Select, vec![condition, x, y])
                })
            }
            ExprKind::Assign { place, operator, value, is_postfix } => {
                let value = self.expr_as(value, operator.map_or(ty, |(_, at)| at));
                let index = self.index(place);
                let Some((prim, at)) = *operator else {
                    return self.store(place, index, value, span);
                };
                let old = self.load(place, index, span);
                let left = self.builder.cast(old, at, span);
                let result = self.builder.prim(prim, &[left, value], span);
                let new = self.builder.cast(result, ty, span);
                self.store(place, index, new, span);
                if *is_postfix { old } else { new }
            }
            ExprKind::Cast(operand) => self.expr_as(operand, ty),
            ExprKind::Math { operation, at, arguments, .. } => {
                let operands: Vec<_> =
                    arguments.iter().map(|argument| self.expr_as(argument, *at)).collect();
                let result = self.math(*operation, &operands, *at, span);
                self.builder.cast(result, ty, span)
            }
            ExprKind::Extern { name, arguments } => {
                let arguments = arguments.iter().map(|argument| self.expr(argument)).collect();
                self.effects += 1;
                self.builder.scalar(OpKind::Extern { name: name.clone(), arguments }, ty, span)
            }
            ExprKind::Call(call) => self.value_of(call),
        }
    }

    fn step(&mut self, left: Value, step: &Step, span: Span) -> Value {
        let (prim, needs_right) = match step.operator {
            Binary::Comma => return self.expr(&step.operand),
            Binary::And => (Prim::And, true),
            Binary::Or => (Prim::Or, false),
            Binary::Prim(prim) => {
                let operands =
                    [self.builder.cast(left, step.at, span), self.expr_as(&step.operand, step.at)];
                return self.builder.prim(prim, &operands, span);
            }
        };
        let left = self.builder.cast(left, Scalar::I1, span);
        let arm = |lowering: &mut Self, holds| {
            if holds == needs_right { lowering.expr_as(&step.operand, Scalar::I1) } else { left }
        };
        self.choose(left, arm, span, |left, arms| {
            (prim, vec![left, arms[usize::from(!needs_right)]])
        })
    }

    /// Runs both arms and combines them, unless one has side effects.
    fn choose(
        &mut self,
        condition: Value,
        arm: impl FnMut(&mut Self, bool) -> Value,
        span: Span,
        combine: impl FnOnce(Value, [Value; 2]) -> (Prim, Vec<Value>),
    ) -> Value {
        let effects = self.effects;
        let arms = self.alternatives(arm);
        let values = [arms[0].1, arms[1].1];
        if self.effects == effects {
            arms.into_iter().flat_map(|(block, _)| block).for_each(|op| self.builder.push(op));
            let (prim, operands) = combine(condition, values);
            return self.builder.prim(prim, &operands, span);
        }
        let result = self.builder.local(self.builder.function().element(values[0]), None, span);
        let [then, otherwise] = arms.map(|(block, value)| {
            let (assignment, ()) =
                self.nested(|lowering| lowering.builder.write(result, Offset::ZERO, value, span));
            block.into_iter().chain(assignment).collect()
        });
        self.builder.branch(condition, then, otherwise, span);
        self.builder.read(result, Offset::ZERO, span)
    }

    fn math(&mut self, operation: Operation, operands: &[Value], at: Scalar, span: Span) -> Value {
        let x = operands[0];
        let (comparison, left, right) = match operation {
            Operation::Prim(prim) => return self.builder.prim(prim, operands, span),
            Operation::Swapped(prim) => return self.builder.prim(prim, &[operands[1], x], span),
            Operation::IsNan => return self.builder.prim(Prim::Ne, &[x, x], span),
            Operation::IsInfinite => {
                (Prim::Eq, self.builder.prim(Prim::Abs, &[x], span), f64::INFINITY)
            }
            Operation::IsFinite => {
                (Prim::Lt, self.builder.prim(Prim::Abs, &[x], span), f64::INFINITY)
            }
            Operation::SignBit => {
                let one = self.builder.constant(Constant::float(at, 1.0), span);
                (
                    Prim::Lt,
                    self.builder.prim(Prim::Library(Library::Copysign), &[one, x], span),
                    0.0,
                )
            }
        };
        let right = self.builder.constant(Constant::float(at, right), span);
        self.builder.prim(comparison, &[left, right], span)
    }

    fn index(&mut self, place: &Place) -> Index {
        let Place::Element(_, index) = place else { return Index::Fixed(0) };
        match index.evaluate(&self.routine.variables) {
            Ok(constant) => Index::Fixed(constant.as_i64() as usize),
            Err(_) => Index::Varying(self.expr_as(index, Scalar::I32)),
        }
    }

    fn load(&mut self, place: &Place, index: Index, span: Span) -> Value {
        match (place, index) {
            (Place::Field(id, shifts), _) => {
                self.effects +=
                    usize::from(self.unit.program.passes_effects && !self.routine.is_stencil());
                self.builder.read(self.storage[*id][0], self.offset(shifts), span)
            }
            (Place::Global(id), _) => match self.unit.program.globals[*id] {
                Global { value: GlobalValue::Scalar(value), is_fixed: true, .. } => {
                    self.builder.constant(value, span)
                }
                _ => {
                    let id = self.unit.globals[*id];
                    self.builder.scalar(
                        OpKind::GetGlobal(id),
                        self.unit.instances.module.global(id).initial.ty(),
                        span,
                    )
                }
            },
            (Place::Local(id) | Place::Element(id, _), Index::Fixed(at)) => {
                self.builder.read(self.storage[*id][at], Offset::ZERO, span)
            }
            (Place::Local(id) | Place::Element(id, _), Index::Varying(index)) => {
                let read = |&cell| self.builder.read(cell, Offset::ZERO, span);
                let elements: Vec<_> = self.storage[*id].iter().map(read).collect();
                self.builder.select_element(&elements, index, OutOfRange::Skipped, span)
            }
        }
    }

    /// Returns the value.
    fn store(&mut self, place: &Place, index: Index, value: Value, span: Span) -> Value {
        self.effects += 1;
        match (place, index) {
            (Place::Field(id, shifts), _) => {
                self.builder.write(self.storage[*id][0], self.offset(shifts), value, span)
            }
            (Place::Global(id), _) => match &self.unit.program.globals[*id] {
                Global { name, is_fixed: true, .. } => {
                    let message = format!("`{name}` is a constant, since the config file sets it");
                    self.unit.findings.add(Diagnostic::error(
                        Code::InvalidAssignment,
                        span,
                        message,
                    ));
                }
                _ => self.builder.effect(OpKind::SetGlobal(self.unit.globals[*id], value), span),
            },
            (Place::Local(id) | Place::Element(id, _), Index::Fixed(at)) => {
                self.builder.write(self.storage[*id][at], Offset::ZERO, value, span);
            }
            (Place::Local(id) | Place::Element(id, _), Index::Varying(index)) => {
                let cells = &self.storage[*id];
                self.builder.write_element(cells, index, value, OutOfRange::Skipped, span);
            }
        }
        value
    }
}

/// Which element of a local is meant. A scalar is its own element 0.
#[derive(Clone, Copy)]
enum Index {
    Fixed(usize),
    Varying(Value),
}
