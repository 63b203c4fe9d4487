//! `foehn explain`.

use std::path::PathBuf;

use clap::Args;
use foehn_driver::outputs::{File, Guard};
use foehn_driver::run::cuda::CudaCompiler;
use foehn_driver::{Result, explain};

use crate::arguments::{Input, Tuning};
use crate::console::Console;
use crate::engine::{EngineChoice, Kind};

#[derive(Args)]
pub struct Explain {
    /// Draw the data flow and the footprints into FILE. Without FILE, print only the drawing
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    svg: Option<Option<PathBuf>>,
    /// The stencil, if only one of the file's is wanted
    #[arg(long, value_name = "NAME")]
    stencil: Option<String>,
    #[command(flatten)]
    choice: EngineChoice,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

impl Explain {
    pub fn run(self, console: &Console) -> Result<()> {
        let program =
            self.choice.engine.adapt(self.input.program(&self.tuning, console)?, console)?;
        let stencils = program.select(self.stencil.as_deref())?;
        let all: Vec<_> = stencils.iter().map(|&index| program.explain(index)).collect();
        if let Some(None) = self.svg {
            return console.print(explain::svg(&all));
        }
        if let Some(Some(path)) = &self.svg {
            let guard = Guard { inputs: &program.source.files, force: false };
            guard.write_file(File::named(path, explain::svg(&all)))?;
        }
        let mut texts: Vec<_> =
            all.iter().map(|it| explain::text(it, &program.source.sources)).collect();
        if self.choice.engine != Kind::C {
            program.require_self_contained(stencils.iter().copied())?;
            let nvcc = CudaCompiler::nvcc().ok().filter(|_| self.choice.engine == Kind::Cuda);
            for (text, &stencil) in texts.iter_mut().zip(&stencils) {
                let (kernel, options) = (program.kernel(stencil), self.tuning.c_options());
                *text += &format!("\n{}", explain::kernels(kernel, options, nvcc.as_ref())?);
            }
        }
        console.print(texts.join("\n\n"))
    }
}
