//! The arguments that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use foehn_backends::c;
use foehn_driver::outputs::Guard;
use foehn_driver::run::{Engine, Library, Trial, verify};
use foehn_driver::{Error, Program, Result, Source, SourceOptions};
use foehn_middle::diagnostic::Code;
use foehn_middle::domain::Domain;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::Scalars;
use foehn_middle::loops::{Kernel, Layout};
use foehn_middle::maths::Maths;
use foehn_middle::passes;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::schedule::Schedule;
use foehn_middle::signature::{FieldIndex, Signature};
use foehn_tensor::build;

use crate::console::Console;

#[derive(Clone, Copy, ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Math {
    /// foehn's, which run on vectors and give the same bits everywhere
    Own,
    /// Those of the system's maths library, called for one point at a time
    System,
}

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct Input {
    /// A gtclang source, dawn SIR (.sir, .json), Rust with stencil! (.rs) or stencil IR (.ir)
    #[arg(help_heading = None)]
    file: PathBuf,
    /// Look for included files here too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Fix globals at compile time, as in {"globals": {"order": 4}}
    #[arg(long, value_name = "JSON")]
    config: Option<PathBuf>,
    /// The type of a gtclang program's fields and floating-point numbers
    #[arg(long, value_enum, default_value = "f64")]
    precision: Precision,
    /// Whose exp, log, pow, sin and so on a stencil calls
    #[arg(long, value_enum, value_name = "WHOSE", default_value = "own")]
    math: Math,
}

impl Input {
    pub fn file(&self) -> &std::path::Path {
        &self.file
    }

    pub fn options(&self) -> SourceOptions {
        SourceOptions {
            include_dirs: self.include_dirs.clone(),
            defines: self.defines.clone(),
            config: self.config.clone(),
            precision: match self.precision {
                Precision::F32 => Scalar::F32,
                Precision::F64 => Scalar::F64,
            },
            maths: match self.math {
                Math::Own => Maths::Own,
                Math::System => Maths::System,
            },
        }
    }

    pub fn source(&self, tuning: &Tuning) -> Result<Source> {
        let mut source = Source::load(&self.file, &self.options())?;
        source.more_rust = build::rust(&build::marked_functions(&self.file)?);
        if tuning.level == Some(0) {
            source.default_schedule = Schedule::plain();
        }
        source.target.domain = tuning.expected_size.unwrap_or(source.target.domain);
        source.target.layout = tuning.contiguous;
        tuning.schedule.iter().try_for_each(|path| source.load_schedules(path))?;
        Ok(source)
    }

    /// Reports the warnings too.
    pub fn program(&self, tuning: &Tuning, console: &Console) -> Result<Program> {
        accept(self.source(tuning)?, console)
    }
}

/// Reports the warnings too.
pub fn accept(source: Source, console: &Console) -> Result<Program> {
    let program = source.check()?;
    console.report(&program.source.warnings, &program.source.sources);
    Ok(program)
}

#[derive(Args)]
#[command(next_help_heading = "Debugging")]
pub struct Checking {
    /// Fail at the first NaN, infinity, index out of range, unwritten temporary, runaway loop or
    /// false assertion, and say where it is
    #[arg(long)]
    checked: bool,
}

impl Checking {
    pub fn applied(&self, mut source: Source) -> Source {
        source.module.is_checked |= self.checked;
        source
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Code generation")]
pub struct Tuning {
    /// -O0 gives one plain loop nest for each statement; any other level, the default, optimises
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=3))]
    level: Option<u8>,
    /// Take choices from a schedule file, such as `foehn tune` writes
    #[arg(long, value_name = "FILE")]
    pub schedule: Option<PathBuf>,
    /// Tune for a compute domain of about this size. Any other gives the same results [default: 300,300,80]
    #[arg(long, value_name = "NI,NJ,NK", value_parser = domain_size)]
    expected_size: Option<[i64; 3]>,
    /// Leave out the loops for arrays whose contiguous axis is another. Those still run, but slowly
    #[arg(long, value_name = "AXIS", value_parser = contiguous_axis())]
    contiguous: Option<Layout>,
    /// Let products and sums fuse. Faster, but the last bits then depend on the compiler
    #[arg(long)]
    fma: bool,
    /// The same as --fma
    #[arg(long)]
    fast_math: bool,
}

