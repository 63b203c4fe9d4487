//! Removes what a reader of the output would stumble over: loops of one trip or none, and whatever is
//! computed and never used.
//!
//! ```text
//! for k from 0 until 1 { a = x[k]; y[k] = 1 }     =>     with k = 0 { y[k] = 1 }
//! ```

use rustc_hash::FxHashSet;

use super::*;

pub fn tidy(kernel: &mut Kernel) {
    for plan in &mut kernel.plans {
        for nest in &mut plan.nests {
            // Plain loops stay as written, for the polyhedral compiler to read.
            if plan.aim != Aim::Plain {
                rewrite(&mut nest.body, &mut peel);
            }
            // The loops of a block each keep their row, by which later passes find them.
            if plan.aim != Aim::Plain && !nest.is_padded {
                rewrite(&mut nest.body, &mut flatten);
            }
            drop_unreachable(&mut nest.body);
            let live = live_values(&nest.body);
            sweep(&mut nest.body, &live, &mut FxHashSet::default());
        }
        plan.nests.retain(|nest| nest.body.iter().any(|it| it.holds(&Stmt::is_effect)));
    }
}

fn drop_unreachable(block: &mut Block) {
    block.retain(|stmt| match stmt {
        Stmt::For { from, to, .. } | Stmt::If { condition: Condition::Less(from, to), .. } => {
            !matches!(to.clone() - from.clone(), Index::Constant(..=0))
        }
        _ => true,
    });
    block.iter_mut().filter_map(Stmt::body_mut).for_each(drop_unreachable);
}

/// Nothing follows the end of a loop's body, so a variable needs no block of its own there.
fn flatten(stmt: &mut Stmt) {
    if let Stmt::For { kind: LoopKind::Rising { .. }, body, .. } = stmt
        && let Some(Stmt::With { var, value, body: inner }) =
            body.pop_if(|it| matches!(it, Stmt::With { .. }))
    {
        body.extend([Stmt::Let(var, value)].into_iter().chain(inner));
    }
}

fn peel(stmt: &mut Stmt) {
    if let Stmt::For { var, from, to, kind, body } = stmt
        && matches!(kind, LoopKind::Rising { .. } | LoopKind::Falling | LoopKind::Rows { .. })
    {
        let step = match kind {
            LoopKind::Rising { step } | LoopKind::Rows { step } => *step,
            _ => 1,
        };
        if matches!(to.clone() - from.clone(), Index::Constant(length) if (1..=step).contains(&length))
        {
            *stmt = Stmt::With { var: *var, value: from.clone(), body: std::mem::take(body) };
        }
    }
}

/// The values that some store or branch depends on.
fn live_values(block: &[Stmt]) -> FxHashSet<Value> {
    let (mut pending, mut needs) = (Vec::new(), rustc_hash::FxHashMap::<_, Vec<_>>::default());
    walk(block, &mut |stmt| match stmt {
        Stmt::Define(value, op) => {
            needs.entry(*value).or_default().extend(stmt.operands());
            pending.extend(matches!(op, Op::Extern { .. }).then_some(*value));
        }
        Stmt::Assign(pairs) => {
            pairs.iter().for_each(|&(variable, next)| needs.entry(variable).or_default().push(next))
        }
        _ => pending.extend(stmt.operands()),
    });
    let mut live = FxHashSet::default();
    while let Some(value) = pending.pop() {
        live.insert(value);
        pending.extend(needs.remove(&value).unwrap_or_default());
    }
    live
}

/// Goes backwards, so that `used` holds the variables that later statements mention.
fn sweep(block: &mut Block, live: &FxHashSet<Value>, used: &mut FxHashSet<Var>) {
    for mut stmt in std::mem::take(block).into_iter().rev() {
        stmt.body_mut().into_iter().for_each(|body| sweep(body, live, used));
        match &mut stmt {
            Stmt::Define(value, _) if !live.contains(value) => continue,
            Stmt::Let(var, _) if !used.contains(var) => continue,
            Stmt::With { var, body, .. } if !used.contains(var) => {
                block.extend(body.drain(..).rev());
                continue;
            }
            Stmt::Assign(pairs) => pairs.retain(|(variable, _)| live.contains(variable)),
            _ => {}
        }
        for index in stmt.indices() {
            index.leaves(&mut |leaf| {
                used.extend(if let Index::Var(var) = leaf { Some(*var) } else { None })
            });
        }
        block.push(stmt);
    }
    block.reverse();
}
