//! The C that `foehn::build` links. Its stencils have internal linkage, and each exports one table
//! of functions under a name of the caller's choice. So two crates may have stencils of one name.

use foehn_middle::loops::Kernel;
use foehn_middle::source::Sources;

use crate::c::{self, type_tag};
use crate::code::{Code, banner, commas, emit};

/// The mirror of `RawField` and `CKernel` in the run time.
const TYPES: &str = "
typedef struct foehn_rust_field { void *data; size_t shape[9]; ptrdiff_t stride[9]; size_t rank; } foehn_rust_field;

typedef struct foehn_rust_kernel {
  void *(*create)(const foehn_domain *);
  void (*destroy)(void *);
  const char *(*error)(const void *);
  int (*run)(void *, const foehn_rust_field *, uint64_t *);
} foehn_rust_kernel;
";

/// The file is compiled with `FOEHN_TABLE(n)` defined as the name of kernel `n`'s table.
pub fn c_source(stem: &str, kernels: &[Kernel], sources: &Sources) -> String {
    let options = c::Options { internal: true, ..c::Options::default() };
    let unit = c::Unit { stem, kernels, sources, options };
    let mut code = Code::default();
    emit!(code, "/* {} */\n#include <stddef.h>", banner(stem));
    code.verbatim(&[&unit.preamble(), "\n", &unit.definitions(), TYPES].concat());
    for (number, interface) in
        c::interfaces(kernels.iter().map(|it| &it.signature)).iter().enumerate()
    {
        let (name, signature, own) =
            (&interface.name, interface.signature, format!("foehn_rust_{number}"));
        let object = format!("({name}_object *)self");
        code.gap();
        emit!(
            code,
            "static void *{own}_create(const foehn_domain *domain) {{ return {name}_create(domain); }}"
        );
        emit!(code, "static void {own}_destroy(void *self) {{ {name}_destroy({object}); }}");
        emit!(
            code,
            "static const char *{own}_error(const void *self) {{ return {name}_error((const {name}_object *)self); }}"
        );
        code.gap();
        emit!(
            code,
            "static int {own}_run(void *self, const foehn_rust_field *views, uint64_t *scalars) {{"
        );
        emit!(code, "foehn_field fields[{}] = {{{{0}}}};", signature.fields.len().max(1));
        for (at, field) in signature.fields.iter_enumerated() {
            let three = |member| {
                commas([0, 1, 2].map(|axis| format!("(int64_t)views[{at}].{member}[{axis}]")))
            };
            let (ty, shape, stride) = (type_tag(field.element), three("shape"), three("stride"));
            emit!(
                code,
                "fields[{at}] = (foehn_field){{views[{at}].data, {ty}, {{{shape}}}, {{{stride}}}}};"
            );
        }
        let scalars = signature
            .scalars
            .iter()
            .map(|it| c::scalar_type(it.initial.ty()))
            .zip(&interface.scalars)
            .enumerate();
        for (at, (ty, member)) in scalars.clone() {
            emit!(
                code,
                "{{ {ty} x; memcpy(&x, &scalars[{at}], sizeof x); {name}_set_{member}({object}, x); }}"
            );
        }
        let mut arrays = "fields";
        if signature.has_dims() {
            let count = signature.fields.len();
            emit!(code, "foehn_dims dims[{count}];");
            emit!(code, "for (int f = 0; f < {count}; f++) for (int d = 0; d < 6; d++) {{");
            emit!(code, "dims[f].rank = (int64_t)views[f].rank;");
            emit!(
                code,
                "dims[f].shape[d] = (int64_t)views[f].shape[3 + d], dims[f].stride[d] = views[f].stride[3 + d];"
            );
            emit!(code, "}}");
            arrays = "fields, dims";
        }
        emit!(code, "const int status = {name}_run_fields({object}, {arrays});");
        for (at, (ty, member)) in scalars {
            emit!(
                code,
                "{{ const {ty} x = {name}_get_{member}({object}); memcpy(&scalars[{at}], &x, sizeof x); }}"
            );
        }
        emit!(code, "(void)views, (void)scalars;");
        emit!(code, "return status;");
        emit!(code, "}}\n");
        let functions =
            commas(["create", "destroy", "error", "run"].map(|verb| format!("{own}_{verb}")));
        emit!(code, "const foehn_rust_kernel FOEHN_TABLE({number}) = {{{functions}}};");
    }
    code.finish()
}