fn domain_size(text: &str) -> std::result::Result<[i64; 3], String> {
    let size = triple(text)?;
    if size.contains(&0) { Err("each axis needs at least one point".into()) } else { Ok(size) }
}

fn contiguous_axis() -> impl TypedValueParser<Value = Layout> {
    let layout = |axis: String| if axis == "i" { Layout::IContiguous } else { Layout::KContiguous };
    PossibleValuesParser::new(["i", "k"]).map(layout)
}

impl Tuning {
    pub fn c_options(&self) -> c::Options {
        c::Options { fma: self.fma || self.fast_math, ..c::Options::default() }
    }

    pub fn tolerance(&self, engine: &Engine, program: &Program, stencil: usize) -> f64 {
        let is_on_gpu = matches!(engine, Engine::Cuda(compiler) if !compiler.is_for_host);
        let entry = &program.checked.module.functions[stencil];
        let is_exact = !is_on_gpu || passes::device_maths(entry).is_empty();
        if is_exact && !self.c_options().fma { verify::EXACT } else { verify::CLOSE }
    }

    /// Compiles and loads these stencils. The kernels are in the same order.
    pub fn library(
        &self,
        engine: &Engine,
        program: &Program,
        stencils: &[usize],
        console: &Console,
    ) -> Result<(Library, Vec<Kernel>)> {
        library(engine, program, stencils, self.c_options(), console)
    }
}

/// [`Tuning::library`] with options of the caller's own.
pub fn library(
    engine: &Engine,
    program: &Program,
    stencils: &[usize],
    options: c::Options,
    console: &Console,
) -> Result<(Library, Vec<Kernel>)> {
    program.require_self_contained(stencils.iter().copied())?;
    let kernels: Vec<_> = stencils.iter().map(|&index| program.kernel(index)).collect();
    let library = engine.library(&kernels, &program.source.sources, options)?;
    console.note_openmp(library.has_openmp);
    Ok((library, kernels))
}

#[derive(Args)]
#[command(next_help_heading = None)]
pub struct Selection {
    /// The stencil, if the file has several
    #[arg(long, value_name = "NAME")]
    pub stencil: Option<String>,
    /// Set a global or another scalar
    #[arg(long = "global", value_name = "NAME=VALUE", value_parser = assignment)]
    globals: Vec<(String, String)>,
}

impl Selection {
    /// The values of `--global`, each of the type that the chosen stencils give it.
    pub fn scalars(&self, program: &Program, stencils: &[usize]) -> Result<Scalars> {
        let signatures =
            stencils.iter().map(|&index| -> &Signature { &program.checked.signatures[index] });
        let known: Vec<_> = signatures.flat_map(|signature| &signature.scalars).collect();
        let scalar = |(name, text): &(String, String)| {
            let Some(ty) = known.iter().find(|it| it.name == *name).map(|it| it.initial.ty())
            else {
                let names: std::collections::BTreeSet<_> =
                    known.iter().map(|it| format!("`{}`", it.name)).collect();
                let listed =
                    if names.is_empty() { "none".into() } else { Vec::from_iter(names).join(", ") };
                return Err(Error::new(
                    Code::BadInput,
                    format!("there is no global `{name}` to set"),
                )
                .help(format!("those that can be set: {listed}")));
            };
            let spelled = match (ty, text.as_str()) {
                (Scalar::I1, "0" | "False") => "false",
                (Scalar::I1, "1" | "True") => "true",
                (_, text) => text,
            };
            let value = Constant::parse(ty, spelled).ok_or_else(|| {
                Error::new(Code::BadInput, format!("`{name}` holds {ty}, which `{text}` is not"))
            })?;
            Ok((name.clone(), value))
        };
        self.globals.iter().map(scalar).collect()
    }
}

