//! Scheduling: decides how a stencil's work is ordered, and what is kept where.
//!
//! A [`Schedule`] holds the choices that a user or the tuner has fixed. A cost model makes the
//! rest, and the result is a few [`Plan`]s, of which each run takes the first that suits it.

mod arrange;
mod choices;
mod columns;
mod cost;
mod flatten;
pub(crate) mod flow;
mod fuse;
pub(crate) mod graph;
mod history;
mod hoist;
mod live_ranges;
mod materialise;
mod plan;
mod print;
pub(crate) mod reasons;
mod recompute;
mod specialise;
mod threads;
pub(crate) mod tiling;
mod upwind;
mod verify;
mod zero;

pub use choices::{Schedule, Schedules, Streaming};
pub use plan::{Aim, Scheduled};
pub(crate) use plan::{Body, Nest, Plan, Segment, Traversal};
pub(crate) use tiling::Shape;
pub use verify::verify;

use rustc_hash::FxHashSet;

use self::flow::{Depth, Sweep, Values};
use self::reasons::Reasons;
use crate::geometry::{Axes, Axis, Extent};
use crate::signature::Signature;
use crate::stencil::Function;
use crate::target::{Layout, Target};

/// Takes a versioned entry.
pub fn schedule(
    entry: &Function,
    signature: &Signature,
    schedule: &Schedule,
    target: &Target,
) -> Scheduled {
    let mut target = *target;
    if let (Some(traffic), Some(distance)) = (&mut target.traffic, schedule.prefetch) {
        traffic.distance = distance;
    }
    let flatten::Flattened { mut values, mut sweeps, assigned } =
        flatten::flatten(entry, signature, target);
    materialise::materialise(&mut values, &mut sweeps);
    let plans = match schedule.plain {
        true => vec![plain_plan(&mut values, sweeps)],
        false => plans(&mut values, sweeps, schedule),
    };
    let may_stream = schedule.streaming == Streaming::BeyondCache;
    Scheduled { signature: signature.clone(), values, plans, assigned, may_stream }
}

fn plans(values: &mut Values, sweeps: Vec<Sweep>, schedule: &Schedule) -> Vec<Plan> {
    let has_volume = values.fields.iter().any(|field| field.is_api && field.axes == Axes::IJK);
    let layouts = match values.target.layout {
        _ if !has_volume => vec![Layout::IContiguous],
        Some(only) => vec![only],
        None => vec![Layout::KContiguous, Layout::IContiguous],
    };
    let mut plans = plans_for_deep_domains(values, sweeps.clone(), schedule, &layouts);
    // A domain with less than half the expected levels is rare, and gets the shortest code.
    let shallow_levels = values.target.domain[Axis::K] / 2;
    let suits_any_levels = plans.iter().all(|plan| plan.level_order.is_empty());
    match plans.iter().filter_map(|plan| plan.min_levels).max().unwrap_or(1) {
        1 if suits_any_levels => {}
        levels if suits_any_levels && levels <= shallow_levels => {
            plans.push(short_plan(values, sweeps));
        }
        _ => {
            let layout = layouts[layouts.len() - 1];
            plans.push(plan_for_any_depth(values, sweeps, schedule, layout));
        }
    }
    plans
}

fn plain_plan(values: &mut Values, mut sweeps: Vec<Sweep>) -> Plan {
    zero::clear_unwritten(values, &mut sweeps, false);
    let nest = |Sweep { direction, stages }| {
        let levels = stages[0].scope.levels;
        let bodies =
            stages.into_iter().map(|stage| Body { stage, halo: Extent::ZERO, rows: 1 }).collect();
        lockstep(vec![Traversal { direction, segments: vec![Segment { levels, bodies }] }])
    };
    untiled(Aim::Plain, sweeps.into_iter().map(nest).collect())
}

/// One nest, with about one loop for each region.
fn short_plan(values: &mut Values, sweeps: Vec<Sweep>) -> Plan {
    let sweeps = joined_for_any_depth(values, sweeps);
    let clears_scratch = zero::clear_unwritten(values, &mut sweeps.clone(), false);
    let traversals = arrange::arrange(values, &sweeps, &Default::default(), Axis::I, None);
    let nests = Vec::from_iter((!traversals.is_empty()).then(|| lockstep(traversals)));
    Plan { clears_scratch, ..untiled(Aim::Short, nests) }
}

fn lockstep(traversals: Vec<Traversal>) -> Nest {
    let (halos, reasons) = Default::default();
    Nest { shape: Shape::Lockstep, tile: [0; 2], halos, traversals, reasons }
}

fn untiled(aim: Aim, nests: Vec<Nest>) -> Plan {
    let worth_recomputing = FxHashSet::default();
    Plan {
        aim,
        min_levels: None,
        level_order: Vec::new(),
        layout: Layout::IContiguous,
        clears_scratch: false,
        nests,
        worth_recomputing,
    }
}

