//! A tensor program as C: tables of its containers, a function for each nest, and the public ones.

use foehn_backends::c::{literal, prelude, scalar_type, type_tag};
use foehn_backends::code::{Code, banner, commas, emit, harmless};
use foehn_backends::names;
use foehn_middle::scalar::{Constant, Scalar};

use super::nest::{self, Language};
use crate::nest::{Array, Assembly, LevelId, Nest};
use crate::{Expansion, Plan, Product, Role, Routine, SizeId, TensorId, Work};

/// Programs that share one `.c` file. They have one element type, and distinct names.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub stem: &'a str,
    pub plans: &'a [Plan],
}

/// The result, the name, the parameters after the object, and what the header says.
const FUNCTIONS: [(&str, &str, &str, &str); 7] = [
    (
        "int ",
        "set",
        ", const char *name, const foehn_tensor *tensor",
        "Checks an input in its own format, or a dense output, and borrows its arrays. Until it is\n   \
         set again, its values may change but its indices must not.",
    ),
    (
        "int ",
        "pack",
        ", const char *name, const foehn_tensor *entries",
        "Copies an input from entries in any order. levels[m].crd has their indices along mode m.",
    ),
    ("int ", "run", "", "Computes the outputs."),
    (
        "const foehn_tensor *",
        "get",
        ", const char *name",
        "An output, until the next run; or null.",
    ),
    (
        "int ",
        "take",
        ", const char *name, foehn_tensor *tensor",
        "Hands an output over. The caller frees its values and each pos and crd.",
    ),
    ("const char *", "error", "", "Why the last call failed; null if it did not."),
    ("void ", "destroy", "", "Frees what the object owns."),
];

impl Unit<'_> {
    /// `NAME` in `NAME_run`.
    pub fn prefix(plan: &Plan) -> String {
        match names::ascii(&plan.program.name) {
            name if name == "foehn" || name.starts_with(['_']) => format!("u{name}"),
            name => name,
        }
    }

    /// `STEM.h`
    pub fn header(&self) -> String {
        let mut code = Code::default();
        let guard = format!("FOEHN_{}_TENSORS_H", names::ascii(self.stem));
        emit!(code, "/* {} */\n#ifndef {guard}\n#define {guard}\n", banner(self.stem));
        code.verbatim(&[prelude::TYPES, include_str!("text/types.h")].join("\n"));
        code.verbatim("\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
        for plan in self.plans {
            let (name, program) = (Unit::prefix(plan), &plan.program);
            emit!(code, "\n/* A tensor program on {}, with its tensors.", program.element);
            for tensor in program.tensors.iter().filter(|it| it.role != Role::Temporary) {
                let role = if tensor.role == Role::Input { "input" } else { "output" };
                let (shown, rank) = (harmless(&tensor.name), tensor.shape.len());
                emit!(code, "     {shown}: {role} of rank {rank}, {}", tensor.format);
            }
            emit!(code, "*/\ntypedef struct {name}_object {name}_object;\n");
            emit!(
                code,
                "/* Null, for want of memory, is a valid object on which all else fails. */"
            );
            emit!(code, "{name}_object *{name}_create(void);");
            for (result, verb, parameters, about) in FUNCTIONS {
                emit!(
                    code,
                    "\n/* {about} */\n{result}{name}_{verb}({name}_object *self{parameters});"
                );
            }
        }
        code.verbatim("\n#ifdef __cplusplus\n}\n#endif\n#endif\n");
        code.finish()
    }

    /// `STEM.c`, which includes `STEM.h`.
    pub fn source(&self) -> String {
        let element = self.plans[0].program.element;
        let calls = |expansion| self.plans.iter().any(|plan| plan.calls(expansion));
        let (blas, mkl) = (include_str!("text/blas.c"), include_str!("text/mkl.c"));
        let (include, libraries) = match (calls(Expansion::Mkl), calls(Expansion::Blas)) {
            (true, _) => ("#include <mkl.h>\n#include <pthread.h>\n", format!("\n{blas}\n{mkl}")),
            (_, true) => ("#include <cblas.h>\n", format!("\n{blas}")),
            _ => ("", String::new()),
        };
        let mut code = Code::default();
        emit!(code, "/* {} */\n#include \"{}.h\"\n", banner(self.stem), self.stem);
        code.verbatim(&[prelude::PLATFORM, include, include_str!("text/hints.h")].concat());
        emit!(code, "\ntypedef {} foehn_real;", scalar_type(element));
        emit!(code, "#define FOEHN_REAL {}\n", type_tag(element));
        let [open, close] = prelude::exact_arithmetic();
        code.verbatim(&open);
        code.gap();
        code.verbatim(&prelude::guest(!libraries.is_empty()));
        code.gap();
        code.verbatim(concat!(
            include_str!("text/storage.c"),
            "\n",
            include_str!("text/assembly.c")
        ));
        code.verbatim(concat!("\n", include_str!("text/program.c")));
        code.verbatim(&libraries.replace("$T", if element == Scalar::F32 { "s" } else { "d" }));
        self.plans.iter().for_each(|plan| define(&mut code, plan, calls(Expansion::Mkl)));
        code.gap();
        code.verbatim(&close);
        code.finish()
    }
}

