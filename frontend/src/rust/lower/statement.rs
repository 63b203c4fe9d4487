//! Statements. The IR has no jumps: `return`, `break` and `continue` set a flag, and whatever they
//! would skip runs only where no such flag is set.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis, Direction, Interval, Offset, Window};
use foehn_middle::limits;
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Block, Feedback, Layer, OpKind, Region, Value};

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
        let layer = self.builder.function().kind.layer();
        if let [rest @ .., Statement { kind: StatementKind::Return(Some(value)), .. }] =
            &function.body[..]
            && !Exits::of(rest).returns
        {
            self.statements(rest, layer)?;
            let value = self.expression(value)?;
            self.builder.effect(OpKind::Yield(value), span);
            return Ok(());
        }
        self.flags.returned = self.flag(Exits::of(&function.body).returns, "returned", span);
        if let Role::Value(ty) = function.role {
            self.flags.result =
                Some(self.builder.local(self.scalar(ty), Some("result".into()), span));
        }
        self.statements(&function.body, layer)?;
        if let Some(result) = self.flags.result {
            let value = self.builder.read(result, Offset::ZERO, span);
            self.builder.effect(OpKind::Yield(value), span);
        }
        Ok(())
    }

    pub(super) fn statements(&mut self, body: &[Statement], layer: Layer) -> Lowered {
        let mut exits = Exits::default();
        for statement in body {
            let span = statement.span;
            match &statement.kind {
                // A `let` has no effect to skip, and other points may need it.
                StatementKind::Let(id, value) => self.bind(*id, value, span, layer)?,
                StatementKind::Call(call) if layer == Layer::Sweep && exits == Exits::default() => {
                    let call = self.call(call, layer)?;
                    self.builder.effect(call, span);
                }
                _ => self.at_each_point(layer, span, |this, layer| {
                    this.unless(exits, span, |this| this.statement(statement, layer))
                })?,
            }
            exits = exits.after(statement);
            if self.block.values + self.builder.function().values.len() > limits::INLINED_OPS {
                let message =
                    format!("this block needs more than {} operations", limits::INLINED_OPS);
                return Err(Box::new(Diagnostic::error(Code::Limit, span, message)));
            }
        }
        Ok(())
    }

    fn branch(&mut self, body: &[Statement], layer: Layer) -> Lowered<Block> {
        let block = self.nested(|this| this.statements(body, layer))?;
        self.forget(body);
        Ok(block)
    }

    /// Forgets the variables of statements whose block has ended.
    pub(super) fn forget(&mut self, body: &[Statement]) {
        for statement in body {
            if let StatementKind::Let(id, _) = statement.kind {
                self.slots[id] = Slot::Empty;
            }
        }
    }

    /// In a sweep, makes the code a statement of the IR.
    pub(super) fn at_each_point(
        &mut self,
        layer: Layer,
        span: Span,
        code: impl FnOnce(&mut Self, Layer) -> Lowered,
    ) -> Lowered {
        if layer != Layer::Sweep {
            return code(self, layer);
        }
        self.builder.open();
        code(self, Layer::Point)?;
        self.builder.close_statement(span);
        Ok(())
    }

    pub(super) fn nested(&mut self, code: impl FnOnce(&mut Self) -> Lowered) -> Lowered<Block> {
        self.builder.open();
        code(self)?;
        Ok(self.builder.close())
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
        let then = self.nested(code)?;
        self.builder.effect(OpKind::If { condition, then, otherwise: Block::new() }, span);
        Ok(())
    }

    fn flag(&mut self, is_needed: bool, name: &str, span: Span) -> Option<Value> {
        is_needed.then(|| self.builder.local(Scalar::I1, Some(name.into()), span))
    }

    fn raise(&mut self, flag: Option<Value>, span: Span) {
        let truth = self.builder.constant(Constant::bool(true), span);
        self.builder.write(flag.expect("each jump has its flag"), Offset::ZERO, truth, span);
    }

    fn bind(&mut self, id: VariableId, value: &Expr, span: Span, layer: Layer) -> Lowered {
        let variable = &self.function.variables[id];
        self.slots[id] = match variable.kind {
            Kind::Uniform if !variable.is_mutable => Slot::Value(self.expression(value)?),
            Kind::Computed(_) if variable.is_shifted => {
                Slot::Place(self.lazy(value, &variable.name)?)
            }
            ref kind => {
                let is_shared = variable.is_shifted && *kind == Kind::Stored;
                Slot::Place(self.store(value, &variable.name, span, is_shared, layer)?)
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
        layer: Layer,
    ) -> Lowered<Value> {
        let (element, name) = (self.scalar(value.ty), Some(name.to_owned()));
        let place = match is_shared {
            true => self.builder.temp(element, Axes::IJK, name, span),
            false => self.builder.local(element, name, span),
        };
        self.lets.extend(is_shared.then_some(place));
        self.at_each_point(layer, span, |this, _| {
            let value = this.expression(value)?;
            this.builder.write(place, Offset::ZERO, value, span);
            Ok(())
        })?;
        Ok(place)
    }

    fn statement(&mut self, statement: &Statement, layer: Layer) -> Lowered {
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
            StatementKind::Let(id, value) => self.bind(*id, value, span, layer)?,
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
                let (then, otherwise) = (self.branch(then, layer)?, self.branch(otherwise, layer)?);
                self.builder.effect(OpKind::If { condition, then, otherwise }, span);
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
                let run = |this: &mut Self| {
                    let call = this.call(call, layer)?;
                    this.builder.effect(call, span);
                    Ok(())
                };
                match layer {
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
        let [first, last] = [0, elements.len() - 1].map(|end| self.int(end as i64, span));
        let index = self.builder.prim(Prim::Max, &[index, first], span);
        let index = self.builder.prim(Prim::Min, &[index, last], span);
        for (at, &element) in elements.iter().enumerate() {
            let at = self.int(at as i64, span);
            let is_here = self.builder.prim(Prim::Eq, &[index, at], span);
            let old = self.builder.read(self.place(element), Offset::ZERO, span);
            let new = self.builder.prim(Prim::Select, &[is_here, value, old], span);
            self.builder.write(self.place(element), Offset::ZERO, new, span);
        }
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
        let region = Region {
            direction: sweep.direction,
            levels: levels.unwrap_or(Interval::WHOLE),
            window: Window([i, j]),
            feedback: Feedback::Refused,
            body: self.nested(|this| this.statements(&sweep.body, Layer::Sweep))?,
        };
        self.builder.effect(OpKind::Region(Box::new(region)), span);
        Ok(())
    }

    fn trip(&mut self, body: &[Statement], span: Span) -> Lowered {
        let exits = Exits::of(body);
        self.flags.continued = self.flag(exits.continues, "continued", span);
        self.unless(Exits { continues: false, ..exits }, span, |this| {
            this.statements(body, Layer::Point)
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
            self.slots[counter] = Slot::Constant(Constant::int(Scalar::I32, value));
            self.trip(body, span)?;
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
        let (beyond, one) = (self.int((!range.is_inclusive).into(), span), self.int(1, span));
        let count = self.trip_count(first, end, range.is_inclusive, span);
        let (start, step) = match range.direction {
            Direction::Forward => (first, Prim::Add),
            Direction::Backward => (self.builder.prim(Prim::Sub, &[end, beyond], span), Prim::Sub),
        };
        let name = Some(self.function.variables[counter].name.clone());
        let next = self.builder.local(Scalar::I32, name, span);
        self.builder.write(next, Offset::ZERO, start, span);
        let body = self.nested(|this| {
            let now = this.builder.read(next, Offset::ZERO, span);
            let stepped = this.builder.prim(step, &[now, one], span);
            this.builder.write(next, Offset::ZERO, stepped, span);
            this.slots[counter] = Slot::Value(now);
            this.trip(body, span)
        })?;
        self.builder.effect(OpKind::Repeat { count, body }, span);
        Ok(())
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
