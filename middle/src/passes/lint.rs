//! Warnings about programs that have a meaning, but probably not the intended one.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Axis, Interval};
use crate::stencil::*;

/// Takes an inlined entry. Each field gets at most one warning.
pub fn lint(entry: &Function) -> Vec<Diagnostic> {
    let is_temporary = |op: &&Op| matches!(op.kind, OpKind::Temp);
    // The levels on which each temporary has been written so far.
    let mut written: FxHashMap<Value, Vec<Interval>> = entry
        .body
        .iter()
        .filter(is_temporary)
        .filter_map(|op| Some((op.result?, Vec::new())))
        .collect();
    let (mut used, mut warned) = (FxHashSet::default(), FxHashSet::default());
    let mut warnings = Vec::new();
    for region in regions(&entry.body) {
        let all = accesses(&region.body);
        let assigned: FxHashSet<_> =
            all.iter().filter(|it| it.is_write).map(|it| it.field).collect();
        let mut so_far = FxHashSet::default();
        for (statement, _) in statements(&region.body) {
            for access in accesses(&statement.body) {
                used.insert(access.field);
                let warning = if access.is_write {
                    so_far.insert(access.field);
                    shared_cell(entry, region, &access)
                } else {
                    let is_fresh = match access.offset.k() {
                        0 => so_far.contains(&access.field),
                        distance => {
                            region.direction.is_behind(distance) && assigned.contains(&access.field)
                        }
                    };
                    let earlier = written.get(&access.field).map(Vec::as_slice);
                    earlier.and_then(|earlier| unwritten(entry, region, &access, earlier, is_fresh))
                };
                let warning = warning.filter(|_| warned.insert(access.field));
                warnings.extend(warning.map(|it| it.called_from(&statement.calls)));
            }
        }
        for field in assigned {
            let levels = if region.levels.is_static() { region.levels } else { Interval::WHOLE };
            written.get_mut(&field).into_iter().for_each(|all| all.push(levels));
        }
    }
    for &param in entry.params.iter().filter(|param| !used.contains(param)) {
        let message = format!("the field `{}` is never used", entry.name_of(param));
        warnings.push(Diagnostic::warning(Code::UnusedField, entry.info(param).span, message));
    }
    warnings
}

/// `is_fresh` says that the region itself has written the field by then, on its own levels.
fn unwritten(
    entry: &Function,
    region: &Region,
    read: &Access,
    earlier: &[Interval],
    is_fresh: bool,
) -> Option<Diagnostic> {
    if read.any_level || !region.levels.is_static() || region.levels.is_empty() {
        return None;
    }
    let mut gaps = vec![region.levels.shift(read.offset.k())];
    for &levels in earlier.iter().rev().chain(is_fresh.then_some(&region.levels)) {
        let covered = if entry.axes(read.field).has(Axis::K) { levels } else { region.levels };
        gaps = gaps.into_iter().flat_map(|gap| gap.without(covered)).collect();
    }
    let gap = gaps.first()?;
    let [first, last] = [gap.first, gap.last].map(|bound| print::bound(Axis::K, bound, &[]));
    let levels =
        if first == last { format!("level {first}") } else { format!("levels {first} to {last}") };
    let message = format!("`{}` is read where nothing has written it", entry.name_of(read.field));
    Some(
        Diagnostic::warning(Code::UnwrittenTemporary, read.span, message)
            .label(format!("reads zero on {levels}")),
    )
}

fn shared_cell(entry: &Function, region: &Region, write: &Access) -> Option<Diagnostic> {
    let axes = entry.axes(write.field);
    let is_one_point = |side: Interval| side.first == side.last;
    let is_shared =
        |&axis: &Axis| !axes.has(axis) && !region.window.along(axis).is_some_and(is_one_point);
    // A field with no axes at all is how a reduction returns its result.
    let axis =
        Axis::HORIZONTAL.into_iter().find(is_shared).filter(|_| axes.iter().next().is_some())?;
    let message = format!(
        "`{}` has no {axis} axis, so many points write each cell",
        entry.name_of(write.field)
    );
    let help = "the points take turns on one thread, with i outside and j inside, both rising";
    Some(Diagnostic::warning(Code::SharedCell, write.span, message).help(help))
}
