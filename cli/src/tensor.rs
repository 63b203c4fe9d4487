//! `foehn tensor`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use foehn_driver::outputs::{self, File, Guard, Naming};
use foehn_driver::run::Compiler;
use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::Scalar;
use foehn_tensor::print::Unit;
use foehn_tensor::run::explore::{Findings, Search};
use foehn_tensor::run::{self, Data, FileType, Inputs, Library};
use foehn_tensor::{Expansion, Format, Plan, Role, TensorId, TensorSource};

use crate::arguments::{Overwrite, Precision};
use crate::console::Console;

#[derive(Args)]
pub struct Tensor {
    /// Statements such as 'y(i) = A(i,j) * x(j)', or a file that holds them
    program: String,
    /// dense, csr, csc, dcsr, coo, csf, or levels and their modes, as in dense,compressed:1,0
    #[arg(long = "format", value_name = "NAME=FORMAT", value_parser = pair)]
    formats: Vec<(String, String)>,
    /// A .mtx, .npy, .npz or .tns file, regridding weights in NetCDF, or a number for a scalar
    #[arg(long = "input", value_name = "NAME=FILE", value_parser = pair)]
    inputs: Vec<(String, String)>,
    /// Where to write a result. With -o, a name alone makes a temporary an output
    #[arg(long = "output", value_name = "NAME=FILE")]
    outputs: Vec<String>,
    /// Write C, a library for this processor and a Python module there, and run nothing
    #[arg(short = 'o', value_name = "DIR", conflicts_with = "explore")]
    folder: Option<PathBuf>,
    /// The name of those files and their functions [default: the program's file, or "program"]
    #[arg(long, requires = "folder", value_parser = word)]
    name: Option<String>,
    /// loops, blas or mkl: for the statement that assigns NAME, or wherever it applies
    #[arg(long = "expansion", value_name = "[NAME=]EXPANSION", value_parser = expansion)]
    expansions: Vec<(Option<String>, Expansion)>,
    /// Time the formats and expansions that are not given, and print them ranked
    #[arg(long)]
    explore: bool,
    /// How long to explore at most
    #[arg(long, value_name = "SECONDS", default_value_t = 60, requires = "explore")]
    budget: u32,
    /// Print the format of each tensor, and the steps of a run
    #[arg(long)]
    explain: bool,
    /// The type of every value
    #[arg(long, value_enum, default_value = "f64")]
    precision: Precision,
    #[command(flatten)]
    overwrite: Overwrite,
}

type Destination = (TensorId, PathBuf, FileType);

impl Tensor {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut source = self.source()?;
        let destinations = self.destinations(&mut source)?;
        let runs = self.explore || !destinations.is_empty();
        if !runs && self.folder.is_none() && !self.explain {
            return Err(usage("there is nothing to do").help(
                "name a result with --output NAME=FILE, or use -o DIR, --explore or --explain",
            ));
        }
        let data = self.inputs.iter().map(|(_, path)| PathBuf::from(path));
        let read: Vec<_> = data.chain(source.files.clone()).collect();
        let guard = self.overwrite.guard(&read);
        guard.check(destinations.iter().map(|(_, path, _)| (path, Naming::Given)))?;

