//! Estimates the time of a group of sweeps, and picks the tile that makes it least.
//!
//! Costs are for one vector of points of the expected domain, in units of one addition.

use rustc_hash::FxHashMap;

use super::flow::{self, Stage, Sweep, Use, Values};
use super::graph::FieldId;
use super::tiling::{Halos, Shape};
use crate::geometry::{Axes, Axis, Interval};
use crate::target::{Layout, Target};

/// The share of the expected domain's levels. Even an empty loop costs something.
pub fn share(target: &Target, levels: Interval) -> f64 {
    let all = target.domain[Axis::K];
    (levels.typical_levels(all).count() as f64 / all as f64).max(0.02)
}

/// Each stage passes a few fields through memory, and the threads meet after every level.
pub fn lockstep(Values { target, .. }: &Values, sweep: &Sweep) -> f64 {
    let (memory, barrier) = (4.0 * target.costs.memory, target.costs.barrier);
    sweep
        .stages
        .iter()
        .map(|it| share(target, it.scope.levels) * (it.cost() + memory) + barrier)
        .sum()
}

/// The best tile size along i and j, and the cost with it.
pub fn tiled(
    values: &Values,
    sweeps: &[Sweep],
    halos: &Halos,
    shape: Shape,
    layout: Layout,
) -> ([i64; 2], f64) {
    let Target { domain, memory, costs, .. } = values.target;
    let (domain, share) = (domain.map(|points| points as f64), |it| share(&values.target, it));
    let bytes = |field: FieldId| values.field(field).bytes();
    // Narrower fields fill only a part of a vector's register.
    let elements =
        flow::stages(sweeps).flat_map(Stage::uses).map(|it| values.field(it.field).element);
    let lane_bytes = elements.map(|it| it.bytes()).fold(4, usize::max) as f64;
    let mut touched = FxHashMap::<(FieldId, bool), Interval>::default();
    let mut looks_vertically = FxHashMap::<FieldId, bool>::default();
    // Sweeps in one direction advance together, and keep only the few levels just behind them.
    let mut directions =
        sweeps.chunks(1).filter(|it| !flow::has_independent_levels(it)).map(|it| it[0].direction);
    let direction = directions.next().filter(|&first| directions.all(|it| it == first));
    let is_near = |access: &Use| {
        !access.spans_levels && direction.is_some_and(|it| it.is_behind(access.offset.k()))
    };
    // Arithmetic is (1 + growth_i / tile_i) (1 + growth_j / tile_j) times the stage's own.
    let mut work = [0.0; 4];
    for stage in flow::stages(sweeps) {
        let [gi, gj] = Axis::HORIZONTAL.map(|axis| f64::from(halos.of_stage(stage).growth(axis)));
        let is_strided = (shape, layout) == (Shape::Columns, Layout::KContiguous);
        let strided = stage.uses().iter().filter(|it| is_strided && values.field(it.field).is_api);
        let own = share(stage.scope.levels)
            * (stage.cost() + costs.strided * strided.count() as f64 + 1.0);
        work = [work[0] + own, work[1] + own * gi, work[2] + own * gj, work[3] + own * gi * gj];
        for access in stage.uses() {
            let levels = stage.scope.levels;
            if halos.of_field(access.field).is_some() {
                *looks_vertically.entry(access.field).or_default() |= !access.stays_on_level()
                    && !is_near(access)
                    && values.field(access.field).axes.has(Axis::K);
            } else if values.field(access.field).axes == Axes::IJK {
                // What the nest has just written is still in the cache.
                let written =
                    touched.get(&(access.field, true)).filter(|_| access.stays_on_level());
                if !access.is_write && written.is_some_and(|it| it.always_contains(levels)) {
                    continue;
                }
                touched
                    .entry((access.field, access.is_write))
                    .and_modify(|all| *all = all.hull(levels))
                    .or_insert(levels);
            }
        }
    }
    // Whole numbers add up the same in any order, which keeps the choice deterministic.
    let moved = touched.iter().map(|(&(field, _), &it)| (share(it) * 64.0).round() * bytes(field));
    let streams = moved.sum::<f64>() / 64.0 / lane_bytes;
    let depth = |vertically: bool| match (shape, layout) {
        (Shape::Planes, Layout::KContiguous) => domain[Axis::K],
        (Shape::Columns, _) if vertically => domain[Axis::K],
        _ => 1.0,
    };
    let column_bytes: f64 = looks_vertically.iter().map(|(&it, &is)| depth(is) * bytes(it)).sum();
    let growth = |axis| {
        looks_vertically.keys().filter_map(|&it| halos.of_field(it)).map(|it| it.growth(axis)).max()
    };
    let [gi, gj] = Axis::HORIZONTAL.map(|axis| f64::from(growth(axis).unwrap_or(0)));

    let cost = |tile: [i64; 2]| {
        let [ti, tj] = [0, 1].map(|axis| (tile[axis] as f64).min(domain[axis]));
        let arithmetic = work[0] + work[1] / ti + work[2] / tj + work[3] / (ti * tj);
        let overlap = (1.0 + gi / ti) * (1.0 + gj / tj);
        let (bytes, cache) = (column_bytes * (ti + gi) * (tj + gj), memory.for_buffers as f64);
        let spilled = 1.0 - cache / bytes.max(cache);
        let buffers = looks_vertically.len() as f64 * overlap * spilled;
        // Short runs of memory defeat the hardware's prefetching.
        let run = match (shape, layout) {
            (Shape::Columns, Layout::IContiguous) => ti,
            (_, Layout::IContiguous) => ti * if ti < domain[Axis::I] { 1.0 } else { tj },
            (_, Layout::KContiguous) => tj * domain[Axis::K],
        };
        let starts = 1.0 + memory.run_start as f64 / (run * lane_bytes);
        arithmetic + costs.memory * (streams * starts * overlap.sqrt() + buffers) + costs.barrier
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
