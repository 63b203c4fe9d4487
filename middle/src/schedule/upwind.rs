//! Selects operands instead of results, where both arms of a selection do the same arithmetic.
//!
//! ```text
//! c ? 2 * a - 3 * b : 2 * d - 3 * e     =>     2 * (c ? a : d) - 3 * (c ? b : e)
//! ```
//!
//! Vectors compute both arms of a selection, so this nearly halves the work of an upwind scheme.
//! Each point still does the operations of its own arm, in their order.

use rustc_hash::FxHashMap;

use super::flow::{Stage, Sweep, Values};
use super::graph::{Expr, Graph, Node};
use crate::scalar::Prim;
use crate::target::Costs;

/// Arms are compared no deeper than this, and in no more steps, which bounds time and stack.
const DEEPEST: usize = 32;
const MOST_STEPS: usize = 256;

pub fn merge_arms(values: &mut Values, sweeps: &mut [Sweep]) {
    for stage in sweeps.iter_mut().flat_map(|sweep| &mut sweep.stages) {
        *stage = merged(values, stage);
    }
}

fn merged(values: &mut Values, stage: &Stage) -> Stage {
    let costs = &values.target.costs.clone();
    let mut uses = FxHashMap::<Node, usize>::default();
    let roots = stage.stores().iter().map(|store| store.value);
    let operands = values
        .graph
        .reachable(roots.clone())
        .into_iter()
        .flat_map(|it| values.graph.def(it).operands.clone());
    operands.chain(roots).for_each(|node| *uses.entry(node).or_default() += 1);
    let mut originals = FxHashMap::default();
    stage.rewritten(values, |graph, node, def| {
        let merged = (def.expr == Expr::Prim(Prim::Select) && !graph.is_uniform(def.operands[0]))
            .then(|| {
                // An arm that is needed elsewhere too would not go away.
                let is_private = |node| {
                    originals.get(&node).is_some_and(|original| uses.get(original) == Some(&1))
                };
                let mut merger = Merger {
                    graph,
                    costs,
                    condition: def.operands[0],
                    is_private: &is_private,
                    steps: 0,
                };
                merger.merge(def.operands[1], def.operands[2], 0).0
            });
        let new = merged.unwrap_or_else(|| graph.add(def.expr, &def.operands, def.ty));
        originals.insert(new, node);
        Some(new)
    })
}

struct Merger<'a> {
    graph: &'a mut Graph,
    costs: &'a Costs,
    condition: Node,
    is_private: &'a dyn Fn(Node) -> bool,
    steps: usize,
}

impl Merger<'_> {
    /// The selection between two nodes, and its cost beyond what both cost now.
    fn merge(&mut self, yes: Node, no: Node, depth: usize) -> (Node, f64) {
        if yes == no {
            return (yes, 0.0);
        }
        self.steps += 1;
        let (a, b) = (self.graph.def(yes).clone(), self.graph.def(no).clone());
        let types = |operands: &[Node]| {
            operands.iter().map(|&it| self.graph.def(it).ty).collect::<Vec<_>>()
        };
        let is_alike = matches!(a.expr, Expr::Prim(_))
            && a.expr == b.expr
            && types(&a.operands) == types(&b.operands);
        let is_free = (self.is_private)(yes) && (self.is_private)(no);
        if is_alike && is_free && depth < DEEPEST && self.steps < MOST_STEPS {
            let pairs = a.operands.iter().zip(&b.operands);
            let (operands, costs): (Vec<_>, Vec<_>) =
                pairs.map(|(&a, &b)| self.merge(a, b, depth + 1)).unzip();
            let merged = self.graph.add(a.expr, &operands, a.ty);
            self.graph.inherit_origin(merged, yes);
            let own = |node| self.graph.cost(node, self.costs);
            let cost = costs.iter().sum::<f64>() + own(merged) - own(yes) - own(no);
            if cost < self.costs.add.time {
                return (merged, cost);
            }
        }
        (self.graph.prim(Prim::Select, &[self.condition, yes, no]), self.costs.add.time)
    }
}
