//! The arithmetic and the memory traffic of a plan, for an average point of a wide domain.

use std::collections::BTreeMap;

use crate::geometry::{Axes, Axis, Interval, Offset};
use crate::loops::Array;
use crate::loops::storage::Storage;
use crate::scalar::Prim;
use crate::schedule::flow::{Scope, Stage, Values};
use crate::schedule::graph::{Expr, FieldId, Graph};
use crate::schedule::{Body, Nest, Plan, Traversal};
use crate::signature::Signature;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// Sums, products, quotients, square roots, minima and maxima of floats.
    pub flops: f64,
    /// The quotients and square roots among them.
    pub divisions: f64,
    /// Of the maths library or the user's C++.
    pub calls: f64,
    pub bytes: f64,
}

pub(super) fn as_written(values: &mut Values, signature: &Signature, plan: &Plan) -> Work {
    let traversals = plan.nests.iter().flat_map(|nest| &nest.traversals);
    let bytes = bytes(values, signature, traversals, |values, id| values.field(id).is_api);
    Work { bytes, ..arithmetic(values, signature, plan) }
}

pub(super) fn as_scheduled(values: &mut Values, signature: &Signature, plan: &Plan) -> Work {
    let storage = Storage::of(values, plan);
    let add = |sum, nest| sum + bytes_of_nest(values, signature, &storage, nest);
    let bytes = plan.nests.iter().fold(0.0, add);
    Work { bytes, ..arithmetic(values, signature, plan) }
}

pub(super) fn bytes_of_nest(
    values: &mut Values,
    signature: &Signature,
    storage: &Storage,
    nest: &Nest,
) -> f64 {
    let is_shared = |_: &Values, id| !matches!(storage.array(id), Array::Private(_));
    // A GPU has so many columns under way that no cache keeps them from one sweep to the next.
    let at_once = if values.target.gpu.is_some() { 1 } else { nest.traversals.len() };
    let parts = nest.traversals.chunks(at_once);
    parts.fold(0.0, |sum, part| sum + bytes(values, signature, part.iter(), is_shared))
}

/// What the cost model expects a nest to spend on arithmetic and on main memory.
pub(super) fn times(
    values: &mut Values,
    signature: &Signature,
    nest: &Nest,
    bytes: f64,
) -> (f64, f64) {
    let (depth, mut arithmetic) = (depth(values), 0.0);
    for stage in nest.stages().filter(|it| counts(&mut values.graph, signature, it.scope)) {
        arithmetic += share(depth, mask(depth, stage.scope.levels)) * stage.cost();
    }
    let fields = nest.stages().flat_map(Stage::uses).map(|it| values.field(it.field));
    let lane_bytes = fields.map(|it| it.element.bytes()).fold(4, usize::max) as f64;
    (arithmetic, bytes / lane_bytes * values.target.costs.memory)
}

/// One bit for each level.
type Levels = u128;

/// The depth of that domain: the expected one, as far as there are bits for it.
pub(super) fn depth(values: &Values) -> i64 {
    values.target.domain[Axis::K].min(Levels::BITS.into())
}

fn mask(depth: i64, levels: Interval) -> Levels {
    levels.typical_levels(depth).map(|k| 1 << k).sum()
}

fn share(depth: i64, levels: Levels) -> f64 {
    f64::from(levels.count_ones()) / depth as f64
}

/// Whether a stage runs on more than the edges of the plane while the scalars have their defaults.
fn counts(graph: &mut Graph, signature: &Signature, scope: Scope) -> bool {
    let mut guard = [scope.guard];
    graph.rewrite(&mut guard, |graph, _, def| match def.expr {
        Expr::Scalar(index) => Some(graph.constant(signature.scalars[index].initial)),
        _ => None,
    });
    let is_wide = |range: &Interval| range.first.anchor < range.last.anchor;
    graph.as_constant(guard[0]).is_none_or(|it| it.is_true())
        && scope.window.0.iter().chain(&scope.within.0).flatten().all(is_wide)
}

fn arithmetic(values: &mut Values, signature: &Signature, plan: &Plan) -> Work {
    let (depth, graph, mut work) = (depth(values), &mut values.graph, Work::default());
    for Body { stage, rows, .. } in plan.nests.iter().flat_map(Nest::bodies) {
        if !counts(graph, signature, stage.scope) {
            continue;
        }
        // Rows that are computed at once share what they have in common.
        let mut roots = Vec::new();
        for row in (0..*rows).map(|row| Offset::along(Axis::J, row as i32)) {
            roots.extend(stage.stores().iter().map(|store| graph.shift(store.value, row)));
        }
        let weight = share(depth, mask(depth, stage.scope.levels)) / *rows as f64;
        for node in graph.reachable(roots).into_iter().filter(|&it| graph.varies_along_rows(it)) {
            use Prim::*;
            match graph.def(node).expr {
                Expr::Extern(_) => work.calls += weight,
                _ if !graph.def(node).ty.is_float() => {}
                Expr::Prim(Add | Sub | Mul | Min | Max) => work.flops += weight,
                Expr::Prim(Div | Sqrt) => {
                    work.flops += weight;
                    work.divisions += weight;
                }
                Expr::Prim(Rem | Elementary(_) | Library(_)) => work.calls += weight,
                _ => {}
            }
        }
    }
    work
}

/// Each cell moves at most once in each direction, and is not fetched if it is written first.
fn bytes<'a>(
    values: &mut Values,
    signature: &Signature,
    traversals: impl Iterator<Item = &'a Traversal>,
    is_in_memory: impl Fn(&Values, FieldId) -> bool,
) -> f64 {
    let (mut read, mut written) = (BTreeMap::<_, Levels>::new(), BTreeMap::<_, Levels>::new());
    let depth = depth(values);
    for traversal in traversals {
        let mut stages: Vec<_> = traversal.bodies().map(|body| &body.stage).collect();
        stages.retain(|stage| counts(&mut values.graph, signature, stage.scope));
        let mut swept = BTreeMap::<_, Levels>::new();
        for stage in &stages {
            for store in stage.stores() {
                *swept.entry(store.field).or_default() |= mask(depth, stage.scope.levels);
            }
        }
        for stage in stages {
            for access in stage.uses() {
                let mut levels = mask(depth, access.levels(stage.scope.levels));
                let known = written.entry(access.field).or_default();
                if access.is_write {
                    *known |= levels;
                    continue;
                }
                if traversal.direction.is_behind(access.offset.k()) {
                    levels &= !swept.get(&access.field).unwrap_or(&0);
                }
                *read.entry(access.field).or_default() |= levels & !*known;
            }
        }
    }
    let moved = read.into_iter().chain(written);
    moved
        .filter(|&(id, _)| values.field(id).axes == Axes::IJK && is_in_memory(values, id))
        .fold(0.0, |sum, (id, levels)| {
            sum + share(depth, levels) * values.field(id).element.bytes() as f64
        })
}
