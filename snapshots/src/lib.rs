//! What the snapshot tests share. `INSTA_UPDATE=always cargo test -p foehn-snapshots` refreshes them.

use std::path::{Path, PathBuf};

/// A path in the repository.
pub fn path(from_root: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("the crate is in a folder")
        .join(from_root)
}

/// The stencils' own part of a C file, without the fixed text that every file starts with.
pub fn own_part(c: &str) -> &str {
    &c[c.find("/* ---- ").expect("a stencil starts with a rule")..]
}
