//! The files that `compile` and `build` make.

use std::path::Path;

use foehn_backends::fortran::Halos;
use foehn_backends::{c, fortran, gridtools, mpi, python, rust};
use foehn_middle::columns;
use foehn_middle::diagnostic::Code;
use foehn_middle::exchange::Exchange;

use super::{File, cuda};
use crate::{Error, Program, Result};

/// A wrapper around `STEM.c` and `STEM.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    GridTools,
    Fortran,
    /// With `GridTools` or `Fortran`, it gets those wrappers too.
    Mpi,
    Python,
    /// The same loops in Rust, which does not call the C.
    Rust,
    /// The same stencils for a GPU. It gets the wrappers for GridTools, Fortran and Python too.
    Cuda,
}

/// The name of the library that the Python module loads.
pub fn library_name(stem: &str) -> String {
    format!("lib{stem}.so")
}

/// `STEM.c`, `STEM.h` and the wrappers, with paths relative to the output folder.
pub fn generate(program: &Program, wrappers: &[Wrapper], options: c::Options) -> Result<Vec<File>> {
    generate_for_build(program, wrappers, options, Path::new(""), 0).map(|(files, _)| files)
}

/// The same, and the code of `STEM.c` again in up to `count` pieces that compile at the same time.
/// With `#line` directives, which name it by its `folder`, it stays whole and comes with its header.
pub fn generate_for_build(
    program: &Program,
    wrappers: &[Wrapper],
    options: c::Options,
    folder: &Path,
    count: usize,
) -> Result<(Vec<File>, Vec<File>)> {
    let (stem, signatures) = (program.source.stem.as_str(), &program.checked.signatures);
    program.require_self_contained(0..signatures.len())?;
    if stem.contains(|c: char| c.is_control() || c == '"' || c == '\\') || stem.contains("??") {
        return Err(Error::new(
            Code::Usage,
            format!(
                "C cannot include a header named `{}.h`; rename the source file",
                stem.escape_debug()
            ),
        ));
    }
    if program.source.module.is_checked && (options.columns || wrappers.contains(&Wrapper::Mpi)) {
        let error =
            Error::new(Code::Usage, "a checked stencil has no MPI runner, and runs on all columns");
        return Err(
            error.help("call it on each rank's block through its C, Fortran or Python interface")
        );
    }
    let exchanges = wrappers.contains(&Wrapper::Mpi).then(|| exchanges(program)).transpose()?;
    if options.columns {
        let entries = program.checked.module.functions.iter();
        let errors: Vec<_> =
            entries.filter_map(|it| Some(*columns::require_independent(it).err()?)).collect();
        if !errors.is_empty() {
            return Err(Error::located(errors, &program.source.sources));
        }
    }
    let (python, mpi) = (wrappers.contains(&Wrapper::Python), exchanges.is_some());
    let options = c::Options { python, mpi, halos: options.halos || python, ..options };
    let unit =
        c::Unit { stem, kernels: &program.kernels(), sources: &program.source.sources, options };
    let header = format!("{stem}.h");
    let (name, mut source) = (format!("{stem}.c"), unit.source(Some(&header)));
    if options.lines {
        source = c::lines::resolve(&source, &folder.join(&name).to_string_lossy());
    }
    let mut files = vec![File::new(name, source), File::new(&header, unit.header())];
    let (exchanges, mpi_header) = (exchanges.as_deref(), format!("{stem}_mpi.h"));
    let mut add =
        |ending: &str, text: String| files.push(File::new(format!("{stem}{ending}"), text));
    for wrapper in wrappers {
        match wrapper {
            Wrapper::GridTools => {
                add(".hpp", gridtools::wrapper(stem, &header, signatures, None));
                if mpi {
                    add("_mpi.hpp", gridtools::wrapper(stem, &mpi_header, signatures, exchanges));
                }
            }
            Wrapper::Fortran => {
                let halos = if options.halos { Halos::Boundaries } else { Halos::Caller };
                add("_mod.f90", fortran::module(stem, signatures, halos));
                if let Some(all) = exchanges {
                    add("_mpi_mod.f90", fortran::module(stem, signatures, Halos::Exchanges(all)));
                }
            }
            Wrapper::Mpi => {
                let exchanges = exchanges.unwrap_or_default();
                add("_mpi.h", mpi::header(stem, &header, signatures, exchanges));
                add("_mpi.c", mpi::source(stem, &mpi_header, signatures, exchanges));
            }
            Wrapper::Python => add(".py", python::module(stem, &library_name(stem), signatures)),
            Wrapper::Cuda => cuda::files(program, wrappers, options.fma, &mut add),
            Wrapper::Rust => {
                let (c::Unit { kernels, sources, .. }, interfaces) = (unit, &program.interfaces());
                let unit = rust::Unit { stem, interfaces, kernels, sources };
                add(".rs", unit.file(rust::Engine::Rust) + &program.source.more_rust);
            }
        }
    }
    if options.lines {
        return Ok((files.clone(), files[..2].to_vec()));
    }
    let pieces = if count == 0 { Vec::new() } else { unit.pieces(count) };
    let piece = |(text, number)| match number {
        1 => File::new(format!("{stem}.c"), text),
        _ => File::new(format!("{stem}.{number}.c"), text),
    };
    Ok((files, pieces.into_iter().zip(1..).map(piece).collect()))
}

fn exchanges(program: &Program) -> Result<Vec<Exchange>> {
    let mut errors = Vec::new();
    let entries = program.checked.module.functions.iter();
    let all =
        entries.filter_map(|it| Exchange::of(it).map_err(|it| errors.push(*it)).ok()).collect();
    if errors.is_empty() { Ok(all) } else { Err(Error::located(errors, &program.source.sources)) }
}
