//! Expressions, offsets and calls.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Bound, Offset};
use foehn_middle::limits;
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{
    self, Context, Emit, Levels, OffsetExpr, OpKind, OutOfRange, Place, Value,
};

use super::{Lowered, Lowerer, Slot};
use crate::rust::tree::{
    Argument, Base, Call, Expr, ExprKind, Kind, Level, Role, Shift, Unit, Variable, VariableId,
    element_at,
};

impl Lowerer<'_, '_> {
    pub(super) fn evaluate(&self, expr: &Expr) -> Lowered<Constant> {
        let known = |id: VariableId| match self.slots[id] {
            Slot::Constant(constant) => Some(constant),
            _ => None,
        };
        expr.evaluate(&|ty| self.scalar(ty), &known)
    }

    /// Walks `a + b + c` from its far left without recursion, since sums can be long.
    pub(super) fn expression(&mut self, mut expr: &Expr) -> Lowered<Value> {
        let mut links = Vec::new();
        while let ExprKind::Prim(prim, operands) = &expr.kind {
            links.push((*prim, &operands[1..], expr));
            expr = &operands[0];
        }
        let mut value = self.operand(expr)?;
        for (prim, rest, link) in links.into_iter().rev() {
            let mut operands = vec![value];
            for operand in rest {
                operands.push(self.expression(operand)?);
            }
            value = match prim {
                Prim::Cast => self.builder.cast(value, self.scalar(link.ty), link.span),
                _ => self.builder.prim(prim, &operands, link.span),
            };
        }
        Ok(value)
    }

