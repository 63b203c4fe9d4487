//! Warnings about programs that have a meaning, but probably not the intended one.
//!
//! A warning states only what is certain. Where a condition or a level that is given at run time
//! may keep the code from the points in question, there is none.

mod clamped;
mod device_maths;
mod unwritten;

pub use device_maths::device_maths;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Axes, Axis, Interval, Window};
use crate::stencil::*;

/// Takes an entry whose extents are inferred.
pub fn lint(entry: &Function) -> Vec<Diagnostic> {
    let mut warnings = unwritten::unwritten_temporaries(entry);
    warnings.extend(clamped::clamped_levels(entry));
    warnings.extend(shared_cells(entry));
    warnings.extend(unused_fields(entry));
    warnings
}

/// The axes whose position some comparison in the region depends on, as in `if k > 0`.
fn tested_axes(region: &Region) -> Axes {
    let (mut sources, mut tested) = (FxHashMap::<Value, Axes>::default(), Axes::NONE);
    walk(&region.body, &mut |op| {
        let used = op.uses().into_iter().filter_map(|used| sources.get(&used).copied());
        let mut axes = used.fold(Axes::NONE, Axes::union);
        let target = match op.kind {
            OpKind::Write(Place { field, .. }, _) => Some(field),
            _ => op.result,
        };
        match op.kind {
            OpKind::Position(axis) => axes.0[axis] = true,
            OpKind::Prim(prim, _) if prim.is_comparison() => tested = tested.union(axes),
            OpKind::Repeat { .. } => tested = tested.union(axes),
            _ => {}
        }
        sources.extend(target.map(|target| (target, axes)));
    });
    tested
}

/// One warning for each field.
fn shared_cells(entry: &Function) -> Vec<Diagnostic> {
    let (mut warnings, mut warned) = (Vec::new(), FxHashSet::default());
    for region in regions(&entry.body) {
        let tested = tested_axes(region);
        for (statement, _) in statements(&region.body) {
            for write in accesses(&statement.body).iter().filter(|it| it.is_write) {
                let warning = shared_cell(entry, region, write, tested);
                let warning = warning.filter(|_| statement.within == Window::WHOLE);
                let warning = warning.filter(|_| warned.insert(write.field));
                warnings.extend(warning.map(|it| it.called_from(&statement.calls)));
            }
        }
    }
    warnings
}

fn shared_cell(
    entry: &Function,
    region: &Region,
    write: &Access,
    tested: Axes,
) -> Option<Diagnostic> {
    let axes = entry.axes(write.field);
    let is_one_point = |side: Interval| side.first == side.last;
    let is_shared = |&axis: &Axis| {
        !axes.union(tested).has(axis) && !region.window.along(axis).is_some_and(is_one_point)
    };
    // A field with no axes at all is how a reduction returns its result.
    let axis = Axis::HORIZONTAL.into_iter().find(is_shared).filter(|_| axes != Axes::NONE)?;
    let name = entry.name_of(write.field);
    let message = format!("`{name}` has no {axis} axis, so many points write each cell");
    let warning = Diagnostic::warning(Code::SharedCell, write.span, message)
        .help("the points take turns on one thread, with i outside and j inside, both rising");
    Some(warning.help(format!("give `{name}` that axis, or write it at one position along {axis}")))
}

fn unused_fields(entry: &Function) -> impl Iterator<Item = Diagnostic> {
    let mut used = FxHashSet::default();
    walk(&entry.body, &mut |op| used.extend(op.uses()));
    entry.params.iter().filter(move |param| !used.contains(param)).map(|&param| {
        let message = format!("the field `{}` is never used", entry.name_of(param));
        Diagnostic::warning(Code::UnusedField, entry.info(param).span, message)
            .label("no statement that can run reads or writes it")
    })
}
