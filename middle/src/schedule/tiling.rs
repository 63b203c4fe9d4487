//! Decides whether consecutive sweeps can run tile by tile, with no barrier between them.
//!
//! Each tile belongs to one thread. A temporary that lives and dies in the group is *private*: the
//! thread computes it into a buffer of its own, with a halo that overlaps the neighbouring tiles.
//! Any other field that the group writes may be touched only at the tile's own points.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::flow::{self, Stage, Sweep, Use, Values};
use super::graph::FieldId;
use crate::geometry::{Axis, Extent, Offset};
use crate::target::Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Tiles are independent, and so are the levels of each loop.
    Planes,
    /// Tiles are independent, and a thread sweeps each through all levels.
    Columns,
    /// Columns are independent too, and a vector of them on this many rows is swept at a time.
    Strands { rows: i64 },
    /// Columns are independent too, and a part of one row is swept at a time, with any strides.
    Blocks,
    /// The threads share the rows of each loop over the plane, and meet after it.
    Lockstep,
}

impl Shape {
    /// The axis of the innermost loop over points, which vectors lie along.
    pub fn inner_axis(self, layout: Layout) -> Axis {
        if (self, layout) == (Shape::Planes, Layout::KContiguous) { Axis::K } else { Axis::I }
    }
}

/// Why the tiles of some sweeps would depend on each other.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// Several points write one cell of this field.
    SharedCell(FieldId),
    /// A recurrence along k moves sideways, so its halo has no bound.
    Drift,
    /// A tile would touch cells of this field that another one writes.
    Neighbour(FieldId),
}

/// The first and last sweep that use each temporary which could be private.
pub struct Lifetimes(FxHashMap<FieldId, (usize, usize)>);

impl Lifetimes {
    pub fn new(values: &Values, sweeps: &[Sweep]) -> Lifetimes {
        let mut lifetimes = FxHashMap::default();
        for (index, sweep) in sweeps.iter().enumerate() {
            for access in sweep.stages.iter().flat_map(Stage::uses) {
                let field = values.field(access.field);
                let is_shifted = access.is_write && access.offset != Offset::ZERO;
                let (_, last) = lifetimes.entry(access.field).or_insert((index, index));
                let is_shared = field.is_api || is_shifted || !field.axes.spans_plane();
                *last = if is_shared { usize::MAX } else { index.max(*last) };
            }
        }
        Lifetimes(lifetimes)
    }

    fn is_within(&self, field: FieldId, group: &Range<usize>) -> bool {
        let (first, last) = self.0[&field];
        group.contains(&first) && group.contains(&last)
    }
}

/// The private fields of a group, each with how far beyond the tile it is computed.
#[derive(Clone, Debug, Default)]
pub struct Halos(FxHashMap<FieldId, Extent>);

impl Halos {
    /// Fails if the tiles of this group would depend on each other.
    pub fn of(
        values: &Values,
        sweeps: &[Sweep],
        group: Range<usize>,
        lifetimes: &Lifetimes,
    ) -> Result<Halos, Obstacle> {
        let stages = flow::stages(&sweeps[group.clone()]);
        let mut halos = Halos::default();
        let mut shared = FxHashMap::default();
        for stage in stages.clone() {
            for store in stage.stores() {
                if !values.field(store.field).axes.spans_plane() {
                    return Err(Obstacle::SharedCell(store.field));
                }
                if lifetimes.is_within(store.field, &group) {
                    halos.0.insert(store.field, Extent::ZERO);
                } else {
                    shared.insert(store.field, store.offset);
                }
            }
        }
        // A GPU's thread has no room for a halo.
        let mut uses = stages.clone().flat_map(Stage::uses).filter(|_| values.target.gpu.is_some());
        let needs_halo =
            |it: &&Use| halos.0.contains_key(&it.field) && it.offset.horizontal() != Offset::ZERO;
        if let Some(access) = uses.find(needs_halo) {
            return Err(Obstacle::Neighbour(access.field));
        }
        // Halos flow backward. Those that keep growing belong to a recurrence that drifts sideways.
        (0..4)
            .find(|_| !stages.clone().rev().fold(false, |grew, stage| halos.grow_for(stage) | grew))
            .ok_or(Obstacle::Drift)?;
        let leaves_tile = |stage: &Stage| {
            let is_on_tile = halos.of_stage(stage) == Extent::ZERO;
            stage.uses().iter().copied().find(|access| {
                shared
                    .get(&access.field)
                    .is_some_and(|&written| !is_on_tile || access.offset.horizontal() != written)
            })
        };
        let outside = stages.clone().find_map(leaves_tile);
        outside.map_or(Ok(halos), |access| Err(Obstacle::Neighbour(access.field)))
    }

    fn grow_for(&mut self, stage: &Stage) -> bool {
        let own = self.of_stage(stage);
        let mut grew = false;
        for access in stage.uses() {
            if let Some(halo) = self.0.get_mut(&access.field) {
                let needed = own.shift(access.offset.horizontal());
                grew |= !halo.contains(needed);
                *halo = halo.hull(needed);
            }
        }
        grew
    }

    pub fn of_field(&self, field: FieldId) -> Option<Extent> {
        self.0.get(&field).copied()
    }

    pub fn of_stage(&self, stage: &Stage) -> Extent {
        stage
            .stores()
            .iter()
            .filter_map(|store| self.of_field(store.field))
            .fold(Extent::ZERO, Extent::hull)
    }
}
