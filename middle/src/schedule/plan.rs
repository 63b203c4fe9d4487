//! The scheduled form: plans, their nests, and the loops of each nest.

use rustc_hash::FxHashSet;

use super::flow::{Stage, Values};
use super::graph::{FieldId, Node};
use super::reasons::Reasons;
use super::tiling::{Halos, Shape};
use crate::geometry::{Bound, Direction, Extent, Interval};
use crate::signature::{ScalarIndex, Signature};
use crate::target::Layout;

#[derive(Clone, Debug)]
pub struct Scheduled {
    pub signature: Signature,
    /// With the target as the schedule has amended it.
    pub(crate) values: Values,
    /// A run takes the first that suits it. The last suits every run.
    pub(crate) plans: Vec<Plan>,
    /// The new values of the globals that a run assigns, by index in the signature.
    pub(crate) assigned: Vec<(ScalarIndex, Node)>,
    /// Whether results may bypass the cache.
    pub(crate) may_stream: bool,
}

/// What a plan strives for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// One nest for each sweep and one loop for each statement, as written.
    Plain,
    /// It serves only rare, shallow domains, so its code is short and has no vectors.
    Short,
    Fast,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub aim: Aim,
    /// Set if it relies on the order that bounds have on a domain of this many levels or more.
    pub min_levels: Option<i64>,
    /// It also relies on the first of each pair not being above the second.
    pub level_order: Vec<[Bound; 2]>,
    pub layout: Layout,
    /// All temporaries start as zeros, which takes less code than clearing the parts that need it.
    pub clears_scratch: bool,
    pub nests: Vec<Nest>,
    /// The fields that were worth recomputing, whether or not that was legal.
    pub worth_recomputing: FxHashSet<FieldId>,
}

/// Loops that run with no barrier between them, unless their shape says otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Nest {
    pub shape: Shape,
    /// The most points of a tile along i and j.
    pub tile: [i64; 2],
    pub halos: Halos,
    pub traversals: Vec<Traversal>,
    pub reasons: Reasons,
}

/// One trip through the levels, which does the work of one or more sweeps.
#[derive(Clone, Debug)]
pub(crate) struct Traversal {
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

impl Traversal {
    pub fn bodies(&self) -> impl Iterator<Item = &Body> + Clone {
        self.segments.iter().flat_map(|segment| &segment.bodies)
    }
}

impl Nest {
    pub fn bodies(&self) -> impl Iterator<Item = &Body> + Clone {
        self.traversals.iter().flat_map(Traversal::bodies)
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> + Clone {
        self.bodies().map(|body| &body.stage)
    }
}

impl Plan {
    pub fn stages(&self) -> impl Iterator<Item = &Stage> + Clone {
        self.nests.iter().flat_map(Nest::stages)
    }
}
