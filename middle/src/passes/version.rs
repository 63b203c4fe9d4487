//! Field versioning: spells out the copies that the execution model implies.
//!
//! ```text
//! a = a[i-1] + a                    a_old = a;  a = a_old[i-1] + a
//! a = a[k-1] + a[k+1]        =>     region { a_old = a }  region { a = a_old[k-1] + a_old[k+1] }
//! ```
//!
//! Afterwards all feedback is live, and on any level a statement reads a field that it writes only
//! at the point written. So its points can run in any order, each reading and then writing.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::own_writes::forward_own_writes;
use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Axes, Axis, Direction, Extent, Interval, Offset, Window};
use crate::source::Span;
use crate::stencil::*;

/// Takes an entry whose extents are inferred.
pub fn version(entry: &mut Function) -> Result<(), Vec<Diagnostic>> {
    let in_place = updated_in_place(entry);
    let mut body = std::mem::take(&mut entry.body);
    let mut versioner = Versioner { entry, in_place: &in_place, errors: Vec::new() };
    rewrite_regions(&mut body, &mut |mut region, span| {
        forward_own_writes(versioner.entry, &mut region, &in_place);
        let mut ops = versioner.private_copies(&mut region);
        versioner.old_values(&mut region);
        ops.push(region.into_op(span));
        ops
    });
    let errors = versioner.errors;
    entry.body.extend(body);
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// The fields of which a point picks elements or levels to write, so that each write goes to memory.
pub(super) fn updated_in_place(entry: &Function) -> FxHashSet<Value> {
    let mut fields = updated_by_column(entry, |_, levels| matches!(levels, Levels::Column(_)));
    fields.extend(entry.values.indices().filter(|&it| !entry.dims(it).is_empty()));
    fields
}

struct Versioner<'a> {
    /// Its body holds only the declarations of new temporaries.
    entry: &'a mut Function,
    in_place: &'a FxHashSet<Value>,
    errors: Vec<Diagnostic>,
}

