//! From a file in any input language to checked stencils and their loops.

use std::io::Read;
use std::path::{Path, PathBuf};

use foehn_frontend::{gtclang, rust, sir};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::explain::Explanation;
use foehn_middle::interface::Interface;
use foehn_middle::limits;
use foehn_middle::loops::Kernel;
use foehn_middle::maths::Maths;
use foehn_middle::passes;
use foehn_middle::pipeline::{self, Checked};
use foehn_middle::schedule::{Schedule, Schedules};
use foehn_middle::signature::Signature;
use foehn_middle::source::{FileId, Sources};
use foehn_middle::stencil::{self, Function, Module};
use foehn_middle::target::Target;

use crate::{Error, Result, SourceOptions};

/// A file as its front end translated it.
pub struct Source {
    /// The file's name without its extension.
    pub stem: String,
    pub module: Module,
    pub sources: Sources,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    /// Each stencil that it does not name gets `default_schedule`.
    pub schedules: Schedules,
    pub default_schedule: Schedule,
    pub target: Target,
    /// Items that the Rust output holds after the stencils, such as compiled `#[tensor]` functions.
    pub more_rust: String,
    /// What a `stencil!` file says beyond the IR.
    interfaces: Vec<Interface>,
    allowed: rust::Allowed,
}

/// Adds a text file to `sources`. Bytes that are not UTF-8 become replacement characters.
pub fn read_text(path: &Path, sources: &mut Sources) -> Result<(FileId, String)> {
    let mut bytes = Vec::new();
    let read =
        |file: std::fs::File| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
    if std::fs::File::open(path).and_then(read).map_err(|it| Error::io("read", path, it))?
        > limits::FILE_BYTES
    {
        return Err(Error::new(
            Code::Limit,
            format!("`{}` is larger than {} bytes", path.display(), limits::FILE_BYTES),
        ));
    }
    let text = String::from_utf8_lossy(&bytes).into_owned();
    Ok((sources.add(path.display().to_string(), &text), text))
}

/// In lower case, or empty.
pub(crate) fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

impl Source {
    pub fn load(path: &Path, options: &SourceOptions) -> Result<Source> {
        let mut source = Source::translate(path, options)?;
        // In printed IR, an exponent may be a constant only because a pass has folded it.
        if options.maths == Maths::System || extension_of(path) != "ir" {
            options.maths.settle(&mut source.module.functions);
        }
        Ok(source)
    }

    /// Picks the front end by the file's extension.
    fn translate(path: &Path, options: &SourceOptions) -> Result<Source> {
        let mut sources = Sources::default();
        let translated = |it: gtclang::Translation| (it.module, it.diagnostics, it.files);
        let (module, diagnostics, files) = match &*extension_of(path) {
            "sir" | "json" => translated(sir::translate(path, options, &mut sources)),
            "rs" => return Source::load_rust(path, options),
            "ir" => {
                refuse_gtclang_options(path, options)?;
                let (file, text) = read_text(path, &mut sources)?;
                let module = stencil::parse_among(&mut sources, file, &text)
                    .map_err(|errors| Error::located(errors, &sources))?;
                (Some(module), Vec::new(), vec![path.to_owned()])
            }
            _ => translated(gtclang::translate(path, options, &mut sources)),
        };
        let Some(module) = module else { return Err(Error { diagnostics, sources }) };
        Ok(Source { files, warnings: diagnostics, ..Source::new(stem_of(path), module, sources) })
    }

    fn load_rust(path: &Path, options: &SourceOptions) -> Result<Source> {
        refuse_gtclang_options(path, options)?;
        let mut sources = Sources::default();
        let (file, _) = read_text(path, &mut sources)?;
        let rust::Stencils { module, interfaces, diagnostics, allowed, .. } =
            rust::parse_file(&sources, file);
        if !diagnostics.is_empty() {
            return Err(Error { diagnostics, sources });
        }
        let files = vec![path.to_owned()];
        Ok(Source { files, interfaces, allowed, ..Source::new(stem_of(path), module, sources) })
    }

