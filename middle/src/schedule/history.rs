//! Which stages a load gets its values from, level by level, on a deep domain.

use rustc_hash::FxHashMap;

use super::flow::{Stage, Sweep, Use, Values};
use super::graph::FieldId;
use crate::geometry::Interval;

/// A stage's place: its sweep, and its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub sweep: usize,
    pub stage: usize,
}

impl At {
    pub fn all(sweeps: &[Sweep]) -> impl DoubleEndedIterator<Item = (At, &Stage)> {
        sweeps.iter().enumerate().flat_map(|(sweep, Sweep { stages, .. })| {
            stages.iter().enumerate().map(move |(stage, it)| (At { sweep, stage }, it))
        })
    }

    pub fn get(self, sweeps: &[Sweep]) -> &Stage {
        &sweeps[self.sweep].stages[self.stage]
    }
}

/// A stage that may have written some of the loaded levels last.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub at: At,
    /// Levels of the field.
    pub levels: Interval,
    /// It has certainly written every point that is loaded there.
    pub is_certain: bool,
}

pub struct Sources {
    /// Latest first.
    pub writers: Vec<Source>,
    /// Where the field may still hold what it held when the run began.
    pub initial: Vec<Interval>,
}

/// The sweeps that write each field, in order. It stays true while stages change within sweeps.
pub struct History(FxHashMap<FieldId, Vec<usize>>);

impl History {
    pub fn new(sweeps: &[Sweep]) -> History {
        let mut history = FxHashMap::<_, Vec<_>>::default();
        for (at, stage) in At::all(sweeps) {
            for store in stage.stores() {
                let writers = history.entry(store.field).or_default();
                if writers.last() != Some(&at.sweep) {
                    writers.push(at.sweep);
                }
            }
        }
        History(history)
    }

    /// The stages in sweeps `first..=last` that write a field, in order.
    pub fn writers<'a>(
        &'a self,
        sweeps: &'a [Sweep],
        field: FieldId,
        first: usize,
        last: usize,
    ) -> impl DoubleEndedIterator<Item = (At, &'a Stage)> {
        let all = self.0.get(&field).map_or(&[][..], Vec::as_slice);
        let within =
            &all[all.partition_point(|&it| it < first)..all.partition_point(|&it| it <= last)];
        within.iter().flat_map(move |&sweep| {
            let stages = sweeps[sweep].stages.iter().enumerate();
            let writers = stages.filter(move |(_, it)| it.store_to(field).is_some());
            writers.map(move |(stage, it)| (At { sweep, stage }, it))
        })
    }

    pub fn sources(&self, values: &Values, sweeps: &[Sweep], reader: At, load: Use) -> Sources {
        let scope = &reader.get(sweeps).scope;
        let direction = sweeps[reader.sweep].direction;
        let mut sources = Sources { writers: Vec::new(), initial: vec![load.levels(scope.levels)] };
        for (at, writer) in self.writers(sweeps, load.field, 0, reader.sweep).rev() {
            let is_earlier = at.sweep < reader.sweep
                || !load.spans_levels && direction.is_behind(load.offset.k())
                || load.stays_on_level() && at.stage < reader.stage;
            if !(is_earlier
                || load.spans_levels
                || writer.is_serial(values) && load.stays_on_level())
            {
                continue;
            }
            let is_certain = is_earlier && writer.covers(values, scope, load);
            let field = values.field(load.field);
            let written = if field.has_levels() { writer.scope.levels } else { field.span };
            let overlaps = sources.initial.iter().filter_map(|open| open.intersect(written));
            sources.writers.extend(overlaps.map(|levels| Source { at, levels, is_certain }));
            if is_certain {
                sources.initial =
                    sources.initial.iter().flat_map(|open| open.without(written)).collect();
            }
            if sources.initial.is_empty() {
                break;
            }
        }
        sources
    }
}
