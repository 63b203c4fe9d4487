//! The files for a GPU.

use foehn_backends::{c, fortran, gridtools, python};
use foehn_middle::loops::Kernel;

use super::{Wrapper, library_name};
use crate::Program;

fn unit<'a>(program: &'a Program, kernels: &'a [Kernel], fma: bool, python: bool) -> c::Unit<'a> {
    let options = c::Options { cuda: true, fma, python, ..c::Options::default() };
    c::Unit { stem: &program.source.stem, kernels, sources: &program.source.sources, options }
}

/// `add` takes what follows the stem in a file's name, and its text.
pub(super) fn files(
    program: &Program,
    wrappers: &[Wrapper],
    fma: bool,
    add: &mut impl FnMut(&str, String),
) {
    let (stem, signatures) = (&program.source.stem, &program.checked.signatures);
    let (kernels, header) = (program.gpu_kernels(), format!("{stem}_cuda.h"));
    let unit = unit(program, &kernels, fma, wrappers.contains(&Wrapper::Python));
    add(".cu", unit.source(Some(&header)));
    add("_cuda.h", unit.header());
    for wrapper in wrappers {
        match wrapper {
            Wrapper::GridTools => {
                add("_cuda.hpp", gridtools::cuda_wrapper(stem, &header, signatures))
            }
            Wrapper::Fortran => add("_cuda_mod.f90", fortran::cuda_module(stem, signatures)),
            Wrapper::Python => {
                add("_cuda.py", python::cuda_module(stem, &cuda_library_name(stem), signatures))
            }
            Wrapper::Mpi | Wrapper::Rust | Wrapper::Cuda => {}
        }
    }
}

/// The name of the library that `STEM_cuda.py` loads.
pub fn cuda_library_name(stem: &str) -> String {
    library_name(&format!("{stem}_cuda"))
}

/// The source of that library, which holds its own header.
pub fn cuda_library_source(program: &Program, fma: bool) -> String {
    unit(program, &program.gpu_kernels(), fma, true).source(None)
}