    pub fn new(stem: impl Into<String>, module: Module, sources: Sources) -> Source {
        let (files, warnings, schedules, default_schedule, interfaces, allowed) =
            Default::default();
        Source {
            stem: stem.into(),
            module,
            sources,
            files,
            warnings,
            schedules,
            default_schedule,
            target: Target::default(),
            more_rust: String::new(),
            interfaces,
            allowed,
        }
    }

    /// Reads a schedule file. What it names that the program lacks draws a warning.
    pub fn load_schedules(&mut self, path: &Path) -> Result<()> {
        let (file, text) = read_text(path, &mut self.sources)?;
        self.schedules = Schedules::parse(file, &text).map_err(|errors| self.refuse(errors))?;
        self.files.push(path.to_owned());
        let values = self.module.functions.iter().flat_map(|function| &function.values);
        let known: std::collections::HashSet<_> =
            values.filter_map(|value| value.name.as_ref()).collect();
        for (name, (schedule, span)) in &self.schedules.0 {
            let stencil = self
                .module
                .entries()
                .all(|entry| entry.name != *name)
                .then(|| format!("stencil `{name}`"));
            let fields = schedule
                .fields()
                .filter(|field| !known.contains(field))
                .map(|field| format!("field `{field}`"));
            let warn = |what| {
                Diagnostic::warning(
                    Code::StaleSchedule,
                    *span,
                    format!("`{}` has no {what}", self.stem),
                )
            };
            self.warnings.extend(stencil.into_iter().chain(fields).take(1).map(warn));
        }
        Ok(())
    }

    pub fn schedule_of(&self, stencil: &str) -> &Schedule {
        self.schedules.0.get(stencil).map_or(&self.default_schedule, |(schedule, _)| schedule)
    }

    /// Errors, after the warnings so far.
    pub fn refuse(&self, errors: Vec<Diagnostic>) -> Error {
        Error::located([self.warnings.clone(), errors].concat(), &self.sources)
    }

    pub fn check(mut self) -> Result<Program> {
        let mut checked = pipeline::check(&self.module).map_err(|errors| self.refuse(errors))?;
        self.warnings.extend(checked.warnings.drain(..).filter(|it| !self.allowed.covers(it)));
        checked.target = self.target;
        Ok(Program { source: self, checked })
    }
}

fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Other languages have no preprocessor or config file, and state their own precision.
fn refuse_gtclang_options(path: &Path, options: &SourceOptions) -> Result<()> {
    let option = if options.config.is_some() {
        "a config file"
    } else if options.precision != SourceOptions::default().precision {
        "a choice of precision"
    } else {
        return Ok(());
    };
    Err(Error::new(
        Code::Usage,
        format!("{option} applies to gtclang and SIR files, not to `{}`", path.display()),
    ))
}

/// A source that has a meaning.
pub struct Program {
    pub source: Source,
    pub checked: Checked,
}

impl Program {
    pub fn load(path: &Path, options: &SourceOptions) -> Result<Program> {
        Source::load(path, options)?.check()
    }

    /// An entry as the front end made it, before any pass.
    pub fn entry(&self, index: usize) -> &Function {
        self.source.module.entries().nth(index).expect("each signature has its entry")
    }

    pub fn kernel(&self, index: usize) -> Kernel {
        self.checked.kernel(index, self.source.schedule_of(&self.checked.signatures[index].name))
    }

    pub fn explain(&self, index: usize) -> Explanation {
        self.checked.explain(index, self.source.schedule_of(&self.checked.signatures[index].name))
    }

    pub fn kernels(&self) -> Vec<Kernel> {
        (0..self.checked.signatures.len()).map(|index| self.kernel(index)).collect()
    }

    pub fn gpu_kernels(&self) -> Vec<Kernel> {
        let checked = self.checked.on_gpu();
        let kernel =
            |(index, it): (_, &Signature)| checked.kernel(index, self.source.schedule_of(&it.name));
        checked.signatures.iter().enumerate().map(kernel).collect()
    }

