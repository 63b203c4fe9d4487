//! `foehn check`, `foehn compile` and `foehn build`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use foehn_backends::c;
use foehn_driver::outputs::{self, File, Naming, Wrapper};
use foehn_driver::run::Engine;
use foehn_driver::{Program, Result};

use crate::arguments::{Checking, Input, Overwrite, Tuning, accept};
use crate::console::Console;
use crate::engine::{EngineChoice, on_gpu};

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    input: Input,
}

impl Check {
    pub fn run(self, console: &Console) -> Result<()> {
        self.input.program(&Tuning::default(), console).map(drop)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// STEM.c and STEM.h, which every wrapper needs too
    C,
    /// STEM.hpp
    Gridtools,
    /// STEM_mod.f90
    Fortran,
    /// STEM_mpi.c and STEM_mpi.h; with gridtools or fortran, also STEM_mpi.hpp or STEM_mpi_mod.f90
    Mpi,
    /// STEM.py, which loads libSTEM.so from its own folder
    Python,
    /// STEM.rs, safe Rust functions that need the foehn crate and no C
    Rust,
    /// STEM.cu and STEM_cuda.h, for a GPU; with gridtools, fortran or python, also STEM_cuda.hpp, STEM_cuda_mod.f90 or STEM_cuda.py
    Cuda,
}

#[derive(Args)]
pub struct Compile {
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_enum, value_delimiter = ',', default_value = "c,gridtools")]
    emit: Vec<Emit>,
    /// Let the C and Python confine runs to a set of active columns
    #[arg(long)]
    columns: bool,
    /// Give the C and Fortran a call that fills halos, which Python and Rust always have
    #[arg(long)]
    fill_halos: bool,
    /// Put #line into the C, so that debuggers, sanitizers and profilers show the stencil's source
    #[arg(long)]
    line_directives: bool,
    /// Also write a Make rule that lists every file read
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    checking: Checking,
}

impl Compile {
    pub fn run(self, console: &Console) -> Result<()> {
        let program = self.program(console)?;
        self.write(&program, &self.generate(&program, 0)?.0)
    }

    fn program(&self, console: &Console) -> Result<Program> {
        let program = accept(self.checking.applied(self.input.source(&self.tuning)?), console)?;
        if self.emit.contains(&Emit::Cuda) {
            on_gpu(&program, console)?;
        }
        Ok(program)
    }

    fn generate(&self, program: &Program, pieces: usize) -> Result<(Vec<File>, Vec<File>)> {
        let all = [
            (Emit::Gridtools, Wrapper::GridTools),
            (Emit::Fortran, Wrapper::Fortran),
            (Emit::Mpi, Wrapper::Mpi),
            (Emit::Python, Wrapper::Python),
            (Emit::Rust, Wrapper::Rust),
            (Emit::Cuda, Wrapper::Cuda),
        ];
        let wrappers: Vec<_> =
            all.into_iter().filter(|(emit, _)| self.emit.contains(emit)).map(|it| it.1).collect();
        let (columns, halos, lines) = (self.columns, self.fill_halos, self.line_directives);
        let options = c::Options { columns, halos, lines, ..self.tuning.c_options() };
        outputs::generate_for_build(program, &wrappers, options, &self.output, pieces)
    }

    fn write(&self, program: &Program, files: &[File]) -> Result<()> {
        let guard = self.overwrite.guard(&program.source.files);
        match &self.depfile {
            Some(depfile) => guard.write_with_depfile(&self.output, files, depfile),
            None => guard.write(&self.output, files),
        }
    }
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    choice: EngineChoice,
    #[command(flatten)]
    compile: Compile,
}

impl Build {
    pub fn run(self, console: &Console) -> Result<()> {
        let (mut compile, engine) = (self.compile, self.choice.engine.engine()?);
        let is_cuda = matches!(engine, Engine::Cuda(_));
        compile.emit.extend([Emit::Python].into_iter().chain(is_cuda.then_some(Emit::Cuda)));
        let program = compile.program(console)?;
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        // Only code in pieces is cached, so even one processor gets two.
        let (mut files, pieces) =
            compile.generate(&program, if is_cuda { 0 } else { processors.max(2) })?;
        let stem = &program.source.stem;
        let (library, module_without_library) = match engine {
            Engine::C(_) => (outputs::library_name(stem), format!("{stem}_cuda.py")),
            Engine::Cuda(_) => (outputs::cuda_library_name(stem), format!("{stem}.py")),
        };
        let library = PathBuf::from(library);
        files.retain(|file| file.path != Path::new(&module_without_library));
        let names = files.iter().map(|file| &file.path).chain([&library]);
        let derived = names.map(|name| (compile.output.join(name), Naming::Derived));
        let depfile = compile.depfile.clone().map(|path| (path, Naming::Given));
        compile.overwrite.guard(&program.source.files).check(derived.chain(depfile))?;

        let bar = console.progress(pieces.len() as u64 + 1, "compiling");
        bar.tick();
        let (bytes, has_openmp) = match engine {
            Engine::C(mut compiler) => {
                compiler.flags.splice(..0, compile.line_directives.then(|| "-g".into()));
                compiler.shared_library_with(&pieces, &|| bar.inc(1))?
            }
            Engine::Cuda(compiler) => {
                let source = outputs::cuda_library_source(&program, compile.tuning.c_options().fma);
                (compiler.shared_library(&source)?, true)
            }
        };
        drop(bar);
        console.note_openmp(has_openmp);
        files.push(File::new(library, bytes));
        compile.write(&program, &files)
    }
}
