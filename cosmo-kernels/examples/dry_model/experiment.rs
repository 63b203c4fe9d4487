//! Both experiments release a bubble into air at rest that has one potential temperature.

use std::f64::consts::FRAC_PI_2;

use clap::ValueEnum;
use foehn::ndarray::Array2;

use crate::grid::Grid;
use crate::picture::View;

#[derive(Clone, Copy, ValueEnum)]
pub enum Experiment {
    /// A thermal rises and rolls up
    WarmBubble,
    /// Cold air falls and spreads along the ground (Straka and others, 1993)
    DensityCurrent,
}

/// Lengths are in metres, as [x, z].
pub struct Setup {
    pub size: [f64; 2],
    pub duration: f64,
    /// For momentum and heat alike (m^2/s).
    pub viscosity: f64,
    pub view: View,
    bubble_height: f64,
    bubble_radii: [f64; 2],
    bubble_excess: f64,
}

impl Setup {
    /// The temperature perturbation at the start.
    pub fn bubble(&self, x: f64, z: f64) -> f64 {
        let distance =
            (x / self.bubble_radii[0]).hypot((z - self.bubble_height) / self.bubble_radii[1]);
        if distance < 1.0 { self.bubble_excess * (FRAC_PI_2 * distance).cos().powi(2) } else { 0.0 }
    }
}

impl Experiment {
    pub fn setup(self) -> Setup {
        match self {
            Experiment::WarmBubble => Setup {
                size: [20e3, 10e3],
                duration: 1000.0,
                viscosity: 20.0,
                view: View { x: -5e3..5e3, top: 10e3, extreme: 2.0 },
                bubble_height: 2e3,
                bubble_radii: [2e3, 2e3],
                bubble_excess: 2.0,
            },
            Experiment::DensityCurrent => Setup {
                size: [51.2e3, 6.4e3],
                duration: 900.0,
                viscosity: 75.0,
                view: View { x: 0.0..18e3, top: 5e3, extreme: -10.0 },
                bubble_height: 3e3,
                bubble_radii: [4e3, 2e3],
                bubble_excess: -15.0,
            },
        }
    }

    /// `anomaly` is that of potential temperature, by column and level.
    pub fn summary(self, grid: &Grid, anomaly: &Array2<f64>) -> String {
        match self {
            Experiment::WarmBubble => {
                let axis = anomaly.row(grid.columns / 2);
                let top = first_crossing(axis.iter().copied(), 0.5).map(|level| grid.z(level));
                let warmest = anomaly.fold(0.0, |most, &it| it.max(most));
                format!("the top is at {} and the warmest air at {warmest:+.2} K", kilometres(top))
            }
            Experiment::DensityCurrent => {
                let ground = anomaly.column(grid.levels - 1);
                let inward = first_crossing(ground.iter().rev().map(|it| -it), 1.0);
                let front = kilometres(inward.map(|columns| -grid.x(columns)));
                let coldest = anomaly.fold(0.0, |least, &it| it.min(least));
                format!("the front is at {front} and the coldest air at {coldest:+.2} K")
            }
        }
    }
}

/// The index, as a real number, at which the values first rise through a threshold.
fn first_crossing(values: impl Iterator<Item = f64>, threshold: f64) -> Option<f64> {
    let values: Vec<_> = values.collect();
    let at = values.windows(2).position(|pair| pair[0] < threshold && pair[1] >= threshold)?;
    Some(at as f64 + (threshold - values[at]) / (values[at + 1] - values[at]))
}

fn kilometres(metres: Option<f64>) -> String {
    metres.map_or("no place".into(), |it| format!("{:.2} km", it / 1e3))
}
