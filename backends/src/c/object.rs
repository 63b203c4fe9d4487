//! A stencil's object and the functions around its loops: create, check, dispatch, destroy.

use foehn_middle::loops::setup::{self, Choice};
use foehn_middle::loops::{Aim, Kernel, Layout, Plan};

use super::helpers::Helpers;
use super::nest::{self, Place};
use super::pieces::Section;
use super::scalars::{element_type, literal, type_tag};
use super::setup as run_time;
use super::{Interface, Unit};
use crate::code::{Code, commas, emit, harmless};
use crate::names::Scope;

pub fn define(
    helpers: &mut Helpers,
    unit: &Unit,
    kernel: &Kernel,
    interface: &Interface,
) -> Vec<Section> {
    let linkage = if unit.options.internal { "FOEHN_STATIC " } else { "" };
    let (plans, buffers) = place(kernel, &interface.name);
    let is_cuda = unit.options.cuda;
    if buffers > 0 && !is_cuda {
        helpers.scratch();
    }
    if kernel.signature.has_dims() {
        helpers.bind_dims();
    }
    let (code, has_columns) = (&mut Code::default(), unit.options.columns);
    let mut object =
        Object { code, kernel, interface, name: &interface.name, linkage, has_columns, is_cuda };
    object.structure(unit.options.internal, buffers);
    let mut sections = vec![Section::Shared(std::mem::take(object.code).finish())];
    for (choice, places) in &plans {
        for (nest, place) in choice.plan.nests.iter().zip(places) {
            let all = nest::functions(helpers, unit, kernel, interface, (choice.plan, nest), place);
            sections.extend(all.into_iter().map(Section::Loops));
        }
    }
    object.fields();
    if let Some(checks) = &kernel.signature.checks {
        helpers.report();
        super::checks::table(object.code, &interface.name, checks, unit.sources);
    }
    object.work(helpers, &plans);
    object.create(&plans);
    if has_columns {
        super::columns::define(object.code, kernel, interface);
    }
    object.accessors(buffers > 0);
    object.run(&plans);
    if unit.options.halos {
        let params = object.params();
        super::halos::define(object.code, helpers, interface, &params);
    }
    if unit.options.python {
        object.python();
        object.python_settings();
    }
    if is_cuda && (unit.options.python || unit.options.internal) {
        super::cuda::define_wait(object.code, object.name, linkage);
    }
    if unit.options.mpi {
        object.check();
    }
    sections.push(Section::Public(std::mem::take(code).finish().trim_start().into()));
    sections
}

/// A plan, and the place of each of its nests.
pub type Placed<'a> = (Choice<'a>, Vec<Place>);

/// Also returns the number of buffers.
pub fn place<'a>(kernel: &'a Kernel, name: &str) -> (Vec<Placed<'a>>, usize) {
    let (mut labels, mut buffers) = (Scope::default(), 0);
    let mut plans = Vec::new();
    for choice in setup::choices(kernel) {
        let (plan, shared) = (choice.plan, buffers);
        let label = labels.fresh(label(kernel, &choice));
        buffers += plan.shared.len();
        let mut places = Vec::new();
        for (number, nest) in (1..).zip(&plan.nests) {
            let function = format!("foehn_{name}_{label}_nest_{number}");
            places.push(Place { function, shared, private: buffers });
            buffers += nest.private.len();
        }
        plans.push((choice, places));
    }
    (plans, buffers)
}

fn label(kernel: &Kernel, &Choice { plan, too_many_levels, .. }: &Choice) -> &'static str {
    let needs_order = |plan: &Plan| !plan.level_order.is_empty();
    match (plan.aim, plan.layout) {
        _ if too_many_levels.is_some() => "shallow",
        _ if needs_order(&kernel.plans[0]) && !needs_order(plan) => "any_levels",
        (Aim::Plain, _) => "plain",
        (_, Layout::IContiguous) => "along_i",
        (_, Layout::KContiguous) => "along_k",
    }
}

struct Object<'a> {
    code: &'a mut Code,
    kernel: &'a Kernel,
    interface: &'a Interface<'a>,
    name: &'a str,
    linkage: &'static str,
    has_columns: bool,
    is_cuda: bool,
}

