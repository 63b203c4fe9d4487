//! The values of the conformance cases are checked through the CLI. Here they go through SIR.

use foehn_frontend::gtclang::Options;
use foehn_frontend::sir;
use foehn_middle::stencil::{self, Module};

use crate::harness::*;

fn saved(path: &std::path::Path) -> (Module, String) {
    let (translation, sources) = translate(path, &Options::default());
    let text = sir::write(&translation, "stencil.cpp", &sources).unwrap();
    (translation.module.unwrap(), text)
}

/// The operations that do something, without the names and conversions that SIR may change.
fn skeleton(module: &Module) -> Vec<String> {
    let mut lines = Vec::new();
    for function in &module.functions {
        stencil::walk(&function.body, &mut |op| {
            use stencil::OpKind::*;
            lines.push(match &op.kind {
                Read(place) | Write(place, _) => format!("{:?}", place.offset),
                Region(region) => format!("{:?}", (region.direction, region.levels, region.window)),
                Call { callee, arguments } => format!("{callee:?} {}", arguments.len()),
                Statement(_) | If { .. } | Fence | Temp => {
                    format!("{:?}", std::mem::discriminant(&op.kind))
                }
                _ => return,
            });
        });
    }
    lines
}

fn saved_as_binary(path: &std::path::Path) -> Vec<u8> {
    let (translation, sources) = translate(path, &Options::default());
    sir::write_binary(&translation, "stencil.cpp", &sources).unwrap()
}

#[test]
fn binary_sir_that_is_cut_short_or_damaged_does_no_harm() {
    let program = region(
        "stencil_function f { offset o; storage q; Do { return q[o]; } };",
        "a = f(i - 1, x);",
    );
    let bytes = saved_as_binary(&program.main);
    named("main.sir", &bytes).run().gives("a", |p| p.at(-1, 0, 0).x());
    assert_eq!(named("main.sir", &bytes[..bytes.len() - 1]).errors(), ["unreadable-file"]);
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        let file = named("main.sir", damaged);
        translate(&file.main, &file.options);
    }
}

#[test]
fn every_case_survives_being_saved_as_sir() {
    for case in conformance("cases") {
        let (module, text) = saved(&case.join("stencil.cpp"));
        serde_json::from_str::<serde_json::Value>(&text).unwrap();
        let reread = named("main.sir", text).module();
        assert_eq!(skeleton(&reread), skeleton(&module), "{case:?}");
        let binary = named("main.sir", saved_as_binary(&case.join("stencil.cpp"))).module();
        assert_eq!(binary.to_string(), reread.to_string(), "{case:?}");
    }
}
