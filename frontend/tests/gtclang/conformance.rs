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
                Read { offset, .. } | Write { offset, .. } => format!("{offset:?}"),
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

#[test]
fn every_case_survives_being_saved_as_sir() {
    for case in conformance("cases") {
        let (module, text) = saved(&case.join("stencil.cpp"));
        serde_json::from_str::<serde_json::Value>(&text).unwrap();
        let reread = named("main.sir", text).module();
        assert_eq!(skeleton(&reread), skeleton(&module), "{case:?}");
    }
}
