//! The messages for faults in gtclang source, SIR and config files.
//!
//! Each file in `diagnostics/` holds cases. One starts with `=== CODE: title`, which names the
//! first diagnostic that it must draw, and goes on with `main.cpp`. `--- NAME` starts another file.
//! `REGION { ... }` is short for a stencil with the fields `a` and `b` and one region.

use std::collections::BTreeSet;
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
                diagnostics.first().map(|first| first.code),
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

/// All Rust in the `src` folders below this one.
fn source_code(folder: &Path, is_source: bool) -> String {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_dir() && (is_source || name == "src" || path.join("Cargo.toml").exists()) {
            source_code(&path, is_source || name == "src")
        } else if is_source && name.ends_with(".rs") {
            fs::read_to_string(&path).unwrap()
        } else {
            String::new()
        }
    };
    fs::read_dir(folder).unwrap().map(read).collect()
}

/// The words in quotes that come first in a call that makes a diagnostic.
fn codes_in(source: &str) -> BTreeSet<&str> {
    let starts =
        ["error(", "warning(", "refuse(", "refuse_with_help(", "Error::new(", "CODE: &str ="];
    let literals = starts.iter().flat_map(|start| source.split(start).skip(1));
    literals
        .filter_map(|rest| Some(rest.trim_start().strip_prefix('"')?.split_once('"')?.0))
        .filter(|code| code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'))
        .collect()
}

#[test]
fn the_documented_codes_are_those_of_the_source() {
    let page = fs::read_to_string(path("docs/diagnostics.md")).unwrap();
    let (_, tables) = page.split_once("## Warnings").unwrap();
    let documented: BTreeSet<_> = tables
        .lines()
        .filter_map(|row| Some(row.strip_prefix("| `")?.split_once('`')?.0))
        .collect();
    let source = source_code(&path(""), false);
    let (used, none) = (codes_in(&source), Vec::<&&str>::new());
    assert_eq!(Vec::from_iter(used.difference(&documented)), none, "not documented");
    assert_eq!(Vec::from_iter(documented.difference(&used)), none, "not in the source");
}
