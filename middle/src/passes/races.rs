//! Refuses statements whose result would depend on the order of the points in a plane.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::Offset;
use crate::source::Span;
use crate::stencil::*;

const HELP: &str = "split it into two statements, with a temporary field between them";

/// Takes an inlined entry, and reports at most one race for each statement.
pub fn races(entry: &Function) -> Vec<Diagnostic> {
    let (mut errors, in_place) = (Vec::new(), super::version::updated_in_place(entry));
    for region in regions(&entry.body) {
        for (statement, span) in statements(&region.body) {
            let race = race(entry, region, statement, &in_place, span);
            errors.extend(race.map(|race| race.called_from(&statement.calls).help(HELP)));
        }
    }
    errors
}

fn race(
    entry: &Function,
    region: &Region,
    statement: &Statement,
    in_place: &FxHashSet<Value>,
    span: Span,
) -> Option<Diagnostic> {
    let all = accesses(&statement.body);
    let writes: FxHashMap<_, _> =
        all.iter().filter(|it| it.is_write).map(|it| (it.field, it)).collect();
    let mut conditional = FxHashSet::default();
    for op in statement.body.iter().filter(|op| op.blocks().next().is_some()) {
        let inside = accesses(std::slice::from_ref(op));
        conditional.extend(inside.iter().filter(|it| it.is_write).map(|it| it.field));
    }
    let is_picked = |it: &&Access| {
        it.writes_other_level()
            || matches!(it.levels, Some(Levels::Column(_)))
            || !entry.dims(it.field).is_empty()
    };
    let picked: FxHashSet<_> = all.iter().filter(is_picked).map(|it| it.field).collect();
    all.iter().find_map(|access| {
        let write = writes.get(&access.field)?;
        let is_beside = access.offset.horizontal() != write.offset.horizontal();
        let is_conditional = conditional.contains(&access.field);
        let is_elsewhere =
            write.offset.horizontal() == Offset::ZERO && statement.within.is_left_by(access.offset);
        let (fault, label) = if is_beside && access.is_write {
            ("is written at two offsets in one statement", "and here")
        } else if is_beside && picked.contains(&access.field) {
            ("is updated in place, and read in another column, in one statement", "read here")
        } else if access.levels == Some(Levels::Before) && in_place.contains(&access.field) {
            ("is updated in place, so `read_at` cannot find its old values", "read here")
        } else if is_beside && access.any_level() {
            (
                "is written, and read at a computed level of another column, in one statement",
                "read here",
            )
        } else if access.any_level() && !access.is_write && !entry.axes(access.field).spans_plane()
        {
            ("is shared by columns that write it and read it at a computed level", "read here")
        } else if is_beside && is_conditional && !is_elsewhere {
            ("is written and read at a horizontal offset in one `if`", "read here")
        } else if is_conditional
            && region.feedback == Feedback::Private
            && region.direction.is_ahead(access.offset.k())
            && flows_back(statement, access)
        {
            ("is fed back into itself from ahead of the sweep in one `if`", "read here")
        } else {
            return None;
        };
        let message = format!("`{}` {fault}", entry.name_of(access.field));
        let error = Diagnostic::error(Code::Race, span, message);
        Some(error.related(write.span, "written here").related(access.span, label))
    })
}

/// Whether the value of a read decides what the statement writes to the same field.
fn flows_back(statement: &Statement, read: &Access) -> bool {
    fn visit(
        block: &[Op],
        read: &Access,
        is_steered: bool,
        tainted: &mut FxHashSet<Value>,
    ) -> bool {
        block.iter().any(|op| {
            let is_tainted = op.uses().iter().any(|used| tainted.contains(used))
                // What a loop yields steers its next trip, and is not known yet.
                || matches!(op.kind, OpKind::Loop(_));
            match &op.kind {
                OpKind::Write(Place { field, .. }, _) if is_tainted || is_steered => {
                    tainted.insert(*field);
                    return *field == read.field;
                }
                OpKind::Read(Place { field, offset, level: None, .. })
                    if (*field, offset.constant) == (read.field, read.offset) =>
                {
                    tainted.extend(op.result);
                }
                _ => tainted.extend(op.result.filter(|_| is_tainted)),
            }
            op.blocks().any(|nested| visit(nested, read, is_steered || is_tainted, tainted))
        })
    }
    visit(&statement.body, read, false, &mut FxHashSet::default())
}
