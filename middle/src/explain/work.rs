//! The arithmetic and the memory traffic of a plan, for an average point of a wide domain.

use std::collections::BTreeMap;

use crate::geometry::{Anchor, Axes, Axis, Bound, Interval, Offset};
use crate::scalar::Prim;
use crate::schedule::flow::{FieldId, Scope, Values};
use crate::schedule::graph::{Expr, Graph};
use crate::schedule::{Body, Nest, Plan};
use crate::signature::Signature;

/// The depth of that domain.
pub const LEVELS: u32 = 80;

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
    let bytes = bytes(values, signature, &plan.nests, |values, id| values.field(id).is_api);
    Work { bytes, ..arithmetic(values, signature, plan) }
}

pub(super) fn as_scheduled(values: &mut Values, signature: &Signature, plan: &Plan) -> Work {
    let of_nest = |nest: &Nest| {
        let is_shared = |_: &Values, id| nest.halos.of_field(id).is_none();
        bytes(values, signature, std::slice::from_ref(nest), is_shared)
    };
    let bytes = plan.nests.iter().map(of_nest).fold(0.0, |sum, bytes| sum + bytes);
    Work { bytes, ..arithmetic(values, signature, plan) }
}

/// One bit for each level.
type Levels = u128;

fn mask(Interval { first, last }: Interval) -> Levels {
    let level = |Bound { anchor, offset }| {
        i64::from(offset)
            + match anchor {
                Anchor::Start => 0,
                Anchor::Context(_) => i64::from(LEVELS / 2),
                Anchor::End => i64::from(LEVELS - 1),
            }
    };
    (level(first).max(0)..=level(last).min(i64::from(LEVELS - 1))).map(|k| 1 << k).sum()
}

fn share(levels: Levels) -> f64 {
    f64::from(levels.count_ones()) / f64::from(LEVELS)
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
        && scope.window.0.iter().flatten().all(is_wide)
}

fn arithmetic(values: &mut Values, signature: &Signature, plan: &Plan) -> Work {
    let (graph, mut work) = (&mut values.graph, Work::default());
    let passes = plan.nests.iter().flat_map(|nest| &nest.passes);
    for Body { stage, rows, .. } in passes.flat_map(|pass| pass.bodies()) {
        if !counts(graph, signature, stage.scope) {
            continue;
        }
        // Rows that are computed at once share what they have in common.
        let mut roots = Vec::new();
        for row in (0..*rows).map(|row| Offset::along(Axis::J, row as i32)) {
            roots.extend(stage.stores().iter().map(|store| graph.shift(store.value, row)));
        }
        let weight = share(mask(stage.scope.levels)) / *rows as f64;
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
                Expr::Prim(Rem | Library(_)) => work.calls += weight,
                _ => {}
            }
        }
    }
    work
}

/// Each cell moves at most once in each direction, and is not fetched if it is written first.
fn bytes(
    values: &mut Values,
    signature: &Signature,
    nests: &[Nest],
    is_in_memory: impl Fn(&Values, FieldId) -> bool,
) -> f64 {
    let (mut read, mut written) = (BTreeMap::<_, Levels>::new(), BTreeMap::<_, Levels>::new());
    for pass in nests.iter().flat_map(|nest| &nest.passes) {
        let mut stages: Vec<_> = pass.bodies().map(|body| &body.stage).collect();
        stages.retain(|stage| counts(&mut values.graph, signature, stage.scope));
        let mut swept = BTreeMap::<_, Levels>::new();
        for stage in &stages {
            for store in stage.stores() {
                *swept.entry(store.field).or_default() |= mask(stage.scope.levels);
            }
        }
        for stage in stages {
            for access in stage.uses() {
                let mut levels = mask(access.levels(stage.scope.levels));
                let known = written.entry(access.field).or_default();
                if access.is_write {
                    *known |= levels;
                    continue;
                }
                if pass.direction.is_behind(access.offset.k()) {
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
            sum + share(levels) * values.field(id).element.bytes() as f64
        })
}
