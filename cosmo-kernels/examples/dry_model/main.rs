//! A dry, compressible model made of the kernels, and two classic experiments for it.
//!
//! ```text
//! cargo run --release --example dry_model -- density-current
//! ```

mod dynamics;
mod experiment;
mod grid;
mod picture;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use indicatif::{ProgressBar, ProgressStyle};

use crate::dynamics::Model;
use crate::experiment::Experiment;
use crate::grid::Grid;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Runs an experiment and draws its potential temperature.
#[derive(Parser)]
struct Arguments {
    experiment: Experiment,
    /// The grid spacing in metres
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(10..=800))]
    spacing: u32,
    /// How many pictures follow the first
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..1000))]
    frames: u32,
    /// The folder for the pictures
    #[arg(long, default_value = "frames")]
    output: PathBuf,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { experiment, spacing, frames, output }: &Arguments) -> Result<()> {
    let setup = experiment.setup();
    let grid = Grid::new(setup.size, f64::from(*spacing));
    let steps_a_frame = (setup.duration / f64::from(*frames) / grid.longest_step()).ceil() as u32;
    let steps = steps_a_frame * frames;
    let mut model = Model::new(grid, &setup, setup.duration / f64::from(steps))?;

    let cannot_write = |error| format!("cannot write to `{}`: {error}", output.display());
    std::fs::create_dir_all(output).map_err(cannot_write)?;
    let style = ProgressStyle::with_template("{wide_bar} step {pos} of {len}, {eta} left")?;
    let progress = ProgressBar::new(steps.into()).with_style(style);
    for frame in 0..=*frames {
        while progress.position() < u64::from(frame * steps_a_frame) {
            model.step()?;
            progress.inc(1);
        }
        let png = picture::draw(&grid, &model.anomaly()?, &setup.view)?;
        std::fs::write(output.join(format!("{frame:03}.png")), png).map_err(cannot_write)?;
    }
    progress.finish_and_clear();
    println!("After {} s, {}", setup.duration, experiment.summary(&grid, &model.anomaly()?));
    Ok(())
}
