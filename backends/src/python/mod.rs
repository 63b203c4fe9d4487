//! `STEM.py`: a Python class for each stencil, which runs on NumPy arrays without copies.

use foehn_middle::scalar::Scalar;
use foehn_middle::signature::Signature;

use crate::c::{self, Interface};
use crate::code::{banner, commas, harmless};
use crate::names::{Scope, ascii};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// What the module's own code needs at its top level.
const BUILTINS: &str = "KeyError MemoryError RuntimeError TypeError ValueError all any bool bytes dict enumerate \
    float hasattr int isinstance len list object range str tuple type zip";

/// The module that loads `library` from its own folder.
pub fn module(stem: &str, library: &str, signatures: &[Signature]) -> String {
    let mut text = format!("\"\"\"{}\"\"\"\n\n{}", banner(stem), include_str!("runtime.py"));
    let escaped: String = library
        .chars()
        .map(|c| {
            if harmless(&c.to_string()) == c.to_string() {
                c.to_string()
            } else {
                format!("\\U{:08x}", u32::from(c))
            }
        })
        .collect();
    text += &format!("\n\n_LIBRARY = _load(\"{escaped}\")\n");
    let interfaces = c::interfaces(signatures.iter());
    let names = interfaces.iter().map(|it| it.name.as_str());
    let classes = Scope::default().respell(names, |name| identifier(name, BUILTINS));
    text.extend(classes.iter().zip(&interfaces).map(|(name, interface)| class(name, interface)));
    text
}

/// The user's name, with `_` after it if it is a keyword or among the `taken` words.
fn identifier(name: &str, taken: &str) -> String {
    match ascii(name) {
        name if name.starts_with('_') => format!("u{name}"),
        name if KEYWORDS.split(' ').chain(taken.split(' ')).any(|word| word == name) => name + "_",
        name => name,
    }
}

fn dtype(ty: Scalar) -> &'static str {
    ["bool", "int16", "int32", "int64", "float16", "float32", "float64"][ty as usize]
}

fn class(class: &str, interface: &Interface) -> String {
    let Interface { signature, name, .. } = interface;
    let names = signature.fields.iter().map(|field| field.name.as_str());
    let spelled = Scope::default().respell(names, |name| identifier(name, "self"));
    let mut renamed = Vec::new();
    let (mut table, mut params, mut docs, mut tuple) =
        (String::new(), String::new(), String::new(), String::new());
    for ((index, field), param) in signature.fields.iter_enumerated().zip(&spelled) {
        let is_written = if signature.writes(index) { "True" } else { "False" };
        let (shown, dtype, axes) = (harmless(&field.name), dtype(field.element), field.axes);
        table += &format!("        _Field(\"{shown}\", \"{dtype}\", \"{axes}\", {is_written}),\n");
        params += &format!(", {param}: _Array");
        if *param != field.name {
            renamed.push(format!("\"{shown}\": \"{param}\""));
        }
        docs += &format!("        {param}: {}\n", c::describe_field(signature, index));
        tuple += &format!("{param}, ");
    }
    let (shown, tuple) = (harmless(&signature.name), tuple.trim_end());
    let decorator = match renamed.is_empty() {
        true => String::new(),
        false => format!("    @_also_named({{{}}})\n", commas(renamed)),
    };
    let mut text = format!(
        r#"

class {class}(_Stencil):
    """The stencil `{shown}` on one domain."""

    _library = _LIBRARY
    _name = "{name}"
    _fields = (
{table}    )

{decorator}    def run(self{params}) -> None:
        """Runs once, in place, on arrays indexed [i, j, k].

{docs}        """
        self._run_on(({tuple}))
"#
    );
    for (scalar, member) in signature.scalars.iter().zip(&interface.scalars) {
        let (ty, initial) = (scalar.initial.ty(), scalar.initial);
        let (dtype, hint) = (
            dtype(ty),
            if ty.is_float() {
                "float"
            } else if ty.is_integer() {
                "int"
            } else {
                "bool"
            },
        );
        text += &format!(
            r#"
    def set_{member}(self, value: {hint}) -> None:
        """Sets `{member}`, which starts as {initial}, for the runs that follow."""
        self._set("{member}", "{dtype}", value)

    def get_{member}(self) -> {hint}:
        """The value of `{member}` now."""
        return {hint}(self._get("{member}", "{dtype}"))
"#
        );
    }
    text
}
