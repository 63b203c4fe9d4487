//! Keeps the first fault of each column, and at the end finds the first of all.
//!
//! A column's work is done in order whatever the schedule, so the result does not depend on threads.

use crate::checks::Slot;
use crate::geometry::{Axes, Axis, Bound, Direction, Extent, Interval, Offset, Window};
use crate::scalar::{Constant, Prim, Scalar};
use crate::signature::FieldParam;
use crate::source::Span;
use crate::stencil::*;

const SPAN: Span = Span::NONE;

/// What a statement, or control code, has found so far.
#[derive(Clone, Copy)]
pub struct Locals {
    is_sound: Value,
    site: Value,
    operands: [Value; 3],
}

pub struct Record {
    report: Value,
    /// A report for each column, but for its position.
    columns: Value,
    /// Holds all columns that may have one.
    extent: Extent,
    locals: Locals,
    /// Control code has checked something that is not in `columns` yet.
    is_pending: bool,
    region: (u32, Direction),
}

impl Locals {
    fn new(out: &mut Builder, is_sound: Value) -> Locals {
        let mut local = |ty, name: &str| out.local(ty, Some(name.into()), SPAN);
        let operands = [(); 3].map(|()| local(Scalar::F64, "operand"));
        let locals = Locals {
            is_sound: local(Scalar::I1, "is_sound"),
            site: local(Scalar::F64, "site"),
            operands,
        };
        out.write(locals.is_sound, Offset::ZERO, is_sound, SPAN);
        locals
    }
}

impl Record {
    pub fn new(out: &mut Builder, &FieldParam { element, axes, dims, .. }: &FieldParam) -> Record {
        let report = out.param(Type::Field(element, axes, dims), Some("foehn report".into()), SPAN);
        let columns =
            out.temp_of(Type::Field(element, Axes::IJ, dims), Some("faults".into()), SPAN);
        let truth = out.constant(Constant::bool(true), SPAN);
        let (locals, region) = (Locals::new(out, truth), (0, Direction::Forward));
        Record { report, columns, extent: Extent::ZERO, locals, is_pending: false, region }
    }

    pub fn next_region(&mut self, direction: Direction) {
        self.region = (self.region.0 + 1, direction);
    }

    /// Starts a statement. [`Record::leave`] takes the result.
    pub fn enter(&mut self, out: &mut Builder, statement: &Statement) -> Locals {
        self.extent = self.extent.hull(statement.extent.unwrap_or_default());
        let is_sound = is_empty(out, self.columns);
        std::mem::replace(&mut self.locals, Locals::new(out, is_sound))
    }

    pub fn leave(&mut self, out: &mut Builder, outer: Locals) {
        if std::mem::take(&mut self.is_pending) {
            self.store(out);
        }
        self.locals = outer;
    }

    pub fn is_sound(&self, out: &mut Builder) -> Value {
        out.read(self.locals.is_sound, Offset::ZERO, SPAN)
    }

    pub fn note(&mut self, out: &mut Builder, fails: Value, site: usize, operands: &[Value]) {
        let (Locals { is_sound, .. }, both) = (self.locals, [self.is_sound(out), fails]);
        let is_first = out.prim(Prim::And, &both, SPAN);
        let site = number(out, site as f64);
        for (local, value) in [self.locals.site]
            .into_iter()
            .chain(self.locals.operands)
            .zip([&[site], operands].concat())
        {
            let arms =
                [is_first, out.cast(value, Scalar::F64, SPAN), out.read(local, Offset::ZERO, SPAN)];
            let kept = out.prim(Prim::Select, &arms, SPAN);
            out.write(local, Offset::ZERO, kept, SPAN);
        }
        let still = out.prim(Prim::Xor, &[both[0], is_first], SPAN);
        out.write(is_sound, Offset::ZERO, still, SPAN);
        self.is_pending = true;
    }

    /// Gives what control code has found to every column.
    pub fn flush_control(&mut self, out: &mut Builder) {
        if std::mem::take(&mut self.is_pending) {
            self.next_region(Direction::Forward);
            on_one_level(out, Extent::ZERO, |out| self.store(out));
        }
    }

