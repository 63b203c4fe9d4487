//! Interleaves the independent chains of arithmetic in a vector loop.
//!
//! ```text
//! a = x * y; b = a + z; c = u * v; d = c + w     =>     a = x * y; c = u * v; b = a + z; d = c + w
//! ```
//!
//! A processor looks only so far for work that is ready, and gcc keeps the order that it is given.
//! This is list scheduling: the longest chain goes first, as long as there are registers for it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::*;

pub fn interleave(kernel: &mut Kernel) {
    let target = &kernel.target;
    for plan in &mut kernel.plans {
        // Along the other axis, the loads and stores of single lanes keep the processor busy.
        let dense = if plan.layout == Layout::KContiguous { Axis::K } else { Axis::I };
        for nest in &mut plan.nests {
            let (uses, Nest { body, values, .. }) = (nest.use_counts(), nest);
            rewrite(body, &mut |stmt| match stmt {
                Stmt::Strips(strips, body) if strips.is_hot && strips.axis == dense => {
                    visit(body, values, &uses, &tuned_for(body, values, target))
                }
                _ => {}
            });
        }
    }
}

/// A loop along a row must hide its square roots behind single operations. A sweep waits for
/// the level before anyway, and keeps its expressions whole.
fn tuned_for(body: &[Stmt], values: &[ValueInfo], target: &Target) -> Target {
    let is_slow = |stmt: &Stmt| match stmt {
        Stmt::Define(value, op @ Op::Prim(..)) => {
            op.price(*value, values, &target.costs) == target.costs.root
        }
        _ => false,
    };
    let is_sweep = body.iter().filter_map(Stmt::body).any(|it| has_sweeps(it));
    let mut target = *target;
    if !is_sweep && body.iter().any(|it| it.holds(&is_slow)) {
        target.core.expression = 1;
    }
    target
}

fn visit(block: &mut Block, values: &[ValueInfo], uses: &[usize], target: &Target) {
    let is_movable = |stmt: &Stmt| match stmt {
        Stmt::Define(value, op) => {
            values[value.index()].is_vector && !matches!(op, Op::Extern { .. })
        }
        _ => false,
    };
    for run in block.chunk_by_mut(|a, b| is_movable(a) && is_movable(b)) {
        if (target.core.window..target.code.interleaved).contains(&run.len()) {
            let order = order(tasks(run, values, uses, target), target.core.registers as i64);
            let ordered: Block = order.into_iter().map(|at| run[at].clone()).collect();
            run.clone_from_slice(&ordered);
        }
    }
    let loops = block.iter_mut().filter(|it| !matches!(it, Stmt::Start(_) | Stmt::With { .. }));
    loops.filter_map(Stmt::body_mut).for_each(|body| visit(body, values, uses, target));
}

/// An expression. Time is counted in operations, of which several start in each cycle.
#[derive(Default)]
struct Task {
    /// The positions of its definitions in the run, its own last. Empty if another has taken it in.
    definitions: Vec<usize>,
    /// How many of these are arithmetic.
    operations: usize,
    /// Other tasks, once for each use.
    operands: Vec<usize>,
    /// 0 for what takes no arithmetic, and is placed just before its first use.
    latency: i64,
    /// The time from its start to the end of the longest chain through it.
    tail: i64,
    /// Divisions and roots take turns on one unit.
    is_slow: bool,
    /// It has one use and no name, so it may stand inside its user.
    is_subexpression: bool,
    uses_left: usize,
    /// When its result is ready, once it is placed.
    ready: Option<i64>,
}

/// One for each position in the run.
fn tasks(run: &[Stmt], values: &[ValueInfo], uses: &[usize], target: &Target) -> Vec<Task> {
    let Target { core, costs, .. } = target;
    let (mut tasks, mut positions) = (Vec::<Task>::new(), FxHashMap::default());
    for stmt in run {
        let Stmt::Define(value, op) = stmt else { unreachable!("a run holds definitions") };
        let (info, uses_left) = (&values[value.index()], uses[value.index()]);
        let price = op.price(*value, values, costs);
        let is_slow = price.latency >= costs.divide.latency;
        let is_subexpression =
            uses_left == 1 && !is_slow && (info.name.is_none() || price.latency == 0);
        let operations = usize::from(price.latency > 0);
        let mut task = Task { operations, is_slow, is_subexpression, uses_left, ..Task::default() };
        for &at in stmt.operands().iter().filter_map(|it| positions.get(it)) {
            let part: &mut Task = &mut tasks[at];
            if part.is_subexpression && task.operations + part.operations <= core.expression {
                let part = std::mem::take(part);
                task.definitions.extend(part.definitions);
                task.operands.extend(part.operands);
                task.operations += part.operations;
                task.latency = task.latency.max(part.latency);
            } else {
                task.operands.push(at);
            }
        }
        task.latency += price.latency * core.issue_width;
        task.definitions.push(tasks.len());
        positions.insert(*value, tasks.len());
        tasks.push(task);
    }
    for at in (0..tasks.len()).rev() {
        tasks[at].tail += tasks[at].latency;
        for operand in tasks[at].operands.clone() {
            tasks[operand].tail = tasks[operand].tail.max(tasks[at].tail);
        }
    }
    tasks
}

fn order(mut tasks: Vec<Task>, registers: i64) -> Vec<usize> {
    let mut pending: Vec<_> = (0..tasks.len()).filter(|&at| tasks[at].latency > 0).collect();
    let (mut order, mut now, mut alive, mut divider_is_free) = (Vec::new(), 0, 0, 0);
    while !pending.is_empty() {
        let operands = |at: usize| tasks[at].operands.iter().map(|&it| &tasks[it]);
        let growth = |at: usize| {
            let change = |it: &Task| i64::from(it.ready.is_none()) - i64::from(it.uses_left == 1);
            1 + operands(at).map(change).sum::<i64>()
        };
        let start = |at: usize| {
            let unit = if tasks[at].is_slow { divider_is_free } else { 0 };
            operands(at).filter_map(|it| it.ready).fold(now.max(unit), i64::max)
        };
        let is_possible = |at: usize| {
            operands(at).all(|it| it.ready.is_some() || it.latency == 0)
                && (growth(at) <= 0 || alive + growth(at) <= registers)
        };
        // Short of registers, the order as given needs the fewest.
        let candidates = pending.iter().copied().filter(|&at| is_possible(at));
        let best = candidates.min_by_key(|&at| (start(at), Reverse(tasks[at].tail)));
        let at = best.unwrap_or(pending[0]);
        let start = start(at);

        for operand in tasks[at].operands.clone() {
            if tasks[operand].ready.is_none() {
                (tasks[operand].ready, alive) = (Some(now), alive + 1);
                order.push(operand);
            }
            tasks[operand].uses_left -= 1;
            alive -= i64::from(tasks[operand].uses_left == 0);
        }
        if tasks[at].is_slow {
            divider_is_free = start + tasks[at].latency / 2;
        }
        (tasks[at].ready, alive, now) =
            (Some(start + tasks[at].latency), alive + 1, now + tasks[at].operations as i64);
        order.push(at);
        pending.retain(|&it| it != at);
    }
    order.extend((0..tasks.len()).filter(|&at| tasks[at].ready.is_none()));
    order.into_iter().flat_map(|at| std::mem::take(&mut tasks[at].definitions)).collect()
}