impl Versioner<'_> {
    /// Redirects feedback to private copies, and returns the regions that fill them.
    fn private_copies(&mut self, region: &mut Region) -> Block {
        let policy = std::mem::replace(&mut region.feedback, Feedback::Live);
        let mut fills = Block::new();
        if policy == Feedback::Live {
            return fills;
        }
        let mut touched: Vec<_> =
            region.body.iter().map(|op| accesses(std::slice::from_ref(op))).collect();
        // gtclang has no data dimensions, no updates in place and no computed levels, so it gives
        // them no second meaning.
        touched.iter_mut().for_each(|all| all.retain(|it| self.entry.dims(it.field).is_empty()));
        if policy == Feedback::Refused {
            touched.iter_mut().for_each(|all| all.retain(|it| !self.in_place.contains(&it.field)));
            for read in touched.iter_mut().flatten().filter(|it| it.any_level()) {
                (read.levels, read.offset) = (None, read.offset.horizontal());
            }
        }
        for field in self.sensitive_fields(&touched, region.direction) {
            let mut first = 0;
            for last in feedback_readers(&touched, field, region.direction) {
                let readers = std::mem::replace(&mut first, last + 1)..=last;
                let mut reads = touched[readers.clone()].iter().flatten();
                let is_stale = |read: &&Access| {
                    read.field == field && self.sees_earlier_writes(read, region.direction)
                };
                match reads.find(is_stale) {
                    Some(read) if policy == Feedback::Refused => {
                        self.refuse(read, &region.body[last])
                    }
                    Some(_) => fills.extend(self.privatise(region, field, *readers.start(), last)),
                    None => {}
                }
            }
        }
        fills
    }

    /// The written fields for which a private copy could change what some read finds.
    fn sensitive_fields(&self, touched: &[Vec<Access>], direction: Direction) -> Vec<Value> {
        let mut fields = BTreeMap::<Value, (bool, bool)>::new();
        for access in touched.iter().flatten() {
            let (is_written, is_exposed) = fields.entry(access.field).or_default();
            *is_written |= access.is_write;
            *is_exposed |= self.sees_earlier_writes(access, direction);
        }
        fields
            .into_iter()
            .filter(|(_, flags)| *flags == (true, true))
            .map(|(field, _)| field)
            .collect()
    }

    /// Whether an access reads a cell that an earlier level or point may have written.
    fn sees_earlier_writes(&self, access: &Access, direction: Direction) -> bool {
        let is_shared = self.entry.axes(access.field) != Axes::IJK;
        !access.is_write
            && (is_shared || access.any_level() || direction.is_behind(access.offset.k()))
    }

    fn refuse(&mut self, read: &Access, feedback: &Op) {
        let name = self.entry.name_of(read.field);
        let message = format!("it is unclear whether this reads the old or the new `{name}`");
        let label =
            format!("`{name}` flows back into itself from a neighbour or from ahead of the sweep");
        let old = format!(
            "for old values, copy `{name}` to a temporary in an earlier sweep and read that"
        );
        let new = "for new values here, read the neighbours and the levels ahead from such a copy";
        let error = Diagnostic::error(Code::AmbiguousFeedback, read.span, message);
        self.errors.push(error.related(feedback.span, label).help(old).help(new));
    }

    /// Makes statements `first..=last` read a copy of `field` that only those above `last` update.
    fn privatise(&mut self, region: &mut Region, field: Value, first: usize, last: usize) -> Block {
        let copy = self.new_copy(field, self.entry.axes(field));
        // One fill for each vertical offset reaches no further than the reads themselves.
        let mut fills = BTreeMap::<Interval, Extent>::new();
        for (index, op) in region.body[..=last].iter_mut().enumerate() {
            let OpKind::Statement(statement) = &mut op.kind else { continue };
            if index >= first {
                for read in
                    accesses(&statement.body).iter().filter(|it| it.field == field && !it.is_write)
                {
                    let levels = if read.any_level() {
                        Interval::WHOLE
                    } else {
                        region.levels.shift(read.offset.k())
                    };
                    let extent =
                        statement.extent.unwrap_or_default().shift(read.offset.horizontal());
                    fills.entry(levels).and_modify(|all| *all = all.hull(extent)).or_insert(extent);
                }
                redirect_reads(&mut statement.body, field, copy, |_, _| true);
            }
            if index < last {
                mirror_writes(&mut statement.body, field, copy, None);
            } else {
                self.show_own_writes(statement, field, copy, op.span);
            }
        }
        let span = region.body[last].span;
        let fill = |(levels, extent)| {
            let body = vec![self.copy_statement(field, copy, (extent, Window::WHOLE), span)];
            Region { levels, body, ..*region }.into_op(span)
        };
        fills.into_iter().map(fill).collect()
    }

    /// Lets a point that writes `field` and then reads it back see its own value, not the copy's.
    fn show_own_writes(
        &mut self,
        statement: &mut Statement,
        field: Value,
        copy: Value,
        span: Span,
    ) {
        let all = accesses(&statement.body);
        let mut from_write = all.iter().skip_while(|it| it.field != field);
        let Some(offset) = from_write.next().map(|write| write.offset) else { return };
        let is_read_back = |it: &Access| it.field == copy && it.offset == offset && !it.any_level();
        // In a loop, a read before the write also comes after it.
        let mut has_loop = false;
        walk(&statement.body, &mut |op| has_loop |= op.kind.is_loop());
        if !(from_write.any(is_read_back) || has_loop && all.iter().any(is_read_back)) {
            return;
        }
        let element = self.entry.element(field);
        let own = self.entry.add_value(Type::field(element, Axes::IJK), None, span);
        walk_mut(&mut statement.body, &mut |op| match &op.kind {
            OpKind::Read(Place { field, offset: at, level: None, .. })
                if *field == copy && at.constant == offset =>
            {
                op.kind = OpKind::Read(Place::new(own, Offset::ZERO));
            }
            _ => {}
        });
        mirror_writes(&mut statement.body, field, own, Some(Offset::ZERO));
        let declare = Op { result: Some(own), kind: OpKind::Local, span };
        statement
            .body
            .splice(..0, [declare].into_iter().chain(self.assign(own, copy, offset, span)));
    }

    /// Gives each statement that reads the neighbours of what it writes a copy of that level.
    fn old_values(&mut self, region: &mut Region) {
        for mut op in std::mem::take(&mut region.body) {
            if let OpKind::Statement(statement) = &mut op.kind {
                let all = accesses(&statement.body);
                let writes = all.iter().filter(|it| it.is_write).map(|it| (it.field, it.offset));
                let written: FxHashMap<_, _> = writes.collect();
                let mut neighbours = BTreeMap::<Value, Vec<(Extent, Window)>>::new();
                for read in all.iter().filter(|it| !it.any_level() && it.offset.k() == 0) {
                    if written.get(&read.field).is_none_or(|own| own.horizontal() == read.offset) {
                        continue;
                    }
                    let extent = statement.extent.unwrap_or_default().shift(read.offset);
                    let (within, parts) = (
                        statement.within.shift(read.offset),
                        neighbours.entry(read.field).or_default(),
                    );
                    match parts.iter_mut().find(|(_, known)| *known == within) {
                        Some((all, _)) => *all = all.hull(extent),
                        None => parts.push((extent, within)),
                    }
                }
                for (field, parts) in neighbours {
                    let copy = self.new_copy(field, Axes::IJK);
                    let is_neighbour = |at: Offset, any_level: bool| {
                        !any_level && at.k() == 0 && at != written[&field]
                    };
                    redirect_reads(&mut statement.body, field, copy, is_neighbour);
                    let copies =
                        parts.into_iter().map(|it| self.copy_statement(field, copy, it, op.span));
                    region.body.extend(copies);
                }
            }
            region.body.push(op);
        }
    }

    fn new_copy(&mut self, field: Value, axes: Axes) -> Value {
        let (name, span) =
            (format!("{}_old", self.entry.name_of(field)), self.entry.info(field).span);
        let copy =
            self.entry.add_value(Type::field(self.entry.element(field), axes), Some(name), span);
        self.entry.body.push(Op { result: Some(copy), kind: OpKind::Temp, span });
        copy
    }

    fn copy_statement(
        &mut self,
        field: Value,
        copy: Value,
        (extent, within): (Extent, Window),
        span: Span,
    ) -> Op {
        let body = self.assign(copy, field, Offset::ZERO, span).into();
        Statement { extent: Some(extent), within, calls: Vec::new(), body }.into_op(span)
    }

    fn assign(&mut self, to: Value, from: Value, offset: Offset, span: Span) -> [Op; 2] {
        let value = self.entry.add_value(Type::Scalar(self.entry.element(from)), None, span);
        let read = OpKind::Read(Place::new(from, offset));
        let write = OpKind::Write(Place::new(to, Offset::ZERO), value);
        [Op { result: Some(value), kind: read, span }, Op { result: None, kind: write, span }]
    }
}

