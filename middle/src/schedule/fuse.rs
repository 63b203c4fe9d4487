//! Fusion: divides the sweeps into the consecutive groups whose total cost is least.

use std::ops::Range;

use super::choices::Schedule;
use super::flow::{self, Sweep, Values};
use super::tiling::{Halos, Lifetimes, Shape};
use super::{cost, threads};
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
        let (tile, cost) = match &values.target.gpu {
            Some(gpu) => threads::kernel(values, members, &halos, shape, gpu),
            None => cost::tiled(values, members, &halos, shape, layout),
        };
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

    // The search is cubic in the length of a group, so a long program is fused in several rounds.
    let uses: usize = flow::stages(sweeps).map(|stage| stage.uses().len()).sum();
    let longest = (2_000_000 / uses.max(1)).isqrt().clamp(4, 96);
    let alone = |index| tiled(index..index + 1).unwrap_or_else(|| lockstep(index));
    let mut groups: Vec<_> = (0..sweeps.len()).map(alone).collect();
    loop {
        let count = groups.len();
        groups = cheapest(groups, longest, is_cut_before, tiled);
        if count <= longest || groups.len() == count {
            return groups.into_iter().map(|(_, group)| group).collect();
        }
    }
}

/// Joins up to `longest` consecutive groups wherever that lowers the total cost.
fn cheapest(
    parts: Vec<(f64, Group)>,
    longest: usize,
    is_cut_before: impl Fn(usize) -> bool,
    tiled: impl Fn(Range<usize>) -> Option<(f64, Group)>,
) -> Vec<(f64, Group)> {
    let starts: Vec<_> = parts.iter().map(|(_, group)| group.sweeps.start).collect();
    // For each prefix of the parts: its least cost, and the first part of its last group then.
    let (mut totals, mut choices) = (vec![0.0], Vec::new());
    for (last, part) in parts.into_iter().enumerate() {
        let end = part.1.sweeps.end;
        let firsts = ((last + 1).saturating_sub(longest)..last).rev();
        let joined = firsts
            .take_while(|first| !is_cut_before(starts[first + 1]))
            .filter_map(|first| Some((first, tiled(starts[first]..end)?)));
        let total = |&(first, (cost, _)): &(usize, (f64, Group))| totals[first] + cost;
        let options = [(last, part)].into_iter().chain(joined);
        let best = options.min_by(|a, b| f64::total_cmp(&total(a), &total(b)));
        let best = best.expect("a part can always run alone");
        totals.push(total(&best));
        choices.push(best);
    }
    let mut groups = Vec::new();
    while let Some((first, group)) = choices.pop() {
        choices.truncate(first);
        groups.push(group);
    }
    groups.reverse();
    groups
}

fn has_one_range(sweeps: &[Sweep]) -> bool {
    flow::stages(sweeps).all(|stage| stage.scope.levels == sweeps[0].stages[0].scope.levels)
}
