//! SIR, dawn's interchange format, as protobuf JSON or binary. It holds the gtclang language, so it
//! goes through the same checks and the same lowering as C++ source.

mod binary;
mod message;
mod read;
mod schema;
mod write;

use std::path::Path;

use foehn_middle::diagnostic::Code;
use foehn_middle::source::{Sources, Span};

use crate::gtclang::check::Checker;
use crate::gtclang::files::Files;
use crate::gtclang::findings::Findings;
use crate::gtclang::json::Document;
use crate::gtclang::tree::Program;
use crate::gtclang::{Options, Translation, finish};

/// Of the options, only `config` and `precision` apply.
pub fn translate(path: &Path, options: &Options, sources: &mut Sources) -> Translation {
    let (mut files, mut findings) = (Files::new(sources), Findings::default());
    let program = check(path, options, &mut files, &mut findings);
    finish(program, options, files, findings)
}

/// The SIR of a translation that succeeded. `filename` is recorded in it.
pub fn write(translation: &Translation, filename: &str, sources: &Sources) -> Option<String> {
    Some(write::document(translation.program.as_ref()?, filename, sources))
}

/// The same in protobuf's wire format.
pub fn write_binary(
    translation: &Translation,
    filename: &str,
    sources: &Sources,
) -> Option<Vec<u8>> {
    let document = Document::parse(Span::NONE.file, &write(translation, filename, sources)?).ok();
    let encoded = document.and_then(|document| binary::encode(document.root()));
    Some(encoded.expect("what was written is JSON that follows the schema"))
}

fn check(
    path: &Path,
    options: &Options,
    files: &mut Files,
    findings: &mut Findings,
) -> Option<Program> {
    let as_json = |bytes: Vec<u8>| match binary::is_binary(&bytes) {
        true => binary::decode(bytes)
            .map(String::into_bytes)
            .map_err(|_| std::io::Error::other("it is binary SIR that is damaged or cut short")),
        // A field that starts with a line feed is a stencil in the binary form of that release.
        false if bytes.starts_with(b"\n") && bytes.contains(&0x12) => Err(std::io::Error::other(
            format!("it is binary SIR of dawn 0.0.1, and {}", schema::VERSIONS),
        )),
        false => Ok(bytes),
    };
    let file = files.read_through(path, Span::NONE, findings, as_json)?;
    let document = match Document::parse(file, files.text(file)) {
        Ok(document) => document,
        Err((span, expected)) => {
            return findings.error(
                Code::InvalidSir,
                span,
                format!("not JSON: expected {expected}"),
            );
        }
    };
    let sir = schema::check(document.root()).and_then(|()| read::sir(document.root()));
    let sir = sir.map_err(|fault| findings.add(*fault)).ok()?;
    let mut checker = Checker::new(options.precision, findings);
    sir.blocks.iter().for_each(|block| checker.block(block, false));
    for global in &mut checker.program.globals {
        global.is_fixed = sir.fixed.contains(&global.name);
    }
    Some(checker.program)
}
