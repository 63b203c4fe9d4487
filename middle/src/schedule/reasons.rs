//! What stood in the scheduler's way, which it records for `foehn explain`.

use super::choices::Schedule;
use super::flow::{self, Stage, Sweep, Values};
use super::fuse::Group;
use super::graph::FieldId;
use super::tiling::{Halos, Lifetimes, Obstacle};

/// Why a nest is not part of the one before it.
#[derive(Clone, Copy, Debug)]
pub enum Boundary {
    /// The schedule cuts where this field is written.
    Cut(FieldId),
    Illegal(Obstacle),
    /// The search preferred two nests.
    Cheaper,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Reasons {
    pub boundary: Option<Boundary>,
    /// Why it has no tiles.
    pub lockstep: Option<Obstacle>,
}

pub fn of_groups(
    values: &Values,
    sweeps: &[Sweep],
    groups: &[Group],
    schedule: &Schedule,
) -> Vec<Reasons> {
    let lifetimes = Lifetimes::new(values, sweeps);
    let obstacle = |range| Halos::of(values, sweeps, range, &lifetimes).err();
    let boundary = |before: &Group, group: &Group| {
        let first = flow::stages(&sweeps[group.sweeps.start..][..1]);
        let mut written = first.flat_map(Stage::stores).map(|store| store.field);
        let cut = written.find(|&field| schedule.cut.contains(&values.field(field).name));
        let illegal = obstacle(before.sweeps.start..group.sweeps.end).map(Boundary::Illegal);
        illegal.or(cut.map(Boundary::Cut)).unwrap_or(Boundary::Cheaper)
    };
    let reasons = |(index, group): (usize, &Group)| Reasons {
        boundary: groups[..index].last().map(|before| boundary(before, group)),
        lockstep: obstacle(group.sweeps.clone()),
    };
    groups.iter().enumerate().map(reasons).collect()
}