/// Joins what can be joined without knowing the order of any two bounds.
fn joined_for_any_depth(values: &mut Values, sweeps: Vec<Sweep>) -> Vec<Sweep> {
    let mut sweeps = arrange::join_statements(values, &sweeps);
    recompute::remove_dead(values, &mut sweeps);
    sweeps
}

fn plan_for_any_depth(
    values: &mut Values,
    mut sweeps: Vec<Sweep>,
    schedule: &Schedule,
    layout: Layout,
) -> Plan {
    upwind::merge_arms(values, &mut sweeps);
    let mut sweeps = joined_for_any_depth(values, sweeps);
    zero::clear_unwritten(values, &mut sweeps, false);
    fused_plan(values, &sweeps, schedule, layout, None)
}

fn plans_for_deep_domains(
    values: &mut Values,
    mut sweeps: Vec<Sweep>,
    schedule: &Schedule,
    layouts: &[Layout],
) -> Vec<Plan> {
    hoist::hoist(values, &mut sweeps);
    let mut depth = Depth::new();
    depth.note(flow::stages(&sweeps));
    sweeps.retain(|sweep| !sweep.stages[0].scope.levels.is_empty());
    live_ranges::split(values, &mut sweeps);
    zero::clear_unwritten(values, &mut sweeps, true);
    upwind::merge_arms(values, &mut sweeps);
    let chosen = recompute::recompute(values, &mut sweeps, schedule);
    depth.note(flow::stages(&sweeps));
    recompute::remove_dead(values, &mut sweeps);
    // Arms that were temporaries, as the results of GTScript's functions are, show only now.
    upwind::merge_arms(values, &mut sweeps);
    let mut plans = Vec::<Plan>::new();
    for &layout in layouts.iter().rev() {
        // Blocks take fields of any strides, and are too long to have twice.
        if plans.iter().any(|plan| plan.nests.iter().all(|nest| nest.shape == Shape::Blocks)) {
            break;
        }
        let plan = fused_plan(values, &sweeps, schedule, layout, Some(&mut depth.clone()));
        plans.insert(0, Plan { worth_recomputing: chosen.clone(), ..plan });
    }
    plans
}

/// With a `depth` it may rely on the order of bounds, and notes there how many levels that takes.
fn fused_plan(
    values: &mut Values,
    sweeps: &[Sweep],
    schedule: &Schedule,
    layout: Layout,
    mut depth: Option<&mut Depth>,
) -> Plan {
    let groups = fuse::fuse(values, sweeps, schedule, layout, depth.is_some());
    let reasons = reasons::of_groups(values, sweeps, &groups, schedule);
    let nests = groups.into_iter().zip(reasons).map(|(group, reasons)| Nest {
        reasons,
        ..nest(values, sweeps, group, schedule, layout, depth.as_deref_mut())
    });
    let nests = nests.filter(|nest| !nest.traversals.is_empty()).collect();
    Plan {
        aim: Aim::Fast,
        min_levels: depth.as_ref().map(|depth| depth.min_levels()),
        level_order: depth.map(|depth| depth.level_order()).unwrap_or_default(),
        layout,
        clears_scratch: false,
        nests,
        worth_recomputing: FxHashSet::default(),
    }
}

fn nest(
    values: &mut Values,
    sweeps: &[Sweep],
    group: fuse::Group,
    schedule: &Schedule,
    layout: Layout,
    depth: Option<&mut Depth>,
) -> Nest {
    let fuse::Group { sweeps: range, shape, tile, halos } = group;
    let tile = schedule.tile.filter(|_| layout == Layout::IContiguous).unwrap_or(tile);
    let inner = shape.inner_axis(layout);
    let mut traversals = arrange::arrange(values, &sweeps[range], &halos, inner, depth);
    let has_rows = shape != Shape::Lockstep && tile[1] > 1 && layout == Layout::IContiguous;
    for segment in traversals.iter_mut().flat_map(|it| &mut it.segments) {
        let bodies = std::mem::take(&mut segment.bodies).into_iter();
        segment.bodies.extend(bodies.flat_map(|body| specialise::specialise(values, body)));
        for body in segment.bodies.iter_mut().filter(|_| has_rows) {
            body.rows = match schedule.rows {
                Some(rows) => rows,
                None if values.target.code.is_boundary(segment.levels) => 1,
                None => specialise::rows_at_once(values, &body.stage),
            };
        }
    }
    let nest = Nest { shape, tile, halos, traversals, reasons: Reasons::default() };
    match &values.target.gpu {
        Some(gpu) => threads::choose(values, nest, schedule, gpu),
        None => columns::choose(values, nest, schedule, layout),
    }
}
