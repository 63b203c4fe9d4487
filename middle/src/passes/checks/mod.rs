//! Makes a stencil check itself, in plain IR that is then optimised like any other.
//!
//! ```text
//! y = a / b     =>     y = a / b;  if finite(a) && finite(b) && !finite(y) { record the fault }
//! ```

mod branches;
mod record;

pub use branches::selections_to_branches;

use rustc_hash::{FxHashMap, FxHashSet};

use self::record::Record;
use crate::checks::{Checks, Site, Slot, printable};
use crate::geometry::{Axis, Interval, Offset};
use crate::limits::TRIPS;
use crate::scalar::{Constant, Prim, Scalar};
use crate::signature::Signature;
use crate::source::Span;
use crate::stencil::*;

/// Takes an entry whose extents are inferred, and gives it the report as its last parameter.
pub fn add_checks(mut entry: Function, signature: &mut Signature) -> Function {
    let (body, checks) = (std::mem::take(&mut entry.body), Checks::default());
    let mut out = Builder::continuing(entry);
    let record = Record::new(&mut out, &checks.report);
    let (written, calls, unchosen) = Default::default();
    let mut checker = Checker { out, checks, record, written, calls, unchosen, is_control: true };
    checker.note_unchosen(&body);
    checker.control(body);
    checker.record.report(&mut checker.out);
    signature.checks = Some(checker.checks);
    checker.out.finish()
}

struct Checker {
    out: Builder,
    checks: Checks,
    record: Record,
    /// For each temporary, a field that says which of its elements have been written.
    written: FxHashMap<Value, Value>,
    /// Those of the current statement.
    calls: Vec<Span>,
    /// What control code computes for an arm that it may drop.
    unchosen: FxHashSet<Value>,
    is_control: bool,
}

impl Checker {
    fn note_unchosen(&mut self, control: &[Op]) {
        for op in control.iter().rev().filter(|op| !matches!(op.kind, OpKind::Region(_))) {
            op.blocks().rev().for_each(|nested| self.note_unchosen(nested));
            match &op.kind {
                _ if op.result.is_some_and(|it| self.unchosen.contains(&it)) => {
                    self.unchosen.extend(op.uses())
                }
                OpKind::Prim(Prim::Select | Prim::And | Prim::Or, operands) => {
                    self.unchosen.extend(&operands[1..])
                }
                _ => {}
            }
        }
    }

    /// A block of control code, which records its faults before any region and at its end.
    fn control(&mut self, block: Block) {
        block.into_iter().for_each(|op| self.op(op));
        self.record.flush_control(&mut self.out);
    }

    fn nested(&mut self, block: Block) -> Block {
        self.out.open();
        match self.is_control {
            true => self.control(block),
            false => block.into_iter().for_each(|op| self.op(op)),
        }
        self.out.close()
    }

    fn op(&mut self, mut op: Op) {
        let (result, span) = (op.result, op.span);
        match &mut op.kind {
            OpKind::Temp => self.temporary(result.expect("a declaration has a result")),
            OpKind::Region(region) => {
                self.record.flush_control(&mut self.out);
                self.record.next_region(region.direction);
                self.is_control = false;
                region.body = self.nested(std::mem::take(&mut region.body));
                self.is_control = true;
            }
            OpKind::Statement(statement) => {
                self.calls.clone_from(&statement.calls);
                self.out.open();
                let outer = self.record.enter(&mut self.out, statement);
                std::mem::take(&mut statement.body).into_iter().for_each(|op| self.op(op));
                self.record.leave(&mut self.out, outer);
                statement.body = self.out.close();
                self.calls.clear();
            }
            OpKind::If { then, otherwise, .. } => {
                if self.is_control {
                    self.record.flush_control(&mut self.out);
                }
                (*then, *otherwise) =
                    (self.nested(std::mem::take(then)), self.nested(std::mem::take(otherwise)));
            }
            OpKind::Repeat { count, body } => {
                // After a fault the count may be anything.
                let operands = [self.record.is_sound(&mut self.out), *count, self.out.int(0, span)];
                *count = self.out.prim(Prim::Select, &operands, span);
                *body = self.nested(std::mem::take(body));
            }
            OpKind::Loop(body) => *body = self.bounded(std::mem::take(body), span),
            OpKind::Assert(body) => {
                let holds = self.all_but_yield(std::mem::take(body));
                let fails = self.out.prim(Prim::Not, &[holds], span);
                return self.check(fails, "this assertion fails".into(), &[], Some(holds), span);
            }
            OpKind::InRange(index, length) => {
                let bounds = [0, i64::from(*length) - 1].map(|it| self.out.int(it, span));
                if !result.is_some_and(|it| self.unchosen.contains(&it)) {
                    self.check_range("the index", *index, bounds, result, span);
                }
                op.kind = OpKind::Prim(Prim::Cast, vec![*index]);
            }
            OpKind::Read(place) => self.access(place, result, span),
            OpKind::Write(place, _) => self.access(place, None, span),
            OpKind::Prim(..) | OpKind::Extern { .. } => return self.arithmetic(op),
            _ => {}
        }
        self.out.push(op);
    }

