//! What a checked stencil adds to its object: room for the report, and the words for each fault.

use foehn_middle::checks::{Checks, Slot};
use foehn_middle::loops::Kernel;
use foehn_middle::source::Sources;

use crate::code::{Code, emit};

/// The most that a number takes in a message.
const NUMBER_BYTES: usize = 24;

/// The bytes that an object needs for its message.
pub fn message_bytes(kernels: &[Kernel], sources: &Sources) -> usize {
    let sites =
        kernels.iter().filter_map(|it| it.signature.checks.as_ref()).flat_map(|it| &it.sites);
    sites
        .map(|site| site.template(sources).len() + Slot::ALL.len() * NUMBER_BYTES)
        .fold(256, usize::max)
}

/// Defines `foehn_NAME_faults`. Its first text stands for no fault.
pub fn table(code: &mut Code, name: &str, checks: &Checks, sources: &Sources) {
    code.verbatim(&format!("\nstatic const char *const foehn_{name}_faults[] = {{\n  \"\",\n"));
    for site in &checks.sites {
        code.verbatim(&format!("  \"{}\",\n", escaped(&site.template(sources))));
    }
    code.verbatim("};\n");
}

/// Gives the report its view, which follows those of the fields.
pub fn bind(code: &mut Code, fields: usize) {
    emit!(code, "double report[{}] = {{0}};", Slot::ALL.len());
    emit!(code, "views[{fields}].origin = report, views[{fields}].stride[3] = 1;");
}

/// For a string literal, with no trigraph.
fn escaped(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b'\n' => "\\n".into(),
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(byte).collect()
}
