//! Prints an [`Explanation`](foehn_middle::explain::Explanation) as text, and draws it.

mod kernels;
mod layout;
mod svg;
mod text;

pub use kernels::kernels;
pub use svg::svg;
pub use text::text;
