//! The passes on the stencil IR, one a file. [`crate::pipeline`] puts them in order.

mod checks;
mod extents;
pub(crate) mod fold;
mod inline;
mod lint;
mod own_writes;
mod races;
mod save;
mod split;
mod version;

pub use checks::{add_checks, selections_to_branches};
pub use extents::infer_extents;
pub use fold::fold;
pub use inline::inline;
pub use lint::{device_maths, lint};
pub use races::races;
pub use save::{savable, save};
pub use split::split;
pub use version::version;
