//! `foehn tune`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use foehn_driver::Result;
use foehn_driver::outputs::File;
use foehn_driver::run::tune::Tuner;
use foehn_middle::source::Span;

use crate::arguments::{Input, Overwrite, Selection, Tuning, Workload};
use crate::console::Console;
use crate::engine::EngineChoice;

#[derive(Args)]
pub struct Tune {
    /// The schedule file to write [default: STEM.schedule]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The time to spend on all stencils together
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    budget: u32,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    workload: Workload,
    #[command(flatten)]
    choice: EngineChoice,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

impl Tune {
    pub fn run(self, console: &Console) -> Result<()> {
        let program =
            &self.choice.engine.adapt(self.input.program(&self.tuning, console)?, console)?;
        let engine = &self.choice.engine.engine()?;
        let stencils = program.select(self.selection.stencil.as_deref())?;
        program.require_self_contained(stencils.iter().copied())?;
        self.workload.check(program, &stencils)?;
        let given = self.selection.scalars(program, &stencils)?;
        let mut file = match &self.output {
            Some(path) => File::named(path, ""),
            None => File::new(format!("{}.schedule", program.source.stem), ""),
        };
        // A schedule may be refined in place, since the output takes over all its choices.
        let mut sources = program.source.files.clone();
        sources.retain(|it| Some(it) != self.tuning.schedule.as_ref());
        let guard = self.overwrite.guard(&sources);
        guard.check([(&file.path, file.naming)])?;

        let (start, budget) = (Instant::now(), Duration::from_secs(self.budget.into()));
        let progress = console.progress(budget.as_millis() as u64, "tuning");
        // What the given schedule file says of other stencils is kept.
        let mut schedules = program.source.schedules.clone();
        let mut summary = String::new();
        for (done, &stencil) in (1..).zip(&stencils) {
            let signature = &program.checked.signatures[stencil];
            let trial = &self.workload.trial(signature, &given)?;
            let (options, tolerance) =
                (self.tuning.c_options(), self.tuning.tolerance(engine, program, stencil));
            let tuner = Tuner { program, stencil, trial, options, engine, tolerance };
            let outcome = tuner.search(start + budget * done / stencils.len() as u32, |tried| {
                progress.set_message(format!("{}: {tried} schedules", signature.name));
                progress.set_position(start.elapsed().as_millis() as u64);
            })?;
            let (name, tried) = (&signature.name, outcome.tried);
            summary += &format!(
                "{name}: tried {tried} schedules; the best is {:.2} times as fast as the first\n",
                outcome.speed_up
            );
            schedules.0.insert(name.clone(), (outcome.schedule, Span::NONE));
        }
        drop(progress);
        file.content = schedules.to_string().into();
        summary += &format!("wrote {}\n", file.path.display());
        guard.write_file(file)?;
        console.print(summary)
    }
}
