//! `foehn loops` and `foehn sketch`, from files to text.

use std::path::{Path, PathBuf};

use foehn_backends::c;
use foehn_frontend::scop;
use foehn_middle::affine::Excerpt;
use foehn_middle::diagnostic::{Code, Diagnostic, Severity};
use foehn_middle::loops::Kernel;
use foehn_middle::schedule::Schedule;
use foehn_middle::source::{FileId, Sources};
pub use foehn_poly::OPERATIONS;
use foehn_poly::sketch::{self, Equations};
pub use foehn_poly::stencil::TimeLoop;
use foehn_poly::{Options, Outcome, Script, Strategy, stencil};

use crate::{Error, Program, Result, SourceOptions, read_text};

/// How to order loops.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub script: Option<&'a Path>,
    pub is_auto: bool,
    pub operations: u64,
    pub shows: bool,
}

#[derive(Default)]
pub struct Product {
    pub code: Vec<u8>,
    /// For a stencil. The code holds a copy.
    pub header: Option<String>,
    /// What `--show` prints.
    pub description: String,
    /// Every file that was read.
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    pub sources: Sources,
}

impl Product {
    fn accept<T>(&self, outcome: foehn_poly::Result<T>) -> Result<T> {
        outcome.map_err(|error| Error::located(vec![*error], &self.sources))
    }

    fn read(&mut self, path: &Path) -> Result<(FileId, String)> {
        self.inputs.push(path.to_owned());
        read_text(path, &mut self.sources)
    }

    fn script(&mut self, request: Request, regions: usize) -> Result<Option<Script>> {
        let Some(path) = request.script else { return Ok(None) };
        let (file, text) = self.read(path)?;
        self.accept(Script::parse(file, &text).and_then(|it| it.suits(regions).map(|()| Some(it))))
    }
}

impl Request<'_> {
    fn options(self, script: Option<&Script>) -> Options<'_> {
        let unscripted = if self.is_auto { Strategy::Auto } else { Strategy::Keep };
        let strategy = script.map_or(unscripted, Strategy::Script);
        Options { strategy, operations: self.operations, shows: self.shows }
    }
}

/// Rewrites the regions of a C file. `pure` names functions whose calls may be reordered.
pub fn rewrite(
    path: &Path,
    options: &SourceOptions,
    pure: &[String],
    request: Request,
) -> Result<Product> {
    let mut sources = Sources::default();
    let scop::Translation { bytes, excerpts, diagnostics, files } =
        scop::translate(path, options, pure, &mut sources);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error { diagnostics, sources });
    }
    let mut product =
        Product { inputs: files, warnings: diagnostics, sources, ..Product::default() };
    let (script, mut done) = (product.script(request, excerpts.len())?, 0);
    for (number, excerpt) in (1..).zip(&excerpts) {
        let original = &bytes[excerpt.code.clone()];
        let text = product.region(excerpt, number, request.options(script.as_ref()), original)?;
        product.code.extend(&bytes[done..excerpt.whole.start]);
        product.code.extend(with_line_ends_of(original, text));
        done = excerpt.whole.end;
    }
    product.code.extend(&bytes[done..]);
    Ok(product)
}

impl Product {
    /// What takes the place of a region of C.
    fn region(
        &mut self,
        excerpt: &Excerpt,
        number: usize,
        options: Options,
        original: &[u8],
    ) -> Result<Vec<u8>> {
        let Excerpt { region, premises, .. } = excerpt;
        let rewritten = foehn_poly::optimise(region, number, options).and_then(|outcome| {
            if options.shows {
                let place = self.sources.locate(region.span).expect("a region has its pragma");
                self.description += &format!("region {number} at {place}\n{}", outcome.description);
            }
            let guard = foehn_poly::guard(region, premises, options.operations)?;
            Ok(c::scan::replacement(excerpt, number, &guard, &outcome.result, original))
        });
        match rewritten {
            Err(error) if keeps_order(&error, options) => {
                if !matches!(options.strategy, Strategy::Keep) {
                    self.warn_of_kept_order(*error);
                }
                Ok(original.to_vec())
            }
            other => self.accept(other),
        }
    }

