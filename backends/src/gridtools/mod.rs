//! `STEM.hpp`: a C++17 class for each stencil, which runs on GridTools 2 data stores and SIDs.

use foehn_middle::signature::Signature;

use crate::c::{self, Interface};
use crate::code::{Code, banner, commas, emit, harmless};
use crate::names::{self, Scope};

/// The wrapper around the C in `header`.
pub fn wrapper(stem: &str, header: &str, signatures: &[Signature]) -> String {
    let interfaces = c::interfaces(signatures.iter());
    let guard = c::include_guard(stem, &interfaces, "HPP");
    let mut code = Code::default();
    emit!(code, "// {}\n#ifndef {guard}\n#define {guard}\n\n#include \"{header}\"\n", banner(stem));
    code.verbatim(include_str!("support.hpp"));
    code.verbatim("\nnamespace foehn_generated {\n");
    interfaces.iter().for_each(|interface| class(&mut code, interface));
    code.verbatim("\n}  // namespace foehn_generated\n#endif\n");
    code.finish()
}

fn class(code: &mut Code, interface: &Interface) {
    let Interface { signature, name, .. } = interface;
    // A class cannot share its name with a member function.
    let accessed = name.strip_prefix("set_").or(name.strip_prefix("get_"));
    let is_member = name == "run" || interface.scalars.iter().any(|it| Some(&**it) == accessed);
    let class =
        if names::is_c_keyword(name) || is_member { format!("{name}_") } else { name.clone() };
    emit!(
        code,
        "\n/// The stencil `{}` on one domain. It owns its temporaries and its scalars.",
        harmless(&signature.name)
    );
    emit!(code, "class {class} {{");
    code.verbatim(" public:\n");
    emit!(
        code,
        "/// Takes a foehn::domain. Throws std::invalid_argument if it has no points or memory runs out."
    );
    emit!(
        code,
        "explicit {class}(const ::foehn_domain& domain) : foehn_domain_(domain), foehn_self_(::{name}_create(&domain), &::{name}_destroy) {{"
    );
    emit!(code, "::foehn::detail::check(::{name}_error(foehn_self_.get()));");
    emit!(code, "}}");
    for (scalar, member) in signature.scalars.iter().zip(&interface.scalars) {
        let ty = c::scalar_type(scalar.initial.ty());
        code.gap();
        emit!(
            code,
            "void set_{member}({ty} value) {{ ::{name}_set_{member}(foehn_self_.get(), value); }}"
        );
        emit!(
            code,
            "{ty} get_{member}() const {{ return ::{name}_get_{member}(foehn_self_.get()); }}"
        );
    }
    code.gap();
    run(code, interface);
    code.verbatim("\n private:\n");
    emit!(code, "::foehn_domain foehn_domain_;");
    emit!(code, "::std::unique_ptr<::{name}_object, void (*)(::{name}_object*)> foehn_self_;");
    emit!(code, "}};");
}

fn run(code: &mut Code, interface: &Interface) {
    let Interface { signature, name, fields, .. } = interface;
    let mut scope = Scope::with(fields.iter().map(String::as_str).chain([name.as_str()]));
    let types: Vec<_> =
        (0..fields.len()).map(|index| scope.fresh(&format!("Sid{index}"))).collect();
    emit!(
        code,
        "/// Throws std::invalid_argument, before writing anything, if a field does not suit the stencil."
    );
    for (index, field) in fields.iter().enumerate() {
        emit!(code, "///   {field}: {}", c::describe_field(signature, index));
    }
    if !fields.is_empty() {
        emit!(code, "template <{}>", commas(types.iter().map(|ty| format!("class {ty}"))));
    }
    emit!(
        code,
        "void run({}) {{",
        commas(types.iter().zip(fields).map(|(ty, field)| format!("{ty}&& {field}")))
    );
    let mut described = Vec::new();
    for (index, (field, ty)) in signature.fields.iter().zip(&types).enumerate() {
        let (shown, element) = (harmless(&field.name), c::scalar_type(field.element));
        emit!(
            code,
            "static_assert(::foehn::detail::holds<{ty}, {element}>, \"field `{shown}` must be a SID over {element} in memory\");"
        );
        if signature.writes(index) {
            emit!(
                code,
                "static_assert(::foehn::detail::is_writable<{ty}>, \"field `{shown}` is written, so it cannot be const\");"
            );
        }
        let (axes, tag) =
            (commas(field.axes.0.map(|has| has.to_string())), c::type_tag(field.element));
        described.push(format!(
            "::foehn::detail::describe<{axes}>({}, {tag}, foehn_domain_, \"{shown}\"),",
            fields[index]
        ));
    }
    if !fields.is_empty() {
        emit!(code, "const ::foehn_field fields[] = {{");
        described.iter().for_each(|line| code.line(line));
        emit!(code, "}};");
    }
    emit!(
        code,
        "::{name}_run_fields(foehn_self_.get(), {});",
        if fields.is_empty() { "nullptr" } else { "fields" }
    );
    emit!(code, "::foehn::detail::check(::{name}_error(foehn_self_.get()));");
    emit!(code, "}}");
}
