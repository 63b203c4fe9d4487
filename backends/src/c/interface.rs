//! The public functions of a stencil: their names and their declarations.

use foehn_middle::geometry::{Axes, Axis};
use foehn_middle::signature::{FieldIndex, FieldParam, Signature};

use super::scalars::scalar_type;
use crate::code::{Code, commas, emit, harmless};
use crate::names::{self, Scope};

pub struct Interface<'a> {
    pub signature: &'a Signature,
    /// `NAME` in `NAME_run`.
    pub name: String,
    /// A parameter name for each field.
    pub fields: Vec<String>,
    /// And for its data dimensions, if it has any.
    pub dims: Vec<Option<String>>,
    /// For each scalar, `X` in `NAME_set_X`.
    pub scalars: Vec<String>,
    /// It runs on a GPU, and has `NAME_use_stream`.
    pub is_cuda: bool,
}

pub fn interfaces<'a>(
    signatures: impl Iterator<Item = &'a Signature> + Clone,
) -> Vec<Interface<'a>> {
    let interface = |(signature, name): (&'a Signature, String)| {
        let own = ["object", "run", "run_fields"].map(|suffix| format!("{name}_{suffix}"));
        let mut params = Scope::with(own.iter().map(String::as_str).chain(["self", "fields"]));
        let fields: Vec<_> = signature
            .fields
            .iter()
            .map(|it| params.fresh(&names::c_identifier(&it.name)))
            .collect();
        let dims = |(field, name): (&FieldParam, &String)| {
            (!field.dims.is_empty()).then(|| params.fresh(&format!("{name}_dims")))
        };
        let dims = signature.fields.iter().zip(&fields).map(dims).collect();
        let mut members = Scope::default();
        let scalars =
            signature.scalars.iter().map(|it| members.fresh(&names::ascii(&it.name))).collect();
        Interface { signature, name, fields, dims, scalars, is_cuda: false }
    };
    signatures.clone().zip(names::stencil_names(signatures)).map(interface).collect()
}

/// `f64 over i, j, k; read; halo i -2 to 2, j -2 to 2`
pub fn describe_field(signature: &Signature, index: FieldIndex) -> String {
    let field = &signature.fields[index];
    let axes = commas(field.axes.iter().map(Axis::name));
    let over = match (field.axes, field.dims.is_empty()) {
        (Axes::NONE, true) => "one value".to_owned(),
        (Axes::NONE, false) => format!("table {}", field.dims),
        (_, true) => format!("over {axes}"),
        (_, false) => format!("{} over {axes}", field.dims),
    };
    let role = match (signature.reads(index), signature.writes(index)) {
        (true, true) => "read and written",
        (true, false) => "read",
        (false, true) => "written",
        (false, false) => "unused",
    };
    let halo = signature.halo(Some(index));
    let side = |axis: Axis| format!("{axis} {} to {}", halo.low.0[axis], halo.high.0[axis]);
    let sides = commas(Axis::ALL.into_iter().filter(|&axis| halo.growth(axis) > 0).map(side));
    format!(
        "{} {over}; {role}{}{sides}",
        field.element,
        if sides.is_empty() { "" } else { "; halo " }
    )
}

