//! `STEM_mpi.h` and `STEM_mpi.c`: each stencil on a grid that is spread over the ranks of a
//! Cartesian communicator. Its functions mirror the stencil's own, with `NAME_mpi` for `NAME`.

use std::collections::BTreeMap;

use foehn_middle::exchange::{Exchange, Patch};
use foehn_middle::geometry::{Anchor, Axis, Bound, Extent};
use foehn_middle::signature::{FieldIndex, Signature};

use crate::c::{self, Interface};
use crate::code::{Code, banner, commas, emit, harmless};

/// The interfaces of the distributed stencils.
pub(crate) fn interfaces(signatures: &[Signature]) -> Vec<Interface<'_>> {
    c::interfaces(signatures.iter()).into_iter().map(|it| it.with_suffix("_mpi")).collect()
}

/// There is an exchange for each signature. `header` declares the plain stencils.
pub fn header(
    stem: &str,
    header: &str,
    signatures: &[Signature],
    exchanges: &[Exchange],
) -> String {
    let interfaces = interfaces(signatures);
    let guard = c::include_guard(stem, &interfaces, "MPI_H");
    let mut code = Code::default();
    emit!(code, "/* {} */\n#ifndef {guard}\n#define {guard}\n", banner(stem));
    emit!(code, "#include <mpi.h>\n\n#include \"{header}\"");
    code.verbatim("\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    interfaces.iter().zip(exchanges).for_each(|(it, exchange)| declare(&mut code, it, exchange));
    code.verbatim("\n#ifdef __cplusplus\n}\n#endif\n#endif\n");
    code.finish()
}

/// `header` is the file that [`header`] has made.
pub fn source(
    stem: &str,
    header: &str,
    signatures: &[Signature],
    exchanges: &[Exchange],
) -> String {
    let mut code = Code::default();
    emit!(code, "/* {} */\n#include \"{header}\"\n", banner(stem));
    if !signatures.is_empty() {
        let texts = [c::prelude::DIMS, include_str!("runner.c"), include_str!("setup.c")];
        code.verbatim(&texts.join("\n"));
    }
    let plain = c::interfaces(signatures.iter());
    for ((interface, plain), exchange) in interfaces(signatures).iter().zip(plain).zip(exchanges) {
        emit!(code, "\n/* ---- {} ---- */\n", harmless(&plain.signature.name));
        let votes = votes(interface, exchange);
        tables(&mut code, &plain, exchange, &votes);
        functions(&mut code, interface, &plain.name, &votes);
    }
    code.finish()
}

fn create(name: &str) -> String {
    format!("{name}_object *{name}_create(MPI_Comm comm, const foehn_domain *block)")
}

fn declare(code: &mut Code, interface: &Interface, exchange: &Exchange) {
    let Interface { signature, name, fields, .. } = interface;
    let shown = harmless(&signature.name);
    emit!(
        code,
        "\n/* The stencil `{shown}` on this rank's block of a grid. Every rank creates, runs and destroys"
    );
    emit!(
        code,
        "   its object together with the others, and a failure on one is a failure on all. */"
    );
    emit!(code, "typedef struct {name}_object {name}_object;\n");
    emit!(
        code,
        "/* `comm` is Cartesian, with i and j as its dimensions. `block` gives the size and the halos of"
    );
    emit!(code, "   this rank's arrays; its place in the grid follows from the other blocks. */");
    emit!(code, "{};\n{};\n", create(name), interface.destroy());
    for index in 0..interface.scalars.len() {
        emit!(code, "{};\n{};\n", interface.setter(index), interface.getter(index));
    }
    let timing = if exchange.is_divisible { "while the interior runs" } else { "first" };
    match exchange.patches.is_empty() {
        true => emit!(code, "/* Runs the stencil once. It needs no halos from other ranks."),
        false => emit!(code, "/* Runs the stencil once, and fills these halos {timing}:"),
    }
    for (index, field) in signature.fields.indices().zip(fields).filter(|it| exchange.fills(it.0)) {
        emit!(code, "     {field}: {}", describe_halo(exchange, index));
    }
    if exchange.margin != Extent::ZERO {
        let Extent { low, high } = exchange.margin;
        let ends =
            Axis::HORIZONTAL.map(|axis| format!("{axis} {} to {}", low.0[axis], high.0[axis]));
        emit!(
            code,
            "   Between blocks, halos must be wider by a margin that both compute: {}.",
            commas(ends)
        );
    }
    emit!(code, "*/\n{};\n{};\n", interface.run(), interface.run_fields());
    emit!(
        code,
        "/* Why the last run, or the creation, failed, and on which rank; null if it did not. */"
    );
    emit!(code, "{};", interface.error());
}

/// `i-2, i+2, j+1, corner i-1 j+1`
fn describe_halo(exchange: &Exchange, field: FieldIndex) -> String {
    let mut deepest = BTreeMap::<_, [i32; 2]>::new();
    for Patch { side, depth, .. } in exchange.patches.iter().filter(|it| it.field == field) {
        let known = deepest.entry((side[1] != 0, side[1] != 0 && side[0] != 0, *side)).or_default();
        *known = [0, 1].map(|axis| known[axis].max(depth[axis]));
    }
    commas(deepest.into_iter().map(|((.., side), depth)| {
        match [0, 1].map(|axis| side[axis] * depth[axis]) {
            [i, 0] => format!("i{i:+}"),
            [0, j] => format!("j{j:+}"),
            [i, j] => format!("corner i{i:+} j{j:+}"),
        }
    }))
}

/// How far an extent reaches beyond each end of i and j.
fn ends(Extent { low, high }: Extent) -> String {
    let along = |axis: Axis| format!("{{{}, {}}}", -low.0[axis], high.0[axis]);
    format!("{{{}}}", commas(Axis::HORIZONTAL.map(along)))
}

/// Returns how to refer to the table. C has no empty arrays.
fn table(code: &mut Code, ty: &str, name: String, rows: Vec<String>) -> String {
    if rows.is_empty() {
        return "NULL".into();
    }
    emit!(code, "static const {ty} {name}[] = {{");
    rows.iter().for_each(|row| emit!(code, "{row},"));
    emit!(code, "}};\n");
    name
}

/// A number of a run that must be the same on all ranks.
struct Vote {
    /// What a message calls it.
    name: String,
    /// In `NAME_run_fields`.
    value: String,
}

/// The levels, and then what decides the lengths of the messages.
fn votes(Interface { signature, name, scalars, .. }: &Interface, exchange: &Exchange) -> Vec<Vote> {
    let mut votes = Vec::new();
    let mut vote = |name: String, value: String| votes.push(Vote { name, value });
    for level in &signature.levels {
        vote("a level".into(), format!("{name}_get_{}(self)", scalars[level.index()]));
    }
    for (at, field) in signature.fields.iter_enumerated().filter(|it| exchange.fills(it.0)) {
        let shown = harmless(&field.name);
        if exchange.fills_columns(at) {
            vote("the low halo along k".into(), "self->runner.domain.halo_low[2]".into());
            vote(
                format!("the number of levels of `{shown}`"),
                format!("fields ? fields[{at}].shape[2] : 0"),
            );
        }
        for number in 0..field.dims.rank() {
            let name = format!("the length of data dimension {number} of `{shown}`");
            vote(name, format!("fields && dims ? dims[{at}].shape[{number}] : 0"));
        }
    }
    votes
}

fn tables(code: &mut Code, plain: &Interface, exchange: &Exchange, votes: &[Vote]) {
    let Interface { signature, name, .. } = plain;
    let fields = signature.fields.iter_enumerated().map(|(index, field)| {
        let (axes, reach) =
            (commas(field.axes.0.map(|it| it.to_string())), signature.halo(Some(index)));
        let (shown, bytes) = (harmless(&field.name), field.element.bytes());
        format!("{{\"{shown}\", {bytes}, {}, {{{axes}}}, {}}}", field.dims.rank(), ends(reach))
    });
    let fields = table(code, "foehn_mpi_param", format!("foehn_{name}_params"), fields.collect());
    let bound = |Bound { anchor, offset }| match anchor {
        Anchor::Start => format!("{{FOEHN_MPI_START, {offset}}}"),
        Anchor::End => format!("{{FOEHN_MPI_END, {offset}}}"),
        Anchor::Context(id) => {
            let level = signature.levels.iter().position(|&it| it == signature.scalar_of(id));
            format!("{{{}, {offset}}}", level.expect("the signature lists every level"))
        }
    };
    let patches = exchange.patches.iter().map(|&Patch { side: [i, j], field, levels, depth }| {
        let (first, last) = match levels {
            Patch::COLUMN => ("{FOEHN_MPI_LOWEST, 0}".into(), "{FOEHN_MPI_HIGHEST, 0}".into()),
            _ => (bound(levels.first), bound(levels.last)),
        };
        format!("{{{{{i}, {j}}}, {field}, {{{}, {}}}, {first}, {last}}}", depth[0], depth[1])
    });
    let patches =
        table(code, "foehn_mpi_patch", format!("foehn_{name}_patches"), patches.collect());
    let names = votes.iter().map(|vote| format!("\"{}\"", vote.name)).collect();
    let names = table(code, "char *const", format!("foehn_{name}_votes"), names);

    emit!(code, "#ifdef __cplusplus\nextern \"C\"\n#endif\n{};\n", plain.check());
    let (call, object) = (format!("foehn_{name}_call"), format!("{name}_object *"));
    emit!(
        code,
        "static void *{call}_create(const foehn_domain *domain) {{ return {name}_create(domain); }}"
    );
    emit!(code, "static void {call}_destroy(void *part) {{ {name}_destroy(({object})part); }}");
    let (arrays, unused) =
        (plain.pass_arrays(), if signature.has_dims() { "" } else { "(void)dims; " });
    for (verb, function) in
        [("check", format!("foehn_{name}_check")), ("run", format!("{name}_run_fields"))]
    {
        emit!(
            code,
            "static int {call}_{verb}(void *part, const foehn_field *fields, const foehn_dims *dims) {{ {unused}return {function}(({object})part, {arrays}); }}"
        );
    }
    emit!(
        code,
        "static const char *{call}_error(const void *part) {{ return {name}_error((const {object})part); }}\n"
    );
    emit!(code, "static const foehn_mpi_stencil foehn_{name}_stencil = {{");
    let counts = format!("{}, {}", exchange.patches.len(), votes.len());
    emit!(
        code,
        "{fields}, {patches}, {names}, {counts}, {}, {}, {},",
        ends(exchange.margin),
        exchange.is_divisible,
        votes.len() > signature.levels.len()
    );
    emit!(
        code,
        "{},",
        commas(["create", "destroy", "check", "run", "error"].map(|it| format!("{call}_{it}")))
    );
    emit!(code, "}};\n");
}

fn functions(code: &mut Code, interface: &Interface, plain: &str, votes: &[Vote]) {
    let Interface { signature, name, scalars, .. } = interface;
    emit!(code, "struct {name}_object {{ foehn_mpi_runner runner; }};\n");
    emit!(code, "{} {{", create(name));
    emit!(code, "return ({name}_object *)foehn_mpi_create(&foehn_{plain}_stencil, comm, block);");
    emit!(code, "}}\n");
    emit!(code, "/* For Fortran. */\n#ifdef __cplusplus\nextern \"C\"\n#endif");
    emit!(code, "{name}_object *foehn_{name}_create_f(int comm, const foehn_domain *block) {{");
    emit!(code, "int has_started;");
    emit!(code, "MPI_Initialized(&has_started);");
    emit!(
        code,
        "return {name}_create(has_started ? MPI_Comm_f2c((MPI_Fint)comm) : MPI_COMM_NULL, block);"
    );
    emit!(code, "}}\n");
    emit!(code, "{} {{", interface.destroy());
    emit!(code, "if (self) foehn_mpi_release(&self->runner);");
    emit!(code, "free(self);");
    emit!(code, "}}\n");
    emit!(code, "{} {{", interface.error());
    emit!(
        code,
        "return !self ? \"out of memory\" : self->runner.message[0] ? self->runner.message : NULL;"
    );
    emit!(code, "}}\n");
    for (index, member) in scalars.iter().enumerate() {
        let part = format!("({plain}_object *)self->runner.parts");
        emit!(code, "{} {{", interface.setter(index));
        emit!(
            code,
            "for (int n = 0; self && n < self->runner.part_count; n++) {plain}_set_{member}({part}[n], value);"
        );
        emit!(code, "}}\n");
        // A stencil may assign a global, and the last part is one that runs.
        emit!(code, "{} {{", interface.getter(index));
        emit!(
            code,
            "return self && self->runner.part_count ? {plain}_get_{member}({part}[self->runner.part_count - 1]) : 0;"
        );
        emit!(code, "}}\n");
    }
    emit!(code, "{} {{", interface.run_fields());
    emit!(code, "if (!self) return FOEHN_NO_MEMORY;");
    let values = commas(votes.iter().map(|vote| &*vote.value).chain(["0"]));
    emit!(code, "int64_t votes[{}] = {{{values}}};", 2 * votes.len() + 1);
    let dims = if signature.has_dims() { "dims" } else { "NULL" };
    emit!(code, "return foehn_mpi_run(&self->runner, fields, {dims}, votes);");
    emit!(code, "}}\n");
    emit!(code, "{} {{", interface.run());
    interface.forward_run(code);
    emit!(code, "}}");
}
