//! Searches for a faster schedule by changing one choice at a time.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use foehn_backends::c;
use foehn_middle::loops::Kernel;
use foehn_middle::schedule::{Schedule, Streaming};
use foehn_middle::stencil;

use super::bench::{batch, time_in_turns};
use super::verify::Subject;
use super::{Arrangement, Engine, Library, Memory, Trial};
use crate::{Program, Result};

/// A candidate must be this much faster, twice over, or else it may have won by chance.
const CLEAR_GAIN: f64 = 1.02;

pub struct Tuner<'a> {
    pub program: &'a Program,
    pub stencil: usize,
    /// The data to time on.
    pub trial: &'a Trial,
    pub options: c::Options,
    pub engine: &'a Engine,
    pub tolerance: f64,
}

pub struct Outcome {
    pub schedule: Schedule,
    /// The schedules that were compiled, checked and timed.
    pub tried: usize,
    /// Against the schedule that the search started from, measured again at the end.
    pub speed_up: f64,
}

type Change = Box<dyn Fn(&mut Schedule)>;

impl Tuner<'_> {
    /// Stops at the deadline, or when no single change gains. `progress` is told of each candidate.
    pub fn search(&self, deadline: Instant, mut progress: impl FnMut(usize)) -> Result<Outcome> {
        let mut schedule = self
            .program
            .source
            .schedule_of(&self.program.checked.signatures[self.stencil].name)
            .clone();
        let kernel = self.program.checked.kernel(self.stencil, &schedule);
        let mut seen = HashSet::from([kernel.to_string()]);
        let (first, mut best) = (self.checked_library(kernel)?, None);
        let mut fields = self.trial.lay_out_for(&first, &[Arrangement::Fastest])?;
        let changes = self.changes();
        let mut since_gain = 0;
        for change in changes.iter().cycle() {
            if since_gain == changes.len() || Instant::now() >= deadline {
                break;
            }
            since_gain += 1;
            let mut candidate = schedule.clone();
            change(&mut candidate);
            let kernel = self.program.checked.kernel(self.stencil, &candidate);
            if seen.insert(kernel.to_string()) {
                let (library, rival) =
                    (self.checked_library(kernel)?, best.as_ref().unwrap_or(&first));
                if self.gain(&library, rival, &mut fields, 3)? > CLEAR_GAIN
                    && self.gain(&library, rival, &mut fields, 9)? > CLEAR_GAIN
                {
                    (schedule, best, since_gain) = (candidate, Some(library), 0);
                }
                progress(seen.len());
            }
        }
        let speed_up = best.map_or(Ok(1.0), |best| self.gain(&best, &first, &mut fields, 15))?;
        Ok(Outcome { schedule, tried: seen.len(), speed_up })
    }

    /// The choices that usually matter most come first.
    fn changes(&self) -> Vec<Change> {
        let mut changes: Vec<Change> =
            vec![Box::new(|it| it.streaming = Streaming::Never), Box::new(|it| it.slabs = true)];
        for rows in [1, 2, 4] {
            changes.push(Box::new(move |it| it.rows = Some(rows)));
        }
        for bytes in [0, 1024, 4096] {
            changes.push(Box::new(move |it| it.prefetch = Some(bytes)));
        }
        let tiles: &[_] = match self.engine {
            Engine::C(_) => &[
                [1024, 1],
                [1024, 8],
                [1024, 16],
                [1024, 64],
                [128, 1],
                [128, 16],
                [64, 1],
                [1024, 4],
            ],
            Engine::Cuda(_) => &[[32, 4], [32, 8], [64, 1], [128, 1], [128, 2], [256, 1], [64, 8]],
        };
        for &tile in tiles {
            changes.push(Box::new(move |it| it.tile = Some(tile)));
        }
        let entry = &self.program.checked.module.functions[self.stencil];
        let written = stencil::accesses(&entry.body).into_iter().filter(|access| access.is_write);
        let names: BTreeSet<_> =
            written.filter_map(|access| entry.info(access.field).name.clone()).collect();
        for name in names {
            let [stored, recomputed, cut] = [name.clone(), name.clone(), name];
            changes.push(Box::new(move |it| {
                it.recompute.remove(&stored);
                it.store.insert(stored.clone());
            }));
            changes.push(Box::new(move |it| {
                it.store.remove(&recomputed);
                it.recompute.insert(recomputed.clone());
            }));
            changes.push(Box::new(move |it| it.cut.extend([cut.clone()])));
        }
        changes
    }

    fn checked_library(&self, kernel: Kernel) -> Result<Library> {
        let (kernels, sources) = (std::slice::from_ref(&kernel), &self.program.source.sources);
        let library = self.engine.library(kernels, sources, self.options)?;
        let subject = Subject {
            program: self.program,
            stencil: self.stencil,
            library: &library,
            kernel: 0,
            tolerance: self.tolerance,
        };
        subject.quickly(&kernel, &self.trial.scalars)?;
        Ok(library)
    }

    /// How many times faster `library` is than `rival`, on the same memory.
    fn gain(
        &self,
        library: &Library,
        rival: &Library,
        fields: &mut [Memory],
        rounds: usize,
    ) -> Result<f64> {
        let fields = std::cell::RefCell::new(fields);
        let mut contestants = Vec::new();
        for library in [library, rival] {
            let (mut instance, fields) = (library.create(0, &self.trial.domain)?, &fields);
            instance.set_scalars(&self.trial.scalars);
            contestants.push(batch(library, move || instance.bind(&mut fields.borrow_mut())()));
        }
        let times = time_in_turns(&mut contestants, rounds)?;
        Ok(times[1].ratio_to(&times[0]))
    }
}
