//! What the wrappers look like. The end-to-end tests show that they work.

use foehn_backends::c;
use foehn_driver::outputs::{self, Wrapper};
use foehn_driver::{Program, SourceOptions};
use foehn_snapshots::path;

/// The generated file with this ending, from `start` on, which leaves out the fixed text.
fn generated(ending: &str, start: &str) -> String {
    let program =
        Program::load(&path("examples/mpi/transport.cpp"), &SourceOptions::default()).unwrap();
    let wrappers = [Wrapper::GridTools, Wrapper::Fortran, Wrapper::Mpi, Wrapper::Python];
    let files = outputs::generate(&program, &wrappers, c::Options::default()).unwrap();
    let file =
        files.into_iter().find(|it| it.path.ends_with(format!("transport{ending}"))).unwrap();
    let text = String::from_utf8(file.content).unwrap();
    text[text.find(start).unwrap()..].to_owned()
}

#[test]
fn gridtools() {
    insta::assert_snapshot!(generated(".hpp", "namespace foehn_generated"));
}

#[test]
fn python() {
    insta::assert_snapshot!(generated(".py", "_LIBRARY = "));
}

#[test]
fn fortran() {
    insta::assert_snapshot!(generated("_mod.f90", ""));
}

#[test]
fn mpi_header() {
    insta::assert_snapshot!(generated("_mpi.h", ""));
}

#[test]
fn mpi_source() {
    insta::assert_snapshot!(generated("_mpi.c", "/* ---- "));
}