    /// Those without a name are the compiler's own.
    fn temporary(&mut self, field: Value) {
        let ValueInfo { ty: Type::Field(_, axes, dims), name: Some(name), span } =
            self.out.function().info(field).clone()
        else {
            return;
        };
        self.written
            .insert(field, self.out.temp_of(Type::Field(Scalar::I1, axes, dims), Some(name), span));
    }

    fn all_but_yield(&mut self, mut block: Block) -> Value {
        let value = yielded(&block).expect("the block yields");
        block.pop();
        block.into_iter().for_each(|op| self.op(op));
        value
    }

    /// The body of a loop that ends at any fault, and is at fault if it runs away.
    fn bounded(&mut self, body: Block, span: Span) -> Block {
        let trips = self.out.local(Scalar::I32, Some("trips".into()), span);
        self.out.open();
        let again = self.all_but_yield(body);
        let terms = [self.out.read(trips, Offset::ZERO, span), self.out.int(1, span)];
        let sides = [self.out.prim(Prim::Add, &terms, span), self.out.int(TRIPS.into(), span)];
        self.out.write(trips, Offset::ZERO, sides[0], span);
        let is_long = self.out.prim(Prim::Ge, &sides, span);
        let runs_away = self.out.prim(Prim::And, &[again, is_long], span);
        self.check(
            runs_away,
            format!("this loop has not ended after {TRIPS} trips"),
            &[],
            Some(again),
            span,
        );
        let both = [again, self.record.is_sound(&mut self.out)];
        let again = self.out.prim(Prim::And, &both, span);
        self.out.effect(OpKind::Yield(again), span);
        self.out.close()
    }

    /// Only a read has a result.
    fn access(&mut self, place: &Place, result: Option<Value>, span: Span) {
        let (field, function) = (place.field, self.out.function());
        let (name, dims) = (printable(function.name_of(field).chars()), function.dims(field));
        if let Some((level, levels)) = place.level {
            let terms = [level, self.out.int(place.offset.constant.k().into(), span)];
            let level = self.out.prim(Prim::Add, &terms, span);
            let bounds = self.levels(field, levels, span);
            self.check_range(&format!("in `{name}`, the level"), level, bounds, result, span);
        }
        for (dimension, (&index, length)) in place.indices.iter().zip(dims.iter()).enumerate() {
            let length = match length {
                Some(length) => self.out.int(length.into(), span),
                None => self.out.scalar(OpKind::Length(field, dimension), Scalar::I32, span),
            };
            let terms = [length, self.out.int(1, span)];
            let bounds = [self.out.int(0, span), self.out.prim(Prim::Sub, &terms, span)];
            self.check_range(&format!("in `{name}`, the index"), index, bounds, result, span);
        }
        let Some(&written) = self.written.get(&field) else { return };
        let place = Place { field: written, ..place.clone() };
        if result.is_none() {
            let truth = self.out.constant(Constant::bool(true), span);
            return self.out.effect(OpKind::Write(place, truth), span);
        }
        let is_written = self.out.scalar(OpKind::Read(place), Scalar::I1, span);
        let fails = self.out.prim(Prim::Not, &[is_written], span);
        self.check(
            fails,
            format!("`{name}` is read where nothing has written it"),
            &[],
            result,
            span,
        );
    }

