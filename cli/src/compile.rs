//! `foehn check`, `foehn compile` and `foehn build`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use foehn_backends::c;
use foehn_driver::outputs::{self, File, Naming, Wrapper};
use foehn_driver::run::Compiler;
use foehn_driver::{Program, Result};

use crate::arguments::{Checking, Input, Overwrite, Tuning, accept};
use crate::console::Console;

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
        accept(self.checking.applied(self.input.source(&self.tuning)?), console)
    }

    fn generate(&self, program: &Program, pieces: usize) -> Result<(Vec<File>, Vec<File>)> {
        let all = [
            (Emit::Gridtools, Wrapper::GridTools),
            (Emit::Fortran, Wrapper::Fortran),
            (Emit::Mpi, Wrapper::Mpi),
            (Emit::Python, Wrapper::Python),
            (Emit::Rust, Wrapper::Rust),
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
    compile: Compile,
}

impl Build {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut compile = self.compile;
        compile.emit.push(Emit::Python);
        let program = compile.program(console)?;
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let (mut files, pieces) = compile.generate(&program, processors)?;
        let library = PathBuf::from(outputs::library_name(&program.source.stem));
        let names = files.iter().map(|file| &file.path).chain([&library]);
        let derived = names.map(|name| (compile.output.join(name), Naming::Derived));
        let depfile = compile.depfile.clone().map(|path| (path, Naming::Given));
        compile.overwrite.guard(&program.source.files).check(derived.chain(depfile))?;

        let bar = console.progress(pieces.len() as u64 + 1, "compiling the C");
        bar.tick();
        let mut compiler = Compiler::from_env();
        if compile.line_directives {
            compiler.flags.insert(0, "-g".into());
        }
        let (bytes, has_openmp) = compiler.shared_library_with(&pieces, &|| bar.inc(1))?;
        drop(bar);
        console.note_openmp(has_openmp);
        files.push(File::new(library, bytes));
        compile.write(&program, &files)
    }
}
