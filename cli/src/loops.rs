//! `foehn loops` and `foehn sketch`.

use std::path::{Path, PathBuf};

use clap::Args;
use foehn_driver::outputs::{File, Naming};
use foehn_driver::poly::{self, Product, Request, TimeLoop};
use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::Code;

use crate::arguments::{Input, Overwrite, Tuning};
use crate::console::Console;

#[derive(Args)]
struct Output {
    /// The C file to write, and for a stencil its header beside it. Without it and --show, the C goes to standard output
    #[arg(short, long, value_name = "OUT.c")]
    output: Option<PathBuf>,
    /// Print the domains, the dependences and the schedule
    #[arg(long)]
    show: bool,
    /// Give up after this many operations of isl on one region
    #[arg(long, value_name = "N", default_value_t = poly::OPERATIONS, value_parser = clap::value_parser!(u64).range(1..))]
    max_operations: u64,
    #[command(flatten)]
    overwrite: Overwrite,
}

impl Output {
    /// Where a stencil's header goes.
    fn header(&self) -> Option<PathBuf> {
        let code = self.output.as_ref().filter(|it| it.extension().is_some_and(|it| it == "c"));
        code.map(|path| path.with_extension("h"))
    }

    /// Refuses what it can before the search for a schedule, which may be long.
    fn check(&self, source: &Path, is_stencil: bool) -> Result<()> {
        let code = self.output.clone().map(|path| (path, Naming::Given));
        let header = self.header().filter(|_| is_stencil).map(|path| (path, Naming::Derived));
        self.overwrite.guard(&[source.to_owned()]).check(code.into_iter().chain(header))
    }

    fn deliver(&self, product: Product, console: &Console) -> Result<()> {
        console.report(&product.warnings, &product.sources);
        match &self.output {
            Some(path) => {
                let mut files = vec![File::named(path, product.code)];
                files.extend(
                    self.header().zip(product.header).map(|(at, text)| File::new(at, text)),
                );
                self.overwrite.guard(&product.inputs).write(Path::new(""), &files)?
            }
            None if !self.show => console.print_bytes(&product.code)?,
            None => {}
        }
        console.print(product.description)
    }
}

#[derive(Args)]
#[command(mut_arg("file", |it| it.help("C with #pragma scop regions, or a stencil")))]
pub struct Loops {
    /// Follow the commands in this file
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Find a tiled, parallel schedule
    #[arg(long, conflicts_with = "script")]
    auto: bool,
    /// In C, trust that this function depends on its arguments alone
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pure: Vec<String>,
    /// The stencil to take, if the file has several
    #[arg(long, value_name = "NAME")]
    stencil: Option<String>,
    /// Put a time loop around the stencil. NAME_set_steps changes its length from N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    steps: Option<i32>,
    /// Let two fields trade places after each step
    #[arg(long, value_name = "FIELD,FIELD", requires = "steps", value_parser = pair)]
    swap: Vec<[String; 2]>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

fn pair(text: &str) -> std::result::Result<[String; 2], &'static str> {
    let names: Vec<_> = text.split(',').map(str::to_owned).collect();
    names.try_into().map_err(|_| "expected two names with a comma between them")
}

impl Loops {
    pub fn run(self, console: &Console) -> Result<()> {
        let (operations, shows, path) =
            (self.output.max_operations, self.output.show, self.input.file());
        let request =
            Request { script: self.script.as_deref(), is_auto: self.auto, operations, shows };
        let is_stencil = poly::is_stencil(path) && !poly::has_regions(path);
        self.output.check(path, is_stencil)?;
        let product = if is_stencil {
            let program = self.input.program(&Tuning::default(), console)?;
            let time = self.steps.map(|steps| TimeLoop { steps, swaps: &self.swap });
            poly::reschedule(&program, program.select_one(self.stencil.as_deref())?, time, request)?
        } else if self.steps.is_some() || self.stencil.is_some() {
            return Err(Error::new(
                Code::Usage,
                "--steps and --stencil apply to stencils, not to C",
            ));
        } else {
            poly::rewrite(path, &self.input.options(), &self.pure, request)?
        };
        self.output.deliver(product, console)
    }
}

#[derive(Args)]
#[command(mut_arg("file", |it| it.index(1).value_name("SPEC").help("Recurrence equations, or a stencil")))]
pub struct Sketch {
    /// The stencil to take, if the file has several
    #[arg(long, value_name = "NAME")]
    stencil: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
    /// The loops to fill
    #[arg(index = 2, help_heading = None)]
    sketch: PathBuf,
}

impl Sketch {
    pub fn run(self, console: &Console) -> Result<()> {
        let (operations, shows, path) =
            (self.output.max_operations, self.output.show, self.input.file());
        self.output.check(path, poly::is_stencil(path))?;
        let product = if poly::is_stencil(path) {
            let program = self.input.program(&Tuning::default(), console)?;
            let index = program.select_one(self.stencil.as_deref())?;
            poly::sketch_stencil(&program, index, &self.sketch, operations, shows)?
        } else if self.stencil.is_some() {
            return Err(Error::new(Code::Usage, "--stencil applies to stencils, not to equations"));
        } else {
            poly::sketch_equations(path, &self.sketch, operations, shows)?
        };
        self.output.deliver(product, console)
    }
}
