//! The fields that inlined code reads and writes.

use super::{Op, OpKind, Value, walk};
use crate::geometry::Offset;
use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub field: Value,
    pub offset: Offset,
    pub is_write: bool,
    /// The level is computed, so the access may touch any level of the compute domain.
    pub any_level: bool,
    pub span: Span,
}

/// Every access in a block that holds no calls, in source order.
pub fn accesses(block: &[Op]) -> Vec<Access> {
    let mut found = Vec::new();
    walk(block, &mut |op| {
        let (OpKind::Read { field, offset }
        | OpKind::ReadAt { field, offset, .. }
        | OpKind::Write { field, offset, .. }) = &op.kind
        else {
            return;
        };
        found.push(Access {
            field: *field,
            offset: offset.constant,
            is_write: matches!(op.kind, OpKind::Write { .. }),
            any_level: matches!(op.kind, OpKind::ReadAt { .. }),
            span: op.span,
        });
    });
    found
}
