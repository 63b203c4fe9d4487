//! Compiles tensor index notation over dense and sparse tensors. `docs/tensors.md` gives its
//! meaning. Internal to foehn: this API may change in any release.
//!
//! ```text
//! notation ──┬─> check ─> Program ─> plan ─┬─> order ─> lower ─> Nest ─┬─> print
//! attribute ─┘                             └─> library ─> Product ─────┘
//! ```
//!
//! `notation` reads the text of a program, and `attribute` a `#[tensor]` function. `source` and
//! `build` load programs from files, and `run` compiles and calls them on users' data.

pub mod attribute;
#[cfg(feature = "files")]
pub mod build;
mod check;
mod expr;
mod format;
mod function;
mod library;
mod lower;
pub mod nest;
pub mod notation;
mod order;
mod plan;
pub mod print;
mod program;
#[cfg(feature = "run")]
pub mod run;
#[cfg(feature = "files")]
mod source;

pub use check::{Assignment, Name, Reference, check};
pub use expr::Expr;
use expr::{PerRead, ReadId};
pub use format::{Format, Level, MAX_RANK};
pub use function::{Function, Passing};
pub use library::{Expansion, Product, Routine};
pub use plan::{Plan, Step, Work, plan};
pub use program::{
    Access, IndexId, IndexInfo, Program, Role, SizeId, Statement, StatementId, Tensor, TensorId,
};
#[cfg(feature = "files")]
pub use source::TensorSource;

/// The items without repeats, in the order of their first appearance.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
