//! Names, types and constants as Rust spells them.

use foehn_middle::geometry::Axis;
use foehn_middle::scalar::{Constant, Scalar};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// What no binding can be called, even with `r#`.
const TAKEN: &str = "_ crate self Self super Err None Ok Some C_HEADER C_SOURCE";

/// The user's name, changed only where Rust forbids it.
pub fn identifier(name: &str) -> String {
    let mut name =
        name.replace("::", "_").replace(|c: char| c.is_ascii() && !c.is_alphanumeric(), "_");
    if name.chars().next().is_none_or(char::is_numeric) {
        name.insert(0, '_');
    }
    match &name {
        name if TAKEN.split(' ').any(|word| word == name) => format!("{name}_"),
        name if KEYWORDS.split(' ').any(|word| word == name) => format!("r#{name}"),
        _ => name,
    }
}

/// A struct or a member, whose name came from Rust and must stay as it is.
pub fn member(name: &str) -> String {
    let prefix = if KEYWORDS.split(' ').any(|word| word == name) { "r#" } else { "" };
    format!("{prefix}{name}")
}

/// `fast_waves` gives `FastWaves`.
pub fn type_name(name: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    identifier(&name.split(['_', ':']).map(capitalised).collect::<String>())
}

/// A name inside a kernel. `kind` and `index` make it unique.
pub fn numbered(name: Option<&str>, kind: char, index: usize) -> String {
    let stem: String =
        name.unwrap_or("").chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
    match stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => format!("{stem}_{kind}{index}"),
        false => format!("{kind}{index}"),
    }
}

pub fn axis(axis: Axis) -> &'static str {
    ["I", "J", "K"][axis]
}

/// In a signature.
pub fn element(ty: Scalar) -> &'static str {
    match ty {
        Scalar::I1 => "bool",
        Scalar::F16 => "rt::f16",
        _ => ty.name(),
    }
}

/// In memory, as a kernel sees it.
pub fn cell(ty: Scalar) -> &'static str {
    if ty == Scalar::I1 { "u8" } else { ty.name() }
}

/// `runtime` is the prefix of the run time's names.
pub fn constant(constant: Constant, runtime: &str) -> String {
    match constant.ty() {
        Scalar::I1 => constant.to_string(),
        Scalar::F16 => format!("{runtime}f16::from_bits({:#x})", constant.to_bits()),
        ty if constant.as_f64().is_finite() => format!("{constant}_{ty}"),
        ty => format!("{ty}::from_bits({:#x})", constant.to_bits()),
    }
}