    fn warn_of_kept_order(&mut self, cause: Diagnostic) {
        let message = format!("{}, so the loops keep their order", cause.message);
        self.warnings.push(Diagnostic { severity: Severity::Warning, message, ..cause });
    }
}

/// Whether the answer to a failure is to leave the loops as they are.
fn keeps_order(error: &Diagnostic, options: Options) -> bool {
    error.code == Code::Unverifiable
        || error.code == Code::TooHard && matches!(options.strategy, Strategy::Auto)
}

fn with_line_ends_of(original: &[u8], text: Vec<u8>) -> Vec<u8> {
    if !original.contains(&b'\r') {
        return text;
    }
    let lines =
        text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.collect::<Vec<_>>().join(&b"\r\n"[..])
}

/// Whether a file is written in one of the languages of stencils, going by its name.
pub fn is_stencil(path: &Path) -> bool {
    let extension = crate::program::extension_of(path);
    ["cpp", "cc", "cxx", "hpp", "sir", "json", "rs", "ir"].contains(&&*extension)
}

pub fn has_regions(path: &Path) -> bool {
    let is_pragma =
        |line: &str| line.replace('#', "# ").split_whitespace().take(3).eq(["#", "pragma", "scop"]);
    read_text(path, &mut Sources::default()).is_ok_and(|(_, text)| text.lines().any(is_pragma))
}

impl Product {
    fn of_stencil(program: &Program, index: usize) -> Result<(Product, Kernel)> {
        program.require_self_contained([index])?;
        stencil::require_affine(&program.checked.module.functions[index])
            .map_err(|error| Error::located(vec![*error], &program.source.sources))?;
        let (inputs, sources) = (program.source.files.clone(), program.source.sources.clone());
        Ok((
            Product { inputs, sources, ..Product::default() },
            program.checked.kernel(index, &Schedule::plain()),
        ))
    }

    fn with_kernel(
        self,
        program: &Program,
        outcome: foehn_poly::Result<Outcome<Kernel>>,
    ) -> Result<Product> {
        let Outcome { result, description } = self.accept(outcome)?;
        let (stem, options) = (&program.source.stem, c::Options::default());
        let unit = c::Unit { stem, kernels: &[result], sources: &self.sources, options };
        Ok(Product {
            code: unit.source(None).into(),
            header: Some(unit.header()),
            description,
            ..self
        })
    }
}

/// Reorders the loops of a stencil, which may get a time loop around them first.
pub fn reschedule(
    program: &Program,
    index: usize,
    time: Option<TimeLoop>,
    request: Request,
) -> Result<Product> {
    let (mut product, plain) = Product::of_stencil(program, index)?;
    let script = product.script(request, 1)?;
    let options = request.options(script.as_ref());
    let outcome = match stencil::reschedule(&plain, time, options) {
        Err(error) if keeps_order(&error, options) => {
            product.warn_of_kept_order(*error);
            let operations = options.operations.max(OPERATIONS);
            stencil::reschedule(
                &plain,
                time,
                Options { strategy: Strategy::Keep, operations, ..options },
            )
        }
        other => other,
    };
    product.with_kernel(program, outcome)
}

pub fn sketch_stencil(
    program: &Program,
    index: usize,
    sketch: &Path,
    operations: u64,
    shows: bool,
) -> Result<Product> {
    let (mut product, plain) = Product::of_stencil(program, index)?;
    let (file, text) = product.read(sketch)?;
    product.with_kernel(
        program,
        stencil::complete(&plain, sketch::Request { file, text: &text, operations, shows }),
    )
}

pub fn sketch_equations(
    path: &Path,
    sketch: &Path,
    operations: u64,
    shows: bool,
) -> Result<Product> {
    let mut product = Product::default();
    let (file, text) = product.read(path)?;
    let equations = product.accept(Equations::parse(file, &text))?;
    let (file, text) = product.read(sketch)?;
    let request = sketch::Request { file, text: &text, operations, shows };
    let Outcome { result, description } = product.accept(sketch::complete(&equations, request))?;
    let name = c::scan::function_name(&path.file_stem().unwrap_or_default().to_string_lossy());
    let code = c::scan::function(
        &name,
        &equations.region,
        &equations.listing,
        &result.layouts,
        &result.scan,
    );
    Ok(Product { code: code.into(), description, ..product })
}
