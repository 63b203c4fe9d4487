//! `foehn verify`.

use clap::Args;
use foehn_driver::Result;
use foehn_driver::run::verify::{self, Subject};

use crate::arguments::{Input, Selection, Tuning};
use crate::console::Console;
use crate::engine::EngineChoice;

#[derive(Args)]
pub struct Verify {
    /// Another seed gives other data
    #[arg(long, default_value_t = 0)]
    seed: u32,
    #[command(flatten)]
    choice: EngineChoice,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

impl Verify {
    pub fn run(self, console: &Console) -> Result<()> {
        let program =
            &self.choice.engine.adapt(self.input.program(&self.tuning, console)?, console)?;
        let engine = &self.choice.engine.engine()?;
        let stencils = program.select(self.selection.stencil.as_deref())?;
        let given = self.selection.scalars(program, &stencils)?;
        let (library, kernels) = &self.tuning.library(engine, program, &stencils, console)?;
        for (kernel, &stencil) in stencils.iter().enumerate() {
            let (name, sizes) =
                (&kernels[kernel].signature.name, verify::awkward_sizes(&kernels[kernel]));
            let tolerance = self.tuning.tolerance(engine, program, stencil);
            let subject = Subject { program, stencil, library, kernel, tolerance };
            let progress = console.progress(sizes.len() as u64, name);
            let mut runs = 0;
            for (seed, &points) in
                (u64::from(self.seed) << 8..).zip(progress.wrap_iter(sizes.iter()))
            {
                runs += subject.on_size(points, &given, seed)?;
            }
            let how = verify::closeness(tolerance);
            console.print(format_args!(
                "{name}: matches the interpreter {how} in {runs} runs on {} domains\n",
                sizes.len()
            ))?;
        }
        Ok(())
    }
}
