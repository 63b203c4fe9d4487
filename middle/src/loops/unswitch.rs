//! Chooses the strips whose body gets a copy for each kind of strip: a part of a vector, whole
//! vectors, and whole vectors in a large run. No store or prefetch in a copy has to ask which.
//!
//! Copies take the compiler's time, so only hot loops of modest length get them.

use super::*;

pub fn unswitch(kernel: &mut Kernel) {
    let longest = kernel.target.code.unswitched;
    let along_i = kernel.plans.iter_mut().filter(|plan| plan.layout == Layout::IContiguous);
    for nest in along_i.flat_map(|plan| &mut plan.nests).filter(|it| !it.is_padded) {
        rewrite(&mut nest.body, &mut |stmt| {
            if let Stmt::Strips(strips, body) = stmt
                && let [Stmt::For { kind: LoopKind::Rows { .. }, body, .. }] = &body[..]
            {
                let row = body.last().and_then(Stmt::body);
                strips.is_unswitched = strips.is_hot && row.is_some_and(|row| size(row) <= longest);
            }
        });
    }
}
