//! The functions that fill the halos that a stencil reads.

use foehn_middle::scalar::{Prim, Scalar};

use super::helpers::Helpers;
use super::prims::{self, Expr};
use super::scalars::element_type;
use super::{Interface, setup};
use crate::code::{Code, commas, emit};
use crate::names::Scope;

/// Also returns the name of the parameter that holds the boundaries.
fn prototype(interface @ Interface { name, fields, .. }: &Interface) -> (String, String) {
    let along = Scope::with(fields.iter().map(String::as_str)).fresh("along");
    let fields = interface.field_params();
    let params = format!("{name}_object *self, const foehn_boundary {along}[3]{fields}");
    (format!("int {name}_fill_halos({params})"), along)
}

pub fn declare(code: &mut Code, interface: &Interface) {
    emit!(
        code,
        "\n/* Fills the halos that a run reads, with a boundary for each of i, j and k. A null field is left out. */"
    );
    emit!(code, "{};", prototype(interface).0);
}

/// `params` is the length of the table of fields and the table, as arguments.
pub fn define(code: &mut Code, helpers: &mut Helpers, interface: &Interface, params: &str) {
    let Interface { signature, name, fields, .. } = interface;
    let count = fields.len().max(1);
    emit!(code, "\n/* For wrappers. */\n#ifdef __cplusplus\nextern \"C\"\n#endif");
    emit!(
        code,
        "int foehn_{name}_fill({name}_object *self, const foehn_boundary *along, {}) {{",
        interface.arrays()
    );
    emit!(code, "foehn_halo halos[{count}] = {{");
    for (index, field) in signature.fields.iter_enumerated() {
        let halo = signature.read_halo(index);
        let [low, high] = [-halo.low, halo.high].map(|it| commas(it.0.map(|n| n.to_string())));
        let (is_column, convert) =
            (signature.reads_column(index), converter(helpers, field.element));
        emit!(code, "{{{{{low}}}, {{{high}}}, {is_column}, {convert}}},");
    }
    if fields.is_empty() {
        emit!(code, "{{{{0}}, {{0}}, false, NULL}},");
    }
    emit!(code, "}};");
    emit!(code, "foehn_view views[{count}];");
    emit!(code, "memset(views, 0, sizeof views);");
    emit!(code, "if (!self) return FOEHN_NO_MEMORY;");
    emit!(code, "foehn_core *const core = &self->core;");
    emit!(code, "if (core->broken) return core->broken;");
    setup::check_dims(code, signature, |at| format!("fields[{at}].type && "));
    emit!(code, "return foehn_fill_halos(core, along, {params}, halos, fields, views);");
    emit!(code, "}}\n");

    let (prototype, along) = prototype(interface);
    emit!(code, "{prototype} {{");
    emit!(code, "foehn_field fields[{count}];");
    emit!(code, "memset(fields, 0, sizeof fields);");
    for (at, field) in fields.iter().enumerate() {
        emit!(code, "if ({field}) fields[{at}] = *{field};");
    }
    let and_dims = interface.gather_dims(code);
    emit!(code, "return foehn_{name}_fill(self, {along}, fields{and_dims});");
    emit!(code, "}}");
}

/// A function that stores a double in a cell, converted as a stencil would convert it.
fn converter(helpers: &mut Helpers, ty: Scalar) -> String {
    helpers.require(format!("foehn_convert_to_{ty}"), |helpers, name| {
        let mut cast = |value, from, to| prims::scalar(helpers, Prim::Cast, &[from], to, &[value]);
        let value = match (Expr::atom("value"), ty) {
            (value, Scalar::F64) => value,
            (value, Scalar::F16) => {
                let single = cast(value, Scalar::F64, Scalar::F32);
                cast(single, Scalar::F32, ty)
            }
            (value, _) => cast(value, Scalar::F64, ty),
        };
        format!(
            "FOEHN_STATIC void {name}(double value, void *cell) {{ const {} x = {}; memcpy(cell, &x, sizeof x); }}\n",
            element_type(ty),
            value.text
        )
    })
}
