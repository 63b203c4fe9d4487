//! Running stencils: through the C compiler or the interpreter, on users' data or on random data.

pub mod bench;
mod capacity;
mod comparison;
mod compiler;
pub mod cuda;
mod engine;
mod memory;
mod native;
pub mod netcdf;
pub mod npy;
pub mod npz;
mod objects;
mod pages;
pub mod roofline;
mod trial;
pub mod tune;
pub mod verify;

pub use capacity::exceeds_memory;
pub use compiler::Compiler;
pub use engine::Engine;
pub use memory::{Arrangement, Memory};
pub use native::{Instance, Library, load};
use pages::Pages;
pub use trial::Trial;
