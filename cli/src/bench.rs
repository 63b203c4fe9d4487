//! `foehn bench`.

use clap::Args;
use foehn_driver::Result;
use foehn_driver::run::roofline::Traffic;
use foehn_driver::run::verify::{self, Subject};
use foehn_driver::run::{Arrangement, bench};
use foehn_middle::geometry::Axis;

use crate::arguments::{Input, Selection, Tuning, Workload};
use crate::console::Console;
use crate::engine::{EngineChoice, Kind};

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    workload: Workload,
    /// How the fields lie in memory
    #[arg(long, value_enum, default_value = "aligned")]
    layout: Layout,
    #[command(flatten)]
    choice: EngineChoice,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Layout {
    /// i is contiguous, and rows are padded and aligned
    Aligned,
    /// i is contiguous, with no padding or alignment
    Fortran,
    /// k is contiguous, as in NumPy and ndarray
    C,
}

impl Bench {
    pub fn run(self, console: &Console) -> Result<()> {
        let program =
            &self.choice.engine.adapt(self.input.program(&self.tuning, console)?, console)?;
        let engine = &self.choice.engine.engine()?;
        let stencils = program.select(self.selection.stencil.as_deref())?;
        self.workload.check(program, &stencils)?;
        let given = self.selection.scalars(program, &stencils)?;
        let (library, kernels) = &self.tuning.library(engine, program, &stencils, console)?;
        let arrangement = match self.layout {
            Layout::Aligned => Arrangement::Fastest,
            Layout::Fortran => Arrangement::Fortran,
            Layout::C => Arrangement::C,
        };
        for (kernel, &stencil) in stencils.iter().enumerate() {
            let signature = &kernels[kernel].signature;
            let tolerance = self.tuning.tolerance(engine, program, stencil);
            let trial = self.workload.trial(signature, &given)?;
            Subject { program, stencil, library, kernel, tolerance }
                .quickly(&kernels[kernel], &trial.scalars)?;
            let (name, how) = (&signature.name, verify::closeness(tolerance));
            console.print(format_args!("{name}: matches the interpreter {how}\n"))?;

            let (mut instance, mut fields) = (
                library.create(kernel, &trial.domain)?,
                trial.lay_out_for(library, &[arrangement])?,
            );
            instance.set_scalars(&trial.scalars);
            let traffic =
                Traffic::of(&program.checked.module.functions[stencil], signature, &trial);
            let found = bench::measure(library, &mut instance, &mut fields, traffic, engine, 9)?;
            let [ni, nj, nk] = Axis::ALL.map(|axis| trial.domain.points(axis));
            let milliseconds = found.seconds * 1e3;
            let machine = match self.choice.engine {
                Kind::C => format!("{} threads", library.threads()),
                Kind::Cuda => "the GPU".into(),
                Kind::CudaHost => "this processor, standing in for a GPU".into(),
            };
            let per_point = found.seconds * 1e9 / (ni * nj * nk) as f64;
            let rate = traffic.bytes as f64 / found.seconds / 1e9;
            let share = found
                .roofline_share
                .map(|it| format!(", {:.0}% of the memory roofline", 100.0 * it));
            console.print(format_args!(
                "{name}: {milliseconds:.3} ms for {ni}x{nj}x{nk} points on {machine}, \
                 {per_point:.3} ns a point, {rate:.1} GB/s{}\n",
                share.unwrap_or_default()
            ))?;
        }
        Ok(())
    }
}