    fn store(&self, out: &mut Builder) {
        let sides = [out.read(self.locals.site, Offset::ZERO, SPAN), number(out, 0.0)];
        let both = [out.prim(Prim::Ne, &sides, SPAN), is_empty(out, self.columns)];
        let is_first = out.prim(Prim::And, &both, SPAN);
        out.open();
        let (k, (region, direction)) = (position(out, Axis::K), self.region);
        let start = number(out, f64::from(region) * 2f64.powi(32));
        let time = out.prim(
            if direction == Direction::Forward { Prim::Add } else { Prim::Sub },
            &[start, k],
            SPAN,
        );
        let operands = self.locals.operands.map(|local| out.read(local, Offset::ZERO, SPAN));
        let values = [(Slot::Site, sides[0]), (Slot::K, k), (Slot::Time, time)];
        for (slot, value) in values.into_iter().chain(Slot::OPERANDS.into_iter().zip(operands)) {
            write(out, self.columns, slot, value);
        }
        let then = out.close();
        out.branch(is_first, then, Block::new(), SPAN);
    }

    /// Ends the run: the earliest time wins, then the earliest site, then the first column.
    pub fn report(&self, out: &mut Builder) {
        on_one_level(out, self.extent, |out| {
            let mut compare = |prim, slot| {
                let sides = [self.columns, self.report].map(|field| read(out, field, slot));
                out.prim(prim, &sides, SPAN)
            };
            let arms = [
                compare(Prim::Eq, Slot::Time),
                compare(Prim::Lt, Slot::Site),
                compare(Prim::Lt, Slot::Time),
            ];
            let either = [out.prim(Prim::Select, &arms, SPAN), is_empty(out, self.report)];
            let is_sound = is_empty(out, self.columns);
            let both = [out.prim(Prim::Or, &either, SPAN), out.prim(Prim::Not, &[is_sound], SPAN)];
            let wins = out.prim(Prim::And, &both, SPAN);
            out.open();
            for slot in Slot::ALL {
                let value = match slot {
                    Slot::I => position(out, Axis::I),
                    Slot::J => position(out, Axis::J),
                    _ => read(out, self.columns, slot),
                };
                write(out, self.report, slot, value);
            }
            let then = out.close();
            out.branch(wins, then, Block::new(), SPAN);
        });
    }
}

/// Appends a region with one statement.
fn on_one_level(out: &mut Builder, extent: Extent, fill: impl FnOnce(&mut Builder)) {
    out.open();
    fill(out);
    let body = vec![
        Statement { extent: Some(extent), body: out.close(), ..Statement::default() }.into_op(SPAN),
    ];
    let levels = Interval { first: Bound::START, last: Bound::START };
    let head = Region::new(Direction::Forward, levels, Window::WHOLE, Feedback::Live);
    out.push(Region { body, ..head }.into_op(SPAN));
}

fn number(out: &mut Builder, value: f64) -> Value {
    out.constant(Constant::float(Scalar::F64, value), SPAN)
}

fn position(out: &mut Builder, axis: Axis) -> Value {
    let index = out.scalar(OpKind::Position(axis), Scalar::I32, SPAN);
    out.cast(index, Scalar::F64, SPAN)
}

fn place(out: &mut Builder, field: Value, slot: Slot) -> Place {
    Place { indices: vec![out.int(slot as i64, SPAN)], ..Place::new(field, Offset::ZERO) }
}

fn read(out: &mut Builder, field: Value, slot: Slot) -> Value {
    let place = place(out, field, slot);
    out.scalar(OpKind::Read(place), Scalar::F64, SPAN)
}

fn write(out: &mut Builder, field: Value, slot: Slot, value: Value) {
    let place = place(out, field, slot);
    out.effect(OpKind::Write(place, value), SPAN);
}

fn is_empty(out: &mut Builder, field: Value) -> Value {
    let sides = [read(out, field, Slot::Site), number(out, 0.0)];
    out.prim(Prim::Eq, &sides, SPAN)
}
