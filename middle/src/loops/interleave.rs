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

/// The processor sees all of a shorter run at once, and a longer one has no registers to spare.
const LENGTHS: std::ops::Range<usize> = 24..400;
/// How many of the run's own values may be alive at once.
const REGISTERS: i64 = 16;
/// Time is counted in operations, of which this many start in each cycle.
const CYCLE: i64 = 4;

pub fn interleave(kernel: &mut Kernel) {
    for nest in kernel.plans.iter_mut().flat_map(|plan| &mut plan.nests) {
        let mut uses = vec![0; nest.values.len()];
        walk(&nest.body, &mut |stmt| {
            stmt.operands().iter().for_each(|it| uses[it.0 as usize] += 1)
        });
        visit(&mut nest.body, &nest.values, &uses);
    }
}

fn visit(block: &mut Block, values: &[ValueInfo], uses: &[usize]) {
    let is_movable = |stmt: &Stmt| match stmt {
        Stmt::Define(value, op) => {
            values[value.0 as usize].is_vector && !matches!(op, Op::Extern { .. })
        }
        _ => false,
    };
    for run in block.chunk_by_mut(|a, b| is_movable(a) && is_movable(b)) {
        if LENGTHS.contains(&run.len()) {
            let ordered: Block = order(run, uses).into_iter().map(|at| run[at].clone()).collect();
            run.clone_from_slice(&ordered);
        }
    }
    let loops = block.iter_mut().filter(|stmt| !matches!(stmt, Stmt::Start(_)));
    loops.filter_map(Stmt::body_mut).for_each(|body| visit(body, values, uses));
}

#[derive(Default)]
struct Task {
    /// Positions in the run, once for each use.
    operands: Vec<usize>,
    /// 0 for what takes no arithmetic, and is placed just before its first use.
    latency: i64,
    /// The time from its start to the end of the longest chain through it.
    tail: i64,
    uses_left: usize,
    /// When its result is ready, once it is placed.
    ready: Option<i64>,
}

impl Task {
    /// Divisions and roots take turns on one unit.
    fn is_slow(&self) -> bool {
        self.latency > 8 * CYCLE
    }
}

fn tasks(run: &[Stmt], uses: &[usize]) -> Vec<Task> {
    let (mut tasks, mut positions) = (Vec::new(), FxHashMap::default());
    for stmt in run {
        let Stmt::Define(value, op) = stmt else { unreachable!("a run holds definitions") };
        let operands = stmt.operands().iter().filter_map(|it| positions.get(it).copied()).collect();
        let cycles = match op {
            Op::Load(_) | Op::Splat(_) => 0,
            Op::Prim(Prim::Sqrt | Prim::Library(_), _) | Op::Gather(..) => 20,
            Op::Prim(Prim::Div | Prim::Rem, _) => 13,
            Op::Slide(..) => 4,
            Op::Prim(Prim::Mul, _) => 3,
            _ => 2,
        };
        let (latency, uses_left) = (cycles * CYCLE, uses[value.0 as usize]);
        positions.insert(*value, tasks.len());
        tasks.push(Task { operands, latency, uses_left, ..Task::default() });
    }
    for at in (0..tasks.len()).rev() {
        tasks[at].tail += tasks[at].latency;
        for operand in tasks[at].operands.clone() {
            tasks[operand].tail = tasks[operand].tail.max(tasks[at].tail);
        }
    }
    tasks
}

fn order(run: &[Stmt], uses: &[usize]) -> Vec<usize> {
    let mut tasks = tasks(run, uses);
    let mut pending: Vec<_> = (0..tasks.len()).filter(|&at| tasks[at].latency > 0).collect();
    let (mut order, mut now, mut alive, mut divider_is_free) = (Vec::new(), 0, 0, 0);
    while !pending.is_empty() {
        let operands = |at: usize| tasks[at].operands.iter().map(|&it| &tasks[it]);
        let growth = |at: usize| {
            let change = |it: &Task| i64::from(it.ready.is_none()) - i64::from(it.uses_left == 1);
            1 + operands(at).map(change).sum::<i64>()
        };
        let start = |at: usize| {
            let unit = if tasks[at].is_slow() { divider_is_free } else { 0 };
            operands(at).filter_map(|it| it.ready).fold(now.max(unit), i64::max)
        };
        let is_possible = |at: usize| {
            operands(at).all(|it| it.ready.is_some() || it.latency == 0)
                && (growth(at) <= 0 || alive + growth(at) <= REGISTERS)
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
        if tasks[at].is_slow() {
            divider_is_free = start + tasks[at].latency / 2;
        }
        (tasks[at].ready, alive, now) = (Some(start + tasks[at].latency), alive + 1, now + 1);
        order.push(at);
        pending.retain(|&it| it != at);
    }
    order.extend((0..tasks.len()).filter(|&at| tasks[at].ready.is_none()));
    order
}
