//! The messages for faults in gtclang source, SIR and config files.
//!
//! Each file in `diagnostics/` holds cases. One starts with `=== CODE: title`, which names the
//! first diagnostic that it must draw, and goes on with `main.cpp`. `--- NAME` starts another file.
//! `REGION { ... }` is short for a stencil with the fields `a` and `b` and one region.

use std::fs;
use std::path::Path;

use foehn_driver::report::{Format, render};
use foehn_driver::{Error, Program, SourceOptions};
use foehn_snapshots::path;

const AREAS: [&str; 7] =
    ["calls", "declarations", "files", "middle", "preprocessor", "statements", "syntax"];

fn corpus(area: &str) -> String {
    fs::read_to_string(path(&format!("snapshots/tests/diagnostics/{area}.txt"))).unwrap()
}

/// Each code, title and text.
fn cases(corpus: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    corpus.split("=== ").skip(1).map(|case| {
        let (head, text) = case.split_once('\n').unwrap();
        let (code, title) = head.split_once(": ").unwrap();
        (code, title, text)
    })
}

fn expand(text: &str) -> String {
    let Some((before, body)) = text.split_once("REGION {") else { return text.to_owned() };
    format!(
        "{before}stencil s {{ storage a, b; Do {{ vertical_region(k_start, k_end) {{{} }} }};\n",
        body.trim_end()
    )
}

fn diagnose(folder: &Path, text: &str) -> Error {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).unwrap();
    for file in format!("main.cpp\n{text}").split("\n--- ") {
        let (name, contents) = file.split_once('\n').unwrap_or((file, ""));
        fs::write(folder.join(name), expand(contents)).unwrap();
    }
    let existing = |name| Some(folder.join(name)).filter(|path| path.exists());
    let options = SourceOptions { config: existing("config.json"), ..SourceOptions::default() };
    match Program::load(&existing("main.sir").unwrap_or(folder.join("main.cpp")), &options) {
        Ok(program) => match program.require_self_contained(0..program.checked.signatures.len()) {
            Ok(()) => program.source.refuse(Vec::new()),
            Err(error) => error,
        },
        Err(error) => error,
    }
}

#[test]
fn messages() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("diagnostics");
    for area in AREAS {
        let mut report = String::new();
        for (code, title, text) in cases(&corpus(area)) {
            let Error { diagnostics, sources } = diagnose(&folder, text);
            let rendered = render(&diagnostics, &sources, Format::Human { color: false });
            assert_eq!(
                diagnostics.first().map(|first| first.code.name()),
                Some(code),
                "{title}\n{rendered}"
            );
            assert!(
                diagnostics.iter().all(|one| sources.locate(one.primary.span).is_some()),
                "{title}"
            );
            report += &format!(
                "=== {title}\n{}",
                rendered.replace(&format!("{}/", folder.display()), "")
            );
        }
        insta::assert_snapshot!(area, report);
    }
}
