//! What the scheduler made of a stencil, and why, in the user's terms.
//!
//! It compares two plans over the same fields: the plain one, which is the program as written, and
//! the one that runs where i is contiguous, or in the only layout that the target has.

mod fates;
mod flow;
mod work;

use std::collections::BTreeSet;

pub use fates::{Fate, Temporary};
pub use flow::{Life, Role};
pub use work::Work;

use crate::geometry::{Axis, Interval};
use crate::loops::storage::Storage;
use crate::schedule::flow::Values;
use crate::schedule::graph::FieldId;
use crate::schedule::reasons::Boundary;
use crate::schedule::tiling::Obstacle;
use crate::schedule::{self, Aim, Schedule, Shape};
use crate::signature::Signature;
use crate::source::Span;
use crate::stencil::{Function, print};
use crate::target::{Gpu, Layout, Target};

pub struct Explanation {
    pub signature: Signature,
    /// The loops are those of the source, as was asked for.
    pub is_plain: bool,
    /// The levels that the work is averaged over.
    pub depth: i64,
    /// A domain with fewer levels takes another plan.
    pub min_levels: i64,
    /// So does a run in which the first of such a pair of levels is above the second.
    pub level_order: Vec<[String; 2]>,
    pub nests: Vec<Nest>,
    pub temporaries: Vec<Temporary>,
    /// Its bytes are those of the API fields alone, which no schedule can avoid.
    pub as_written: Work,
    pub as_scheduled: Work,
    pub flow: Vec<Life>,
}

pub struct Nest {
    pub shape: String,
    /// Why it is not fused with the nest before it.
    pub boundary: Option<String>,
    /// Why it has no tiles.
    pub lockstep: Option<String>,
    pub loops: Vec<Loop>,
    /// The estimated times for a vector of points, in units of one addition.
    pub arithmetic: f64,
    pub memory: f64,
    /// On a GPU, the bytes that it moves for each point.
    pub bytes: Option<f64>,
}

/// One loop over the plane.
pub struct Loop {
    pub range: String,
    pub writes: Vec<String>,
    /// The statements that it was made from, but for those that are recomputed.
    pub spans: Vec<Span>,
}

/// Takes a versioned entry, and the same when it is ready for the scheduler.
pub fn explain(
    entry: &Function,
    prepared: &Function,
    signature: &Signature,
    choices: &Schedule,
    target: &Target,
) -> Explanation {
    let mut written = schedule::schedule(prepared, signature, &Schedule::plain(), target);
    let mut tuned = schedule::schedule(prepared, signature, choices, target);
    let plan =
        tuned.plans.iter().find(|it| it.layout == target.layout.unwrap_or(Layout::IContiguous));
    let (plain, plan) = (&written.plans[0], plan.unwrap_or(&tuned.plans[0]));
    let storage = Storage::of(&tuned.values, plan);
    let nests =
        plan.nests.iter().map(|it| nest(&mut tuned.values, signature, &storage, it)).collect();
    let fates = fates::Fates::new((&written.values, plain), (&tuned.values, plan), choices);
    let level = |bound| print::bound(Axis::K, bound, &signature.context_labels()).to_string();
    Explanation {
        signature: signature.clone(),
        is_plain: plan.aim == Aim::Plain,
        depth: work::depth(&tuned.values),
        min_levels: plan.min_levels.unwrap_or(1),
        level_order: plan.level_order.iter().map(|pair| pair.map(level)).collect(),
        nests,
        temporaries: fates.all(entry),
        flow: flow::lives(&written.values, plain, |field| fates.heaviest(field)),
        as_written: work::as_written(&mut written.values, signature, plain),
        as_scheduled: work::as_scheduled(&mut tuned.values, signature, plan),
    }
}

fn nest(
    values: &mut Values,
    signature: &Signature,
    storage: &Storage,
    nest: &schedule::Nest,
) -> Nest {
    let bytes = work::bytes_of_nest(values, signature, storage, nest);
    let (arithmetic, memory) = work::times(values, signature, nest, bytes);
    let gpu = values.target.gpu;
    let name = |field: FieldId| &values.field(field).name;
    let obstacle = |obstacle| match obstacle {
        Obstacle::SharedCell(field) => {
            format!("several points write one cell of `{}`", name(field))
        }
        Obstacle::Drift => "a recurrence along k also moves sideways".to_owned(),
        Obstacle::Neighbour(field) => {
            let worker = if gpu.is_some() { "thread" } else { "tile" };
            format!("a {worker} would touch cells of `{}` that its neighbour writes", name(field))
        }
    };
    let boundary = |boundary| match boundary {
        Boundary::Cut(field) => format!("the schedule cuts at `{}`", name(field)),
        Boundary::Illegal(cause) => obstacle(cause),
        Boundary::Cheaper => "that is legal, but not expected to pay".to_owned(),
    };
    let contexts = signature.context_labels();
    let mut loops = Vec::new();
    for traversal in &nest.traversals {
        let order =
            if nest.shape == Shape::Planes { "parallel" } else { traversal.direction.name() };
        for body in traversal.bodies() {
            let (stage, scope) = (&body.stage, body.stage.scope);
            let Interval { first, last } = scope.levels;
            let levels = match first == last {
                true => format!("at {}", print::bound(Axis::K, first, &contexts)),
                false => format!("{order} {}", print::interval(Axis::K, scope.levels, &contexts)),
            };
            let guard = if values.graph.is_always(scope.guard) { "" } else { ", conditional" };
            let mut seen = BTreeSet::new();
            let written = stage.stores().iter().map(|store| name(store.field));
            loops.push(Loop {
                range: format!(
                    "{levels}{}{}{guard}",
                    print::window(scope.window),
                    print::window(scope.within)
                ),
                writes: written.filter(|&name| seen.insert(name)).cloned().collect(),
                spans: stage.spans.clone(),
            });
        }
    }
    Nest {
        shape: shape(nest, gpu),
        boundary: nest.reasons.boundary.map(boundary),
        lockstep: nest.reasons.lockstep.map(obstacle),
        loops,
        arithmetic,
        memory,
        bytes: gpu.map(|_| bytes),
    }
}

fn shape(nest: &schedule::Nest, gpu: Option<Gpu>) -> String {
    let [i, j] = nest.tile;
    let columns = match nest.bodies().map(|body| body.rows).max() {
        Some(rows @ 2..) => format!("{rows} columns"),
        _ => "a column".to_owned(),
    };
    match (nest.shape, gpu) {
        (Shape::Lockstep, _) => "lockstep".to_owned(),
        (Shape::Planes, Some(Gpu { levels, .. })) => {
            format!("planes; a thread takes {levels} levels of {columns}")
        }
        (_, Some(_)) => format!("columns; a thread takes all levels of {columns}"),
        (Shape::Planes, None) => format!("planes, in tiles of up to {i} x {j}"),
        (Shape::Columns, None) => format!("columns, in tiles of up to {i} x {j}"),
        (Shape::Strands { .. }, None) => format!("strands, in tiles of up to {i} x {j}"),
        (Shape::Blocks, None) => format!("blocks of up to {i} columns"),
    }
}
