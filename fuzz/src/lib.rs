//! Seeded random stencils and schedules. One seed always gives one program.
//!
//! The tests in this crate run a few seeds. `FOEHN_SEEDS=1000..6000` runs others, for as long as
//! you like, and a failure names its seed.

mod code;
mod elements;
mod knobs;
mod program;

use std::ops::Range;

use foehn_driver::{Program, Source};
use foehn_middle::schedule::{Schedule, Streaming};
use foehn_middle::source::Sources;
use foehn_middle::stencil;

/// The seeds in `FOEHN_SEEDS`, or else the first `count`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("FOEHN_SEEDS") else { return 0..count };
    let parse = |(from, to): (&str, &str)| Some(from.parse().ok()?..to.parse().ok()?);
    text.split_once("..").and_then(parse).expect("FOEHN_SEEDS looks like 0..100")
}

/// A valid program with one entry, named `random_SEED`.
pub fn program(seed: u64) -> Program {
    let mut rng = fastrand::Rng::with_seed(seed);
    loop {
        let knobs = knobs::Knobs::random(&mut rng);
        let module = program::module(&mut rng, &knobs, &format!("random_{seed}"));
        assert_eq!(stencil::verify(&module), [], "the generator made invalid IR:\n{module}");
        // Aliased arguments can still make a race.
        let Ok(program) = Source::new("random", module, Sources::default()).check() else {
            continue;
        };
        let mut size = 0;
        stencil::walk(&program.checked.module.functions[0].body, &mut |_| size += 1);
        if size <= knobs.most_operations() {
            return program;
        }
    }
}

/// Random choices for a program's fields. Tiles are small, so that small domains have many.
pub fn schedule(program: &Program, seed: u64) -> Schedule {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let mut schedule = Schedule::default();
    let (eagerness, cuts) = (rng.u8(..), rng.u8(..40));
    for name in program.checked.module.functions[0].values.iter().filter_map(|it| it.name.clone()) {
        schedule.cut.extend((rng.u8(..) < cuts).then(|| name.clone()));
        if rng.u8(..4) > 0 {
            if rng.u8(..) < eagerness { &mut schedule.recompute } else { &mut schedule.store }
                .insert(name);
        }
    }
    schedule.tile = (rng.u8(..4) > 0).then(|| [[1, 3, 16, 32][rng.usize(..4)], rng.i64(1..6)]);
    schedule.rows = rng.bool().then(|| rng.i64(1..4));
    schedule.slabs = rng.u8(..4) == 0;
    schedule.streaming = if rng.u8(..4) == 0 { Streaming::Never } else { Streaming::BeyondCache };
    schedule.prefetch = rng.bool().then(|| rng.i64(0..3) * 512);
    schedule.blocks = rng.u8(..4) == 0;
    schedule
}
