//! The `--config` file, which turns globals into constants.

use std::path::Path;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::findings::{Findings, suggest};
use super::json::{Document, Json, Kind};
use super::tree::{Global, GlobalValue};

pub fn apply(
    path: &Path,
    globals: &mut [Global],
    files: &mut Files,
    findings: &mut Findings,
) -> Option<()> {
    let file = files.read(path, Span::NONE, findings)?;
    let document = match Document::parse(file, files.text(file)) {
        Ok(document) => document,
        Err((span, expected)) => {
            return findings.error(
                Code::InvalidConfig,
                span,
                format!("not JSON: expected {expected}"),
            );
        }
    };
    let root = document.root();
    let section = root.entries().and_then(|keys| keys.filter(|key| key.0 == "globals").last());
    let Some(values) = section.and_then(|(_, section)| section.entries()) else {
        let error =
            Diagnostic::error(Code::InvalidConfig, root.span(), "no object named \"globals\"");
        return findings.refuse(error.help(r#"a config file reads `{"globals": {"order": 4}}`"#));
    };
    let values: Vec<_> = values.collect();
    // One file may serve several sources, so a name that this one lacks is no error.
    let known: FxHashSet<_> = globals.iter().map(|global| global.name.as_str()).collect();
    for (name, json) in values.iter().filter(|(name, _)| !known.contains(name)) {
        let message = format!("there is no global `{}` to set", name.escape_debug());
        let warning = Diagnostic::warning(Code::UnknownGlobal, json.key_span(), message);
        findings.add(suggest(warning, name, known.iter().copied()));
    }
    let values: FxHashMap<_, _> = values.into_iter().collect();
    for global in globals {
        let Some(&json) = values.get(global.name.as_str()) else { continue };
        match convert(json, &global.value) {
            Ok(value) => (global.value, global.is_fixed) = (value, true),
            Err(expected) => {
                let message = format!("`{}` takes {expected}", global.name);
                let error = Diagnostic::error(Code::InvalidConfig, json.span(), message);
                findings.add(error.related(global.span, "declared here"));
            }
        }
    }
    Some(())
}

/// Fails with what would have fitted.
fn convert(json: Json, declared: &GlobalValue) -> Result<GlobalValue, &'static str> {
    let GlobalValue::Scalar(declared) = declared else {
        return json.as_str().map(|text| GlobalValue::String(text.into())).ok_or("a string");
    };
    let constant = match (declared.ty(), json.kind()) {
        (Scalar::I1, Kind::Bool(value)) => Constant::bool(*value),
        (Scalar::I1, _) => return Err("`true` or `false`"),
        (Scalar::I32, Kind::Number(text)) => {
            let exact = Constant::parse(Scalar::F64, text);
            let exact = exact.filter(|value| value.cast(Scalar::I32).as_f64() == value.as_f64());
            exact.ok_or("an integer of 32 bits")?.cast(Scalar::I32)
        }
        (Scalar::I32, _) => return Err("an integer"),
        (ty, Kind::Number(text)) => Constant::parse(ty, text).ok_or("a number")?,
        _ => return Err("a number"),
    };
    Ok(GlobalValue::Scalar(constant))
}
