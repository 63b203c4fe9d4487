//! Timing.

use std::time::{Duration, Instant};

use super::roofline::{Stream, Traffic};
use super::{Engine, Instance, Library, Memory};
use crate::Result;

pub type Contestant<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// The seconds of one call in each round.
pub struct Times(Vec<f64>);

impl Times {
    pub fn median(&self) -> f64 {
        median(self.0.clone())
    }

    /// Taken round by round, which cancels drift in the machine's speed.
    pub fn ratio_to(&self, other: &Times) -> f64 {
        median(self.0.iter().zip(&other.0).map(|(own, other)| own / other).collect())
    }
}

/// Gives each contestant a turn in each round. The first half of a turn only warms up.
pub fn time_in_turns(contestants: &mut [Contestant], rounds: usize) -> Result<Vec<Times>> {
    const TURN: Duration = Duration::from_millis(20);
    let mut times = vec![Vec::new(); contestants.len()];
    for _ in 0..rounds {
        for (run, times) in contestants.iter_mut().zip(&mut times) {
            let (turn, mut calls) = (Instant::now(), Vec::new());
            while turn.elapsed() < TURN || calls.len() < 2 {
                let start = Instant::now();
                run()?;
                calls.push(start.elapsed().as_secs_f64());
            }
            times.push(median(calls.split_off(calls.len() / 2)));
        }
    }
    Ok(times.into_iter().map(Times).collect())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub struct Measurement {
    pub seconds: f64,
    /// The time of the best stream, or of a copy on the GPU, over the stencil's.
    pub roofline_share: Option<f64>,
}

/// How many runs are timed at once. Waiting for a GPU takes as long as a small run on it.
fn batch_size(library: &Library) -> usize {
    if library.device.is_some() { 10 } else { 1 }
}

pub fn batch<'a>(library: &'a Library, mut run: impl FnMut() -> Result<()> + 'a) -> Contestant<'a> {
    Box::new(move || (0..batch_size(library)).try_for_each(|_| run()).and_then(|()| library.wait()))
}

pub fn measure(
    library: &Library,
    instance: &mut Instance,
    fields: &mut [Memory],
    traffic: Traffic,
    engine: &Engine,
    rounds: usize,
) -> Result<Measurement> {
    let stream = match engine {
        Engine::C(compiler) => Stream::new(traffic, compiler)?,
        Engine::Cuda(_) => None,
    };
    let mut contestants = vec![batch(library, instance.bind(fields))];
    if let Some(device) = library.device.filter(|_| traffic.writes > 0) {
        let (mut to, from) =
            (device.allocate(traffic.bytes / 2)?, device.allocate(traffic.bytes / 2)?);
        contestants.push(batch(library, move || to.copy_from(&from)));
    }
    for (stream, variant) in
        stream.iter().flat_map(|it| (0..Stream::VARIANTS).map(move |variant| (it, variant)))
    {
        contestants.push(Box::new(move || {
            stream.run(variant);
            Ok(())
        }));
    }
    let times = time_in_turns(&mut contestants, rounds)?;
    let best = times[1..].iter().min_by(|a, b| a.median().total_cmp(&b.median()));
    Ok(Measurement {
        seconds: times[0].median() / batch_size(library) as f64,
        roofline_share: best.map(|best| best.ratio_to(&times[0])),
    })
}
