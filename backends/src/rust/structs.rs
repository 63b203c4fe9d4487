//! The structs of parameters. A module inside a function cannot name that function's items, so
//! they stand in a module of their own, with the modules of their stencils inside it.

use foehn_middle::interface::{Member, Struct};

use super::{Writer, names};

/// The name of that module, if there are any structs.
pub fn module(structs: &[Struct]) -> Option<String> {
    structs.first().map(|first| format!("__foehn_struct_{}", first.name))
}

/// Exports the structs and declares them, and leaves their module open.
pub fn open(out: &mut Writer, module: &str, structs: &[Struct], krate: &str) {
    for Struct { name, visibility, .. } in structs {
        out.line("#[allow(unused_imports)]");
        out.line(format!("{visibility} use {module}::{};", names::member(name)).trim_start());
    }
    out.line("");
    out.line("#[allow(dead_code, non_snake_case, unreachable_pub, unused_imports)]");
    out.line("#[allow(clippy::all, clippy::nursery, clippy::pedantic, clippy::restriction)]");
    out.open(format!("mod {module} {{"));
    out.line("// For what the attributes name.");
    out.line("use super::*;");
    out.line("use ::core::primitive::{bool, f32, f64, i8, i16, i32, i64};");
    out.line(format!("use {krate}::__private;"));
    for Struct { name, attributes, float, members, .. } in structs {
        out.line("");
        attributes.iter().for_each(|attribute| out.line(attribute));
        let generics = float.as_ref().map(|float| format!("<{float}>")).unwrap_or_default();
        out.open(format!("pub struct {}{generics} {{", names::member(name)));
        for Member { name, attributes, visibility, ty } in members {
            attributes.iter().for_each(|attribute| out.line(attribute));
            out.line(format!("{} {}: {ty},", from_within(visibility), names::member(name)));
        }
        out.close("}");
    }
}

/// The same visibility, written one module further in.
fn from_within(visibility: &str) -> String {
    let scope = match visibility.strip_prefix("pub(") {
        Some(scope) => scope.trim_start_matches("in ").trim_end_matches(')').replace(' ', ""),
        None if visibility.is_empty() => "self".into(),
        None => return visibility.into(),
    };
    match scope.split("::").next() {
        Some("self") => format!("pub(in super{})", &scope["self".len()..]),
        Some("super") => format!("pub(in super::{scope})"),
        _ => visibility.into(),
    }
}
