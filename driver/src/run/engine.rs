//! What turns kernels into code that runs.

use foehn_backends::c;
use foehn_middle::loops::Kernel;
use foehn_middle::source::Sources;

use super::cuda::CudaCompiler;
use super::{Compiler, Library};
use crate::Result;

pub enum Engine {
    C(Compiler),
    /// It takes the kernels of a GPU.
    Cuda(CudaCompiler),
}

impl Engine {
    pub fn library(
        &self,
        kernels: &[Kernel],
        sources: &Sources,
        options: c::Options,
    ) -> Result<Library> {
        match self {
            Engine::C(compiler) => Library::build(kernels, sources, options, compiler),
            Engine::Cuda(compiler) => {
                let options = c::Options { cuda: true, ..options };
                let unit = c::Unit { stem: "stencils", kernels, sources, options };
                Library::load(&compiler.shared_library(&unit.source(None))?, &unit, true)
            }
        }
    }
}