    fn operand(&mut self, expr: &Expr) -> Lowered<Value> {
        let (ty, span) = (self.scalar(expr.ty), expr.span);
        let kind = match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Constant(_) | ExprKind::Float(..) => {
                OpKind::Constant(self.evaluate(expr)?)
            }
            ExprKind::Read(id, shift) => match self.slots[*id] {
                Slot::Constant(constant) => OpKind::Constant(constant),
                Slot::Value(value) => return Ok(value),
                _ => OpKind::Read(Place::new(self.place(*id), self.offset(shift)?)),
            },
            ExprKind::ReadAt(id, shift, level) => {
                let place = Place::new(self.place(*id), self.offset(shift)?);
                OpKind::Read(Place {
                    level: Some((self.expression(level)?, Levels::Domain)),
                    ..place
                })
            }
            ExprKind::Position(axis) => OpKind::Position(*axis),
            ExprKind::Edge(edge) => OpKind::Context(*edge),
            ExprKind::Call(call) => {
                return Ok(self.call(call, span)?.expect("only a value function gives a value"));
            }
            ExprKind::Prim(..) => return self.expression(expr),
            ExprKind::Power(operands) => return self.power(&operands[0], &operands[1], span),
            ExprKind::Element { elements, index } => return self.element(elements, index, span),
            ExprKind::Block(body, value) => {
                self.statements(body)?;
                let value = self.expression(value)?;
                self.forget(body);
                return Ok(value);
            }
        };
        Ok(self.builder.scalar(kind, ty, span))
    }

    /// Squares and multiplies, lowest bit first.
    fn power(&mut self, base: &Expr, exponent: &Expr, span: Span) -> Lowered<Value> {
        let exponent = self.evaluate(exponent)?.as_i64();
        let one = self.builder.constant(Constant::float(self.scalar(base.ty), 1.0), span);
        let (mut square, mut product, mut bits) = (self.expression(base)?, None, exponent.abs());
        while bits > 0 {
            if bits & 1 == 1 {
                product = Some(
                    product.map_or(square, |p| self.builder.prim(Prim::Mul, &[p, square], span)),
                );
            }
            bits >>= 1;
            if bits > 0 {
                square = self.builder.prim(Prim::Mul, &[square, square], span);
            }
        }
        let product = product.unwrap_or(one);
        Ok(if exponent < 0 { self.builder.prim(Prim::Div, &[one, product], span) } else { product })
    }

    fn element(&mut self, elements: &[Expr], index: &Expr, span: Span) -> Lowered<Value> {
        if let Ok(known) = self.evaluate(index) {
            return self.expression(&elements[element_at(known, elements.len(), index.span)?]);
        }
        let index = self.expression(index)?;
        let elements: Lowered<Vec<_>> = elements.iter().map(|it| self.expression(it)).collect();
        Ok(self.builder.select_element(&elements?, index, OutOfRange::Clamped, span))
    }

    pub(super) fn lazy(&mut self, value: &Expr, name: &str) -> Lowered<Value> {
        self.lazy_field(name, value.span, |this| this.expression(value))
    }

    pub(super) fn offset(&self, shift: &Shift) -> Lowered<OffsetExpr> {
        let mut offset = OffsetExpr::default();
        for (unit, factor) in shift {
            let distance = self.evaluate(factor)?.as_i64() as i32;
            within_limit(Offset::along(Axis::I, distance), factor.span)?;
            let unit = match *unit {
                Unit::Along(axis) => Offset::along(axis, 1).into(),
                Unit::Parameter(id) => match self.slots[id] {
                    Slot::Value(parameter) => OffsetExpr::parameter(parameter),
                    _ => unreachable!("an offset parameter is a value"),
                },
            };
            offset.add_times(unit, distance);
            within_limit(offset.constant, factor.span)?;
        }
        Ok(offset)
    }

    pub(super) fn bound(&self, level: &Level) -> Lowered<Bound> {
        let base = match level.base {
            Base::Start => Bound::START,
            Base::End => Bound::END,
            Base::Parameter(id) => self.levels[&id],
        };
        let bound = base + self.evaluate(&level.distance)?.as_i64() as i32;
        within_limit(Offset::along(Axis::K, bound.offset), level.distance.span).map(|()| bound)
    }

    pub(super) fn call(&mut self, call: &Call, span: Span) -> Lowered<Option<Value>> {
        let callee = &self.block.functions[call.callee];
        let (mut arguments, mut levels) = (Vec::new(), Vec::new());
        for (argument, parameter) in call.arguments.iter().zip(&callee.variables) {
            let Variable { name, is_shifted, .. } = parameter;
            arguments.push(match argument {
                Argument::Scalar(value) if callee.role == Role::Procedure => {
                    stencil::Argument::field(self.store(value, name, value.span, *is_shifted)?)
                }
                Argument::Scalar(value) => stencil::Argument::Scalar(self.expression(value)?),
                Argument::Level(level) => {
                    levels.push(self.bound(level)?);
                    stencil::Argument::Scalar(self.level_value(level)?)
                }
                Argument::Field(Expr { kind: ExprKind::Read(id, shift), .. })
                    if matches!(self.slots[*id], Slot::Place(_))
                        && self.function.variables[*id].kind != Kind::Uniform =>
                {
                    stencil::Argument::Field(self.place(*id), self.offset(shift)?)
                }
                Argument::Field(value) | Argument::Uniform(value) => {
                    stencil::Argument::field(self.lazy(value, name)?)
                }
                Argument::Offset(shift) => stencil::Argument::Offset(self.offset(shift)?),
            });
        }
        let float = call.float.map_or(Scalar::F64, |ty| self.scalar(ty));
        let callee = self.block.instance((call.callee, float, levels))?;
        Ok(self.block.instances.call(&mut self.builder, callee, arguments, span))
    }

    fn level_value(&mut self, Level { base, distance }: &Level) -> Lowered<Value> {
        let kind = match *base {
            Base::Start => ExprKind::Edge(Context::Start(Axis::K)),
            Base::End => ExprKind::Edge(Context::End(Axis::K)),
            Base::Parameter(id) => ExprKind::Read(id, Shift::new()),
        };
        let operands = [self.expression(&Expr { kind, ..*distance })?, self.expression(distance)?];
        Ok(self.builder.prim(Prim::Add, &operands, distance.span))
    }
}

fn within_limit(offset: Offset, span: Span) -> Lowered {
    if offset.is_within_limit() {
        return Ok(());
    }
    let message = format!("this is more than {} points away", limits::OFFSET);
    Err(Box::new(Diagnostic::error(Code::Limit, span, message)))
}
