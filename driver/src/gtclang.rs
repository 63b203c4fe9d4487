//! What `foehn gtclang` makes of a source file: gtclang's single C++ file, and SIR.

use std::collections::HashMap;
use std::mem::take;
use std::path::Path;

pub use foehn_backends::dawn::Flavour;
use foehn_backends::dawn::{File, Piece};
use foehn_frontend::gtclang::{self, Translation};

use foehn_frontend::sir;
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Axis;

use foehn_middle::scalar::Scalar;
use foehn_middle::schedule::Schedule;
use foehn_middle::source::Sources;
use foehn_middle::stencil::{self, Function};

use crate::{Error, Program, Result, Source, SourceOptions};

/// A source file that is fit to be written out.
pub struct Transpiled {
    pub program: Program,
    name: String,
    precision: Scalar,
    translation: Translation,
    layout: gtclang::Layout,
}

pub fn preprocessed(path: &Path, options: &SourceOptions) -> Result<String> {
    let mut sources = Sources::default();
    gtclang::preprocessed(path, options, &mut sources)
        .map_err(|diagnostics| Error { diagnostics, sources })
}

/// `max_halo` limits how far a stencil may reach.
pub fn transpile(
    path: &Path,
    options: &SourceOptions,
    max_halo: Option<u32>,
) -> Result<Transpiled> {
    let mut sources = Sources::default();
    let mut translation = gtclang::translate(path, options, &mut sources);
    let (warnings, files) = (take(&mut translation.diagnostics), take(&mut translation.files));
    let (Some(mut module), Some(layout)) = (translation.module.take(), translation.layout.take())
    else {
        return Err(Error { diagnostics: warnings, sources });
    };
    options.maths.settle(&mut module.functions);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut source = Source::new(&name, module, sources);
    (source.warnings, source.files) = (warnings, files);
    let program = source.check()?;
    let layout = layout.map_err(|error| program.source.refuse(vec![*error]))?;
    let too_far = |entry| beyond_halo(entry, max_halo?);
    let errors: Vec<_> = program.checked.module.functions.iter().filter_map(too_far).collect();
    if !errors.is_empty() {
        return Err(program.source.refuse(errors));
    }
    Ok(Transpiled { program, name, precision: options.precision, translation, layout })
}

/// Refuses the access that reaches furthest from the points computed, if that is too far.
fn beyond_halo(entry: &Function, limit: u32) -> Option<Diagnostic> {
    let statements = stencil::regions(&entry.body)
        .into_iter()
        .flat_map(|region| stencil::statements(&region.body));
    let reaches = statements.flat_map(|(statement, _)| {
        stencil::accesses(&statement.body).into_iter().flat_map(move |access| {
            let reach = statement.extent.unwrap_or_default().shift(access.offset);
            let distance =
                move |axis: Axis| reach.high.0[axis].max(-reach.low.0[axis]).unsigned_abs();
            entry
                .axes(access.field)
                .iter()
                .map(move |axis| (distance(axis), axis, access, statement))
        })
    });
    // Among equals, the first in the source.
    let (distance, axis, access, statement) =
        reaches.min_by_key(|reach| std::cmp::Reverse(reach.0))?;
    (distance > limit).then(|| {
        let field = entry.name_of(access.field);
        let message = format!(
            "`{field}` is needed {distance} points away along {axis}, and `-max-halo` is {limit}"
        );
        Diagnostic::error(Code::MaxHalo, access.span, message).called_from(&statement.calls)
    })
}

impl Transpiled {
    /// Prepares for [`Flavour::Cuda`].
    pub fn move_to_gpu(&mut self) -> Result<()> {
        let Program { source, checked } = &mut self.program;
        let refuse = |(name, span): &(String, _)| {
            let message = format!("a stencil on a GPU cannot call the C++ function `{name}`");
            Diagnostic::error(Code::ExternCall, *span, message)
                .help("write it as a `stencil_function`")
        };
        let errors: Vec<_> =
            checked.signatures.iter().flat_map(|it| &it.externs).map(refuse).collect();
        if !errors.is_empty() {
            return Err(source.refuse(errors));
        }
        *checked = checked.on_gpu();
        source.warnings.append(&mut checked.warnings);
        Ok(())
    }

    /// `halo` is the width of the halos of a new domain.
    pub fn cpp(&self, flavour: Flavour, halo: u32) -> Vec<u8> {
        let schedule =
            if flavour == Flavour::Naive { Schedule::plain() } else { Schedule::default() };
        let names = self.program.checked.signatures.iter().map(|signature| &signature.name);
        let indices: HashMap<_, _> = names.zip(0..).collect();
        let pieces = self.layout.pieces.iter().map(|piece| match piece {
            gtclang::Piece::Text(text) => Piece::Text(text),
            gtclang::Piece::Globals => Piece::Globals,
            gtclang::Piece::Stencil(name) => Piece::Stencil(indices[name]),
        });
        let file = File {
            name: &self.name,
            flavour,
            precision: self.precision,
            halo,
            pieces: pieces.collect(),
            kernels: &self.program.checked.kernels(&schedule),
            globals: &self.program.checked.module.globals.raw,
            strings: self.translation.string_globals().collect(),
            macros: &self.layout.macros,
            sources: &self.program.source.sources,
        };
        file.print()
    }

    pub fn sir_json(&self) -> String {
        sir::write(&self.translation, &self.name, &self.program.source.sources)
            .expect("the translation succeeded")
    }

    pub fn sir_binary(&self) -> Vec<u8> {
        sir::write_binary(&self.translation, &self.name, &self.program.source.sources)
            .expect("the translation succeeded")
    }
}
