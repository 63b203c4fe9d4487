//! The passes, in order.

use std::fmt;

use crate::diagnostic::Diagnostic;
use crate::explain::{self, Explanation};
use crate::loops::{self, Kernel};
use crate::passes;
use crate::schedule::{self, Schedule, Scheduled};
use crate::signature::Signature;
use crate::stencil::{self, Function, Module};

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
    let mut module = inline(module)?;
    // Extents come after inlining, since a call hides the offsets it reads, and before versioning,
    // since a private copy must not change what grows.
    module.functions.iter_mut().try_for_each(passes::infer_extents)?;
    let warnings = distinct(module.functions.iter().flat_map(passes::lint));
    let signatures = signatures(&module)?;
    module.functions.iter_mut().try_for_each(passes::version)?;
    debug_assert_eq!(stencil::verify(&module), []);
    Ok(Checked { module, signatures, warnings })
}

impl Checked {
    /// Takes one entry, by its index, down to the loop IR.
    pub fn kernel(&self, index: usize, schedule: &Schedule) -> Kernel {
        let mut kernel = loops::lower(self.scheduled(index, schedule));
        if !schedule.plain {
            loops::vectorise(&mut kernel);
            loops::carry(&mut kernel);
            loops::interleave(&mut kernel);
        }
        debug_assert_eq!(loops::verify(&kernel), Ok(()));
        kernel
    }

    pub fn scheduled(&self, index: usize, schedule: &Schedule) -> Scheduled {
        schedule::schedule(&self.prepared(index, schedule), &self.signatures[index], schedule)
    }

    pub fn explain(&self, index: usize, schedule: &Schedule) -> Explanation {
        let (entry, prepared) = (&self.module.functions[index], self.prepared(index, schedule));
        explain::explain(entry, &prepared, &self.signatures[index], schedule)
    }

    fn prepared(&self, index: usize, schedule: &Schedule) -> Function {
        let mut entry = self.module.functions[index].clone();
        if !schedule.plain {
            passes::fold(&mut entry);
            passes::split(&mut entry);
        }
        entry
    }

    /// Takes every entry down to the loop IR, with the same choices.
    pub fn kernels(&self, schedule: &Schedule) -> Vec<Kernel> {
        (0..self.signatures.len()).map(|index| self.kernel(index, schedule)).collect()
    }
}

fn inline(module: &Module) -> Result<Module, Vec<Diagnostic>> {
    let module = passes::inline(module).map_err(|errors| distinct(errors.into_iter()))?;
    let errors = distinct(module.functions.iter().flat_map(passes::races));
    if errors.is_empty() { Ok(module) } else { Err(errors) }
}

fn signatures(module: &Module) -> Result<Vec<Signature>, Vec<Diagnostic>> {
    module.functions.iter().map(|entry| Signature::of(module, entry)).collect()
}

/// A fault in shared code is found once for each call. Keeps the first.
fn distinct(diagnostics: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = rustc_hash::FxHashSet::default();
    diagnostics.filter(|it| seen.insert((it.code, it.primary.span))).collect()
}

/// A pass by name, for `foehn opt` and for tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    Inline,
    Extents,
    Version,
    Fold,
    Split,
    Schedule,
    Lower,
    Vectorise,
    Carry,
    Interleave,
}

impl Pass {
    pub const ALL: [Pass; 10] = {
        use Pass::*;
        [Inline, Extents, Version, Fold, Split, Schedule, Lower, Vectorise, Carry, Interleave]
    };

    pub fn name(self) -> &'static str {
        [
            "inline",
            "extents",
            "version",
            "fold",
            "split",
            "schedule",
            "lower",
            "vectorise",
            "carry",
            "interleave",
        ][self as usize]
    }

    /// Whether `later` gives wrong results unless this pass has run.
    fn is_needed_by(self, later: Pass) -> bool {
        self < later && !matches!(self, Pass::Fold | Pass::Split | Pass::Carry)
    }
}

/// A program at some point of the pipeline.
#[derive(Clone, Debug)]
pub enum Ir {
    Stencil(Module),
    Scheduled(Vec<Scheduled>),
    Loops(Vec<Kernel>),
}

impl fmt::Display for Ir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ir::Stencil(module) => module.fmt(f),
            Ir::Scheduled(all) => all.iter().try_for_each(|it| it.fmt(f)),
            Ir::Loops(kernels) => kernels.iter().try_for_each(|it| it.fmt(f)),
        }
    }
}

/// Runs the chosen passes, and those that they rely on, in the pipeline's order.
pub fn run_passes(
    module: &Module,
    chosen: &[Pass],
    schedule_of: impl Fn(&str) -> Schedule,
) -> Result<Ir, Vec<Diagnostic>> {
    let runs = |pass: Pass| chosen.iter().any(|&it| it == pass || pass.is_needed_by(it));
    let mut module = if runs(Pass::Inline) { inline(module)? } else { module.clone() };
    if runs(Pass::Extents) {
        module.functions.iter_mut().try_for_each(passes::infer_extents)?;
    }
    let signatures = if runs(Pass::Schedule) { signatures(&module)? } else { Vec::new() };
    if runs(Pass::Version) {
        module.functions.iter_mut().try_for_each(passes::version)?;
    }
    for (pass, apply) in
        [(Pass::Fold, passes::fold as fn(&mut Function)), (Pass::Split, passes::split)]
    {
        module.functions.iter_mut().filter(|_| runs(pass)).for_each(apply);
    }
    if !runs(Pass::Schedule) {
        return Ok(Ir::Stencil(module));
    }
    let entries = module.functions.iter().zip(&signatures);
    let scheduled = entries
        .map(|(entry, signature)| schedule::schedule(entry, signature, &schedule_of(&entry.name)));
    if !runs(Pass::Lower) {
        return Ok(Ir::Scheduled(scheduled.collect()));
    }
    let mut kernels: Vec<_> = scheduled.map(loops::lower).collect();
    for (pass, apply) in [
        (Pass::Vectorise, loops::vectorise as fn(&mut Kernel)),
        (Pass::Carry, loops::carry),
        (Pass::Interleave, loops::interleave),
    ] {
        kernels.iter_mut().filter(|_| runs(pass)).for_each(apply);
    }
    Ok(Ir::Loops(kernels))
}
