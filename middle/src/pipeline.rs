//! The passes, in order.

use crate::diagnostic::Diagnostic;
use crate::passes;
use crate::signature::Signature;
use crate::stencil::Module;

/// A module whose meaning is spelled out, so that nothing can fail from here on.
#[derive(Clone, Debug)]
pub struct Checked {
    /// Only entries, with inferred extents and versioned fields.
    pub module: Module,
    /// One for each entry.
    pub signatures: Vec<Signature>,
    pub warnings: Vec<Diagnostic>,
}

/// Fixes the meaning of a verified module, or says why it has none.
pub fn check(module: &Module) -> Result<Checked, Vec<Diagnostic>> {
    let mut module = passes::inline(module)?;
    let errors = distinct(module.functions.iter().flat_map(passes::races));
    if !errors.is_empty() {
        return Err(errors);
    }
    let warnings = distinct(module.functions.iter().flat_map(passes::lint));
    // Extents come before versioning: a private copy must not change what grows.
    module.functions.iter_mut().try_for_each(passes::infer_extents)?;
    let signatures = module
        .functions
        .iter()
        .map(|entry| Signature::of(&module, entry))
        .collect::<Result<_, _>>()?;
    module.functions.iter_mut().try_for_each(passes::version)?;
    Ok(Checked { module, signatures, warnings })
}

/// A fault in shared code is found once for each call. Keeps the first.
fn distinct(diagnostics: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = rustc_hash::FxHashSet::default();
    diagnostics.filter(|it| seen.insert((it.code, it.primary.span))).collect()
}
