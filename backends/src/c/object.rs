//! A stencil's object and the functions around its loops: create, check, dispatch, destroy.

use foehn_middle::geometry::{Anchor, Axis, Bound, Interval};
use foehn_middle::loops::{Buffer, Dim, Index, Kernel, Layout, Plan};
use foehn_middle::signature::Footprint;

use super::helpers::Helpers;
use super::nest::{self, Place};
use super::scalars::{literal, scalar_type, type_tag};
use super::{Interface, Unit};
use crate::code::{Code, commas, emit, harmless};

pub fn define(
    code: &mut Code,
    helpers: &mut Helpers,
    unit: &Unit,
    kernel: &Kernel,
    interface: &Interface,
) {
    let linkage = if unit.options.internal { "FOEHN_STATIC " } else { "" };
    let has_columns = unit.options.columns;
    let mut object =
        Object { code, kernel, interface, name: &interface.name, linkage, has_columns };
    object.structure(unit.options.internal);
    object.tables();
    let (mut number, mut buffer) = (0, 0);
    let mut places = Vec::new();
    for plan in &kernel.plans {
        let shared = buffer;
        buffer += plan.shared.len();
        let mut of_plan = Vec::new();
        for nest in &plan.nests {
            let place = Place {
                function: format!("foehn_{}_nest_{number}", interface.name),
                shared,
                private: buffer,
            };
            (number, buffer) = (number + 1, buffer + nest.private.len());
            nest::define(object.code, helpers, unit, kernel, interface, (plan, nest), &place);
            of_plan.push(place);
        }
        places.push(of_plan);
    }
    object.create(&places);
    if has_columns {
        object.loops(&places);
        super::columns::define(object.code, kernel, interface);
    }
    object.accessors();
    object.run(&places);
    if unit.options.python {
        object.python();
    }
    if unit.options.mpi {
        object.check();
    }
}

struct Object<'a> {
    code: &'a mut Code,
    kernel: &'a Kernel,
    interface: &'a Interface<'a>,
    name: &'a str,
    linkage: &'static str,
    has_columns: bool,
}