impl Object<'_> {
    fn open(&mut self, prototype: String) {
        self.code.gap();
        emit!(self.code, "{}{prototype} {{", self.linkage);
    }

    fn structure(&mut self, needs_typedef: bool, buffers: usize) {
        let (name, signature) = (self.name, &self.kernel.signature);
        self.code.gap();
        emit!(self.code, "/* ---- {} ---- */\n", harmless(&signature.name));
        if needs_typedef {
            emit!(self.code, "typedef struct {name}_object {name}_object;");
        }
        emit!(self.code, "struct {name}_object {{");
        emit!(self.code, "foehn_core core;");
        if self.is_cuda {
            emit!(self.code, "foehn_device device;");
        }
        if buffers > 0 {
            emit!(self.code, "foehn_buffer buffers[{buffers}];");
        }
        if self.has_columns {
            emit!(self.code, "foehn_columns *columns; /* only the scalars follow */");
        }
        for (scalar, member) in signature.scalars.iter().zip(&self.interface.scalars) {
            emit!(self.code, "{} s_{member};", element_type(scalar.initial.ty()));
        }
        emit!(self.code, "}};");
    }

    /// C has no empty arrays, so a stencil without fields has no table.
    fn fields(&mut self) {
        let fields = &self.kernel.signature.fields;
        if !fields.is_empty() {
            emit!(self.code, "\nstatic const foehn_param foehn_{}_fields[] = {{", self.name);
            for field in fields {
                let (tag, axes) =
                    (type_tag(field.element), commas(field.axes.0.map(|it| it.to_string())));
                emit!(self.code, "{{\"{}\", {tag}, {{{axes}}}}},", harmless(&field.name));
            }
            emit!(self.code, "}};");
        }
    }

    /// The length of that table and the table itself, as arguments.
    fn params(&self) -> String {
        match self.kernel.signature.fields.len() {
            0 => "0, NULL".into(),
            count => format!("{count}, foehn_{}_fields", self.name),
        }
    }

    /// What each thread does: the nests of the first plan that suits.
    fn work(&mut self, helpers: &mut Helpers, plans: &[Placed]) {
        emit!(
            self.code,
            "\nstatic void foehn_{}_work(const void *run, int thread, int threads) {{",
            self.name
        );
        emit!(self.code, "foehn_job job = *(const foehn_job *)run;");
        emit!(self.code, "job.thread = thread, job.threads = threads;");
        if plans.iter().any(|(choice, _)| !choice.plan.level_order.is_empty()) {
            emit!(self.code, "const {0}_object *const self = ({0}_object *)job.core;", self.name);
        }
        for (at, (choice, places)) in plans.iter().enumerate() {
            let condition = run_time::suits(choice, self.interface, "job.core", "job.views");
            let head = condition.map(|it| format!("if ({it}) ")).unwrap_or_default();
            let head = if at == 0 { head } else { format!("else {head}") };
            if let [only] = &places[..] {
                emit!(self.code, "{head}{}(&job);", only.function);
                continue;
            }
            emit!(self.code, "{head}{{");
            for (at, place) in places.iter().enumerate() {
                let waits = at > 0 && !self.is_cuda;
                let wait = if waits { helpers.barrier() + "(&job), " } else { String::new() };
                emit!(self.code, "{wait}{}(&job);", place.function);
            }
            emit!(self.code, "}}");
        }
        emit!(self.code, "}}");
    }

    fn create(&mut self, plans: &[Placed]) {
        let name = self.name;
        self.open(self.interface.create());
        emit!(self.code, "{name}_object *const self = ({name}_object *)calloc(1, sizeof *self);");
        emit!(self.code, "if (!self) return NULL;");
        let scalars = self.kernel.signature.scalars.iter().zip(&self.interface.scalars);
        for (scalar, member) in scalars.filter(|(it, _)| it.initial.to_bits() != 0) {
            emit!(self.code, "self->s_{member} = {};", literal(scalar.initial));
        }
        emit!(self.code, "foehn_core *const core = &self->core;");
        emit!(self.code, "if ((core->broken = foehn_set_domain(core, domain))) return self;");
        if self.is_cuda {
            let device = "foehn_gpu_current(core, &self->device.number)";
            emit!(self.code, "if ((core->broken = {device})) return self;");
        } else {
            run_time::size_cache(self.code, self.kernel, self.interface);
        }
        run_time::place_buffers(self.code, self.kernel, self.interface, plans);
        emit!(self.code, "return self;");
        emit!(self.code, "}}");
    }

    fn accessors(&mut self, has_scratch: bool) {
        self.open(self.interface.destroy());
        if self.has_columns {
            emit!(
                self.code,
                "if (self) foehn_drop_columns(self->columns, &foehn_{}_stencil);",
                self.name
            );
        }
        if has_scratch {
            let free = if self.is_cuda { "foehn_gpu_free" } else { "free" };
            emit!(self.code, "if (self) {free}(self->core.memory);");
        }
        emit!(self.code, "free(self);");
        emit!(self.code, "}}");
        self.open(self.interface.error());
        emit!(
            self.code,
            "return !self ? \"out of memory\" : self->core.message[0] ? self->core.message : NULL;"
        );
        emit!(self.code, "}}");
        self.code.gap();
        if self.is_cuda {
            let head = super::cuda::use_stream(self.interface);
            emit!(
                self.code,
                "{}{head} {{ if (self) self->device.stream = stream; }}",
                self.linkage
            );
        }
        for (index, member) in self.interface.scalars.iter().enumerate() {
            emit!(
                self.code,
                "{}{} {{ if (self) self->s_{member} = value; }}",
                self.linkage,
                self.interface.setter(index)
            );
            emit!(
                self.code,
                "{}{} {{ return self ? self->s_{member} : 0; }}",
                self.linkage,
                self.interface.getter(index)
            );
        }
    }

    /// The start of a run, which leaves `views` and `status`.
    fn begin(&mut self) {
        emit!(self.code, "if (!self) return FOEHN_NO_MEMORY;");
        emit!(self.code, "foehn_core *const core = &self->core;");
        emit!(self.code, "if (core->broken) return core->broken;");
        run_time::check_reach(self.code, self.kernel, self.interface);
        run_time::check_dims(self.code, &self.kernel.signature, |_| String::new());
        emit!(self.code, "const int status = foehn_begin(core, {}, fields, views);", self.params());
    }

    fn check(&mut self) {
        emit!(
            self.code,
            "\n#ifdef __cplusplus\nextern \"C\"\n#endif\n{} {{",
            self.interface.check()
        );
        self.begin();
        emit!(self.code, "return status;");
        emit!(self.code, "}}");
    }

    fn run(&mut self, plans: &[Placed]) {
        let name = self.name;
        self.open(self.interface.run_fields());
        self.begin();
        emit!(self.code, "if (status != FOEHN_OK) return status;");
        if self.has_columns {
            let run =
                format!("foehn_run_columns(core, self->columns, &foehn_{name}_stencil, views)");
            emit!(self.code, "if (self->columns) return {run};");
        }
        if self.is_cuda {
            self.queue();
        } else {
            self.compute(plans);
        }
        emit!(self.code, "}}");

        self.open(self.interface.run());
        self.interface.forward_run(self.code);
        emit!(self.code, "}}");
    }

    /// The end of a run on a processor.
    fn compute(&mut self, plans: &[Placed]) {
        let name = self.name;
        emit!(self.code, "const bool is_large = {};", run_time::is_large(self.interface, plans));
        if self.kernel.signature.checks.is_some() {
            super::checks::bind(self.code, self.kernel.signature.fields.len());
        }
        emit!(self.code, "const foehn_job job = {{core, views, is_large, 0, 1, 0}};");
        emit!(
            self.code,
            "foehn_launch(foehn_{name}_work, &job, (int)foehn_min(core->threads, FOEHN_THREADS));"
        );
        match self.kernel.signature.checks {
            Some(_) => emit!(self.code, "return foehn_report(core, foehn_{name}_faults, report);"),
            None => emit!(self.code, "return FOEHN_OK;"),
        }
    }

    /// The end of a run on a GPU, whose kernels the calling thread starts.
    fn queue(&mut self) {
        let (name, params) = (self.name, self.params());
        emit!(
            self.code,
            "self->device.status = foehn_check_homes(core, &self->device, {params}, views);"
        );
        emit!(self.code, "const foehn_job job = {{core, views, false, 0, 1, 0}};");
        emit!(
            self.code,
            "if (self->device.status == FOEHN_OK) foehn_launch(foehn_{name}_work, &job, 1);"
        );
        emit!(self.code, "return self->device.status;");
    }

    fn python(&mut self) {
        let (name, signature) = (self.name, &self.kernel.signature);
        let count = signature.fields.len().max(1);
        let param = |field: usize| {
            let rank = signature.fields.get(field).map_or(0, |it| it.dims.rank());
            format!("{{{}, {rank}}}", signature.writes(field.into()))
        };
        self.code.gap();
        emit!(
            self.code,
            "static int foehn_{name}_py_call(void *self, const foehn_field *fields, const foehn_dims *dims) {{"
        );
        let arrays = self.interface.pass_arrays();
        if !signature.has_dims() {
            emit!(self.code, "(void)dims;");
        }
        emit!(self.code, "return {name}_run_fields(({name}_object *)self, {arrays});");
        emit!(self.code, "}}\n\n#ifdef __cplusplus\nextern \"C\"\n#endif");
        emit!(
            self.code,
            "int foehn_{name}_py_run({name}_object *self, const foehn_py_api *api, void *tuple) {{"
        );
        emit!(
            self.code,
            "static const foehn_py_param uses[] = {{{}}};",
            commas((0..count).map(param))
        );
        emit!(self.code, "foehn_py_buffer buffers[{count}];");
        emit!(self.code, "foehn_field fields[{count}];");
        emit!(self.code, "foehn_dims dims[{count}];");
        emit!(
            self.code,
            "return foehn_py_run(&self->core, {}, uses, foehn_{name}_py_call, api, tuple, buffers, fields, dims);",
            self.params()
        );
        emit!(self.code, "}}");
    }

    /// One call sets each field's origin and all scalars. The block starts with the origins, goes on
    /// with the scalars, unpadded, and must outlive the runs.
    fn python_settings(&mut self) {
        let (name, signature) = (self.name, &self.kernel.signature);
        emit!(self.code, "\n#ifdef __cplusplus\nextern \"C\"\n#endif");
        emit!(self.code, "void foehn_{name}_py_set({name}_object *self, const int64_t *block) {{");
        emit!(self.code, "self->core.origins = block;");
        let mut at = 3 * size_of::<i64>() * signature.fields.len();
        for (scalar, member) in signature.scalars.iter().zip(&self.interface.scalars) {
            let bytes = scalar.initial.ty().bytes();
            emit!(self.code, "memcpy(&self->s_{member}, (const char *)block + {at}, {bytes});");
            at += bytes;
        }
        emit!(self.code, "}}");
    }
}