/// The statements, in order, whose read of `field` flows into an assignment to it along a chain
/// with a read at a horizontal offset or ahead of the sweep.
fn feedback_readers(touched: &[Vec<Access>], field: Value, direction: Direction) -> Vec<usize> {
    // The fields from which a chain leads to the assignment, and whether one of them strays.
    let mut leads_there = FxHashMap::<Value, bool>::default();
    let mut readers = Vec::new();
    for (index, accesses) in touched.iter().enumerate().rev() {
        let outflow = |write: &Access| {
            leads_there.get(&write.field).copied().or((write.field == field).then_some(false))
        };
        let Some(strays_later) = accesses.iter().filter(|it| it.is_write).filter_map(outflow).max()
        else {
            continue;
        };
        for read in accesses.iter().filter(|it| !it.is_write) {
            let strays = strays_later
                || read.any_level()
                || Axis::HORIZONTAL.iter().any(|&axis| read.offset.0[axis] != 0)
                || direction.is_ahead(read.offset.k());
            *leads_there.entry(read.field).or_default() |= strays;
            if strays && read.field == field && readers.last() != Some(&index) {
                readers.push(index);
            }
        }
    }
    readers.reverse();
    readers
}

fn redirect_reads(
    block: &mut Block,
    from: Value,
    to: Value,
    chosen: impl Fn(Offset, bool) -> bool,
) {
    walk_mut(block, &mut |op| {
        if let OpKind::Read(Place { field, offset, level, .. }) = &mut op.kind
            && *field == from
            && chosen(offset.constant, level.is_some())
        {
            *field = to;
        }
    });
}

/// Follows each write to `field` with one to `mirror`, at the same offset unless one is given.
fn mirror_writes(block: &mut Block, field: Value, mirror: Value, at: Option<Offset>) {
    for mut op in std::mem::take(block) {
        op.blocks_mut().for_each(|nested| mirror_writes(nested, field, mirror, at));
        let again = match op.kind {
            OpKind::Write(ref place, value) if place.field == field => {
                let place = Place::new(mirror, at.unwrap_or(place.offset.constant));
                Some(Op { kind: OpKind::Write(place, value), ..op })
            }
            _ => None,
        };
        block.push(op);
        block.extend(again);
    }
}
