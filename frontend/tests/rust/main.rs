//! The `stencil!` language, held to plain Rust by the interpreter.

mod compound;
mod dimensions;
mod harness;
mod levels;
mod loops;
mod meaning;
mod refusals;
mod warnings;

use foehn_frontend::rust::{Stencils, parse_file};
use foehn_middle::source::Sources;
use foehn_middle::{pipeline, stencil};

/// Reads a block, and adds the errors that the middle end finds.
fn read(body: &str) -> (Stencils, Sources) {
    let mut sources = Sources::default();
    let file = sources.add("test.rs", format!("stencil! {{\n{body}\n}}"));
    let mut stencils = parse_file(&sources, file);
    if stencils.diagnostics.is_empty() {
        assert_eq!(stencil::verify(&stencils.module), [], "{}", stencils.module);
        stencils.diagnostics = pipeline::check(&stencils.module).err().unwrap_or_default();
    }
    (stencils, sources)
}
