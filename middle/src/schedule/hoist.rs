//! Hoisting: computes costly work that is the same on all levels only once.
//!
//! ```text
//! for k { y = x * cos(latitude) }     =>     t = cos(latitude);  for k { y = x * t }
//! ```
//!
//! What is the same along a whole row needs no field. Lowering puts it before the row's loop.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{self, Field, Scope, Stage, Store, Sweep, Values};
use super::graph::{Expr, FieldId, Node};
use crate::geometry::{Axes, Axis, Direction, Interval, Offset};

pub fn hoist(values: &mut Values, sweeps: &mut Vec<Sweep>) {
    let written: FxHashSet<_> =
        flow::stages(sweeps).flat_map(Stage::stores).map(|it| it.field).collect();
    let mut hoisted = Vec::<(Node, Scope, Node)>::new();
    let mut planes = Vec::new();
    for stage in sweeps.iter_mut().flat_map(|sweep| &mut sweep.stages) {
        let levels @ Interval { first, .. } = stage.scope.levels;
        if levels.is_empty() || values.target.code.is_boundary(levels) {
            continue;
        }
        // A deep run then has this level, and so has checked the fields that the stage reads.
        let scope = Scope { levels: Interval { first, last: first }, ..stage.scope };
        let mut loads = FxHashMap::default();
        for value in invariants(values, stage, &written) {
            let known = hoisted.iter().find(|it| (it.0, it.1) == (value, scope)).map(|it| it.2);
            let load = known.unwrap_or_else(|| {
                let element = values.graph.def(value).ty;
                let field = values.add_field(Field::temporary("invariant", element, Axes::IJ));
                let stores = vec![Store { field, offset: Offset::ZERO, value }];
                let stages = vec![Stage::new(values, scope, stores, stage.spans.clone())];
                planes.push(Sweep { direction: Direction::Forward, stages });
                values.graph.add(Expr::Load(field, Offset::ZERO), &[], element)
            });
            hoisted.push((value, scope, load));
            loads.insert(value, load);
        }
        if !loads.is_empty() {
            *stage = stage.rewritten(values, |_, node, _| loads.get(&node).copied());
        }
    }
    sweeps.splice(..0, planes);
}

/// The largest parts of a stage that are the same on all levels, if they cost more than a buffer.
fn invariants(values: &Values, stage: &Stage, written: &FxHashSet<FieldId>) -> Vec<Node> {
    let graph = &values.graph;
    let is_invariant = |node: Node| {
        let variance = graph.variance(node);
        let is_value = match graph.def(node).expr {
            Expr::LoadAt(field, _) => !values.field(field).is_indexed(),
            expr => !matches!(expr, Expr::Loop { .. }),
        };
        is_value && !variance.axes.has(Axis::K) && variance.loop_depth == 0
    };
    let may_move = |&node: &Node| match graph.def(node).expr {
        Expr::Load(field, _) | Expr::LoadAt(field, _) => !written.contains(&field),
        Expr::Extern(_) | Expr::Zeros(..) => false,
        _ => true,
    };
    let is_worth = |&node: &Node| {
        let parts = graph.reachable([node]);
        parts.iter().all(may_move) && values.cost(&parts) > values.target.costs.buffer
    };
    let roots = stage.stores().iter().map(|store| store.value);
    let reached = graph.reachable_while(roots, |node| !is_invariant(node));
    reached
        .into_iter()
        .filter(|&it| is_invariant(it) && graph.varies_along_rows(it))
        .filter(is_worth)
        .collect()
}
