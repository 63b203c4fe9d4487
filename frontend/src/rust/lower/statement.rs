//! Statements. The IR has no jumps: `return`, `break` and `continue` set a flag, and whatever they
//! would skip runs only where no such flag is set.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis, Direction, Interval, Offset, Window};
use foehn_middle::limits;
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Block, Emit, Feedback, Layer, OpKind, OutOfRange, Region, Value};

use super::{Lowered, Lowerer, Slot};
use crate::rust::tree::{
    Expr, Kind, Range, Role, Statement, StatementKind, Sweep, VariableId, element_at,
};

/// Trips of a loop that is unrolled.
const UNROLLED_TRIPS: i64 = 1024;

/// The locals that record jumps, where the code has any.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    result: Option<Value>,
    returned: Option<Value>,
    broken: Option<Value>,
    continued: Option<Value>,
}

/// The jumps that may leave some code.
#[derive(Clone, Copy, Default, PartialEq)]
struct Exits {
    returns: bool,
    breaks: bool,
    continues: bool,
}

impl Exits {
    fn of(body: &[Statement]) -> Exits {
        body.iter().fold(Exits::default(), Exits::after)
    }

    fn after(self, statement: &Statement) -> Exits {
        match &statement.kind {
            StatementKind::Return(_) => Exits { returns: true, ..self },
            StatementKind::Break => Exits { breaks: true, ..self },
            StatementKind::Continue => Exits { continues: true, ..self },
            StatementKind::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).fold(self, Exits::after)
            }
            StatementKind::Loop { body, .. } => {
                Exits { returns: self.returns || Exits::of(body).returns, ..self }
            }
            _ => self,
        }
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn body(&mut self) -> Lowered {
        let (function, span) = (self.function, self.function.span);
        if let [rest @ .., Statement { kind: StatementKind::Return(Some(value)), .. }] =
            &function.body[..]
            && !Exits::of(rest).returns
        {
            self.statements(rest)?;
            let value = self.expression(value)?;
            self.builder.effect(OpKind::Yield(value), span);
            return Ok(());
        }
        self.flags.returned = self.flag(Exits::of(&function.body).returns, "returned", span);
        if let Role::Value(ty) = function.role {
            self.flags.result =
                Some(self.builder.local(self.scalar(ty), Some("result".into()), span));
        }
        self.statements(&function.body)?;
        if let Some(result) = self.flags.result {
            let value = self.builder.read(result, Offset::ZERO, span);
            self.builder.effect(OpKind::Yield(value), span);
        }
        Ok(())
    }

    pub(super) fn statements(&mut self, body: &[Statement]) -> Lowered {
        let mut exits = Exits::default();
        for statement in body {
            let span = statement.span;
            match &statement.kind {
                // A `let` has no effect to skip, and other points may need it.
                StatementKind::Let(id, value) => self.bind(*id, value, span)?,
                StatementKind::Call(call)
                    if self.builder.layer() == Layer::Sweep && exits == Exits::default() =>
                {
                    self.call(call, span)?;
                }
                _ => self.at_each_point(span, |this| {
                    this.unless(exits, span, |this| this.statement(statement))
                })?,
            }
            exits = exits.after(statement);
            if self.block.instances.size(&self.builder) > limits::INLINED_OPS {
                let message =
                    format!("this block needs more than {} operations", limits::INLINED_OPS);
                return Err(Box::new(Diagnostic::error(Code::Limit, span, message)));
            }
        }
        Ok(())
    }

    /// Forgets the variables of statements whose block has ended.
    pub(super) fn forget(&mut self, body: &[Statement]) {
        for statement in body {
            if let StatementKind::Let(id, _) = statement.kind {
                self.slots[id] = Slot::Empty;
            }
        }
    }

    /// Runs the code where none of these jumps was taken.
    fn unless(
        &mut self,
        exits: Exits,
        span: Span,
        code: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let Flags { returned, broken, continued, .. } = self.flags;
        let mut left = None;
        for (flag, may) in
            [(returned, exits.returns), (broken, exits.breaks), (continued, exits.continues)]
        {
            let Some(flag) = flag.filter(|_| may) else { continue };
            let taken = self.builder.read(flag, Offset::ZERO, span);
            left =
                Some(left.map_or(taken, |left| self.builder.prim(Prim::Or, &[left, taken], span)));
        }
        let Some(left) = left else { return code(self) };
        let condition = self.builder.prim(Prim::Not, &[left], span);
        let (then, outcome) = self.nested(code);
        self.builder.branch(condition, then, Block::new(), span);
        outcome
    }

    fn flag(&mut self, is_needed: bool, name: &str, span: Span) -> Option<Value> {
        is_needed.then(|| self.builder.local(Scalar::I1, Some(name.into()), span))
    }

    fn raise(&mut self, flag: Option<Value>, span: Span) {
        let truth = self.builder.constant(Constant::bool(true), span);
        self.builder.write(flag.expect("each jump has its flag"), Offset::ZERO, truth, span);
    }

    fn bind(&mut self, id: VariableId, value: &Expr, span: Span) -> Lowered {
        let variable = &self.function.variables[id];
        self.slots[id] = match variable.kind {
            Kind::Uniform if !variable.is_mutable => Slot::Value(self.expression(value)?),
            Kind::Computed(_) if variable.is_shifted => {
                Slot::Place(self.lazy(value, &variable.name)?)
            }
            ref kind => {
                let is_shared = variable.is_shifted && *kind == Kind::Stored;
                Slot::Place(self.store(value, &variable.name, span, is_shared)?)
            }
        };
        Ok(())
    }

    /// Computes a value into a new local or, if other points read it, a new temporary.
    pub(super) fn store(
        &mut self,
        value: &Expr,
        name: &str,
        span: Span,
        is_shared: bool,
    ) -> Lowered<Value> {
        let (element, name) = (self.scalar(value.ty), Some(name.to_owned()));
        let place = match is_shared {
            true => self.builder.temp(element, Axes::IJK, name, span),
            false => self.builder.local(element, name, span),
        };
        self.lets.extend(is_shared.then_some(place));
        self.at_each_point(span, |this| {
            let value = this.expression(value)?;
            this.builder.write(place, Offset::ZERO, value, span);
            Ok(place)
        })
    }

    fn statement(&mut self, statement: &Statement) -> Lowered {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Declare(id) => {
                let variable = &self.function.variables[*id];
                let (element, name) = (self.scalar(variable.ty), Some(variable.name.clone()));
                match variable.kind {
                    Kind::Field(axes) => {
                        self.slots[*id] = Slot::Place(self.builder.temp(element, axes, name, span))
                    }
                    _ => self.declare_reduction(*id),
                }
            }
            StatementKind::Let(id, value) => self.bind(*id, value, span)?,
            StatementKind::Assign(id, shift, value) => {
                let (offset, value) = (self.offset(shift)?, self.expression(value)?);
                self.builder.write(self.place(*id), offset, value, span);
            }
            StatementKind::AssignElement { elements, index, value } => {
                self.assign_element(elements, index, value, span)?
            }
            StatementKind::Reduce(id, value) => {
                let value = self.expression(value)?;
                self.reduce(*id, self.place(*id), value, span);
            }
            StatementKind::If { condition, then, otherwise } => {
                let condition = self.expression(condition)?;
                let [(then, first), (otherwise, second)] = self.alternatives(|this, holds| {
                    let body = if holds { then } else { otherwise };
                    this.statements(body).map(|()| this.forget(body))
                });
                self.builder.branch(condition, then, otherwise, span);
                first.and(second)?;
            }
            StatementKind::Loop { counter, range, body } => {
                let outer = self.flags;
                self.flags.broken = self.flag(Exits::of(body).breaks, "broken", span);
                match self.function.variables[*counter].is_static {
                    true => self.unroll(*counter, range, body, span)?,
                    false => self.repeat(*counter, range, body, span)?,
                }
                self.flags = outer;
            }
            StatementKind::Sweep(sweep) => {
                self.with_settled_scalars(span, |this| this.sweep(sweep, span))?
            }
            StatementKind::Call(call) => {
                let run = |this: &mut Self| this.call(call, span).map(drop);
                match self.builder.layer() {
                    Layer::Control => self.with_settled_scalars(span, run)?,
                    _ => run(self)?,
                }
            }
            StatementKind::Return(value) => {
                if let (Some(value), Some(result)) = (value, self.flags.result) {
                    let value = self.expression(value)?;
                    self.builder.write(result, Offset::ZERO, value, span);
                }
                self.raise(self.flags.returned, span);
            }
            StatementKind::Break => self.raise(self.flags.broken, span),
            StatementKind::Continue => self.raise(self.flags.continued, span),
        }
        Ok(())
    }

    fn assign_element(
        &mut self,
        elements: &[VariableId],
        index: &Expr,
        value: &Expr,
        span: Span,
    ) -> Lowered {
        let value = self.expression(value)?;
        if let Ok(known) = self.evaluate(index) {
            let at = element_at(known, elements.len(), index.span)?;
            self.builder.write(self.place(elements[at]), Offset::ZERO, value, span);
            return Ok(());
        }
        let index = self.expression(index)?;
        let locals: Vec<_> = elements.iter().map(|&element| self.place(element)).collect();
        self.builder.write_element(&locals, index, value, OutOfRange::Clamped, span);
        Ok(())
    }

    /// Lets the code see the mutable scalars of control code as values, which no offset can move.
    fn with_settled_scalars(
        &mut self,
        span: Span,
        code: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let outer = self.slots.clone();
        for (slot, variable) in self.slots.iter_mut().zip(&self.function.variables) {
            if let (Slot::Place(local), Kind::Uniform, true) =
                (*slot, &variable.kind, variable.is_shifted)
            {
                *slot = Slot::Value(self.builder.read(local, Offset::ZERO, span));
            }
        }
        code(self)?;
        self.slots = outer;
        Ok(())
    }

    fn sweep(&mut self, sweep: &Sweep, span: Span) -> Lowered {
        let mut intervals = [None; 3];
        for axis in Axis::ALL {
            let Some([first, last]) = &sweep.bounds[axis] else { continue };
            let interval = Interval { first: self.bound(first)?, last: self.bound(last)? };
            if interval.is_static() && interval.is_empty() {
                let diagnostic = Diagnostic::error(
                    Code::BadRange,
                    first.distance.span,
                    "this range starts above its end",
                );
                return Err(Box::new(diagnostic.help("a backward sweep is `(low..=high).rev()`")));
            }
            intervals[axis] = Some(interval).filter(|&interval| interval != Interval::WHOLE);
        }
        let [i, j, levels] = intervals;
        let levels = levels.unwrap_or(Interval::WHOLE);
        let head = Region::new(sweep.direction, levels, Window([i, j]), Feedback::Refused);
        self.region(head, span, |this| this.statements(&sweep.body))
    }

    /// Nothing changes in a trip after `break` or `return`, so that the loop can end there.
    fn trip(&mut self, body: &[Statement], span: Span, count: impl FnOnce(&mut Self)) -> Lowered {
        let exits = Exits::of(body);
        self.flags.continued = self.flag(exits.continues, "continued", span);
        self.unless(Exits { continues: false, ..exits }, span, |this| {
            count(this);
            this.statements(body)
        })
    }

    fn unroll(
        &mut self,
        counter: VariableId,
        range: &Range,
        body: &[Statement],
        span: Span,
    ) -> Lowered {
        let first = self.evaluate(&range.first)?.as_i64();
        let last = self.evaluate(&range.end)?.as_i64() - i64::from(!range.is_inclusive);
        if last - first >= UNROLLED_TRIPS {
            let message =
                format!("this loop is unrolled, and has more than {UNROLLED_TRIPS} trips");
            return Err(Box::new(Diagnostic::error(Code::Limit, span, message)));
        }
        for trip in 0..=last - first {
            let value =
                if range.direction == Direction::Forward { first + trip } else { last - trip };
            let value = Slot::Constant(Constant::int(Scalar::I32, value));
            self.trip(body, span, |this| this.slots[counter] = value)?;
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        counter: VariableId,
        range: &Range,
        body: &[Statement],
        span: Span,
    ) -> Lowered {
        let (first, end) = (self.expression(&range.first)?, self.expression(&range.end)?);
        let (beyond, one) =
            (self.builder.int((!range.is_inclusive).into(), span), self.builder.int(1, span));
        let count = self.trip_count(first, end, range.is_inclusive, span);
        let (start, step) = match range.direction {
            Direction::Forward => (first, Prim::Add),
            Direction::Backward => (self.builder.prim(Prim::Sub, &[end, beyond], span), Prim::Sub),
        };
        let name = Some(self.function.variables[counter].name.clone());
        let next = self.builder.local(Scalar::I32, name, span);
        self.builder.write(next, Offset::ZERO, start, span);
        let (body, outcome) = self.nested(|this| {
            this.trip(body, span, |this| {
                let now = this.builder.read(next, Offset::ZERO, span);
                let stepped = this.builder.prim(step, &[now, one], span);
                this.builder.write(next, Offset::ZERO, stepped, span);
                this.slots[counter] = Slot::Value(now);
            })
        });
        self.builder.effect(OpKind::Repeat { count, body }, span);
        outcome
    }

    /// Counts in 64 bits, where the distance between two bounds cannot wrap.
    fn trip_count(&mut self, first: Value, end: Value, is_inclusive: bool, span: Span) -> Value {
        let builder = &mut self.builder;
        let [first, end] = [first, end].map(|bound| builder.cast(bound, Scalar::I64, span));
        let mut count = builder.prim(Prim::Sub, &[end, first], span);
        for (prim, operand) in
            [(Prim::Add, is_inclusive.into()), (Prim::Max, 0), (Prim::Min, i32::MAX.into())]
        {
            let operand = builder.constant(Constant::int(Scalar::I64, operand), span);
            count = builder.prim(prim, &[count, operand], span);
        }
        builder.cast(count, Scalar::I32, span)
    }
}
