//! What differs on a GPU, where a nest is a kernel and a tile is the column of one thread.
//!
//! Threads share nothing but main memory. So a temporary that is read at a horizontal offset is
//! either recomputed, or stored by one kernel and loaded by the next.

use std::collections::BTreeMap;

use super::choices::Schedule;
use super::cost::share;
use super::flow::{self, Stage, Sweep, Values};
use super::graph::FieldId;
use super::plan::Nest;
use super::tiling::{Halos, Shape};
use crate::geometry::{Axes, Axis, Direction};
use crate::target::{Gpu, Target};

/// The threads of a block along i and j, and the time for a warp of points in units of one addition.
pub fn kernel(
    values: &Values,
    sweeps: &[Sweep],
    halos: &Halos,
    shape: Shape,
    gpu: &Gpu,
) -> ([i64; 2], f64) {
    let Target { domain: [ni, nj, nk], costs, .. } = values.target;
    let lives = lives(values, sweeps);
    let is_in_registers = |field: FieldId, life: &Life| {
        let has_levels = values.field(field).axes.has(Axis::K);
        halos.of_field(field).is_some() && (life.is_brief || !has_levels)
    };
    let (mut words, mut registers) = (0.0, vec![0; flow::stages(sweeps).count()]);
    for (&field, life) in &lives {
        let (own, all) = ((values.field(field).bytes() as usize).div_ceil(4), 0..registers.len());
        let (stages, taken) = match is_in_registers(field, life) {
            true if life.is_carried => (all, own),
            true => (life.first..life.last + 1, own),
            false => (all, ADDRESS + if life.is_carried { own } else { 0 }),
        };
        registers[stages].iter_mut().for_each(|it| *it += taken);
        if !is_in_registers(field, life) && values.field(field).axes == Axes::IJK {
            words += own as f64 * life.transfers.values().sum::<f64>();
        }
    }
    // What finds no register is stored and loaded again.
    let spilled = registers.into_iter().max().unwrap_or(0).saturating_sub(gpu.registers);
    let memory = (words + 2.0 * spilled as f64) / 2.0 * costs.memory;
    let on_its_levels = |it: &Stage| share(&values.target, it.scope.levels) * it.cost();
    let arithmetic: f64 = flow::stages(sweeps).map(on_its_levels).sum();

    let (block, layers) = match shape {
        Shape::Planes => (gpu.block, (nk / gpu.levels).max(1)),
        _ => (gpu.block_of_columns, 1),
    };
    let columns = ni as f64 * nj as f64;
    let idleness = (gpu.busy_threads as f64 / (columns * layers as f64)).max(1.0);
    let launch = gpu.launch as f64 / 8.0 / (columns * nk as f64) * costs.memory;
    let block = if nj == 1 { [block[0] * block[1], 1] } else { block };
    (block, (arithmetic + memory) * idleness + launch)
}

/// The registers of a pointer.
const ADDRESS: usize = 2;

/// What a kernel does with one field.
struct Life {
    /// The first and the last stage that use it.
    first: usize,
    last: usize,
    /// One trip through the levels uses it, and never looks ahead.
    is_brief: bool,
    /// One level reads what belongs to another.
    is_carried: bool,
    /// The share of the levels that each trip loads, and that it stores.
    transfers: BTreeMap<(usize, bool), f64>,
}

/// Takes the sweeps to advance together until one needs the opposite direction.
fn lives(values: &Values, sweeps: &[Sweep]) -> BTreeMap<FieldId, Life> {
    let mut lives = BTreeMap::new();
    let (mut trip, mut direction, mut at) = (0, None::<Direction>, 0);
    for sweep in sweeps {
        if !flow::has_independent_levels(std::slice::from_ref(sweep)) {
            let before = direction.replace(sweep.direction);
            trip += usize::from(before.is_some_and(|it| it != sweep.direction));
        }
        for stage in &sweep.stages {
            for access in stage.uses() {
                let life = lives.entry(access.field).or_insert_with(|| Life {
                    first: at,
                    last: at,
                    is_brief: true,
                    is_carried: false,
                    transfers: BTreeMap::new(),
                });
                let is_near = access.stays_on_level()
                    || !access.spans_levels
                        && direction.is_some_and(|it| it.is_behind(access.offset.k()));
                life.last = at;
                life.is_brief &= is_near && life.transfers.keys().all(|it| it.0 == trip);
                life.is_carried |= !access.stays_on_level();
                // What the trip has just written is still in the cache.
                if access.is_write || !is_near || !life.transfers.contains_key(&(trip, true)) {
                    let moved = life.transfers.entry((trip, access.is_write)).or_default();
                    *moved = share(&values.target, stage.scope.levels).max(*moved);
                }
            }
            at += 1;
        }
    }
    lives
}

/// Fits the block to the device, and gives all bodies the same number of rows.
pub fn choose(values: &Values, mut nest: Nest, schedule: &Schedule, gpu: &Gpu) -> Nest {
    let along_i = nest.tile[0].min(gpu.largest_block);
    nest.tile = [along_i, nest.tile[1].min(gpu.largest_block / along_i.max(1))];

    let first = nest.stages().next().map(|it| it.scope);
    let may_have_rows = nest.shape != Shape::Lockstep
        && nest.stages().all(|stage| {
            first.is_some_and(|it| it.has_plane_of(&stage.scope))
                && !stage.updates_in_place(values)
                && stage.uses().iter().all(|it| nest.halos.of_field(it.field).is_none())
        });
    // A solver has too few threads as it is.
    let is_hot = |it: &Stage| !values.target.code.is_boundary(it.scope.levels);
    let gaining = nest.bodies().filter(|it| nest.shape == Shape::Planes && is_hot(&it.stage));
    let rows = schedule.rows.or(gaining.map(|it| it.rows).min()).filter(|_| may_have_rows);
    let segments = nest.traversals.iter_mut().flat_map(|it| &mut it.segments);
    segments.flat_map(|it| &mut it.bodies).for_each(|body| body.rows = rows.unwrap_or(1));
    nest
}
