//! Timing.

use std::time::{Duration, Instant};

use crate::Result;

/// The median seconds of one call of each contestant. They take turns, so that drift in the
/// machine's speed hits all alike, and the first half of each turn only warms up.
pub fn time_in_turns(
    contestants: &mut [&mut dyn FnMut() -> Result<()>],
    rounds: usize,
) -> Result<Vec<f64>> {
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
    Ok(times.into_iter().map(median).collect())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