impl Interface<'_> {
    /// The same stencil in another guise, whose functions can be linked beside the plain ones.
    pub fn with_suffix(mut self, suffix: &str) -> Self {
        self.name += suffix;
        // No parameter may hide the type or the function that `run` needs.
        let params = self.fields.iter_mut().chain(self.dims.iter_mut().flatten());
        let clashing = params.filter(|it| it.starts_with(&self.name));
        clashing.for_each(|it| it.insert_str(0, "u_"));
        self
    }

    pub fn create(&self) -> String {
        format!("{0}_object *{0}_create(const foehn_domain *domain)", self.name)
    }

    pub fn destroy(&self) -> String {
        format!("void {0}_destroy({0}_object *self)", self.name)
    }

    pub fn error(&self) -> String {
        format!("const char *{0}_error(const {0}_object *self)", self.name)
    }

    pub fn setter(&self, index: usize) -> String {
        let ty = scalar_type(self.signature.scalars[index].initial.ty());
        format!("void {0}_set_{1}({0}_object *self, {ty} value)", self.name, self.scalars[index])
    }

    pub fn getter(&self, index: usize) -> String {
        let ty = scalar_type(self.signature.scalars[index].initial.ty());
        format!("{ty} {0}_get_{1}(const {0}_object *self)", self.name, self.scalars[index])
    }

    pub fn run(&self) -> String {
        format!("int {0}_run({0}_object *self{1})", self.name, self.field_params())
    }

    /// Each comes after a comma.
    pub fn field_params(&self) -> String {
        let param = |(field, dims): (&String, &Option<String>)| {
            let dims = dims.as_ref().map(|it| format!(", const foehn_dims *{it}"));
            format!(", const foehn_field *{field}{}", dims.unwrap_or_default())
        };
        self.fields.iter().zip(&self.dims).map(param).collect()
    }

    pub fn run_fields(&self) -> String {
        format!("int {0}_run_fields({0}_object *self, {1})", self.name, self.arrays())
    }

    /// The arguments for [`Interface::arrays`].
    pub fn pass_arrays(&self) -> &'static str {
        if self.signature.has_dims() { "fields, dims" } else { "fields" }
    }

    /// The body of `NAME_run`.
    pub fn forward_run(&self, code: &mut Code) {
        let name = &self.name;
        if self.fields.is_empty() {
            return emit!(code, "return {name}_run_fields(self, NULL);");
        }
        let fields = commas(self.fields.iter().map(|field| format!("*{field}")));
        emit!(code, "const foehn_field fields[] = {{{fields}}};");
        let and_dims = self.gather_dims(code);
        emit!(code, "return {name}_run_fields(self, fields{and_dims});");
    }

    /// Puts the parameters for data dimensions into an array, if there are any, and returns that as
    /// a further argument. A null pointer counts as no dimensions, which the checks then refuse.
    pub fn gather_dims(&self, code: &mut Code) -> &'static str {
        if !self.signature.has_dims() {
            return "";
        }
        emit!(code, "foehn_dims foehn_all_dims[{}] = {{{{0, {{0}}, {{0}}}}}};", self.dims.len());
        for (at, dims) in self.dims.iter().enumerate() {
            dims.iter().for_each(|dims| emit!(code, "if ({dims}) foehn_all_dims[{at}] = *{dims};"));
        }
        ", foehn_all_dims"
    }

    pub fn arrays(&self) -> &'static str {
        match self.signature.has_dims() {
            true => "const foehn_field *fields, const foehn_dims *dims",
            false => "const foehn_field *fields",
        }
    }

    /// Checks the arguments of a run, and no more. Not public.
    pub fn check(&self) -> String {
        format!("int foehn_{0}_check({0}_object *self, {1})", self.name, self.arrays())
    }

    pub fn declare(&self, code: &mut Code) {
        emit!(
            code,
            "\n/* The stencil `{}` on one domain, with its scratch memory and its scalars.",
            harmless(&self.signature.name)
        );
        emit!(code, "   One object serves one run at a time. */");
        emit!(code, "typedef struct {0}_object {0}_object;\n", self.name);
        emit!(
            code,
            "/* If this fails, the error function says why and so does every run. Null is a valid object. */"
        );
        emit!(code, "{};\n{};\n", self.create(), self.destroy());
        for index in 0..self.scalars.len() {
            emit!(code, "{};\n{};\n", self.setter(index), self.getter(index));
        }
        emit!(
            code,
            "/* Checks the fields, runs the stencil once and returns FOEHN_OK or the kind of failure."
        );
        for (index, field) in self.signature.fields.indices().zip(self.fields.iter()) {
            emit!(code, "     {field}: {}", describe_field(self.signature, index));
        }
        emit!(code, "*/\n{};\n", self.run());
        let dims =
            if self.signature.has_dims() { ", and their data dimensions in another" } else { "" };
        emit!(code, "/* The same, with the fields in an array{dims}. */\n{};\n", self.run_fields());
        emit!(
            code,
            "/* Why the last run, or the creation, failed; null if it did not. */\n{};",
            self.error()
        );
    }
}