fn define(code: &mut Code, plan: &Plan, links_mkl: bool) {
    let (name, program) = (Unit::prefix(plan), &plan.program);
    let (slots, sizes) = (program.tensors.len(), program.sizes);
    emit!(code, "\n/* ---- {name} ---- */\n");
    emit!(code, "struct {name}_object {{");
    emit!(code, "foehn_program program;");
    emit!(code, "foehn_slot slots[{slots}];");
    emit!(code, "int64_t sizes[{}];", sizes.max(1));
    emit!(code, "}};\n");
    emit!(code, "static const foehn_container foehn_{name}_containers[] = {{");
    for tensor in &program.tensors {
        let list = |items: Vec<usize>| match &items[..] {
            [] => "0".into(),
            _ => commas(items.iter().map(usize::to_string)),
        };
        let (modes, shape) = (
            list(tensor.format.modes().collect()),
            list(tensor.shape.iter().map(|it| it.0).collect()),
        );
        let role = ["FOEHN_INPUT", "FOEHN_TEMPORARY", "FOEHN_OUTPUT"][tensor.role as usize];
        let (shown, rank, levels) =
            (harmless(&tensor.name), tensor.shape.len(), tensor.format.initials());
        emit!(code, "{{\"{shown}\", {role}, {rank}, \"{levels}\", {{{modes}}}, {{{shape}}}}},");
    }
    emit!(code, "}};");
    for (number, step) in plan.steps.iter().enumerate() {
        if let Work::Loops(nest) = &step.work {
            emit!(code, "\n/* {} */", harmless(&step.summary));
            function(code, plan, nest, &format!("foehn_{name}_nest_{number}"));
        }
    }

    emit!(code, "\n{name}_object *{name}_create(void) {{");
    emit!(code, "{name}_object *const self = ({name}_object *)calloc(1, sizeof *self);");
    emit!(code, "if (!self) return NULL;");
    emit!(code, "self->program.slots = self->slots, self->program.sizes = self->sizes;");
    emit!(code, "self->program.slot_count = {slots};");
    emit!(
        code,
        "for (int s = 0; s < {slots}; s++) self->slots[s].container = &foehn_{name}_containers[s];"
    );
    if links_mkl {
        emit!(code, "foehn_start_mkl();");
    }
    emit!(code, "return self;");
    emit!(code, "}}");
    for (result, verb, parameters, _) in FUNCTIONS {
        emit!(code, "\n{result}{name}_{verb}({name}_object *self{parameters}) {{");
        match verb {
            "run" => run(code, plan, &name),
            "get" => emit!(code, "return self ? foehn_get(&self->program, name) : NULL;"),
            "error" => emit!(
                code,
                "return !self ? \"out of memory\" : self->program.message[0] ? self->program.message : NULL;"
            ),
            "destroy" => {
                emit!(
                    code,
                    "for (int s = 0; self && s < {slots}; s++) foehn_empty(&self->slots[s]);"
                );
                emit!(code, "free(self);");
            }
            _ => {
                let last = parameters.rsplit('*').next().unwrap_or_default();
                emit!(
                    code,
                    "return self ? foehn_{verb}(&self->program, name, {last}) : FOEHN_NO_MEMORY;"
                );
            }
        }
        emit!(code, "}}");
    }
}

