//! Scheduling: decides how a stencil's work is ordered, and what is kept where.
//!
//! A [`Schedule`] holds the choices that a user or the tuner has fixed. A cost model makes the
//! rest, and the result is a few [`Plan`]s, of which each run takes the first that suits it.

mod arrange;
mod choices;
mod cost;
mod flatten;
pub(crate) mod flow;
mod fuse;
pub(crate) mod graph;
mod history;
mod materialise;
mod print;
pub(crate) mod reasons;
mod recompute;
mod specialise;
mod strands;
pub(crate) mod tiling;
mod upwind;
mod webs;
mod zero;

pub use choices::{Schedule, Schedules, Streaming};

use rustc_hash::FxHashSet;

use self::flow::{Depth, FieldId, Stage, Sweep, Values};
use self::graph::Node;
use self::reasons::Reasons;
use self::tiling::Halos;
use crate::geometry::{Axes, Axis, Direction, Extent, Interval};
use crate::signature::Signature;
use crate::stencil::Function;

#[derive(Clone, Debug)]
pub struct Scheduled {
    pub signature: Signature,
    pub(crate) schedule: Schedule,
    pub(crate) values: Values,
    pub(crate) plans: Vec<Plan>,
    /// The new values of the globals that a run assigns, by index in the signature.
    pub(crate) assigned: Vec<(usize, Node)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// Set if it relies on the order that bounds have on a domain of this many levels or more.
    pub min_levels: Option<i64>,
    pub layout: Layout,
    pub nests: Vec<Nest>,
    /// The fields that were worth recomputing, whether or not that was legal.
    pub worth_recomputing: FxHashSet<FieldId>,
}

/// The layout of the API fields that a plan is made for. It gives right results for any other too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    IContiguous,
    KContiguous,
}

/// Loops that run with no barrier between them, unless their shape says otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Nest {
    pub shape: Shape,
    /// The most points of a tile along i and j.
    pub tile: [i64; 2],
    pub halos: Halos,
    pub passes: Vec<Pass>,
    pub reasons: Reasons,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Tiles are independent, and so are the levels of each loop.
    Planes,
    /// Tiles are independent, and a thread sweeps each through all levels.
    Columns,
    /// Columns are independent too, and a vector of them on this many rows is swept at a time.
    Strands { rows: i64 },
    /// The threads share the rows of each loop over the plane, and meet after it.
    Lockstep,
}

/// One trip through the levels.
#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub direction: Direction,
    /// In the order in which they run.
    pub segments: Vec<Segment>,
}

/// Levels on which the same loops run.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub levels: Interval,
    pub bodies: Vec<Body>,
}

/// One loop over the plane.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub stage: Stage,
    /// How far beyond the tile it runs.
    pub halo: Extent,
    /// How many rows it computes at once.
    pub rows: i64,
}

impl Pass {
    pub fn bodies(&self) -> impl Iterator<Item = &Body> + Clone {
        self.segments.iter().flat_map(|segment| &segment.bodies)
    }
}

impl Nest {
    pub fn stages(&self) -> impl Iterator<Item = &Stage> + Clone {
        self.passes.iter().flat_map(Pass::bodies).map(|body| &body.stage)
    }
}

/// Takes a versioned entry.
pub fn schedule(entry: &Function, signature: &Signature, schedule: &Schedule) -> Scheduled {
    let flatten::Flattened { mut values, mut sweeps, assigned } =
        flatten::flatten(entry, signature);
    materialise::materialise(&mut values, &mut sweeps);
    let mut plans = Vec::new();
    if !schedule.plain && flow::stages(&sweeps).all(|stage| stage.scope.levels.is_static()) {
        plans = fused_plans(&mut values, sweeps.clone(), schedule);
    }
    if plans.last().is_none_or(|plan| plan.min_levels > Some(1)) {
        plans.push(plain_plan(&mut values, sweeps));
    }
    Scheduled { signature: signature.clone(), schedule: schedule.clone(), values, plans, assigned }
}

