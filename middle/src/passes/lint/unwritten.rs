//! Finds reads of a temporary at cells that no write can have reached.
//!
//! ```text
//! region k[k_start, k_end] { t = t[k-1] + x }     // reads zero on level k_start - 1
//! ```
//!
//! The boxes of all writes that may come earlier are cut out of the box that a read covers, on a
//! domain that is large along every axis.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tested_axes;
use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Anchor, Axes, Axis, Bound, Direction, Interval};
use crate::stencil::*;

type Cells = [Interval; 3];

/// Holds any halo.
const EVERYWHERE: Interval = Interval {
    first: Bound { anchor: Anchor::Start, offset: i32::MIN / 2 },
    last: Bound { anchor: Anchor::End, offset: i32::MAX / 2 },
};

/// A read that falls into more pieces is passed over.
const MOST_GAPS: usize = 256;

/// One warning for each temporary.
pub fn unwritten_temporaries(entry: &Function) -> Vec<Diagnostic> {
    let temporaries = entry.body.iter().filter(|op| matches!(op.kind, OpKind::Temp));
    let by_column = updated_by_column(entry, |_, _| false);
    let suspects =
        temporaries.filter_map(|op| op.result).filter(|it| !by_column.contains(it)).collect();
    let mut finder = Finder { entry, suspects, warnings: Vec::new() };
    finder.control(&entry.body, &mut Written::default());
    finder.warnings
}

#[derive(Clone, Default)]
struct Written(FxHashMap<Value, Vec<Cells>>);

impl Written {
    fn add(&mut self, field: Value, cells: Cells) {
        let all = self.0.entry(field).or_default();
        all.extend((!all.contains(&cells)).then_some(cells));
    }

    fn merge(&mut self, other: Written) {
        for (field, all) in other.0 {
            all.into_iter().for_each(|cells| self.add(field, cells));
        }
    }

    fn of(&self, field: Value) -> impl Iterator<Item = Cells> {
        self.0.get(&field).into_iter().flatten().rev().copied()
    }
}

struct Finder<'a> {
    entry: &'a Function,
    /// The temporaries that have drawn no warning yet.
    suspects: FxHashSet<Value>,
    warnings: Vec<Diagnostic>,
}

impl Finder<'_> {
    fn control(&mut self, block: &[Op], written: &mut Written) {
        for op in block {
            match &op.kind {
                OpKind::Region(region) => self.region(region, written),
                OpKind::If { then, otherwise, .. } => {
                    let mut written_otherwise = written.clone();
                    self.control(then, written);
                    self.control(otherwise, &mut written_otherwise);
                    written.merge(written_otherwise);
                }
                _ => {}
            }
        }
    }

    fn region(&mut self, region: &Region, before: &mut Written) {
        let (tested, mut in_region, mut on_level) =
            (tested_axes(region), Written::default(), Written::default());
        for (statement, _) in statements(&region.body) {
            for write in accesses(&statement.body).iter().filter(|it| it.is_write) {
                in_region.add(write.field, self.cells_written(region, statement, write));
            }
        }
        for (statement, _) in statements(&region.body) {
            let all = accesses(&statement.body);
            for access in &all {
                let field = access.field;
                if access.is_write {
                    on_level.add(field, self.cells_written(region, statement, access));
                }
                let is_part = statement.within != crate::geometry::Window::WHOLE;
                if access.is_write || is_part || !self.suspects.contains(&field) {
                    continue;
                }
                let is_written_here = all.iter().any(|it| it.is_write && it.field == field);
                let earlier = before.of(field).chain(self.earlier_in(
                    region,
                    access,
                    &in_region,
                    &on_level,
                    is_written_here,
                ));
                if let Some(warning) = self.judge(region, statement, access, earlier, tested) {
                    self.suspects.remove(&field);
                    self.warnings.push(warning.called_from(&statement.calls));
                }
            }
        }
        before.merge(in_region);
    }

    /// What the region itself may have written by the time of a read.
    fn earlier_in(
        &self,
        region: &Region,
        read: &Access,
        in_region: &Written,
        on_level: &Written,
        is_written_here: bool,
    ) -> Vec<Cells> {
        let (axes, distance) = (self.entry.axes(read.field), read.offset.k());
        if read.any_level() || region.direction.is_behind(distance) {
            return in_region.of(read.field).collect();
        }
        let mut earlier: Vec<_> = on_level.of(read.field).filter(|_| distance == 0).collect();
        // Along an axis that the field lacks, all but the first position find the cell written.
        for axis in Axis::ALL.into_iter().filter(|&axis| !axes.has(axis)) {
            let Interval { first, last } = side(region, axis);
            let later = match (axis, region.direction) {
                (Axis::K, _) if !has_known_levels(region) => EVERYWHERE,
                (Axis::K, Direction::Backward) => Interval { last: last - 1, ..EVERYWHERE },
                (Axis::K, _) => Interval { first: first + 1, ..EVERYWHERE },
                _ if is_written_here && distance == 0 => {
                    Interval { first: first + 1, ..EVERYWHERE }
                }
                _ => continue,
            };
            earlier.extend(in_region.of(read.field).map(|mut cells| {
                cells[axis] = later;
                cells
            }));
        }
        earlier
    }

    /// Along an axis that the field lacks, a write serves all positions.
    fn cells_written(&self, region: &Region, statement: &Statement, write: &Access) -> Cells {
        let (cells, axes) = (cells(region, statement, write), self.entry.axes(write.field));
        Axis::ALL.map(|axis| if axes.has(axis) { cells[axis] } else { EVERYWHERE })
    }

    fn judge(
        &self,
        region: &Region,
        statement: &Statement,
        read: &Access,
        earlier: impl Iterator<Item = Cells>,
        tested: Axes,
    ) -> Option<Diagnostic> {
        let whole = cells(region, statement, read);
        let has_levels = whole[Axis::K] != EVERYWHERE;
        let is_never_run = region.levels.is_static() && region.levels.is_empty();
        if is_never_run || Axis::HORIZONTAL.iter().any(|&axis| side(region, axis).is_empty()) {
            return None;
        }
        let mut gaps = vec![whole];
        for mut cut in earlier {
            // A read of unknown levels may find any level that was written.
            cut[Axis::K] = if has_levels { cut[Axis::K] } else { EVERYWHERE };
            gaps = gaps.into_iter().flat_map(|gap| without(gap, cut)).collect();
            if !(1..=MOST_GAPS).contains(&gaps.len()) {
                return None;
            }
        }
        let gap = gaps.iter().find(|gap| tested.iter().all(|axis| gap[axis] == whole[axis]))?;
        let mut label = "reads zero".to_owned();
        if has_levels {
            label += &on_levels(gap[Axis::K]);
        }
        let is_partial =
            |&axis: &Axis| gap[axis] != whole[axis] || !gap[axis].always_contains(Interval::WHOLE);
        for axis in Axis::HORIZONTAL.into_iter().filter(is_partial) {
            label += &along(axis, gap[axis]);
        }
        let name = self.entry.name_of(read.field);
        let message = format!("`{name}` is read where nothing has written it");
        let help = format!("assign `{name}` there first, or narrow the code that reads it");
        Some(
            Diagnostic::warning(Code::UnwrittenTemporary, read.span, message)
                .label(label)
                .help(help),
        )
    }
}

