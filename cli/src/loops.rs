//! `foehn loops` and `foehn sketch`.

use std::path::{Path, PathBuf};

use clap::Args;
use foehn_driver::outputs::{self, File};
use foehn_driver::poly::{self, Product, Request, TimeLoop};
use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::Code;

use crate::arguments::{Input, Tuning};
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
}

impl Output {
    fn deliver(&self, product: Product, console: &Console) -> Result<()> {
        console.report(&product.warnings, &product.sources);
        match &self.output {
            Some(path) => {
                let mut files = vec![File::new(path, product.code)];
                let has_header = path.extension().is_some_and(|it| it == "c");
                let header = product.header.filter(|_| has_header);
                files.extend(header.map(|text| File::new(path.with_extension("h"), text)));
                let folder = path.parent().unwrap_or(Path::new(""));
                files
                    .iter_mut()
                    .for_each(|it| it.path = it.path.file_name().unwrap_or_default().into());
                outputs::write(folder, &files, &product.inputs)?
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
        let product = if poly::is_stencil(path) && !poly::has_regions(path) {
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
