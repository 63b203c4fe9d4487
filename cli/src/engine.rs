//! `--engine`.

use clap::{Args, ValueEnum};
use foehn_driver::run::cuda::CudaCompiler;
use foehn_driver::run::{Compiler, Engine};
use foehn_driver::{Error, Program, Result};
use foehn_middle::diagnostic::Code;
use foehn_middle::pipeline::Checked;

use crate::console::Console;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// C, for this processor
    C,
    /// CUDA, for a GPU
    Cuda,
    /// The same CUDA on this processor, which needs neither nvcc nor a GPU
    CudaHost,
}

#[derive(Args)]
#[command(next_help_heading = None)]
pub struct EngineChoice {
    /// Which code to make of the stencils
    #[arg(long, value_enum, default_value = "c")]
    pub engine: Kind,
}

/// Reports the warnings that a GPU adds.
pub fn on_gpu(program: &Program, console: &Console) -> Result<Checked> {
    if program.checked.module.is_checked {
        return Err(Error::new(Code::Usage, "the CUDA cannot make the checks of --checked")
            .help("make them with the C, which computes the same values"));
    }
    let checked = program.checked.on_gpu();
    console.report(&checked.warnings, &program.source.sources);
    Ok(checked)
}

impl Kind {
    /// Makes the program one for this engine's machine.
    pub fn adapt(self, mut program: Program, console: &Console) -> Result<Program> {
        if self != Kind::C {
            program.checked = on_gpu(&program, console)?;
        }
        Ok(program)
    }

    pub fn engine(self) -> Result<Engine> {
        Ok(match self {
            Kind::C => Engine::C(Compiler::from_env()),
            Kind::Cuda => Engine::Cuda(CudaCompiler::nvcc()?),
            Kind::CudaHost => Engine::Cuda(CudaCompiler::for_host()),
        })
    }
}