    fn levels(&mut self, field: Value, levels: Levels, span: Span) -> [Value; 2] {
        let mut index = |kind| self.out.scalar(kind, Scalar::I32, span);
        let Interval { first, last } = match levels {
            Levels::Column(None) => {
                return [false, true].map(|is_last| index(OpKind::ColumnEnd(field, is_last)));
            }
            Levels::Column(Some(own)) => own,
            Levels::Before | Levels::Domain => Interval::WHOLE,
        };
        let terms =
            [index(OpKind::Context(Context::End(Axis::K))), self.out.int(last.offset.into(), span)];
        [self.out.int(first.offset.into(), span), self.out.prim(Prim::Add, &terms, span)]
    }

    fn check_range(
        &mut self,
        what: &str,
        index: Value,
        [first, last]: [Value; 2],
        of: Option<Value>,
        span: Span,
    ) {
        let sides = [(Prim::Lt, first), (Prim::Gt, last)]
            .map(|(beyond, end)| self.out.prim(beyond, &[index, end], span));
        let (fails, [given, low, high]) =
            (self.out.prim(Prim::Or, &sides, span), Slot::OPERANDS.map(Slot::mark));
        self.check(
            fails,
            format!("{what} {given} is outside {low} to {high}"),
            &[index, first, last],
            of,
            span,
        );
    }

    fn arithmetic(&mut self, op: Op) {
        use Prim::*;
        let (result, operands, span) = (op.result.expect("it has a result"), op.uses(), op.span);
        let element = |value| self.out.function().element(value);
        let what = match &op.kind {
            _ if !element(result).is_float() || self.unchosen.contains(&result) => None,
            OpKind::Prim(Add, _) => Some("this sum".into()),
            OpKind::Prim(Sub, _) => Some("this difference".into()),
            OpKind::Prim(Mul, _) => Some("this product".into()),
            OpKind::Prim(Div | Rem, _) => Some("this division".into()),
            OpKind::Prim(Cast, _) if element(result) != Scalar::F64 => {
                Some("this conversion".into())
            }
            OpKind::Prim(Library(function), _) => Some(format!("`{}`", function.name())),
            OpKind::Prim(prim @ (Sqrt | Elementary(_)), _) => Some(format!("`{}`", prim.name())),
            OpKind::Extern { name, .. } => Some(format!("`{}`", printable(name.chars()))),
            _ => None,
        };
        self.out.push(op);
        let Some(what) = what else { return };
        let is_finite = self.is_finite(result, span);
        let mut fails = self.out.prim(Not, &[is_finite], span);
        for &operand in &operands {
            if self.out.function().element(operand).is_float() {
                let both = [fails, self.is_finite(operand, span)];
                fails = self.out.prim(And, &both, span);
            }
        }
        let shown = &operands[..operands.len().min(Slot::OPERANDS.len())];
        let marks: Vec<_> =
            Slot::OPERANDS[..shown.len()].iter().map(|it| it.mark().to_string()).collect();
        let of =
            if shown.is_empty() { String::new() } else { format!(" of {}", marks.join(" and ")) };
        self.check(
            fails,
            format!("{what}{of} gives a NaN or an infinity"),
            shown,
            Some(result),
            span,
        );
    }

    fn is_finite(&mut self, value: Value, span: Span) -> Value {
        let infinity = Constant::float(self.out.function().element(value), f64::INFINITY);
        let sides = [self.out.prim(Prim::Abs, &[value], span), self.out.constant(infinity, span)];
        self.out.prim(Prim::Lt, &sides, span)
    }

    /// `of` is a value that was inlined through the same calls as the site.
    fn check(
        &mut self,
        fails: Value,
        mut message: String,
        operands: &[Value],
        of: Option<Value>,
        span: Span,
    ) {
        if !self.is_control {
            let [i, j, k] = [Slot::I, Slot::J, Slot::K].map(Slot::mark);
            message += &format!(" at i = {i}, j = {j}, k = {k}");
        }
        let calls =
            of.and_then(|it| self.out.function().calls.get(&it)).unwrap_or(&self.calls).clone();
        self.checks.sites.push(Site { message, span, calls });
        self.record.note(&mut self.out, fails, self.checks.sites.len(), operands);
    }
}