    /// A stencil as its caller knows it: without the fields that it has only to save variables.
    pub fn signature_without_saved(&self, index: usize) -> Result<Signature> {
        let (mut signature, count) =
            (self.checked.signatures[index].clone(), self.entry(index).params.len());
        let is_lacking = |name: &&String| signature.fields.iter().all(|it| it.name != **name);
        if let Some(name) = self.source.module.saved.iter().find(is_lacking) {
            let names = passes::savable(&self.source.module, &self.checked.module.functions[index]);
            let names = Vec::from_iter(names.iter().map(|it| format!("`{it}`"))).join(", ");
            let message =
                format!("`{}` has no temporary or local `{name}` to save", signature.name);
            let error = Error::new(Code::BadInput, message);
            return Err(if names.is_empty() {
                error
            } else {
                error.help(format!("it has {names}"))
            });
        }
        signature.fields.truncate(count);
        signature.footprints.retain(|it| it.field < count);
        Ok(signature)
    }

    /// If a run has failed one of the stencil's checks, points at that in the source.
    pub fn with_place_of_fault(&self, index: usize, error: Error) -> Error {
        let (checks, sources) =
            (self.checked.signatures[index].checks.as_ref(), &self.source.sources);
        let fault = checks
            .zip(error.diagnostics.first())
            .and_then(|(checks, said)| checks.diagnostic(&said.message, sources));
        fault.map_or(error, |fault| Error::located(vec![fault], sources))
    }

    /// How Rust calls the stencils.
    pub fn interfaces(&self) -> Vec<Interface> {
        match &self.source.interfaces[..] {
            [] => Interface::all_of(&self.checked),
            declared => declared.to_vec(),
        }
    }

    /// The stencils of this name, with or without namespaces, or else all. There is at least one.
    pub fn select(&self, name: Option<&str>) -> Result<Vec<usize>> {
        let signatures = &self.checked.signatures;
        let exact = signatures.iter().position(|it| Some(it.name.as_str()) == name);
        let is_chosen =
            |&index: &usize| name.is_none_or(|name| signatures[index].short_name() == name);
        let chosen: Vec<_> =
            exact.map_or_else(|| (0..signatures.len()).filter(is_chosen).collect(), |it| vec![it]);
        match name {
            _ if !chosen.is_empty() => Ok(chosen),
            Some(name) => Err(self.no_such_stencil(format!("has no stencil `{name}`"))),
            None => Err(self.no_such_stencil("has no stencil to run".into())),
        }
    }

    pub fn select_one(&self, name: Option<&str>) -> Result<usize> {
        match self.select(name)?[..] {
            [only] => Ok(only),
            _ => {
                Err(self.no_such_stencil("has several stencils; choose one with --stencil".into()))
            }
        }
    }

    fn no_such_stencil(&self, fault: String) -> Error {
        let error = Error::new(Code::UnknownStencil, format!("`{}` {fault}", self.source.stem));
        let names: Vec<_> =
            self.checked.signatures.iter().map(|it| format!("`{}`", it.name)).collect();
        if names.is_empty() { error } else { error.help(format!("it has {}", names.join(", "))) }
    }

    /// Refuses stencils that call the user's C++, which only `foehn gtclang` output can see.
    pub fn require_self_contained(&self, stencils: impl IntoIterator<Item = usize>) -> Result<()> {
        let calls = stencils.into_iter().flat_map(|index| &self.checked.signatures[index].externs);
        let refuse = |(name, span): &(String, _)| {
            Diagnostic::error(
                Code::ExternCall,
                *span,
                format!("only `foehn gtclang` output can call the C++ function `{name}`"),
            )
            .help("write it as a `stencil_function` to use it everywhere")
        };
        let errors: Vec<_> = calls.map(refuse).collect();
        if errors.is_empty() { Ok(()) } else { Err(Error::located(errors, &self.source.sources)) }
    }
}
