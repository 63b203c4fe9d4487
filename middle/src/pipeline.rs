//! The passes, in order. Compiling, `foehn opt` and the tests all go through [`Ir::run`].

use std::fmt;

use crate::diagnostic::Diagnostic;
use crate::explain::{self, Explanation};
use crate::loops::{self, Kernel};
use crate::passes;
use crate::schedule::{self, Schedule, Scheduled};
use crate::signature::Signature;
use crate::stencil::{self, Function, Module};
use crate::target::Target;

type Outcome<T> = Result<T, Vec<Diagnostic>>;

macro_rules! passes {
    ($($(#[$why:meta])* $pass:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Pass {
            $($(#[$why])* $pass,)*
        }

        impl Pass {
            pub const ALL: &[Pass] = &[$(Pass::$pass),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

passes! {
    Inline "inline",
    /// After inlining, since a call hides the offsets that it reads.
    Extents "extents",
    /// After extents, since a private copy must not change what grows. No later pass can fail.
    Version "version",
    Fold "fold",
    Split "split",
    Schedule "schedule",
    Lower "lower",
    Tidy "tidy",
    Vectorise "vectorise",
    Carry "carry",
    /// After carrying, which takes only loops without branches.
    Skip "skip",
    Interleave "interleave",
    /// After interleaving, which moves nothing across a prefetch.
    Traffic "traffic",
    Interchange "interchange",
    /// Last, since it counts the statements of a loop.
    Unswitch "unswitch",
}

impl Pass {
    /// This pass and all before it.
    pub fn and_earlier(self) -> impl Iterator<Item = Pass> {
        Pass::ALL.iter().copied().filter(move |&pass| pass <= self)
    }

    /// The chosen passes and those that they rely on. From the schedule on that is all earlier
    /// ones, so that what they show is what gets compiled.
    pub fn needed_for(chosen: &[Pass]) -> impl Iterator<Item = Pass> {
        let needs = |last: Pass, pass| pass <= last && (pass != Pass::Fold || last != Pass::Split);
        Pass::ALL.iter().copied().filter(move |&pass| chosen.iter().any(|&it| needs(it, pass)))
    }

    fn between(first: Pass, last: Pass) -> impl Iterator<Item = Pass> {
        last.and_earlier().filter(move |&pass| pass >= first)
    }
}

/// A program at some point of the pipeline.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is only one at a time")]
pub enum Ir {
    Stencil(Checked),
    Scheduled(Vec<Scheduled>),
    Loops(Vec<Kernel>),
}

/// A module in the stencil IR, and what the passes have found out about it. Once [`check`] has
/// returned it, it holds only entries, with inferred extents and versioned fields.
#[derive(Clone, Debug)]
pub struct Checked {
    pub module: Module,
    /// One for each entry.
    pub signatures: Vec<Signature>,
    pub warnings: Vec<Diagnostic>,
    pub target: Target,
}

impl Ir {
    pub fn new(module: Module, target: Target) -> Ir {
        Ir::Stencil(Checked { module, signatures: Vec::new(), warnings: Vec::new(), target })
    }

    /// Runs these passes, and shows `after` the result of each. `schedule_of` takes an entry's name.
    pub fn run<'a>(
        mut self,
        passes: impl IntoIterator<Item = Pass>,
        schedule_of: impl Fn(&str) -> &'a Schedule,
        mut after: impl FnMut(Pass, &Ir),
    ) -> Outcome<Ir> {
        for pass in passes {
            self = match (pass, self) {
                (Pass::Inline, Ir::Stencil(it)) => Ir::Stencil(it.inlined()?),
                (Pass::Extents, Ir::Stencil(it)) => Ir::Stencil(it.with_extents()?),
                (Pass::Version, Ir::Stencil(it)) => Ir::Stencil(it.versioned()?),
                (Pass::Fold, Ir::Stencil(it)) => it.optimised(passes::fold, &schedule_of),
                (Pass::Split, Ir::Stencil(it)) => it.optimised(passes::split, &schedule_of),
                (Pass::Schedule, Ir::Stencil(it)) => it.all_scheduled(&schedule_of),
                (Pass::Lower, Ir::Scheduled(all)) => {
                    Ir::Loops(all.into_iter().map(loops::lower).collect())
                }
                (Pass::Tidy, Ir::Loops(all)) => each(all, loops::tidy),
                (Pass::Vectorise, Ir::Loops(all)) => each(all, loops::vectorise),
                (Pass::Carry, Ir::Loops(all)) => each(all, loops::carry),
                (Pass::Skip, Ir::Loops(all)) => each(all, loops::skip),
                (Pass::Interleave, Ir::Loops(all)) => each(all, loops::interleave),
                (Pass::Traffic, Ir::Loops(all)) => each(all, loops::traffic),
                (Pass::Interchange, Ir::Loops(all)) => each(all, loops::interchange),
                (Pass::Unswitch, Ir::Loops(all)) => each(all, loops::unswitch),
                _ => unreachable!("`{}` is out of order", pass.name()),
            };
            after(pass, &self);
        }
        Ok(self)
    }

    /// A hook for [`Ir::run`] that panics, naming the pass, if that has broken an invariant.
    pub fn verify_after(pass: Pass, ir: &Ir) {
        let outcome = match ir {
            Ir::Stencil(it) => {
                stencil::verify(&it.module).pop().map_or(Ok(()), |it| Err(it.message))
            }
            Ir::Scheduled(all) => all.iter().try_for_each(schedule::verify),
            Ir::Loops(all) => all.iter().try_for_each(loops::verify),
        };
        if let Err(fault) = outcome {
            panic!("the pass `{}` made invalid IR: {fault}", pass.name());
        }
    }

    /// Runs passes with one schedule for all entries, and verifies them in a debug build.
    fn through(self, first: Pass, last: Pass, schedule: &Schedule) -> Outcome<Ir> {
        let hook = if cfg!(debug_assertions) { Ir::verify_after } else { |_, _: &Ir| () };
        self.run(Pass::between(first, last), |_| schedule, hook)
    }
}

impl fmt::Display for Ir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ir::Stencil(checked) => checked.module.fmt(f),
            Ir::Scheduled(all) => all.iter().try_for_each(|it| it.fmt(f)),
            Ir::Loops(kernels) => kernels.iter().try_for_each(|it| it.fmt(f)),
        }
    }
}

/// Fixes the meaning of a verified module, or says why it has none.
pub fn check(module: &Module) -> Outcome<Checked> {
    let ir = Ir::new(module.clone(), Target::default());
    match ir.through(Pass::Inline, Pass::Version, &Schedule::default())? {
        Ir::Stencil(checked) => Ok(checked),
        _ => unreachable!("these passes keep the stencil IR"),
    }
}

impl Checked {
    /// The same entries for a GPU, with only the warnings that this adds.
    pub fn on_gpu(&self) -> Checked {
        let warnings = distinct(self.module.functions.iter().flat_map(passes::device_maths));
        Checked { warnings, target: self.target.on_gpu(), ..self.clone() }
    }

    /// Takes one entry, by its index, down to the loop IR.
    pub fn kernel(&self, index: usize, schedule: &Schedule) -> Kernel {
        match self.entry_after(Pass::Unswitch, index, schedule) {
            Ir::Loops(mut kernels) => kernels.remove(0),
            _ => unreachable!("the last pass gives loops"),
        }
    }

    /// Takes every entry down to the loop IR, with the same choices.
    pub fn kernels(&self, schedule: &Schedule) -> Vec<Kernel> {
        (0..self.signatures.len()).map(|index| self.kernel(index, schedule)).collect()
    }

    pub fn explain(&self, index: usize, schedule: &Schedule) -> Explanation {
        let Ir::Stencil(prepared) = self.entry_after(Pass::Split, index, schedule) else {
            unreachable!("these passes keep the stencil IR")
        };
        let (entry, prepared) = (&self.module.functions[index], &prepared.module.functions[0]);
        explain::explain(entry, prepared, &self.signatures[index], schedule, &self.target)
    }

    /// One entry alone, after the passes up to `last`.
    pub fn entry_after(&self, last: Pass, index: usize, schedule: &Schedule) -> Ir {
        let functions = [self.module.functions[index].clone()].into_iter().collect();
        let alone = Checked {
            module: self.module.with_functions(functions),
            signatures: vec![self.signatures[index].clone()],
            warnings: Vec::new(),
            target: self.target,
        };
        Ir::Stencil(alone).through(Pass::Fold, last, schedule).expect("the entry has a meaning")
    }

    fn inlined(mut self) -> Outcome<Checked> {
        if self.module.is_checked {
            passes::selections_to_branches(&mut self.module);
        }
        let inlined =
            passes::inline(&self.module).map_err(|errors| distinct(errors.into_iter()))?;
        let saving = inlined.functions.into_iter().map(|entry| passes::save(&self.module, entry));
        self.module.functions = saving.collect::<Result<_, _>>().map_err(|error| vec![*error])?;
        let errors = distinct(self.module.functions.iter().flat_map(passes::races));
        if errors.is_empty() { Ok(self) } else { Err(errors) }
    }

    /// The signatures are taken here, so that the halo a stencil asks for is never optimised.
    /// Checks come after that, and before versioning adds reads that the source does not make.
    fn with_extents(mut self) -> Outcome<Checked> {
        self.module.functions.iter_mut().try_for_each(passes::infer_extents)?;
        self.warnings = distinct(self.module.functions.iter().flat_map(passes::lint));
        let signature = |entry| Signature::of(&self.module, entry);
        self.signatures = self.module.functions.iter().map(signature).collect::<Outcome<_>>()?;
        if self.module.is_checked {
            let entries = std::mem::take(&mut self.module.functions).into_iter();
            let checked =
                entries.zip(&mut self.signatures).map(|(entry, it)| passes::add_checks(entry, it));
            self.module.functions = checked.collect();
        }
        Ok(self)
    }

    fn versioned(mut self) -> Outcome<Checked> {
        self.module.functions.iter_mut().try_for_each(passes::version).map(|()| self)
    }

    fn optimised<'a>(
        mut self,
        pass: fn(&mut Function),
        schedule_of: impl Fn(&str) -> &'a Schedule,
    ) -> Ir {
        self.module.functions.iter_mut().filter(|it| !schedule_of(&it.name).plain).for_each(pass);
        Ir::Stencil(self)
    }

    fn all_scheduled<'a>(self, schedule_of: impl Fn(&str) -> &'a Schedule) -> Ir {
        let one = |(entry, signature): (&Function, _)| {
            schedule::schedule(entry, signature, schedule_of(&entry.name), &self.target)
        };
        Ir::Scheduled(self.module.functions.iter().zip(&self.signatures).map(one).collect())
    }
}

fn each(mut kernels: Vec<Kernel>, pass: fn(&mut Kernel)) -> Ir {
    kernels.iter_mut().for_each(pass);
    Ir::Loops(kernels)
}

/// A fault in shared code is found once for each call. Keeps the first.
fn distinct(diagnostics: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = rustc_hash::FxHashSet::default();
    diagnostics.filter(|it| seen.insert((it.code, it.primary.span))).collect()
}
