//! `STEM.py`: a Python class for each stencil, which runs on NumPy arrays without copies.

use std::collections::HashSet;

use foehn_middle::geometry::Axis;
use foehn_middle::scalar::Scalar;
use foehn_middle::signature::{ScalarParam, Signature};

use crate::c::{self, Interface};
use crate::code::{banner, commas, harmless};
use crate::names::{Scope, ascii, stencil_names};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// What the module's own code needs at its top level.
const BUILTINS: &str = "KeyError MemoryError RuntimeError TypeError ValueError all any bool bytes dict enumerate \
    float hasattr int isinstance len list object range str tuple type zip";

/// The module that loads `library` from its own folder.
pub fn module(stem: &str, library: &str, signatures: &[Signature]) -> String {
    module_of(stem, library, "", &c::interfaces(signatures.iter()))
}

/// The same for a GPU. Its classes have the same names.
pub fn cuda_module(stem: &str, library: &str, signatures: &[Signature]) -> String {
    let (_imports, device) =
        include_str!("device.py").split_once("for a GPU.\n").expect("it says so");
    module_of(stem, library, device, &c::cuda::interfaces(signatures.iter()))
}

fn module_of(stem: &str, library: &str, device: &str, interfaces: &[Interface]) -> String {
    let mut text =
        format!("\"\"\"{}\"\"\"\n\n{}{device}", banner(stem), include_str!("runtime.py"));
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
    let names = stencil_names(interfaces.iter().map(|it| it.signature));
    let classes = Scope::default()
        .respell(names.iter().map(String::as_str), |name| identifier(name, BUILTINS));
    text.extend(classes.iter().zip(interfaces).map(|(name, interface)| class(name, interface)));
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
    ["bool", "int16", "int32", "int64", "float16", "float32", "float64", "int8"][ty as usize]
}

fn hint(ty: Scalar) -> &'static str {
    match ty {
        Scalar::I1 => "bool",
        _ if ty.is_float() => "float",
        _ => "int",
    }
}

fn truth(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

fn class(class: &str, interface: &Interface) -> String {
    let Interface { signature, name, .. } = interface;
    let base = if interface.is_cuda { "_StencilOnGpu" } else { "_Stencil" };
    let mut scope = Scope::default();
    let spell = |name: &str| identifier(name, "self");
    let fields = scope.respell(signature.fields.iter().map(|it| it.name.as_str()), spell);
    let scalars = scope.respell(signature.scalars.iter().map(|it| it.name.as_str()), spell);
    format!(
        r#"

class {class}({base}):
    """The stencil `{}` on one domain."""

    _library = _LIBRARY
    _name = "{name}"
{}{}{}{}"#,
        harmless(&signature.name),
        tables(interface),
        run(signature, &fields, &scalars),
        if interface.is_cuda { String::new() } else { fill_halos(signature, &fields) },
        accessors(interface)
    )
}

fn tables(Interface { signature, scalars, .. }: &Interface) -> String {
    let mut text = String::from("    _fields = (\n");
    for (index, field) in signature.fields.iter_enumerated() {
        let (shown, dtype, axes) = (harmless(&field.name), dtype(field.element), field.axes);
        let (is_written, halo) = (truth(signature.writes(index)), signature.read_halo(index));
        let has_halo = |&axis: &Axis| {
            halo.growth(axis) > 0 || axis == Axis::K && signature.reads_column(index)
        };
        let with_halo: String = axes.iter().filter(has_halo).map(Axis::name).collect();
        let lengths = field.dims.iter().map(|it| it.map_or("None".into(), |it| it.to_string()));
        let dims = match Vec::from_iter(lengths) {
            lengths if lengths.is_empty() => String::new(),
            lengths => format!(", {}", tuple(&lengths)),
        };
        text += &format!(
            "        _Field(\"{shown}\", \"{dtype}\", \"{axes}\", {is_written}, \"{with_halo}\"{dims}),\n"
        );
    }
    if !scalars.is_empty() {
        text += "    )\n    _scalars = (\n";
    }
    for (scalar, member) in signature.scalars.iter().zip(scalars) {
        let (dtype, is_expected) = (dtype(scalar.initial.ty()), truth(scalar.is_expected));
        text += &format!("        _Scalar(\"{member}\", \"{dtype}\", {is_expected}),\n");
    }
    text + "    )\n"
}

/// Lets callers use the names that Python's syntax refuses. The first to bear a name keeps it.
fn decorator<'a>(names: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    let mut taken = HashSet::new();
    let names: Vec<_> = names.filter(|(name, _)| taken.insert(*name)).collect();
    let is_free = |name: &String| names.iter().all(|(_, param)| *param != name);
    let renamed = names.iter().filter(|(name, _)| is_free(name));
    match commas(renamed.map(|(name, param)| format!("\"{}\": \"{param}\"", harmless(name)))) {
        pairs if pairs.is_empty() => pairs,
        pairs => format!("    @_also_named({{{pairs}}})\n"),
    }
}

fn tuple(names: &[String]) -> String {
    format!("({}{})", commas(names), if names.len() == 1 { "," } else { "" })
}

fn run(signature: &Signature, fields: &[String], scalars: &[String]) -> String {
    let (mut params, mut docs) = (String::new(), String::new());
    for (index, param) in signature.fields.indices().zip(fields) {
        params += &format!(", {param}: _Array");
        docs += &format!("        {param}: {}\n", c::describe_field(signature, index));
    }
    let mut arguments = tuple(fields);
    if !scalars.is_empty() {
        params += ", *";
        docs += "\n        A scalar that is given keeps its value for the runs that follow.\n";
        arguments += &format!(", {}", tuple(scalars));
    }
    for (scalar, param) in signature.scalars.iter().zip(scalars) {
        params += &format!(", {param}: {} | None = None", hint(scalar.initial.ty()));
    }
    let names = signature.fields.iter().map(|it| &it.name);
    let names = names.chain(signature.scalars.iter().map(|it| &it.name));
    let decorator = decorator(names.zip(fields.iter().chain(scalars)));
    format!(
        r#"
{decorator}    def run(self{params}) -> None:
        """Runs once, in place, on arrays indexed [i, j, k].

{docs}        """
        self._run_on({arguments})
"#
    )
}

fn fill_halos(signature: &Signature, fields: &[String]) -> String {
    let params: String = fields.iter().map(|it| format!(", {it}: _Array | None = None")).collect();
    let decorator = decorator(signature.fields.iter().map(|it| &it.name).zip(fields));
    format!(
        r#"
{decorator}    def fill_halos(self, _boundary: _Boundaries, /{params}) -> None:
        """Fills the halos that a run reads, in the fields that are given.

        A boundary is "periodic", "zero_gradient", "keep" or a number. Give one for both i and j,
        or a tuple with one for each axis.
        """
        self._fill(_boundary, {})
"#,
        tuple(fields)
    )
}

fn accessors(Interface { signature, scalars, .. }: &Interface) -> String {
    let both = |(at, (scalar, member)): (usize, (&ScalarParam, _))| {
        let (initial, hint) = (scalar.initial, hint(scalar.initial.ty()));
        format!(
            r#"
    def set_{member}(self, value: {hint}) -> None:
        """Sets `{member}`, which starts as {initial}, for the runs that follow."""
        self._set({at}, value)

    def get_{member}(self) -> {hint}:
        """The value of `{member}` now."""
        return {hint}(self._get({at}))
"#
        )
    };
    signature.scalars.iter().zip(scalars).enumerate().map(both).collect()
}