impl Object<'_> {
    fn open(&mut self, prototype: String) {
        self.code.gap();
        emit!(self.code, "{}{prototype} {{", self.linkage);
    }

    fn structure(&mut self, needs_typedef: bool) {
        let (name, signature) = (self.name, &self.kernel.signature);
        self.code.gap();
        emit!(self.code, "/* ---- {} ---- */\n", harmless(&signature.name));
        if needs_typedef {
            emit!(self.code, "typedef struct {name}_object {name}_object;");
        }
        emit!(self.code, "struct {name}_object {{");
        emit!(self.code, "foehn_core core;");
        if self.has_columns {
            emit!(self.code, "foehn_columns *columns;");
        }
        let count = |plan: &Plan| {
            plan.shared.len() + plan.nests.iter().map(|it| it.private.len()).sum::<usize>()
        };
        let buffers: usize = self.kernel.plans.iter().map(count).sum();
        if buffers > 0 {
            emit!(self.code, "foehn_buffer buffers[{buffers}];");
        }
        for (scalar, member) in signature.scalars.iter().zip(&self.interface.scalars) {
            emit!(self.code, "{} s_{member};", scalar_type(scalar.initial.ty()));
        }
        emit!(self.code, "}};");
    }

    fn tables(&mut self) {
        let (name, signature) = (self.name, &self.kernel.signature);
        let fields = signature.fields.iter().map(|field| {
            let axes = commas(field.axes.0.map(|has| has.to_string()));
            format!("{{\"{}\", {}, {{{axes}}}}}", harmless(&field.name), type_tag(field.element))
        });
        let fields = self.table("foehn_param", "fields", fields.collect());
        let footprints = signature.footprints.iter().map(|it| self.footprint(it)).collect();
        let footprints = self.table("foehn_footprint", "footprints", footprints);
        let counts = format!("{}, {}", signature.fields.len(), signature.footprints.len());
        emit!(
            self.code,
            "static const foehn_signature foehn_{name}_signature = {{{counts}, {fields}, {footprints}}};"
        );
    }

    /// Returns how to refer to the table. C has no empty arrays.
    fn table(&mut self, ty: &str, suffix: &str, rows: Vec<String>) -> String {
        if rows.is_empty() {
            return "NULL".into();
        }
        self.code.gap();
        emit!(self.code, "static const {ty} foehn_{}_{suffix}[] = {{", self.name);
        rows.iter().for_each(|row| emit!(self.code, "{row},"));
        emit!(self.code, "}};");
        format!("foehn_{}_{suffix}", self.name)
    }

    fn footprint(&self, it: &Footprint) -> String {
        let signature = &self.kernel.signature;
        let bound = |Bound { anchor, offset }| match anchor {
            Anchor::Start => format!("{{FOEHN_START, {offset}}}"),
            Anchor::End => format!("{{FOEHN_END, {offset}}}"),
            Anchor::Context(id) => {
                let level =
                    signature.levels.iter().position(|&scalar| scalar == signature.scalar_of(id));
                format!("{{{}, {offset}}}", level.expect("the signature lists every level"))
            }
        };
        let side = |axis| {
            it.window.along(axis).unwrap_or(if axis == Axis::K {
                it.levels
            } else {
                Interval::WHOLE
            })
        };
        let first = commas(Axis::ALL.map(|axis| bound(side(axis).first)));
        let last = commas(Axis::ALL.map(|axis| bound(side(axis).last)));
        let [low, high] =
            [it.reach.low, it.reach.high].map(|offset| commas(offset.0.map(|n| n.to_string())));
        format!("{{{}, {}, {{{first}}}, {{{last}}}, {{{low}}}, {{{high}}}}}", it.field, it.is_write)
    }

    fn create(&mut self, places: &[Vec<Place>]) {
        let name = self.name;
        self.open(self.interface.create());
        emit!(self.code, "{name}_object *const self = ({name}_object *)calloc(1, sizeof *self);");
        emit!(self.code, "if (!self) return NULL;");
        for (scalar, member) in self.kernel.signature.scalars.iter().zip(&self.interface.scalars) {
            emit!(self.code, "self->s_{member} = {};", literal(scalar.initial));
        }
        emit!(self.code, "foehn_core *const core = &self->core;");
        emit!(self.code, "if ((core->broken = foehn_set_domain(core, domain))) return self;");
        // Plans never run at once, so they share the scratch memory; so do the nests of a plan.
        let mut taken_from = None;
        for (plan, places) in self.kernel.plans.iter().zip(places) {
            let mut conditions: Vec<_> =
                taken_from.iter().map(|levels| format!("core->points[2] < {levels}")).collect();
            conditions.extend(
                (plan.min_levels > 1).then(|| format!("core->points[2] >= {}", plan.min_levels)),
            );
            if plan.layout == Layout::IContiguous {
                taken_from = Some(plan.min_levels);
            }
            let shared = places.first().map(|place| (&plan.shared, place.shared, "shared_bytes"));
            let private = plan
                .nests
                .iter()
                .zip(places)
                .map(|(nest, place)| (&nest.private, place.private, "private_bytes"));
            for (buffers, first, total) in
                shared.into_iter().chain(private).filter(|it| !it.0.is_empty())
            {
                self.place(&conditions, buffers, first, total);
            }
        }
        emit!(self.code, "core->broken = foehn_allocate(core);");
        emit!(self.code, "return self;");
        emit!(self.code, "}}");
    }

    fn place(&mut self, conditions: &[String], buffers: &[Buffer], first: usize, total: &str) {
        match conditions {
            [] => emit!(self.code, "{{"),
            _ => emit!(self.code, "if ({}) {{", conditions.join(" && ")),
        }
        emit!(self.code, "int64_t at = 0;");
        for (index, Buffer { element, dims, .. }) in (first..).zip(buffers) {
            let param = |leaf: &Index| match leaf {
                Index::Param(param) => nest::param_value(*param, self.interface),
                _ => unreachable!("a buffer's size depends on no loop"),
            };
            let dim = |it: &Dim| {
                format!(
                    "{{{}, {}, {}}}",
                    it.axis as usize,
                    it.low,
                    it.length.spell(&param, "foehn_")
                )
            };
            let (rank, bytes) = (dims.len(), element.bytes());
            let table = if rank == 0 { "NULL".to_owned() } else { format!("dims_{index}") };
            if rank > 0 {
                emit!(
                    self.code,
                    "const foehn_dim {table}[] = {{{}}};",
                    commas(dims.iter().map(dim))
                );
            }
            emit!(
                self.code,
                "at = foehn_place(&self->buffers[{index}], at, {bytes}, {rank}, {table});"
            );
        }
        emit!(self.code, "core->{total} = foehn_max(core->{total}, at);");
        emit!(self.code, "}}");
    }

    fn accessors(&mut self) {
        self.open(self.interface.destroy());
        if self.has_columns {
            emit!(
                self.code,
                "if (self) foehn_drop_columns(self->columns, &foehn_{}_stencil);",
                self.name
            );
        }
        emit!(self.code, "if (self) free(self->core.memory);");
        emit!(self.code, "free(self);");
        emit!(self.code, "}}");
        self.open(self.interface.error());
        emit!(
            self.code,
            "return !self ? \"out of memory\" : self->core.message[0] ? self->core.message : NULL;"
        );
        emit!(self.code, "}}");
        for (index, member) in self.interface.scalars.iter().enumerate() {
            self.code.gap();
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
        let (name, signature) = (self.name, &self.kernel.signature);
        emit!(self.code, "if (!self) return FOEHN_NO_MEMORY;");
        emit!(self.code, "foehn_core *const core = &self->core;");
        emit!(self.code, "if (core->broken) return core->broken;");
        let level = |&index: &usize| format!("self->s_{}", self.interface.scalars[index]);
        for index in &signature.levels {
            let name = harmless(&signature.scalars[*index].name);
            emit!(
                self.code,
                "if (foehn_check_level(core, \"{name}\", {}, {})) return FOEHN_BAD_LEVEL;",
                level(index),
                signature.highest_level(*index)
            );
        }
        let levels = if signature.levels.is_empty() { "NULL" } else { "levels" };
        if !signature.levels.is_empty() {
            emit!(
                self.code,
                "const int32_t levels[] = {{{}}};",
                commas(signature.levels.iter().map(level))
            );
        }
        emit!(self.code, "foehn_view views[{}];", signature.fields.len().max(1));
        emit!(
            self.code,
            "const int status = foehn_begin(core, &foehn_{name}_signature, fields, {levels}, views);"
        );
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

    /// Runs the first plan that suits.
    fn dispatch(&mut self, places: &[Vec<Place>]) {
        for (plan, places) in self.kernel.plans.iter().zip(places) {
            let mut conditions = Vec::new();
            conditions.extend(
                (plan.min_levels > 1).then(|| format!("core->points[2] >= {}", plan.min_levels)),
            );
            if plan.layout == Layout::KContiguous {
                let Some(lead) = self.kernel.leading_field() else { continue };
                conditions
                    .push(format!("views[{lead}].stride[2] == 1 && views[{lead}].stride[0] != 1"));
            }
            if !conditions.is_empty() {
                emit!(self.code, "if ({}) {{", conditions.join(" && "));
            }
            for place in places {
                emit!(self.code, "{}(self, views);", place.function);
            }
            emit!(self.code, "return FOEHN_OK;");
            if !conditions.is_empty() {
                emit!(self.code, "}}");
            }
        }
    }

    /// The same as a function, for a whole domain or a block of columns.
    fn loops(&mut self, places: &[Vec<Place>]) {
        emit!(
            self.code,
            "\nstatic int foehn_{0}_loops({0}_object *self, const foehn_view *views) {{",
            self.name
        );
        emit!(self.code, "const foehn_core *const core = &self->core;");
        emit!(self.code, "(void)core, (void)views;");
        self.dispatch(places);
        emit!(self.code, "}}");
    }

    fn run(&mut self, places: &[Vec<Place>]) {
        let (name, signature) = (self.name, &self.kernel.signature);
        self.open(self.interface.run_fields());
        self.begin();
        emit!(self.code, "if (status != FOEHN_OK) return status;");
        if self.has_columns {
            emit!(self.code, "if (!self->columns) return foehn_{name}_loops(self, views);");
            emit!(
                self.code,
                "return foehn_run_columns(core, self->columns, &foehn_{name}_stencil, views);"
            );
        } else {
            self.dispatch(places);
        }
        emit!(self.code, "}}");

        self.open(self.interface.run());
        if signature.fields.is_empty() {
            emit!(self.code, "return {name}_run_fields(self, NULL);");
        } else {
            let fields = commas(self.interface.fields.iter().map(|field| format!("*{field}")));
            emit!(self.code, "const foehn_field fields[] = {{{fields}}};");
            emit!(self.code, "return {name}_run_fields(self, fields);");
        }
        emit!(self.code, "}}");
    }

    fn python(&mut self) {
        let (name, signature) = (self.name, &self.kernel.signature);
        let count = signature.fields.len().max(1);
        let is_written = commas((0..count).map(|field| signature.writes(field).to_string()));
        self.code.gap();
        emit!(
            self.code,
            "static int foehn_{name}_py_call(void *self, const foehn_field *fields) {{"
        );
        emit!(self.code, "return {name}_run_fields(({name}_object *)self, fields);");
        emit!(self.code, "}}\n\n#ifdef __cplusplus\nextern \"C\"\n#endif");
        emit!(
            self.code,
            "int foehn_{name}_py_run({name}_object *self, const foehn_py_api *api, void *tuple) {{"
        );
        emit!(self.code, "static const bool is_written[] = {{{is_written}}};");
        emit!(self.code, "foehn_py_buffer buffers[{count}];");
        emit!(self.code, "foehn_field fields[{count}];");
        emit!(
            self.code,
            "return foehn_py_run(&self->core, &foehn_{name}_signature, is_written, foehn_{name}_py_call, api, tuple, buffers, fields);"
        );
        emit!(self.code, "}}");
    }
}
