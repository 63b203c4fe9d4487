//! Estimates the time of a group of sweeps, and picks the tile that makes it least.
//!
//! Costs are for one vector of points of a typical domain, in units of one addition.

use rustc_hash::FxHashMap;

use super::flow::{self, FieldId, Stage, Sweep, Values};
use super::tiling::Halos;
use super::{Layout, Shape};
use crate::geometry::{Anchor, Axes, Axis, Bound, Interval};

const TYPICAL_DOMAIN: [f64; 3] = [256.0, 256.0, 80.0];
/// Moving a vector between a core and main memory.
const MEMORY: f64 = 16.0;
/// Loading or storing a vector lane by lane.
const STRIDED: f64 = 8.0;
/// Starting and joining the threads.
const BARRIER: f64 = 1.0;
/// The part of a core's own cache that buffers may fill before they cost like memory.
const BUFFER_CACHE_BYTES: f64 = 384.0 * 1024.0;

/// The share of a typical domain's levels.
fn share(levels: Interval) -> f64 {
    let level = |bound: Bound| match bound.anchor {
        Anchor::End => TYPICAL_DOMAIN[Axis::K] - 1.0 + f64::from(bound.offset),
        _ => f64::from(bound.offset),
    };
    ((level(levels.last) - level(levels.first) + 1.0) / TYPICAL_DOMAIN[Axis::K]).clamp(0.02, 1.0)
}

/// Each stage passes through memory on its own, and the threads meet after every level.
pub fn lockstep(sweep: &Sweep) -> f64 {
    let stage = |it: &Stage| share(it.scope.levels) * (it.cost() + MEMORY * 4.0) + BARRIER;
    sweep.stages.iter().map(stage).sum()
}

/// The best tile size along i and j, and the cost with it.
pub fn tiled(
    values: &Values,
    sweeps: &[Sweep],
    halos: &Halos,
    shape: Shape,
    layout: Layout,
) -> ([i64; 2], f64) {
    let mut touched = FxHashMap::<(FieldId, bool), Interval>::default();
    let mut looks_vertically = FxHashMap::<FieldId, bool>::default();
    // Arithmetic is (1 + growth_i / tile_i) (1 + growth_j / tile_j) times the stage's own.
    let mut work = [0.0; 4];
    for stage in flow::stages(sweeps) {
        let [gi, gj] = Axis::HORIZONTAL.map(|axis| f64::from(halos.of_stage(stage).growth(axis)));
        let is_strided = (shape, layout) == (Shape::Columns, Layout::KContiguous);
        let strided = stage.uses().iter().filter(|it| is_strided && values.field(it.field).is_api);
        let own =
            share(stage.scope.levels) * (stage.cost() + STRIDED * strided.count() as f64 + 1.0);
        work = [work[0] + own, work[1] + own * gi, work[2] + own * gj, work[3] + own * gi * gj];
        for access in stage.uses() {
            let levels = stage.scope.levels;
            if halos.of_field(access.field).is_some() {
                *looks_vertically.entry(access.field).or_default() |= !access.stays_on_level();
            } else if values.field(access.field).axes == Axes::IJK {
                touched
                    .entry((access.field, access.is_write))
                    .and_modify(|all| *all = all.hull(levels))
                    .or_insert(levels);
            }
        }
    }
    // Whole numbers add up the same in any order, which keeps the choice deterministic.
    let streams =
        touched.values().map(|&levels| (share(levels) * 64.0).round()).sum::<f64>() / 64.0;
    let depth = |vertically: bool| match (shape, layout) {
        (Shape::Planes, Layout::KContiguous) => TYPICAL_DOMAIN[Axis::K],
        (Shape::Columns, _) if vertically => TYPICAL_DOMAIN[Axis::K],
        _ => 1.0,
    };
    let planes: f64 = looks_vertically.values().map(|&vertically| depth(vertically)).sum();
    let growth = |axis| {
        looks_vertically.keys().filter_map(|&it| halos.of_field(it)).map(|it| it.growth(axis)).max()
    };
    let [gi, gj] = Axis::HORIZONTAL.map(|axis| f64::from(growth(axis).unwrap_or(0)));

    let cost = |tile: [i64; 2]| {
        let [ti, tj] = [0, 1].map(|axis| (tile[axis] as f64).min(TYPICAL_DOMAIN[axis]));
        let arithmetic = work[0] + work[1] / ti + work[2] / tj + work[3] / (ti * tj);
        let overlap = (1.0 + gi / ti) * (1.0 + gj / tj);
        let bytes = 8.0 * planes * (ti + gi) * (tj + gj);
        let spilled = 1.0 - BUFFER_CACHE_BYTES / bytes.max(BUFFER_CACHE_BYTES);
        let buffers = looks_vertically.len() as f64 * overlap * spilled;
        // Short runs of memory defeat the hardware's prefetching.
        let run = match (shape, layout) {
            (Shape::Columns, Layout::IContiguous) => ti,
            (_, Layout::IContiguous) => ti * if ti < TYPICAL_DOMAIN[Axis::I] { 1.0 } else { tj },
            (_, Layout::KContiguous) => tj * TYPICAL_DOMAIN[Axis::K],
        };
        arithmetic + MEMORY * (streams * (1.0 + 32.0 / run) * overlap.sqrt() + buffers) + BARRIER
    };
    let (along_i, along_j): (&[i64], &[i64]) = match (shape, layout) {
        (Shape::Planes, Layout::IContiguous) => (&[1024, 128], &[32, 64, 16, 8]),
        (Shape::Planes, Layout::KContiguous) => (&[16, 8, 4], &[32, 16, 8]),
        (_, Layout::IContiguous) => (&[512, 128, 64], &[1, 2, 4, 8, 16, 32]),
        (_, Layout::KContiguous) => (&[16], &[1, 4, 8, 16]),
    };
    let tiles = along_i.iter().flat_map(|&i| along_j.iter().map(move |&j| [i, j]));
    // Earlier candidates win unless a later one is clearly better.
    let better = |best: ([i64; 2], f64), next: ([i64; 2], f64)| {
        if next.1 < 0.97 * best.1 { next } else { best }
    };
    tiles.map(|tile| (tile, cost(tile))).reduce(better).expect("there are candidates")
}
