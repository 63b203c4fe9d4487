//! What `stencil!` expands to, which is also what `--emit rust` writes.

use foehn_backends::c;
use foehn_driver::outputs::{self, Wrapper};
use foehn_driver::run::verify::{self, Subject};
use foehn_driver::run::{Compiler, Library};
use foehn_driver::{Program, SourceOptions};
use foehn_middle::interp::Scalars;

fn load(path: &str) -> Program {
    Program::load(&foehn_snapshots::path(path), &SourceOptions::default()).unwrap()
}

#[test]
fn expansion() {
    let files = outputs::generate(
        &load("snapshots/inputs/flux.rs"),
        &[Wrapper::Rust],
        c::Options::default(),
    )
    .unwrap();
    let names: Vec<_> = files.iter().map(|file| file.path.to_str().unwrap()).collect();
    assert_eq!(names, ["flux.c", "flux.h", "flux.rs"]);
    // The C has snapshots of its own, and one stencil's loops are enough.
    let text = std::str::from_utf8(&files[2].content).unwrap();
    let text = &text[..text.rfind("    mod kernel0 {").unwrap()];
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("    const C_")).collect();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn the_c_of_a_rust_file_matches_the_interpreter() {
    for program in &["snapshots/inputs/flux.rs", "examples/columns.rs"].map(load) {
        let (kernels, sources) = (program.kernels(), &program.source.sources);
        let library =
            Library::build(&kernels, sources, c::Options::default(), &Compiler::from_env())
                .unwrap();
        for stencil in 0..kernels.len() {
            let subject = Subject {
                program,
                stencil,
                library: &library,
                kernel: stencil,
                tolerance: verify::EXACT,
            };
            subject.on_size([19, 5, 7], &Scalars::new(), 1).unwrap();
        }
    }
}