        let inputs = (runs || !self.inputs.is_empty()).then(|| self.read(&source)).transpose()?;
        if let Some(inputs) = &inputs {
            console.report(&inputs.warnings, &source.sources);
            inputs.suggest_formats(&mut source);
        }
        let plan = match inputs.as_ref().filter(|_| self.explore) {
            Some(inputs) => self.search(&source, inputs, console)?,
            None => source.plan()?,
        };
        if self.explain {
            console.print(explanation(&plan))?;
        }
        match (&self.folder, inputs) {
            (Some(folder), _) => emit(plan, folder, guard, console),
            (None, Some(inputs)) if !destinations.is_empty() => {
                let files = compute(plan, &inputs, &destinations, console)?;
                guard.write(Path::new(""), &files)
            }
            _ => Ok(()),
        }
    }

    fn source(&self) -> Result<TensorSource> {
        let element = if let Precision::F32 = self.precision { Scalar::F32 } else { Scalar::F64 };
        let path = Path::new(&self.program);
        let mut source = match self.program.contains(['=', '(']) && !path.exists() {
            true => TensorSource::inline(&self.program, element)?,
            false => TensorSource::load(path, element)?,
        };
        source.program.name = self.name.clone().unwrap_or(source.program.name);
        once_each("--format", self.formats.iter().map(|it| &*it.0))?;
        self.formats.iter().try_for_each(|(name, format)| source.set_format(name, format))?;
        once_each("--expansion", self.expansions.iter().map(|it| it.0.as_deref().unwrap_or("*")))?;
        for (name, expansion) in &self.expansions {
            source.set_expansion(name.as_deref(), *expansion)?;
        }
        Ok(source)
    }

    /// A result for a file of entries is sparse, unless it is a vector or its format is chosen.
    fn destinations(&self, source: &mut TensorSource) -> Result<Vec<Destination>> {
        let mut destinations = Vec::new();
        for output in &self.outputs {
            let (name, path) = match (output.split_once('='), &self.folder) {
                (Some((name, path)), None) => (name, Some(PathBuf::from(path))),
                (None, Some(_)) => (&**output, None),
                (None, None) => {
                    return Err(usage(format!("expected NAME=FILE, not --output {output}")));
                }
                _ => return Err(usage("with -o nothing is run, so --output takes a name alone")),
            };
            let id = source.result(name)?;
            let tensor = &mut source.program[id];
            tensor.role = Role::Output;
            let Some(path) = path else { continue };
            let (file_type, rank) = (FileType::of(&path)?, tensor.shape.len());
            if !file_type.holds_rank(rank) {
                let message = format!("`{}` cannot hold `{name}`, of rank {rank}", path.display());
                return Err(usage(message).help("a .npy file holds any rank"));
            }
            if file_type != FileType::Npy
                && rank > 1
                && !tensor.is_chosen
                && tensor.dense_use.is_none()
            {
                tensor.format = Format::usual_sparse(rank);
            }
            destinations.push((id, path, file_type));
        }
        once_each("--output", destinations.iter().filter_map(|it| it.1.to_str()))?;
        Ok(destinations)
    }

    fn read(&self, source: &TensorSource) -> Result<Inputs> {
        once_each("--input", self.inputs.iter().map(|it| &*it.0))?;
        let read = |(name, given): &(String, String)| {
            let id = source.find(name, &[Role::Input], "input")?;
            let data = match given.parse() {
                Ok(value) => {
                    Data { origin: format!("--input {name}={given}"), ..Data::scalar(value) }
                }
                Err(_) => run::read(Path::new(given), name, source.program[id].shape.len())?,
            };
            Ok((id, data))
        };
        Inputs::new(source, self.inputs.iter().map(read).collect::<Result<_>>()?)
    }

    /// Prints the ranking, and gives the fastest.
    fn search(&self, source: &TensorSource, inputs: &Inputs, console: &Console) -> Result<Plan> {
        let keeps_expansions = self.expansions.iter().any(|it| it.0.is_none());
        let (compiler, budget) = (&Compiler::from_env(), Duration::from_secs(self.budget.into()));
        let bar = console.progress(100, "exploring");
        let Findings { timings, notes } =
            Search { source, inputs, keeps_expansions, compiler, budget }
                .run(|share| bar.set_position((100.0 * share) as u64))?;
        drop(bar);
        let Some(best) = timings.first() else { return source.plan() };
        let mut text = "rank     time/ms   ratio  choice\n".to_owned();
        for (rank, timing) in (1..).zip(&timings) {
            let (ms, ratio) =
                (1e3 * timing.time.as_secs_f64(), timing.time.div_duration_f64(best.time));
            _ = writeln!(text, "{rank:4} {ms:11.4} {ratio:7.2}  {}", timing.flags);
        }
        notes.iter().for_each(|note| _ = writeln!(text, "note: {note}"));
        console.print(text)?;
        Ok(best.plan.clone())
    }
}

fn compute(
    plan: Plan,
    inputs: &Inputs,
    destinations: &[Destination],
    console: &Console,
) -> Result<Vec<File>> {
    let program = plan.program.clone();
    let library = Library::build(vec![plan], &Compiler::from_env())?;
    console.note_openmp(library.has_openmp);
    let mut instance = library.create(0);
    inputs.data.iter().try_for_each(|(id, data)| instance.give(*id, data))?;
    instance.run().map_err(|error| {
        let origins = inputs.data.iter().map(|(id, data)| {
            format!("`{}` has the shape {:?} from {}", program[*id].name, data.shape, data.origin)
        });
        origins
            .fold(error, Error::help)
            .help("--explain shows the formats, and --format changes one")
    })?;
    let encode = |(id, path, file_type): &Destination| {
        let content =
            file_type.encode(&instance.output(*id)?, &program[*id].format, program.element);
        Ok(File::named(path, content.map_err(|it| Error::io("write", path, it))?))
    };
    destinations.iter().map(encode).collect()
}

fn emit(plan: Plan, folder: &Path, guard: Guard, console: &Console) -> Result<()> {
    let stem = word(&plan.program.name.replace(['-', '.', ' '], "_")).map_err(|_| {
        usage("the program's file gives no name for C and Python").help("use --name")
    })?;
    let (unit, library) = (Unit { stem: &stem, plans: &[plan] }, outputs::library_name(&stem));
    let mut files = run::files(unit);
    files.push(File::new(format!("{stem}.py"), unit.python(&library)));
    let names = files.iter().map(|file| &*file.path).chain([Path::new(&library)]);
    guard.check(names.map(|name| (folder.join(name), Naming::Derived)))?;

    let (bytes, has_openmp) = Library::compile(unit, &Compiler::from_env())?;
    console.note_openmp(has_openmp);
    files.push(File::new(library, bytes));
    guard.write(folder, &files)
}

fn explanation(plan: &Plan) -> String {
    let tensors = plan.program.tensors.iter().map(|it| {
        format!("{} {}: {}\n", format!("{:?}", it.role).to_lowercase(), it.name, it.format)
    });
    tensors.chain(plan.steps.iter().map(|step| format!("{}\n", step.summary))).collect()
}

fn usage(message: impl Into<String>) -> Error {
    Error::new(Code::Usage, message)
}

fn once_each<'a>(option: &str, mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    let twin = names.find(|name| !seen.insert(*name));
    twin.map_or(Ok(()), |name| Err(usage(format!("{option} is given twice for `{name}`"))))
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn word(text: &str) -> std::result::Result<String, &'static str> {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_word.then(|| text.to_owned()).ok_or("expected letters, digits and `_`")
}

fn expansion(text: &str) -> std::result::Result<(Option<String>, Expansion), &'static str> {
    let (name, word) = text.split_once('=').map_or((None, text), |(a, b)| (Some(a.to_owned()), b));
    let found = Expansion::ALL.into_iter().find(|it| it.to_string() == word);
    Ok((name, found.ok_or("expected loops, blas or mkl")?))
}
