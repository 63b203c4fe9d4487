//! Fusion: divides the sweeps into the consecutive groups whose total cost is least.

use std::ops::Range;

use super::choices::Schedule;
use super::cost;
use super::flow::{self, Sweep, Values};
use super::tiling::{Halos, Lifetimes, Shape};
use crate::target::Layout;

/// Sweeps that become one loop nest.
#[derive(Clone)]
pub struct Group {
    pub sweeps: Range<usize>,
    pub shape: Shape,
    pub tile: [i64; 2],
    pub halos: Halos,
}

/// With `is_deep` it may rely on the order of bounds.
pub fn fuse(
    values: &Values,
    sweeps: &[Sweep],
    schedule: &Schedule,
    layout: Layout,
    is_deep: bool,
) -> Vec<Group> {
    let lifetimes = Lifetimes::new(values, sweeps);
    let tiled = |range: Range<usize>| {
        let halos = Halos::of(values, sweeps, range.clone(), &lifetimes).ok()?;
        let members = &sweeps[range.clone()];
        // Along contiguous levels, one sweep can finish a tile before the next starts.
        let is_parallel = match layout {
            // Threads share out one range of levels, which must hold those of all members.
            Layout::IContiguous if !is_deep && !has_one_range(members) => false,
            Layout::IContiguous => flow::has_independent_levels(members),
            Layout::KContiguous => members.chunks(1).all(flow::has_independent_levels),
        };
        let shape = if is_parallel { Shape::Planes } else { Shape::Columns };
        let (tile, cost) = cost::tiled(values, members, &halos, shape, layout);
        Some((cost, Group { sweeps: range, shape, tile, halos }))
    };
    let lockstep = |index: usize| {
        let group = Group {
            sweeps: index..index + 1,
            shape: Shape::Lockstep,
            tile: [0; 2],
            halos: Halos::default(),
        };
        (cost::lockstep(values, &sweeps[index]), group)
    };
    let is_cut_before = |index: usize| {
        let mut stores = sweeps[index].stages.iter().flat_map(|stage| stage.stores());
        stores.any(|store| schedule.cut.contains(&values.field(store.field).name))
    };

    // The search is cubic in the length of a group, so long programs get shorter groups.
    let uses: usize = flow::stages(sweeps).map(|stage| stage.uses().len()).sum();
    let longest = (2_000_000 / uses.max(1)).isqrt().clamp(4, 96);
    // For each prefix of the sweeps: its least cost, and its last group then.
    let mut best: Vec<(f64, Option<Group>)> = vec![(0.0, None)];
    for end in 1..=sweeps.len() {
        let mut options = vec![tiled(end - 1..end).unwrap_or_else(|| lockstep(end - 1))];
        let starts = (end.saturating_sub(longest)..end - 1).rev();
        options.extend(
            starts
                .take_while(|start| !is_cut_before(start + 1))
                .filter_map(|start| tiled(start..end)),
        );
        let totals = options
            .into_iter()
            .map(|(cost, group)| (best[group.sweeps.start].0 + cost, Some(group)));
        best.push(totals.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a sweep can always run alone"));
    }

    let mut groups = Vec::new();
    while let Some((_, Some(group))) = best.pop() {
        best.truncate(group.sweeps.start + 1);
        groups.push(group);
    }
    groups.reverse();
    groups
}

fn has_one_range(sweeps: &[Sweep]) -> bool {
    flow::stages(sweeps).all(|stage| stage.scope.levels == sweeps[0].stages[0].scope.levels)
}
