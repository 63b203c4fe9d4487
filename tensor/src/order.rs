//! Chooses the order of a nest's loops, and which operands to copy into another order first.
//!
//! Sizes are unknown here. The model takes every mode to be equally long and a sparse level to keep
//! a few entries of each fibre, which is enough to tell `n²` from `n`.

use super::nest::Assembly;
use super::*;

const LENGTH: f64 = 1000.0;
/// Costs, in steps of a plain loop.
const MERGE: f64 = 4.0;
const SORT: f64 = 40.0;
const STRIDED: f64 = 3.0;
const DENSE_COPY: f64 = 4.0;
const VECTORISED: f64 = 0.25;
/// What a nest loses if threads cannot share it.
const SERIAL: f64 = 1.5;
/// With this many partial orders the search is exhaustive up to six indices.
const BEAM: usize = 720;

pub(super) struct Choice {
    pub order: Vec<IndexId>,
    /// For each read, whether it needs a copy whose levels follow the loops.
    pub copies: Vec<bool>,
}

pub(super) fn choose(program: &Program, target: &Access, value: &Expr<Access>) -> Choice {
    let natural = distinct(program.stored_order(target).into_iter().chain(value.indices()));
    let reads = value.reads().into_iter().map(|read| program.levels(read)).collect();
    let model = Model { target: program.levels(target), reads, value: value.numbered() };
    let mut beam = vec![(0.0, natural.clone())];
    for depth in 0..natural.len().saturating_sub(1) {
        let moved = |order: &[IndexId], from: usize| {
            let mut order = order.to_vec();
            order[depth..=from].rotate_right(1);
            (model.cost(&order).0, order)
        };
        let choices = beam.iter().flat_map(|(_, it)| (depth..it.len()).map(|at| moved(it, at)));
        beam = choices.collect();
        beam.sort_by(|a, b| a.0.total_cmp(&b.0));
        beam.truncate(BEAM);
    }
    let order = beam.swap_remove(0).1;
    Choice { copies: model.cost(&order).1, order }
}

type Levels = [(Level, IndexId)];

/// How loops in this order fill a sparse target.
pub(super) fn assembly(target: &Levels, order: &[IndexId]) -> Assembly {
    // A level that repeats an earlier index, as on a diagonal, takes no loop of its own.
    let is_in_order =
        |levels: &usize| order.starts_with(&distinct(target[..*levels].iter().map(|it| it.1)));
    let leading = (1..=target.len()).take_while(is_in_order).count();
    match target.len() - leading {
        0 => Assembly::Ordered,
        1 => Assembly::Workspace,
        _ => Assembly::Unordered,
    }
}

/// Whether threads that share the outermost loop add up each element in the same order as one would.
pub(super) fn can_split(target: &Levels, order: &[IndexId]) -> bool {
    let leads = |&(_, index): &(Level, IndexId)| order.first() == Some(&index);
    target.iter().any(leads) || !is_dense(target) && assembly(target, order) == Assembly::Unordered
}

fn is_dense(levels: &Levels) -> bool {
    levels.iter().all(|&(level, _)| level == Level::Dense)
}

/// Whether each sparse level is reached only after the levels above it.
fn follows(levels: &Levels, order: &[IndexId]) -> bool {
    let depth = |index| order.iter().position(|&it| it == index);
    levels.iter().enumerate().all(|(at, &(level, index))| {
        let mut above = levels[..at].iter().map(|&(_, it)| it);
        level == Level::Dense
            || above.clone().any(|it| it == index)
            || above.all(|it| depth(it) < depth(index))
    })
}

/// The fraction of each index's range that an operand keeps. An index that it lacks has no entry.
type Densities = Vec<(IndexId, f64)>;

fn stored_densities(levels: &Levels) -> Densities {
    let density = |(at, &(level, index)): (usize, &(Level, IndexId))| match (level, at) {
        (Level::Dense, _) => (index, 1.0),
        (_, 0) => (index, if levels.len() == 1 { 0.1 } else { 0.9 }),
        (_, 1) => (index, 10.0 / LENGTH),
        _ => (index, 3.0 / LENGTH),
    };
    levels.iter().enumerate().map(density).collect()
}

