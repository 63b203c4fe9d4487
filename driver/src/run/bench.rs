//! Timing.

use std::time::{Duration, Instant};

use super::roofline::{Stream, Traffic};
use super::{Compiler, Instance, Memory};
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
    /// The time of the best stream over the stencil's.
    pub roofline_share: Option<f64>,
}

pub fn measure(
    instance: &mut Instance,
    fields: &mut [Memory],
    traffic: Traffic,
    compiler: &Compiler,
    rounds: usize,
) -> Result<Measurement> {
    let stream = Stream::new(traffic, compiler)?;
    let mut contestants: Vec<Contestant> = vec![Box::new(instance.bind(fields))];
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
        seconds: times[0].median(),
        roofline_share: best.map(|best| best.ratio_to(&times[0])),
    })
}