fn function(code: &mut Code, plan: &Plan, nest: &Nest, name: &str) {
    let body = nest::print(&plan.program, nest, Language::C);
    emit!(
        code,
        "static void {name}(const foehn_program *program, int64_t first, int64_t end, foehn_builder *out, foehn_workspace work) {{"
    );
    emit!(code, "(void)first, (void)end, (void)out, (void)work;");
    for (name, size) in &body.sizes {
        emit!(code, "const int64_t {name} = program->sizes[{size}];");
    }
    for (array, name) in &body.arrays {
        let (ty, TensorId(slot), member) = match *array {
            Array::Pos(LevelId(id, level)) => ("const int64_t", id, format!("levels[{level}].pos")),
            Array::Crd(LevelId(id, level)) => ("const int32_t", id, format!("levels[{level}].crd")),
            Array::Values(id) if id == nest.target => ("foehn_real", id, "values".into()),
            Array::Values(id) => ("const foehn_real", id, "values".into()),
        };
        let cast = if let Array::Values(_) = array { format!("({ty} *)") } else { String::new() };
        emit!(code, "{ty} *const {name} = {cast}program->slots[{slot}].tensor.{member};");
    }
    body.lines.iter().for_each(|line| code.line(line));
    emit!(code, "}}");
}

fn run(code: &mut Code, plan: &Plan, name: &str) {
    emit!(code, "if (!self) return FOEHN_NO_MEMORY;");
    emit!(code, "foehn_program *const program = &self->program;");
    emit!(code, "const foehn_slot *sources[{}];", plan.program.sizes.max(1));
    emit!(code, "int status = foehn_start(program, {}, sources);", plan.program.sizes);
    for (number, step) in plan.steps.iter().enumerate() {
        match &step.work {
            Work::Loops(nest) => {
                let length = nest.split.map_or("1".into(), |it| format!("self->sizes[{}]", it.0));
                let count = |it: &TensorId| format!("self->slots[{}].tensor.value_count", it.0);
                let counts: Vec<_> = nest.operands.iter().map(count).collect();
                let entries = if counts.is_empty() { "0".into() } else { counts.join(" + ") };
                let (target, assembly) = (nest.target.0, assembly(nest.assembly));
                emit!(
                    code,
                    "if (!status) status = foehn_loops(program, foehn_{name}_nest_{number}, {target}, {assembly}, {length}, {entries});"
                );
            }
            Work::Library(product) => call(code, plan, product, &step.summary),
        }
    }
    emit!(code, "program->has_results = !status;");
    emit!(code, "return status;");
}

fn assembly(assembly: Assembly) -> &'static str {
    match assembly {
        Assembly::InPlace => "FOEHN_IN_PLACE",
        Assembly::Zeroed => "FOEHN_ZEROED",
        Assembly::Ordered => "FOEHN_ORDERED",
        Assembly::Workspace => "FOEHN_WORKSPACE",
        Assembly::Unordered => "FOEHN_UNORDERED",
    }
}

fn call(code: &mut Code, plan: &Plan, product: &Product, summary: &str) {
    let Product { routine, target, operands: [left, right], lengths, scale, adds } = product;
    let length = |sizes: &Vec<SizeId>| {
        let factors = sizes.iter().map(|it| format!("self->sizes[{}]", it.0));
        factors.reduce(|x, y| format!("foehn_times({x}, {y})")).unwrap_or("1".into())
    };
    let (scale, lengths) = (
        literal(Constant::float(plan.program.element, *scale)),
        commas(lengths.iter().map(length)),
    );
    let slots = commas([target, &left.0, &right.0].map(|it| it.0.to_string()));
    let routine = match routine {
        Routine::DenseByDense => "dense_by_dense",
        Routine::SparseByDense => "sparse_by_dense",
        Routine::SparseBySparse => "sparse_by_sparse",
        Routine::AllSparse => "all_sparse",
    };
    emit!(code, "if (!status) {{");
    emit!(code, "/* {} */", harmless(summary));
    emit!(
        code,
        "const foehn_product product = {{{slots}, {}, {}, {adds}, {scale}, {lengths}}};",
        left.1,
        right.1
    );
    emit!(code, "status = foehn_multiply(foehn_{routine}, program, &product);");
    emit!(code, "}}");
}