/// One loop for each statement, in the order written. It suits every domain.
fn plain_plan(values: &mut Values, mut sweeps: Vec<Sweep>) -> Plan {
    zero::clear_unwritten(values, &mut sweeps, false);
    let nest = |Sweep { direction, stages }| {
        let levels = stages[0].scope.levels;
        let bodies =
            stages.into_iter().map(|stage| Body { stage, halo: Extent::ZERO, rows: 1 }).collect();
        let passes = vec![Pass { direction, segments: vec![Segment { levels, bodies }] }];
        let (halos, reasons) = Default::default();
        Nest { shape: Shape::Lockstep, tile: [0; 2], halos, passes, reasons }
    };
    Plan {
        min_levels: None,
        layout: Layout::IContiguous,
        nests: sweeps.into_iter().map(nest).collect(),
        worth_recomputing: FxHashSet::default(),
    }
}

fn fused_plans(values: &mut Values, mut sweeps: Vec<Sweep>, schedule: &Schedule) -> Vec<Plan> {
    let mut depth = Depth::new();
    depth.note(flow::stages(&sweeps));
    sweeps.retain(|sweep| !sweep.stages[0].scope.levels.is_empty());
    webs::rename_webs(values, &mut sweeps);
    zero::clear_unwritten(values, &mut sweeps, true);
    for stage in sweeps.iter_mut().flat_map(|sweep| &mut sweep.stages) {
        *stage = upwind::merge_arms(values, stage);
    }
    let chosen = recompute::recompute(values, &mut sweeps, schedule);
    depth.note(flow::stages(&sweeps));
    recompute::remove_dead(values, &mut sweeps);

    let has_volume = values.fields.iter().any(|field| field.is_api && field.axes == Axes::IJK);
    let plan = |layout| {
        let groups = fuse::fuse(values, &sweeps, schedule, layout);
        let reasons = reasons::of_groups(values, &sweeps, &groups, schedule);
        let nests = groups.into_iter().zip(reasons).map(|(group, reasons)| Nest {
            reasons,
            ..nest(values, &sweeps, group, schedule, layout, &mut depth)
        });
        let nests = nests.filter(|nest| !nest.passes.is_empty()).collect();
        Plan {
            min_levels: Some(depth.min_levels()),
            layout,
            nests,
            worth_recomputing: chosen.clone(),
        }
    };
    let layouts = [Layout::KContiguous, Layout::IContiguous].into_iter();
    layouts.filter(|&layout| layout == Layout::IContiguous || has_volume).map(plan).collect()
}

fn nest(
    values: &mut Values,
    sweeps: &[Sweep],
    group: fuse::Group,
    schedule: &Schedule,
    layout: Layout,
    depth: &mut Depth,
) -> Nest {
    let fuse::Group { sweeps: range, shape, tile, halos } = group;
    let tile = schedule.tile.filter(|_| layout == Layout::IContiguous).unwrap_or(tile);
    let inner =
        if (shape, layout) == (Shape::Planes, Layout::KContiguous) { Axis::K } else { Axis::I };
    let mut passes = arrange::arrange(values, &sweeps[range], &halos, inner, depth);
    for segment in passes.iter_mut().flat_map(|pass| &mut pass.segments) {
        let bodies = std::mem::take(&mut segment.bodies).into_iter();
        segment.bodies.extend(bodies.flat_map(|body| specialise::specialise(values, body)));
        for body in segment
            .bodies
            .iter_mut()
            .filter(|_| shape != Shape::Lockstep && tile[1] > 1 && layout == Layout::IContiguous)
        {
            body.rows =
                schedule.rows.unwrap_or_else(|| specialise::rows_at_once(values, &body.stage));
        }
    }
    let nest = Nest { shape, tile, halos, passes, reasons: Reasons::default() };
    strands::choose(values, nest, schedule, layout)
}
