//! The fields that inlined code reads and writes.

use rustc_hash::FxHashSet;

use super::{Function, Levels, Op, OpKind, Value, regions, statements, walk};
use crate::geometry::Offset;
use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub field: Value,
    pub offset: Offset,
    pub is_write: bool,
    /// Set if the level is computed.
    pub levels: Option<Levels>,
    pub span: Span,
}

impl Access {
    pub fn any_level(&self) -> bool {
        self.levels.is_some()
    }

    pub fn writes_other_level(&self) -> bool {
        self.is_write && (self.any_level() || self.offset.k() != 0)
    }
}

/// Every access in a block that holds no calls, in source order.
pub fn accesses(block: &[Op]) -> Vec<Access> {
    let mut found = Vec::new();
    walk(block, &mut |op| {
        found.extend(op.kind.place().map(|place| Access {
            field: place.field,
            offset: place.offset.constant,
            is_write: matches!(op.kind, OpKind::Write(..)),
            levels: place.level.map(|(_, levels)| levels),
            span: op.span,
        }));
    });
    found
}

/// The fields of an inlined entry whose levels cannot be told apart while compiling: they are
/// written on other levels than the current one, or a statement that writes them also has a read
/// for which `must_see_writes` holds.
pub fn updated_by_column(
    entry: &Function,
    must_see_writes: impl Fn(Value, Levels) -> bool,
) -> FxHashSet<Value> {
    let mut fields = FxHashSet::default();
    for (statement, _) in regions(&entry.body).into_iter().flat_map(|it| statements(&it.body)) {
        let all = accesses(&statement.body);
        let written: FxHashSet<_> =
            all.iter().filter(|it| it.is_write).map(|it| it.field).collect();
        let reads_back = |it: &Access| {
            written.contains(&it.field) && it.levels.is_some_and(|at| must_see_writes(it.field, at))
        };
        let chosen = all.iter().filter(|it| it.writes_other_level() || reads_back(it));
        fields.extend(chosen.map(|it| it.field));
    }
    fields
}
