//! Tunes single loops: one copy for each value of a flag, and several rows at a time.

use rustc_hash::FxHashMap;

use super::flow::{Stage, Values};
use super::graph::{Expr, Node};
use super::plan::Body;
use crate::geometry::{Axis, Offset};
use crate::scalar::{Constant, Prim};

/// Each flag doubles the code, so only this many are taken out of a loop.
const MOST_FLAGS: usize = 2;

/// Moves conditions that are fixed for a run out of a loop, where that saves enough work.
pub fn specialise(values: &mut Values, body: Body) -> Vec<Body> {
    let mut bodies = vec![body];
    for _ in 0..MOST_FLAGS {
        let split = |body: Body| match best_split(values, &body.stage) {
            Some(stages) => stages.map(|stage| Body { stage, ..body }).into(),
            None => vec![body],
        };
        bodies = bodies.into_iter().flat_map(split).collect();
    }
    bodies
}

fn best_split(values: &mut Values, stage: &Stage) -> Option<[Stage; 2]> {
    const MOST_TRIED: usize = 6;
    let mut selections = FxHashMap::<Node, usize>::default();
    for node in values.graph.reachable(stage.stores().iter().map(|store| store.value)) {
        let def = values.graph.def(node);
        if def.expr == Expr::Prim(Prim::Select) && !values.graph.is_uniform(node) {
            *selections.entry(def.operands[0]).or_default() += 1;
        }
    }
    let mut flags: Vec<_> =
        selections.into_iter().filter(|(flag, _)| values.graph.is_uniform(*flag)).collect();
    flags.sort_unstable_by_key(|&(flag, count)| (std::cmp::Reverse(count), flag));
    let splits = flags
        .into_iter()
        .take(MOST_TRIED)
        .map(|(flag, _)| [true, false].map(|value| assuming(values, stage, flag, value)));
    let cost = |[yes, no]: &[Stage; 2]| (yes.cost() + no.cost()) / 2.0;
    splits
        .filter(|split| cost(split) < 0.9 * stage.cost() - 1.0)
        .min_by(|a, b| cost(a).total_cmp(&cost(b)))
}

fn assuming(values: &mut Values, stage: &Stage, flag: Node, value: bool) -> Stage {
    let mut stage = stage.rewritten(values, |graph, node, _| {
        (node == flag).then(|| graph.constant(Constant::bool(value)))
    });
    let holds = if value { flag } else { values.graph.prim(Prim::Not, &[flag]) };
    stage.scope.guard = values.graph.prim(Prim::And, &[stage.scope.guard, holds]);
    stage
}

/// How many rows a loop should compute at once: two, if they share enough and still fit registers.
pub fn rows_at_once(values: &mut Values, stage: &Stage) -> i64 {
    let most_loads = values.target.core.loads;
    if stage.loads().len() > most_loads {
        return 1;
    }
    let graph = &mut values.graph;
    let row = stage.stores().iter().map(|store| store.value);
    let next: Vec<_> =
        row.clone().map(|value| graph.shift(value, Offset::along(Axis::J, 1))).collect();
    let (nodes, graph) = (graph.reachable(row.chain(next)), &values.graph);
    let is_vector_load = |&&node: &&Node| {
        matches!(graph.def(node).expr, Expr::Load(..)) && graph.variance(node).axes.has(Axis::I)
    };
    let is_shared = values.cost(&nodes) < values.target.core.two_rows * stage.cost();
    if is_shared && nodes.iter().filter(is_vector_load).count() <= most_loads { 2 } else { 1 }
}
