//! Running tensor programs on users' files.

mod data;
pub mod explore;
mod files;
mod market;
mod native;
mod numpy;
mod text;

pub use data::{Content, Data, Inputs};
pub use files::{FileType, read};
pub use native::{Instance, Library, files, link_flags};
