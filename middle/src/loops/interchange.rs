//! Moves the loop over strips outside the loop over rows, so that a short row costs little more
//! than its vectors.
//!
//! ```text
//! for j rows { a = ...; strips { for i vector } }   =>   strips { for j rows { a = ...; for i vector } }
//! ```

use super::*;

pub fn interchange(kernel: &mut Kernel) {
    kernel.nests_mut().for_each(|nest| rewrite(&mut nest.body, &mut hoist_strips));
}

fn hoist_strips(stmt: &mut Stmt) {
    if let Stmt::For { kind: LoopKind::Rows { .. }, body, .. } = stmt
        && let Some(Stmt::Strips(strips, row)) = body.pop_if(|it| matches!(it, Stmt::Strips(..)))
    {
        body.extend(row);
        let rows = std::mem::replace(stmt, Stmt::Drain);
        *stmt = Stmt::Strips(strips, vec![rows]);
    }
}