#[derive(Args)]
#[command(next_help_heading = None)]
pub struct Overwrite {
    /// Replace a file even if it holds something that foehn did not generate
    #[arg(long)]
    pub force: bool,
}

impl Overwrite {
    pub fn guard<'a>(&self, inputs: &'a [PathBuf]) -> Guard<'a> {
        Guard { inputs, force: self.force }
    }
}

/// The domain to time on.
#[derive(Args)]
#[command(next_help_heading = None)]
pub struct Workload {
    /// Points along each axis, halos included [default: 256,256,80 and the halos]
    #[arg(long, value_name = "NI,NJ,NK", value_parser = triple)]
    size: Option<[i64; 3]>,
    /// The halo on both sides of each axis [default: what the stencil needs]
    #[arg(long, value_name = "HI,HJ,HK", value_parser = triple)]
    halo: Option<[i64; 3]>,
    /// The lengths of the data dimensions that a field leaves open [default: 4 each]
    #[arg(long = "length", value_name = "FIELD=N[,N...]", value_parser = lengths)]
    lengths: Vec<(String, Vec<usize>)>,
}

const USUAL_LENGTH: usize = 4;

fn lengths(text: &str) -> std::result::Result<(String, Vec<usize>), &'static str> {
    let length =
        |it: &str| it.trim().parse::<i32>().ok().filter(|&it| it > 0).map(|it| it as usize);
    let parse = |(name, list): (&str, &str)| {
        Some((name.trim().into(), list.split(',').map(length).collect::<Option<_>>()?))
    };
    text.rsplit_once('=')
        .and_then(parse)
        .ok_or("expected a field and lengths of 1 or more, such as q=20")
}

impl Workload {
    /// Each `--length` must suit the fields of its name in the chosen stencils, of which there is one at least.
    pub fn check(&self, program: &Program, stencils: &[usize]) -> Result<()> {
        let fields = stencils.iter().flat_map(|&index| &program.checked.signatures[index].fields);
        for (name, lengths) in &self.lengths {
            let named = fields.clone().filter(|field| field.name == *name);
            let open: Vec<_> =
                named.map(|it| it.dims.iter().filter(Option::is_none).count()).collect();
            let fault = match open.iter().find(|&&count| count != lengths.len()) {
                _ if open.is_empty() => format!("there is no field `{name}` to give lengths"),
                Some(count) => {
                    format!("`{name}` leaves {count} data dimensions open, not {}", lengths.len())
                }
                None => continue,
            };
            return Err(Error::new(Code::BadInput, fault));
        }
        Ok(())
    }

    pub fn trial(&self, signature: &Signature, given: &Scalars) -> Result<Trial> {
        let needed = signature.halo(None);
        let halo_low = self.halo.unwrap_or(needed.low.0.map(|it| -i64::from(it)));
        let halo_high = self.halo.unwrap_or(needed.high.0.map(i64::from));
        let usual = Axis::ALL.map(|axis| halo_low[axis] + [256, 256, 80][axis] + halo_high[axis]);
        let domain =
            Domain { size: self.size.unwrap_or(usual), halo_low, halo_high, ..Domain::default() };
        let length = |field: FieldIndex, number: usize| {
            let given =
                self.lengths.iter().rfind(|(name, _)| *name == signature.fields[field].name);
            given.map_or(USUAL_LENGTH, |(_, lengths)| lengths[number])
        };
        Trial::for_timing(signature, domain, &length, given)
    }
}

fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// Reads `70,70,40` or `70x70x40`.
pub fn triple(text: &str) -> std::result::Result<[i64; 3], &'static str> {
    let numbers: Option<Vec<_>> =
        text.split([',', 'x']).map(|it| it.trim().parse::<u32>().ok().map(i64::from)).collect();
    numbers
        .and_then(|it| it.try_into().ok())
        .ok_or("expected three counts, along i, j and k, such as 70,70,40")
}
