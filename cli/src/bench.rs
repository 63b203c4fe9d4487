//! `foehn bench`.

use clap::Args;
use foehn_driver::Result;
use foehn_driver::run::verify::Subject;
use foehn_driver::run::{Arrangement, Trial, bench};

use crate::arguments::{Input, Selection, Tuning, triple};
use crate::console::Console;

#[derive(Args)]
pub struct Bench {
    /// Points along each axis, halos included [default: 256,256,80 and the halos that it needs]
    #[arg(long, value_name = "NI,NJ,NK", value_parser = triple)]
    size: Option<[i64; 3]>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

impl Bench {
    pub fn run(self, console: &Console) -> Result<()> {
        let program = &self.input.program(&self.tuning, console)?;
        let stencils = program.select(self.selection.stencil.as_deref())?;
        let given = self.selection.scalars(program, &stencils)?;
        let (library, kernels) = &self.tuning.library(program, &stencils, console)?;
        for (kernel, &stencil) in stencils.iter().enumerate() {
            let signature = &kernels[kernel].signature;
            let subject =
                Subject { program, stencil, library, kernel, tolerance: self.tuning.tolerance() };
            subject.on_size([37, 11, kernels[kernel].plans[0].min_levels + 3], &given, 0)?;
            let trial = Trial::random(signature, self.size.unwrap_or([256, 256, 80]), &given, 0)?;
            let (mut instance, mut fields) =
                (library.create(kernel, &trial.domain)?, trial.lay_out(&[Arrangement::Fastest]));
            instance.set_scalars(&trial.scalars);
            let seconds = bench::time_in_turns(&mut [&mut instance.bind(&mut fields)], 15)?[0];
            console.print(format_args!("{}: {:.3} ms\n", signature.name, seconds * 1e3))?;
        }
        Ok(())
    }
}