fn has_known_levels(region: &Region) -> bool {
    region.levels.is_static() && !region.levels.is_empty()
}

/// The positions of a region along one axis.
fn side(region: &Region, axis: Axis) -> Interval {
    match (axis, region.window.along(axis)) {
        (Axis::K, _) => region.levels,
        (_, None) => Interval::WHOLE,
        (_, Some(Interval { first, last })) => {
            Interval { first: first.max(Bound::START), last: last.min(Bound::END) }
        }
    }
}

fn cells(region: &Region, statement: &Statement, access: &Access) -> Cells {
    let reach = statement.extent.unwrap_or_default().shift(access.offset);
    Axis::ALL.map(|axis| match side(region, axis) {
        _ if axis == Axis::K && (access.any_level() || !has_known_levels(region)) => EVERYWHERE,
        Interval { first, last } => {
            Interval { first: first + reach.low.0[axis], last: last + reach.high.0[axis] }
        }
    })
}

/// What is left of a box outside another, with whole levels first.
fn without(mut rest: Cells, cut: Cells) -> Vec<Cells> {
    if !Axis::ALL.iter().all(|&axis| rest[axis].overlaps(cut[axis])) {
        return vec![rest];
    }
    let mut pieces = Vec::new();
    for axis in [Axis::K, Axis::I, Axis::J] {
        pieces.extend(rest[axis].without(cut[axis]).map(|part| {
            let mut piece = rest;
            piece[axis] = part;
            piece
        }));
        rest[axis] = rest[axis].intersect(cut[axis]).expect("the boxes overlap");
    }
    pieces
}

fn on_levels(levels: Interval) -> String {
    let [first, last] = [levels.first, levels.last].map(|bound| print::bound(Axis::K, bound, &[]));
    if first == last {
        format!(" on level {first}")
    } else {
        format!(" on levels {first} to {last}")
    }
}

/// In words, since `i_end` is the last point in one language and past it in another.
fn along(axis: Axis, side: Interval) -> String {
    let [first, last] = [side.first, side.last].map(|Bound { anchor, offset }| {
        let end = if anchor == Anchor::Start { "first" } else { "last" };
        match offset {
            0 => format!("the {end} point"),
            1.. => format!("{offset} after the {end} point"),
            _ => format!("{} before the {end} point", -offset),
        }
    });
    match first == last {
        true => format!(", at {first} along {axis}"),
        false => format!(", from {first} to {last} along {axis}"),
    }
}
