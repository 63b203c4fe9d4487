//! Expressions and offsets.

use std::collections::HashMap;
use std::rc::Rc;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Bound, Offset};
use foehn_middle::limits;
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Block, Emit, OffsetExpr, OpKind, OutOfRange, Value};

use super::variable::Slot;
use super::{Lowered, Lowerer};
use crate::rust::tree::{Base, Expr, ExprKind, Joint, Level, Shift, Unit, VariableId};

/// The scalars of what has been computed for an earlier part of the same value.
pub(super) type Joints = HashMap<*const Joint, Vec<Value>>;

/// Code that has not been placed yet, and the values that it gives.
type Arm = (Block, Vec<Value>);

impl Lowerer<'_, '_> {
    pub(super) fn evaluate(&self, expr: &Expr) -> Lowered<Constant> {
        let known = |id: VariableId| match self.slots[id][..] {
            [Slot::Constant(constant)] => Some(constant),
            _ => None,
        };
        expr.evaluate(&|ty| self.scalar(ty), &known)
    }

    /// The parts of one value.
    pub(super) fn values<'e>(
        &mut self,
        parts: impl IntoIterator<Item = &'e Expr>,
    ) -> Lowered<Vec<Value>> {
        let mut joints = Joints::new();
        parts.into_iter().map(|part| self.part(part, &mut joints)).collect()
    }

    pub(super) fn part(&mut self, part: &Expr, joints: &mut Joints) -> Lowered<Value> {
        let ExprKind::Part(joint, at) = &part.kind else { return self.expression(part) };
        if let Some(values) = joints.get(&Rc::as_ptr(joint)) {
            return Ok(values[*at]);
        }
        let values = match &**joint {
            Joint::Call(call) => self.call(call, part.span)?,
            Joint::Block(body, parts) => {
                self.statements(body)?;
                let values = self.values(parts)?;
                self.forget(body);
                values
            }
            Joint::If(condition, [then, otherwise]) => {
                let condition = self.expression(condition)?;
                self.choose(condition, [then, otherwise], part.span)?
            }
        };
        Ok(joints.entry(Rc::as_ptr(joint)).or_insert(values)[*at])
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
            let (ty, span) = (self.scalar(link.ty), link.span);
            value = match prim {
                Prim::Cast => self.builder.cast(value, ty, span),
                Prim::Select => self.choose(value, [&rest[..1], &rest[1..]], span)?[0],
                Prim::And | Prim::Or if ty == Scalar::I1 => {
                    self.connect(prim, value, &rest[0], span)?
                }
                _ => {
                    let operands = [vec![value], self.values(rest)?].concat();
                    self.builder.prim(prim, &operands, span)
                }
            };
        }
        Ok(value)
    }

    /// Computes both arms and selects, unless one has a hazard.
    fn choose(&mut self, condition: Value, arms: [&[Expr]; 2], span: Span) -> Lowered<Vec<Value>> {
        let hazards = self.hazards;
        let (then, otherwise) = (self.arm(arms[0])?, self.arm(arms[1])?);
        if self.hazards > hazards {
            return Ok(self.branch_between(condition, [then, otherwise], span));
        }
        then.0.into_iter().chain(otherwise.0).for_each(|op| self.builder.push(op));
        let select = |(yes, no)| self.builder.prim(Prim::Select, &[condition, yes, no], span);
        Ok(then.1.into_iter().zip(otherwise.1).map(select).collect())
    }

    /// `&&` or `||`. A right operand that has a hazard runs only where it decides.
    pub(super) fn connect(
        &mut self,
        prim: Prim,
        left: Value,
        right: &Expr,
        span: Span,
    ) -> Lowered<Value> {
        let hazards = self.hazards;
        let right = self.arm(std::slice::from_ref(right))?;
        if self.hazards == hazards {
            right.0.into_iter().for_each(|op| self.builder.push(op));
            return Ok(self.builder.prim(prim, &[left, right.1[0]], span));
        }
        let decided =
            (Block::new(), vec![self.builder.constant(Constant::bool(prim == Prim::Or), span)]);
        let arms = if prim == Prim::And { [right, decided] } else { [decided, right] };
        Ok(self.branch_between(left, arms, span)[0])
    }

    fn arm(&mut self, parts: &[Expr]) -> Lowered<Arm> {
        let (block, values) = self.nested(|this| this.values(parts));
        Ok((block, values?))
    }

    fn branch_between(&mut self, condition: Value, arms: [Arm; 2], span: Span) -> Vec<Value> {
        let builder = &mut self.builder;
        let declare = |&value: &Value| builder.local(builder.function().element(value), None, span);
        let locals: Vec<_> = arms[0].1.iter().map(declare).collect();
        let [then, otherwise] = arms.map(|(block, values)| {
            builder.resume(vec![block]);
            for (&local, value) in locals.iter().zip(values) {
                builder.write(local, Offset::ZERO, value, span);
            }
            builder.close()
        });
        builder.branch(condition, then, otherwise, span);
        locals.into_iter().map(|local| builder.read(local, Offset::ZERO, span)).collect()
    }

    fn operand(&mut self, expr: &Expr) -> Lowered<Value> {
        let (ty, span) = (self.scalar(expr.ty), expr.span);
        let kind = match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Constant(_) | ExprKind::Float(..) => {
                OpKind::Constant(self.evaluate(expr)?)
            }
            ExprKind::Read(access) => {
                return self.locate(access, span).map(|it| self.read(it, span));
            }
            &ExprKind::Length(id, dimension) => match self.variables[id].dims[dimension] {
                Some(length) => return Ok(self.builder.int(length as i64, span)),
                None => OpKind::Length(self.place(id), dimension),
            },
            ExprKind::Position(axis) => OpKind::Position(*axis),
            ExprKind::Edge(edge) => OpKind::Context(*edge),
            ExprKind::Prim(..) => return self.expression(expr),
            ExprKind::Power(operands) => return self.power(&operands[0], &operands[1], span),
            ExprKind::Element { elements, index } => return self.element(elements, index, span),
            ExprKind::Part(..) => return self.part(expr, &mut Joints::new()),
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
        if let Some(at) = self.known_index(index, Some(elements.len()))? {
            return self.expression(&elements[at]);
        }
        let (index, elements) = (self.index_below(index, elements.len())?, self.values(elements)?);
        Ok(self.builder.select_element(&elements, index, OutOfRange::Clamped, span))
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
                Unit::Parameter(id) => match self.slots[id][..] {
                    [Slot::Value(parameter)] => OffsetExpr::parameter(parameter),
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
}

fn within_limit(offset: Offset, span: Span) -> Lowered {
    if offset.is_within_limit() {
        return Ok(());
    }
    let message = format!("this is more than {} points away", limits::OFFSET);
    Err(Box::new(Diagnostic::error(Code::Limit, span, message)))
}
