//! What `foehn gtclang` makes of a source file: gtclang's single C++ file, and SIR.

use std::path::Path;

pub use foehn_backends::dawn::Flavour;
use foehn_backends::dawn::{File, Piece};
use foehn_frontend::gtclang::{self, Translation};
pub use foehn_frontend::gtclang::{Options, preprocessed};
use foehn_frontend::sir;
use foehn_middle::diagnostic::Diagnostic;
use foehn_middle::geometry::Axis;
use foehn_middle::pipeline::{self, Checked};
use foehn_middle::scalar::Scalar;
use foehn_middle::schedule::Schedule;
use foehn_middle::source::Sources;
use foehn_middle::stencil::{self, Function};

/// A source file that is fit to be written out.
pub struct Transpiled {
    pub warnings: Vec<Diagnostic>,
    name: String,
    precision: Scalar,
    translation: Translation,
    layout: gtclang::Layout,
    checked: Checked,
}

/// `max_halo` limits how far a stencil may reach. A failure comes with the warnings too.
pub fn transpile(
    path: &Path,
    options: &Options,
    max_halo: Option<u32>,
    sources: &mut Sources,
) -> Result<Transpiled, Vec<Diagnostic>> {
    let mut translation = gtclang::translate(path, options, sources);
    let mut warnings = std::mem::take(&mut translation.diagnostics);
    let (Some(module), Some(layout)) = (translation.module.take(), translation.layout.take())
    else {
        return Err(warnings);
    };
    let after_warnings = |errors: Vec<_>| [warnings.clone(), errors].concat();
    let layout = layout.map_err(|error| after_warnings(vec![*error]))?;
    let mut checked = pipeline::check(&module).map_err(after_warnings)?;
    let too_far = |entry| beyond_halo(entry, max_halo?);
    let errors: Vec<_> = checked.module.functions.iter().filter_map(too_far).collect();
    if !errors.is_empty() {
        return Err(after_warnings(errors));
    }
    warnings.append(&mut checked.warnings);
    let (name, precision) = (path.display().to_string(), options.precision);
    Ok(Transpiled { warnings, name, precision, translation, layout, checked })
}

/// Refuses the access that reaches furthest from the points computed, if that is too far.
fn beyond_halo(entry: &Function, limit: u32) -> Option<Diagnostic> {
    let statements = stencil::regions(&entry.body)
        .into_iter()
        .flat_map(|region| stencil::statements(&region.body));
    let reaches = statements.flat_map(|(statement, _)| {
        stencil::accesses(&statement.body).into_iter().flat_map(move |access| {
            let reach = statement.extent.unwrap_or_default().shift(access.offset);
            let distance = move |axis| reach.high.0[axis].max(-reach.low.0[axis]).unsigned_abs();
            entry
                .axes(access.field)
                .iter()
                .map(move |axis: Axis| (distance(axis), axis, access, statement))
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
        Diagnostic::error("max-halo", access.span, message).called_from(&statement.calls)
    })
}

impl Transpiled {
    /// `halo` is the width of the halos of a new domain.
    pub fn cpp(&self, flavour: Flavour, halo: u32, sources: &Sources) -> Vec<u8> {
        let schedule =
            if flavour == Flavour::Naive { Schedule::plain() } else { Schedule::default() };
        // Entries keep the order of the source, and so do the pieces.
        let mut next = 0..;
        let pieces = self.layout.pieces.iter().map(|piece| match piece {
            gtclang::Piece::Text(text) => Piece::Text(text),
            gtclang::Piece::Globals => Piece::Globals,
            gtclang::Piece::Stencil(name) => {
                let index = next.next().unwrap_or_default();
                assert_eq!(&self.checked.signatures[index].name, name);
                Piece::Stencil(index)
            }
        });
        let file = File {
            name: &self.name,
            flavour,
            precision: self.precision,
            halo,
            pieces: pieces.collect(),
            kernels: &self.checked.kernels(&schedule),
            globals: &self.checked.module.globals,
            strings: self.translation.string_globals().collect(),
            macros: &self.layout.macros,
            sources,
        };
        file.print()
    }

    pub fn sir_json(&self, sources: &Sources) -> String {
        sir::write(&self.translation, &self.name, sources).expect("the translation succeeded")
    }

    pub fn sir_binary(&self, sources: &Sources) -> Vec<u8> {
        sir::write_binary(&self.translation, &self.name, sources)
            .expect("the translation succeeded")
    }
}
