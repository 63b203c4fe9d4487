//! Polyhedral schedules and sketches. Internal to foehn: this API may change in any release.
//!
//! ```text
//!                     ┌─ script ─┐
//! region ─> model ────┼─ auto ───┼─> schedule ─> storage ─> generate ─> scan
//! equations, sketch ──┴─ sketch ─┘
//! ```
//!
//! Whoever made a schedule, it is checked against the dependences before it becomes code.

mod auto;
mod dependence;
mod generate;
mod guard;
mod isl;
mod model;
mod notation;
mod private;
mod script;
mod show;
pub mod sketch;
pub mod stencil;
mod storage;
mod tree;

use foehn_middle::affine::guard::{Guard, Premises};
use foehn_middle::affine::{Region, Scan};
use foehn_middle::diagnostic::Diagnostic;
use foehn_middle::source::Span;

use crate::model::Model;
pub use crate::script::Script;

pub type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// What isl may spend on one region, unless the user says otherwise.
pub const OPERATIONS: u64 = 20_000_000;

#[derive(Clone, Copy)]
pub enum Strategy<'a> {
    /// The order of the source.
    Keep,
    Script(&'a Script),
    Auto,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub strategy: Strategy<'a>,
    pub operations: u64,
    /// Whether to describe the model and the schedule.
    pub shows: bool,
}

pub struct Outcome<T> {
    pub result: T,
    pub description: String,
}

/// Reorders the region with this number, from 1, of a file.
pub fn optimise(region: &Region, number: usize, options: Options) -> Result<Outcome<Scan>> {
    reorder(region, number, options, Target::Text)
}

/// The checks under which a region of C does what its model says.
pub fn guard(region: &Region, premises: &Premises, operations: u64) -> Result<Guard> {
    within_limit(operations, region.span, || guard::of(premises))
}

/// What a scan will be printed as.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Text,
    /// The loop IR of a stencil, on a domain with many levels or few.
    Kernel {
        is_deep: bool,
    },
}

fn reorder(
    region: &Region,
    number: usize,
    options: Options,
    target: Target,
) -> Result<Outcome<Scan>> {
    within_limit(options.operations, region.span, || {
        let is_auto = matches!(options.strategy, Strategy::Auto);
        let (parts, origins) =
            is_auto.then(|| auto::split::index_sets(region)).transpose()?.unzip();
        let region = parts.as_ref().unwrap_or(region);
        let mut model = Model::of(region)?;
        model
            .statements
            .iter_mut()
            .zip(origins.into_iter().flatten())
            .for_each(|(it, origin)| it.origin = origin);
        let source = model.source_order(region);
        let mut description = String::new();
        if options.shows {
            description = show::model(&model, region, &model.dependences(&source)?)?;
        }
        let simple = is_auto.then(|| source.clone());
        let tree = match options.strategy {
            Strategy::Keep => source,
            Strategy::Script(script) => script.apply(number, &mut model, region, source, target)?,
            Strategy::Auto => auto::schedule(&mut model, region, source, target)?,
        };

        let allocations =
            storage::allocate(&model, &tree, simple.as_deref(), target == Target::Text)?;
        if options.shows {
            description += &(show::schedule(&model, &tree) + &show::storage(&model, &allocations));
        }
        Ok(Outcome { result: generate::generate(&model, &tree, allocations)?, description })
    })
}

/// Runs work that needs isl. A failure that has no place of its own gets this one.
fn within_limit<T>(operations: u64, span: Span, work: impl FnOnce() -> Result<T>) -> Result<T> {
    isl::limited(operations, work).map_err(|mut error| {
        if error.primary.span == Span::NONE {
            error.primary.span = span;
        }
        error
    })
}
