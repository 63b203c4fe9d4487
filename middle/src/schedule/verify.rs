//! Checks what lowering takes for granted:
//!
//! - The last plan suits every depth, and no nest, traversal, segment or stage is empty.
//! - A stage runs on the levels of its segment, and the segments of a traversal follow its direction.
//! - A guard is fixed for the run. A stage stores to a field once, a value of the field's type.
//! - An array is updated only once, since that happens in place.
//! - A private field is a temporary of one nest, and is touched only within its halo.
//! - A tile touches any other field that its nest writes only at its own points.
//! - Planes do not depend on each other, and strands and blocks do not look sideways at what they write.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Stage, Values};
use super::graph::Expr;
use super::plan::{Body, Nest, Plan, Scheduled, Traversal};
use super::tiling::Shape;
use crate::geometry::{Direction, Extent};
use crate::scalar::Scalar;
use crate::target::Layout;

type Check = Result<(), String>;

pub fn verify(Scheduled { values, plans, .. }: &Scheduled) -> Check {
    let last =
        plans.last().filter(|plan| plan.min_levels <= Some(1) && plan.level_order.is_empty());
    require(last.is_some(), "the last plan must suit every depth")?;
    plans.iter().try_for_each(|it| plan(values, it))
}

fn require(holds: bool, fault: &str) -> Check {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn plan(values: &Values, plan: &Plan) -> Check {
    let mut homes = FxHashMap::default();
    for (index, nest) in plan.nests.iter().enumerate() {
        require(!nest.traversals.is_empty(), "a nest is empty")?;
        nest.traversals.iter().try_for_each(traversal)?;
        nest.stages().try_for_each(|it| stage(values, it))?;
        for access in nest.stages().flat_map(Stage::uses) {
            let home = nest.halos.of_field(access.field).map(|_| index);
            require(
                home.is_none() || !values.field(access.field).is_api,
                "an argument is private",
            )?;
            let is_at_home = *homes.entry(access.field).or_insert(home) == home;
            require(is_at_home, "a private field is used outside its nest")?;
        }
        if nest.shape != Shape::Lockstep {
            tiles(values, nest, plan.layout)?;
        }
    }
    Ok(())
}

fn traversal(Traversal { direction, segments }: &Traversal) -> Check {
    require(!segments.is_empty(), "a traversal is empty")?;
    let is_in_order = segments.windows(2).all(|pair| match direction {
        Direction::Forward => pair[0].levels.last < pair[1].levels.first,
        Direction::Backward => pair[0].levels.first > pair[1].levels.last,
    });
    require(is_in_order, "segments are out of order")?;
    segments.iter().try_for_each(|segment| {
        require(!segment.bodies.is_empty(), "a segment is empty")?;
        let fits = |body: &Body| body.stage.scope.levels == segment.levels && body.rows >= 1;
        require(segment.bodies.iter().all(fits), "a loop does not fit its segment")
    })
}

fn stage(values: &Values, stage: &Stage) -> Check {
    let (graph, guard) = (&values.graph, stage.scope.guard);
    require(graph.is_uniform(guard) && graph.def(guard).ty == Scalar::I1, "a guard varies")?;
    require(!stage.stores().is_empty(), "a stage is empty")?;
    let mut overwritten = FxHashSet::default();
    for node in graph.reachable(stage.stores().iter().map(|store| store.value)) {
        let def = graph.def(node);
        if let Expr::Zeros(field, _) = def.expr {
            require(stage.store_to(field).is_some(), "an array has no memory")?;
        }
        // The variables of different loops are the same nodes.
        if matches!(def.expr, Expr::Update | Expr::Clear) && graph.variance(node).loop_depth == 0 {
            require(overwritten.insert(def.operands[0]), "an array is updated twice")?;
        }
    }
    let mut stored = FxHashSet::default();
    stage.stores().iter().try_for_each(|store| {
        require(stored.insert(store.field), "a stage stores twice to a field")?;
        require(graph.variance(store.value).loop_depth == 0, "a value escapes its loop")?;
        let element = values.field(store.field).element;
        require(graph.def(store.value).ty == element, "a stored value has the wrong type")
    })
}

fn tiles(values: &Values, nest: &Nest, layout: Layout) -> Check {
    require(nest.tile.iter().all(|&points| points > 0), "a tile is empty")?;
    let written: FxHashMap<_, _> =
        nest.stages().flat_map(Stage::stores).map(|it| (it.field, it.offset)).collect();
    for Body { stage, halo, .. } in nest.bodies() {
        require(!stage.is_serial(values), "points of several tiles write one cell")?;
        for access in stage.uses() {
            let Some(&offset) = written.get(&access.field) else { continue };
            let reach = halo.shift(access.offset.horizontal());
            let is_own = match (nest.halos.of_field(access.field), nest.shape) {
                (Some(_), Shape::Strands { .. } | Shape::Blocks) => reach == Extent::ZERO,
                (Some(own), _) => own.contains(reach),
                (None, _) => reach == Extent::ZERO.shift(offset),
            };
            require(is_own, "a tile touches cells of its neighbour")?;
            let is_by_level = (nest.shape, layout) == (Shape::Planes, Layout::IContiguous);
            require(!is_by_level || access.stays_on_level(), "planes depend on each other")?;
        }
    }
    Ok(())
}
