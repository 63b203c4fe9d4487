//! Holds the manual to the enum of diagnostic codes, and the enum to the released names.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::{env, fs};

use foehn_middle::diagnostic::Code;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/diagnostics.md");

const RELEASED: &str = "
    ambiguous-feedback ambiguous-name argument-count argument-kind assigned-twice bad-expansion
    bad-format bad-index bad-input bad-offset bad-range bad-reduction c-compiler computed-level
    coupled-columns directive duplicate-name error-directive extern-call field-outside-region
    file-scope-variable hidden-field ignored-option illegal-script impossible-sketch impure-call
    include-not-found inert-boundary-condition invalid-assignment invalid-boundary-condition
    invalid-config invalid-equations invalid-index invalid-ir invalid-level invalid-literal
    invalid-member invalid-overload invalid-sir invalid-type io limit local-at-offset
    macro-arguments max-halo misfit mismatch misplaced misplaced-block misplaced-pragma
    misplaced-return misplaced-statement missing-axis missing-do missing-return missing-value
    no-isl no-library no-openmp no-overload no-region no-stencil no-sweep not-affine not-constant
    not-distributable not-equations not-yet-computed offset-on-scalar offset-on-variable
    out-of-range outside-sweep race read-only recursion reserved-name shared-cell stale-schedule
    syntax too-hard type-mismatch undeclared-name unknown-name unknown-pragma unknown-stencil
    unknown-tensor unknown-type unreadable-file unstructured-grid unsupported unsupported-backend
    unsupported-function unsupported-syntax unused-field unused-value unwritten-temporary usage
    vertical-write warning-directive write-at-offset write-to-value";

fn tables() -> String {
    let mut text = String::new();
    for section in Code::SECTIONS {
        writeln!(text, "\n## {}\n\n| Code | Cause |\n|---|---|", section.heading).unwrap();
        for code in section.codes {
            writeln!(text, "| `{code}` | {} |", code.cause()).unwrap();
        }
    }
    text
}

#[test]
fn the_manual_lists_the_codes() {
    let page = fs::read_to_string(PAGE).unwrap();
    let start = page.find(&format!("\n## {}\n", Code::SECTIONS[0].heading)).unwrap();
    let (introduction, documented) = page.split_at(start);
    if env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return fs::write(PAGE, format!("{introduction}{}", tables())).unwrap();
    }
    assert_eq!(documented, tables(), "run with INSTA_UPDATE=always to refresh the page");
}

#[test]
fn names_are_distinct_and_released_names_stay() {
    let mut names = BTreeSet::new();
    for code in Code::SECTIONS.iter().flat_map(|section| section.codes) {
        assert!(names.insert(code.name()), "`{code}` names two codes");
    }
    for name in RELEASED.split_whitespace() {
        assert!(names.contains(name), "`{name}` was released");
    }
}
