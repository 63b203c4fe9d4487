//! Running tensor programs on users' files.

mod data;
pub mod explore;
mod files;
mod inputs;
mod native;

pub use data::{Content, Data};
pub use files::{FileType, read};
pub use inputs::Inputs;
pub use native::{Instance, Library, files, link_flags};
