//! Keeps the private buffers of a GPU's thread in registers, which have no addresses.
//!
//! ```text
//! for k { t[k & 1] = x[k] + t[k - 1 & 1] }   =>   for k { t = x[k] + t_1;  t_1 = t }
//! ```
//!
//! A ring of levels must then move on every level. One whose sweeps may skip some stays a buffer.

use std::ops::Range;

use super::*;
use crate::scalar::Constant;

pub(super) fn promote(nest: &mut Nest) {
    let mut body = std::mem::take(&mut nest.body);
    rewrite(&mut body, &mut |stmt| {
        let is_innermost =
            stmt.is_threads() && !stmt.body().into_iter().flatten().any(Stmt::is_threads);
        let Some(thread) = stmt.body_mut().filter(|_| is_innermost) else { return };
        for array in arrays(thread) {
            if let Array::Private(at) = array {
                promote_one(nest, thread, at);
            }
        }
    });
    nest.body = body;
}

/// How many levels behind the sweep an access lies, if its buffer is a ring or has one cell.
fn lag(access: &Access) -> Option<usize> {
    match &access.index {
        _ if !access.picks.is_empty() => None,
        [Index::ZERO, Index::ZERO, Index::ZERO] => Some(0),
        [Index::ZERO, Index::ZERO, Index::Binary(IndexOp::And, operands)] => {
            Some(operands[0].clone().split().1.unsigned_abs() as usize)
        }
        _ => None,
    }
}

fn promote_one(nest: &mut Nest, thread: &mut Block, at: usize) {
    let array = Array::Private(at);
    let own = |stmt: &Stmt| stmt.access().filter(|it| it.array == array).map(lag);
    let mut deepest = Some(0);
    walk(thread, &mut |stmt| {
        deepest = own(stmt).map_or(deepest, |lag| Some(lag?.max(deepest?)));
    });
    let Some(deepest) = deepest else { return };
    let sweeps = match deepest {
        0 => Some(0..0),
        _ => unbroken_sweeps(thread, |stmt| stmt.holds(&|it| own(it).is_some())),
    };
    let Some(sweeps) = sweeps else { return };

    let Buffer { name, element: ty, .. } = nest.private[at].clone();
    let mut value = |name| nest.add_value(ValueInfo { ty, is_vector: false, name, origin: None });
    let named = |lag| if lag == 0 { format!("{name}_now") } else { format!("{name}_lag{lag}") };
    let (zero, cells) =
        (value(None), Vec::from_iter((0..=deepest).map(|it| value(Some(named(it))))));
    rewrite(thread, &mut |stmt| {
        let Some(cell) = own(stmt).flatten().map(|lag| cells[lag]) else { return };
        *stmt = match *stmt {
            // A copy, since later passes take an operand from outside a loop to be constant.
            Stmt::Define(value, _) => Stmt::Define(value, Op::Variable(cell)),
            Stmt::Store { value, .. } => Stmt::Assign(vec![(cell, value)]),
            _ => unreachable!("a GPU does not prefetch"),
        };
    });
    let moves: Vec<_> = cells.windows(2).map(|pair| (pair[1], pair[0])).collect();
    for body in thread[sweeps].iter_mut().filter_map(Stmt::body_mut) {
        body.push(Stmt::Assign(moves.clone()));
    }
    let variables = cells.iter().map(|&it| Stmt::Define(it, Op::Variable(zero)));
    let zero = Stmt::Define(zero, Op::Constant(Constant::zero(ty)));
    thread.splice(..0, [zero].into_iter().chain(variables));
}

/// The statements from the first that passes a test to the last, if they are sweeps of which each
/// goes on where the one before it ends.
fn unbroken_sweeps(block: &[Stmt], test: impl Fn(&Stmt) -> bool) -> Option<Range<usize>> {
    let all = block.iter().position(&test)?..block.iter().rposition(&test)? + 1;
    let ends = |stmt: &Stmt| match stmt {
        Stmt::For { from, to, kind: LoopKind::Rising { .. }, .. } => {
            Some([from.clone(), to.clone()])
        }
        Stmt::For { from, to, kind: LoopKind::Falling, .. } => Some([to.clone(), from.clone()]),
        _ => None,
    };
    let ends: Vec<_> = block[all.clone()].iter().map(ends).collect::<Option<_>>()?;
    ends.windows(2).all(|pair| pair[0][1] == pair[1][0]).then_some(all)
}
