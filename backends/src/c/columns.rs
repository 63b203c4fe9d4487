//! The functions that confine a stencil's runs to some columns.

use foehn_middle::loops::Kernel;

use super::Interface;
use crate::code::{Code, emit};

fn prototype(name: &str) -> String {
    format!("int {name}_use_columns({name}_object *self, const foehn_field *mask)")
}

pub fn declare(code: &mut Code, interface: &Interface) {
    emit!(
        code,
        "\n/* Confines later runs to the columns where a FOEHN_BOOL field over i and j is true now."
    );
    emit!(code, "   Null selects all columns again. */\n{};", prototype(&interface.name));
}

/// It follows `foehn_NAME_work`, and defines `foehn_NAME_stencil`.
pub fn define(code: &mut Code, kernel: &Kernel, interface: &Interface) {
    let (name, fields) = (&interface.name, kernel.signature.fields.len());
    emit!(
        code,
        "\nstatic foehn_core *foehn_{name}_create_worker(const foehn_domain *row) {{ return (foehn_core *){name}_create(row); }}"
    );
    emit!(
        code,
        "static void foehn_{name}_destroy_worker(foehn_core *worker) {{ {name}_destroy(({name}_object *)worker); }}\n"
    );
    emit!(
        code,
        "static void foehn_{name}_block(foehn_job job, const foehn_core *owner, int64_t i, int64_t j) {{"
    );
    emit!(
        code,
        "const size_t scalars = offsetof({name}_object, columns) + sizeof(foehn_columns *);"
    );
    emit!(
        code,
        "memcpy((char *)job.core + scalars, (const char *)owner + scalars, sizeof({name}_object) - scalars);"
    );
    emit!(code, "foehn_view moved[{}];", fields.max(1));
    emit!(
        code,
        "for (int f = 0; f < {fields}; f++) moved[f] = job.views[f], moved[f].origin = foehn_cell(&job.views[f], i, j, 0);"
    );
    emit!(code, "job.views = moved;");
    emit!(code, "foehn_{name}_work(&job, 0, 1);");
    emit!(code, "}}\n");
    let (group, bytes) =
        (kernel.target.memory.line / kernel.lane_bytes() as i64, kernel.plans[0].bytes_per_point);
    emit!(
        code,
        "static const foehn_stencil foehn_{name}_stencil = {{{fields}, {group}, {bytes}, foehn_{name}_create_worker, foehn_{name}_destroy_worker, foehn_{name}_block}};\n"
    );
    emit!(code, "{} {{", prototype(name));
    emit!(
        code,
        "return self ? foehn_use_columns(&self->core, &self->columns, &foehn_{name}_stencil, mask) : FOEHN_NO_MEMORY;"
    );
    emit!(code, "}}");
}
