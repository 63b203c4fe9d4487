//! `STEM.hpp`: a C++17 class for each stencil, which runs on GridTools 2 data stores and SIDs.

use foehn_middle::exchange::Exchange;
use foehn_middle::signature::Signature;

use crate::c::{self, Interface};
use crate::code::{Code, banner, commas, emit, harmless};
use crate::mpi;
use crate::names::{self, Scope};

/// The wrapper around the C in `header`: the stencils, or with an exchange for each, their MPI runners.
pub fn wrapper(
    stem: &str,
    header: &str,
    signatures: &[Signature],
    exchanges: Option<&[Exchange]>,
) -> String {
    let (interfaces, extension) = match exchanges {
        Some(_) => (mpi::interfaces(signatures), "MPI_HPP"),
        None => (c::interfaces(signatures.iter()), "HPP"),
    };
    classes(stem, header, &interfaces, extension, exchanges)
}

/// The wrapper around the CUDA in `header`.
pub fn cuda_wrapper(stem: &str, header: &str, signatures: &[Signature]) -> String {
    classes(stem, header, &c::cuda::interfaces(signatures.iter()), "HPP", None)
}

fn classes(
    stem: &str,
    header: &str,
    interfaces: &[Interface],
    extension: &str,
    exchanges: Option<&[Exchange]>,
) -> String {
    let guard = c::include_guard(stem, interfaces, extension);
    let mut code = Code::default();
    emit!(code, "// {}\n#ifndef {guard}\n#define {guard}\n\n#include \"{header}\"\n", banner(stem));
    code.verbatim(include_str!("support.hpp"));
    code.verbatim(include_str!("device.hpp"));
    if interfaces.iter().any(|it| it.signature.has_dims()) {
        code.verbatim(include_str!("dims.hpp"));
    }
    code.verbatim("\nnamespace foehn_generated {\n");
    for (index, interface) in interfaces.iter().enumerate() {
        class(&mut code, interface, exchanges.map(|all| &all[index]));
    }
    code.verbatim("\n}  // namespace foehn_generated\n#endif\n");
    code.finish()
}

fn class(code: &mut Code, interface: &Interface, exchange: Option<&Exchange>) {
    let Interface { signature, name, .. } = interface;
    // A class cannot share its name with a member function.
    let accessed = name.strip_prefix("set_").or(name.strip_prefix("get_"));
    let is_member = name == "run" || interface.scalars.iter().any(|it| Some(&**it) == accessed);
    let class =
        if names::is_c_keyword(name) || is_member { format!("{name}_") } else { name.clone() };
    let (place, comm_param, comm) = match exchange {
        Some(_) => ("this rank's block of a grid", "MPI_Comm comm, ", "comm, "),
        None => ("one domain", "", ""),
    };
    emit!(
        code,
        "\n/// The stencil `{}` on {place}. It owns its temporaries and its scalars.",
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
        "explicit {class}({comm_param}const ::foehn_domain& domain) : foehn_domain_(domain), foehn_self_(::{name}_create({comm}&domain), &::{name}_destroy) {{"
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
    if interface.is_cuda {
        emit!(
            code,
            "\n/// Later runs queue their work on this cudaStream_t. None of them waits for it."
        );
        emit!(
            code,
            "void use_stream(void* stream) {{ ::{name}_use_stream(foehn_self_.get(), stream); }}"
        );
    }
    code.gap();
    run(code, interface, exchange);
    code.verbatim("\n private:\n");
    emit!(code, "::foehn_domain foehn_domain_;");
    emit!(code, "::std::unique_ptr<::{name}_object, void (*)(::{name}_object*)> foehn_self_;");
    emit!(code, "}};");
}

fn run(code: &mut Code, interface: &Interface, exchange: Option<&Exchange>) {
    let Interface { signature, name, fields, .. } = interface;
    let mut scope = Scope::with(fields.iter().map(String::as_str).chain([name.as_str()]));
    let types: Vec<_> =
        (0..fields.len()).map(|index| scope.fresh(&format!("Sid{index}"))).collect();
    emit!(
        code,
        "/// Throws std::invalid_argument, before writing anything, if a field does not suit the stencil."
    );
    for (index, field) in signature.fields.indices().zip(fields) {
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
    let (mut described, dims) = (Vec::new(), scope.fresh("dims"));
    for ((index, field), ty) in signature.fields.iter_enumerated().zip(&types) {
        let (shown, element) = (harmless(&field.name), c::scalar_type(field.element));
        emit!(
            code,
            "static_assert(::foehn::detail::holds<{ty}, {element}>, \"field `{shown}` must be a SID over {element} in memory\");"
        );
        emit!(
            code,
            "static_assert(::foehn::detail::dimensions_of<{ty}>::are_numbered, \"field `{shown}` has named dimensions; rename them to 0, 1 and 2\");"
        );
        if !interface.is_cuda {
            emit!(
                code,
                "static_assert(!::foehn::detail::is_on_gpu<{ty}>, \"field `{shown}` is on a GPU, and this class runs on the host\");"
            );
        }
        if signature.writes(index) || exchange.is_some_and(|it| it.fills(index)) {
            let how = if signature.writes(index) { "is written" } else { "has its halo filled" };
            emit!(
                code,
                "static_assert(::foehn::detail::is_writable<{ty}>, \"field `{shown}` {how}, so it cannot be const\");"
            );
        }
        let (axes, tag) =
            (commas(field.axes.0.map(|has| has.to_string())), c::type_tag(field.element));
        let data = match field.dims.rank() {
            0 => String::new(),
            rank => format!(", {dims}[{index}], ::std::make_integer_sequence<int, {rank}>()"),
        };
        described.push(format!(
            "::foehn::detail::field_of<{axes}>({}, {tag}, foehn_domain_, \"{shown}\"{data})",
            fields[index.index()]
        ));
    }
    let mut and_dims = String::new();
    if signature.has_dims() {
        emit!(code, "::foehn_dims {dims}[{}] = {{}};", fields.len());
        and_dims = format!(", {dims}");
    }
    if !fields.is_empty() && exchange.is_some() {
        emit!(code, "::foehn_field fields[{}];", fields.len());
        emit!(code, "try {{");
        described.iter().enumerate().for_each(|(index, it)| emit!(code, "fields[{index}] = {it};"));
        emit!(code, "}} catch (...) {{");
        emit!(
            code,
            "::{name}_run_fields(foehn_self_.get(), nullptr{and_dims});  // fails on the other ranks too"
        );
        emit!(code, "throw;");
        emit!(code, "}}");
    } else if !fields.is_empty() {
        emit!(code, "const ::foehn_field fields[] = {{");
        described.iter().for_each(|it| emit!(code, "{it},"));
        emit!(code, "}};");
    }
    emit!(
        code,
        "::{name}_run_fields(foehn_self_.get(), {}{and_dims});",
        if fields.is_empty() { "nullptr" } else { "fields" }
    );
    emit!(code, "::foehn::detail::check(::{name}_error(foehn_self_.get()));");
    emit!(code, "}}");
}