/// The same number of entries, in a tree whose levels follow the loops.
fn copied_densities(levels: &Levels, order: &[IndexId], mut entries: f64) -> Densities {
    let own: Vec<_> = order.iter().filter(|&&it| levels.iter().any(|l| l.1 == it)).collect();
    let density = |(at, &&index): (usize, &&IndexId)| {
        let children = (entries / 3f64.powi((own.len() - 1 - at) as i32)).min(LENGTH);
        entries /= children;
        (index, children / LENGTH)
    };
    own.iter().enumerate().map(density).collect()
}

struct Model {
    target: Vec<(Level, IndexId)>,
    reads: Vec<Vec<(Level, IndexId)>>,
    value: Expr<ReadId>,
}

impl Model {
    fn cost(&self, order: &[IndexId]) -> (f64, Vec<bool>) {
        let (mut total, mut copies, mut densities) = (0.0, Vec::new(), Vec::new());
        for levels in &self.reads {
            let (stored, is_copied) = (stored_densities(levels), !follows(levels, order));
            let entries: f64 = stored.iter().map(|(_, density)| density * LENGTH).product();
            total += if is_copied { SORT * entries } else { 0.0 };
            densities.push(if is_copied {
                copied_densities(levels, order, entries)
            } else {
                stored
            });
            copies.push(is_copied);
        }
        let densities = PerRead::from(densities);
        let is_dense_target = is_dense(&self.target);
        let (mut visits, mut results) = (1.0, 1.0);
        for (depth, &index) in order.iter().enumerate() {
            let density =
                |read: ReadId| densities[read].iter().find(|it| it.0 == index).map(|it| it.1);
            let density = |read| density(read).unwrap_or(1.0);
            let is_vectorised = is_dense_target
                && depth + 1 == order.len()
                && self.target.last().is_some_and(|it| it.1 == index);
            let step = match densities.ids().filter(|&read| density(read) < 1.0).count() {
                0 if is_vectorised => VECTORISED,
                0 | 1 => 1.0,
                _ => MERGE,
            };
            total += visits * (1.0 + step * LENGTH * density_of(&self.value, &density, f64::min));
            visits *= LENGTH * density_of(&self.value, &density, |x, y| x * y);
            if self.target.iter().any(|it| it.1 == index) {
                results = visits;
            }
        }
        let is_strided = |levels: &Levels| {
            let above = &levels[..levels.len().saturating_sub(1)];
            is_dense(levels) && above.iter().any(|it| order.last() == Some(&it.1))
        };
        for (levels, is_copied) in self.reads.iter().zip(&mut copies) {
            if is_strided(levels) {
                let copy = DENSE_COPY * LENGTH.powi(levels.len() as i32);
                *is_copied = copy < STRIDED * visits;
                total += copy.min(STRIDED * visits);
            }
        }
        total += match assembly(&self.target, order) {
            _ if is_strided(&self.target) => STRIDED * visits,
            _ if is_dense_target => 0.0,
            Assembly::Ordered => results,
            Assembly::Workspace => STRIDED * results,
            _ => SORT * results,
        };
        (if can_split(&self.target, order) { total } else { SERIAL * total }, copies)
    }
}

/// The fraction of a range on which an expression has entries. `both` joins those of two factors.
fn density_of(
    expr: &Expr<ReadId>,
    density: &impl Fn(ReadId) -> f64,
    both: fn(f64, f64) -> f64,
) -> f64 {
    let of_children = expr.children().iter().map(|child| density_of(child, density, both));
    match expr {
        Expr::Read(read) => density(*read),
        Expr::Number(_) | Expr::Divisor(_) => 1.0,
        Expr::Sum(_) => of_children.sum::<f64>().min(1.0),
        Expr::Product(_) => of_children.fold(1.0, both),
    }
}
