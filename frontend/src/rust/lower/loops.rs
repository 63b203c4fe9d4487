//! Sweeps, counted loops, `while` and `loop`.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Direction, Interval, Offset, Window};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Block, Emit, Feedback, OpKind, Region, Value};

use super::variable::Slot;
use super::{Lowered, Lowerer};
use crate::rust::tree::{Exits, Expr, Range, Statement, Sweep, VariableId};

/// Trips of a loop that is unrolled.
const UNROLLED_TRIPS: i64 = 1024;

impl Lowerer<'_, '_> {
    pub(super) fn sweep(&mut self, sweep: &Sweep, span: Span) -> Lowered {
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
        self.region(head, span, |this| {
            let Some(condition) = &sweep.condition else { return this.statements(&sweep.body) };
            // A point outside its column's bounds skips the body, as if it had returned.
            let outside = this.builder.local(Scalar::I1, Some("outside".into()), span);
            this.flags.returned = Some(outside);
            this.at_each_point(span, |this| {
                let is_inside = this.expression(condition)?;
                let is_outside = this.builder.prim(Prim::Not, &[is_inside], span);
                this.builder.write(outside, Offset::ZERO, is_outside, span);
                Lowered::Ok(())
            })?;
            this.statements_after(Exits { returns: true, ..Exits::default() }, &sweep.body)
        })
    }

    /// `while c { b }` is `if c { loop { b; yield c } }`. A `break` only changes what the trip
    /// yields, so its flag is not carried to the next one.
    pub(super) fn open_loop(
        &mut self,
        condition: Option<&Expr>,
        body: &[Statement],
        span: Span,
    ) -> Lowered {
        let (outer, exits) = (self.flags, Exits::of(body));
        let is_entered = condition.map(|it| self.expression(it)).transpose()?;
        let (trip, outcome) = self.nested(|this| {
            this.flags.broken = this.flag(exits.breaks, "broken", span);
            this.flags.continued = this.flag(exits.continues, "continued", span);
            this.statements(body)?;
            let again = match (this.stays(Exits { continues: false, ..exits }, span), condition) {
                (Some(stays), Some(condition)) => {
                    this.connect(Prim::And, stays, condition, span)?
                }
                (None, Some(condition)) => this.expression(condition)?,
                (stays, None) => stays.expect("a `loop` was checked to have a way out"),
            };
            this.builder.effect(OpKind::Yield(again), span);
            Ok(())
        });
        let (whole, ()) = self.nested(|this| this.builder.effect(OpKind::Loop(trip), span));
        match is_entered {
            Some(is_entered) => self.builder.branch(is_entered, whole, Block::new(), span),
            None => whole.into_iter().for_each(|op| self.builder.push(op)),
        }
        self.hazards += 1;
        self.flags = outer;
        outcome
    }

    pub(super) fn counted_loop(
        &mut self,
        counter: VariableId,
        range: &Range,
        body: &[Statement],
        span: Span,
    ) -> Lowered {
        let outer = self.flags;
        self.flags.broken = self.flag(Exits::of(body).breaks, "broken", span);
        match self.variables[counter].is_static {
            true => self.unroll(counter, range, body, span)?,
            false => self.repeat(counter, range, body, span)?,
        }
        self.flags = outer;
        Ok(())
    }

    /// The body does nothing after `break` or `return`, so that the loop can end there.
    fn trip(&mut self, body: &[Statement], span: Span) -> Lowered {
        let exits = Exits::of(body);
        self.flags.continued = self.flag(exits.continues, "continued", span);
        self.unless(Exits { continues: false, ..exits }, span, |this| this.statements(body))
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
            self.slots[counter] = vec![Slot::Constant(Constant::int(Scalar::I32, value))];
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
            // Points that have left the loop count on, so that a vector needs only one counter.
            let now = this.builder.read(next, Offset::ZERO, span);
            let stepped = this.builder.prim(step, &[now, one], span);
            this.builder.write(next, Offset::ZERO, stepped, span);
            this.slots[counter] = vec![Slot::Value(now)];
            this.trip(body, span)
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
