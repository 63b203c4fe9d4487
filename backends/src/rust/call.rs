//! What the user calls: the function, and the object that keeps scratch between runs.

use std::collections::HashMap;

use foehn_middle::geometry::{Axes, Extent};
use foehn_middle::interface::{Element, Interface, Parameter, Passing, Position};
use foehn_middle::signature::Signature;

use super::{Engine, Writer, commas, names};

const ERRORS: &str = "If the domain has no interior, a field is too small for what the stencil \
                      reaches, or a level is out of range. Nothing has been written then.";

const FILL_HALOS: [&str; 6] = [
    "Fills the halos that a run reads. It takes one `foehn::Boundary` for both i and j, or three",
    "for i, j and k, and then the fields of a run without its tables. `None` leaves a field out.",
    "",
    "# Errors",
    "",
    "If a field is too small for its halo. Nothing has been written then.",
];

pub fn print(out: &mut Writer, interface: &Interface, signature: &Signature, engine: Engine) {
    let call = Call::new(interface, signature);
    call.function(out);
    call.object(out, engine);
}

struct Call<'a> {
    interface: &'a Interface,
    /// The instances of a generic stencil differ only in types.
    signature: &'a Signature,
    /// For each parameter, and then for each result.
    names: Vec<String>,
    function: String,
    object: String,
    /// The name of the float parameter.
    float: &'static str,
}

impl<'a> Call<'a> {
    fn new(interface: &'a Interface, signature: &'a Signature) -> Self {
        let (function, object) =
            (names::identifier(&interface.name), names::type_name(&interface.name));
        let float = if object == "T" { "F" } else { "T" };
        let mut call = Call { interface, signature, names: Vec::new(), function, object, float };
        let parameters = interface.parameters.iter().map(|it| &it.name);
        for name in parameters.chain(interface.results.iter().map(|it| &it.name)) {
            call.names.push(call.fresh(&names::identifier(name)));
        }
        call
    }

    fn fresh(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.names.contains(&name) {
            name.push('_');
        }
        name
    }

    fn function(&self, out: &mut Writer) {
        let (Call { function, object, .. }, domain) = (self, self.fresh("domain"));
        let ((generics, arguments), results) = (self.generics(), self.result_type());
        out.line("");
        let default = [format!(" Runs the stencil `{}`.", self.interface.name)];
        let docs = if self.interface.docs.is_empty() { &default } else { &self.interface.docs[..] };
        docs.iter().for_each(|line| out.line(format!("#[doc = {line:?}]")));
        doc(
            out,
            &[
                "",
                &format!(
                    "Each call sets up scratch memory. [`{object}`](struct@{object}) keeps it for many."
                ),
            ],
        );
        doc(out, &["", "# Errors", "", ERRORS]);
        out.open(format!("pub fn {function}{generics}("));
        out.line(format!("{domain}: &rt::Domain,"));
        self.parameters()
            .for_each(|(name, it)| out.line(format!("{name}: {},", self.parameter_type(it))));
        out.close(&format!(") -> ::core::result::Result<{results}, rt::Error> {{"));
        let names = commas(self.parameters().map(|(name, _)| name));
        out.line(format!("    <{object}{arguments}>::new({domain})?.run({names})"));
        out.line("}");
    }

    fn object(&self, out: &mut Writer, engine: Engine) {
        let (Call { object, float, .. }, (generics, arguments)) = (self, self.generics());
        let name = self.function.trim_start_matches("r#");
        let marker = if self.interface.is_generic() { float } else { "()" };
        out.line("");
        doc(out, &[&format!("The stencil `{name}` on one domain, with its scratch memory.")]);
        out.open(format!("pub struct {object}{generics} {{"));
        out.line(if matches!(engine, Engine::Rust) {
            "instance: rt::Instance,"
        } else {
            "instance: rt::CInstance,"
        });
        out.line("domain: rt::Domain,");
        out.line(format!("float: ::core::marker::PhantomData<{marker}>,"));
        out.close("}");
        out.line("");
        out.open(format!("impl{generics} {object}{arguments} {{"));
        doc(out, &["How far beyond the interior the stencil reads or writes its fields."]);
        out.line(format!("pub const HALO: rt::Halo = {};", halo(self.signature.halo(None))));
        doc(out, &[&format!("The stencil as C99, which includes `{name}.h`.")]);
        out.line("pub const C_SOURCE: &'static str = C_SOURCE;");
        doc(out, &["The header of [`Self::C_SOURCE`]."]);
        out.line("pub const C_HEADER: &'static str = C_HEADER;");
        out.line("");
        doc(out, &["Sets up scratch memory for a domain.", "", "# Errors", ""]);
        doc(out, &["If the domain has no interior, or there is not enough memory."]);
        out.open("pub fn new(domain: &rt::Domain) -> ::core::result::Result<Self, rt::Error> {");
        let instance = |number: usize| match engine {
            Engine::Rust => format!("rt::Instance::new(&kernel{number}::KERNEL, domain)?"),
            Engine::C(_) => format!(
                "rt::CInstance::new({:?}, kernel{number}::builds(), domain)?",
                self.interface.name
            ),
        };
        if self.interface.is_generic() {
            // The branch is a constant, so only the types in use are compiled.
            out.open(format!(
                "let instance = match const {{ ::core::mem::size_of::<{float}>() }} {{"
            ));
            out.line(format!("4 => {},", instance(0)));
            out.line(format!("_ => {},", instance(1)));
            out.close("};");
        } else {
            out.line(format!("let instance = {};", instance(0)));
        }
        out.line("Ok(Self { instance, domain: *domain, float: ::core::marker::PhantomData })");
        out.close("}");
        out.line("");
        self.run(out);
        out.line("");
        self.fill_halos(out);
        out.close("}");
        out.line("");
        out.open(format!("impl{generics} ::core::fmt::Debug for {object}{arguments} {{"));
        out.open("fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {");
        out.line(format!("f.debug_struct({object:?}).finish_non_exhaustive()"));
        out.close("}");
        out.close("}");
    }

    fn run(&self, out: &mut Writer) {
        let (fields, scalars) = (self.fresh("fields"), self.fresh("scalars"));
        doc(out, &["Runs the stencil once.", "", "# Errors", "", ERRORS]);
        out.open("pub fn run(");
        out.line("&mut self,");
        for (name, parameter) in self.parameters() {
            let binding = if matches!(parameter.passing, Passing::Write(_)) { "mut " } else { "" };
            out.line(format!("{binding}{name}: {},", self.parameter_type(parameter)));
        }
        out.close(&format!(") -> ::core::result::Result<{}, rt::Error> {{", self.result_type()));
        out.depth += 1;
        let results = &self.names[self.interface.parameters.len()..];
        for (name, result) in results.iter().zip(&self.interface.results) {
            out.line(format!("let mut {name} = <{}>::default();", self.element(result.element)));
        }
        out.open(format!("let {fields} = ["));
        let declared = self.parameters().filter_map(|(name, it)| match it.passing {
            Passing::Read(Axes(axes)) => Some(format!("rt::RawField::read(&{name}, {axes:?}),")),
            Passing::Write(Axes(axes)) => {
                Some(format!("rt::RawField::write(&mut {name}, {axes:?}),"))
            }
            Passing::Table => {
                let inner = it.dims.iter().skip(1).flatten();
                let cells = ".as_flattened()".repeat(it.dims.rank() - 1);
                let lengths: String = inner.map(|length| format!(", {length}")).collect();
                Some(format!("rt::RawField::table({name}{cells}, [{name}.len(){lengths}]),"))
            }
            Passing::Scalar | Passing::Update | Passing::Struct { .. } => None,
        });
        let cells = results.iter().map(|name| format!("rt::RawField::cell(&mut {name}),"));
        declared.chain(cells).for_each(|field| out.line(field));
        out.close("];");

        let (mut values, mut updates, mut members) = (Vec::new(), Vec::new(), self.members());
        for (index, scalar) in self.signature.scalars.iter_enumerated() {
            let is_it = |it: &Parameter| {
                it.name == scalar.name && matches!(it.passing, Passing::Scalar | Passing::Update)
            };
            values.push(match self.parameters().find(|(_, it)| is_it(it)) {
                Some((name, Parameter { passing: Passing::Update, .. })) => {
                    updates.push(format!("*{name} = {scalars}[{index}].get();"));
                    format!("*{name}")
                }
                Some((name, _)) => name.clone(),
                None => members
                    .remove(&scalar.name)
                    .unwrap_or_else(|| names::constant(scalar.initial, "rt::")),
            });
        }
        let values = commas(values.iter().map(|value| format!("rt::RawScalar::new({value})")));
        out.line(format!("let mut {scalars} = [{values}];"));
        out.line(
            "// SAFETY: The arguments have the kernel's types and stay borrowed during the call.",
        );
        out.open("unsafe {");
        out.line(format!("self.instance.run(&{fields}, &mut {scalars})?;"));
        updates.into_iter().for_each(|update| out.line(update));
        out.close("}");
        out.line(format!("Ok({})", tuple(results)));
        out.close("}");
    }

    fn fill_halos(&self, out: &mut Writer) {
        let (along, filling) = (self.fresh("along"), self.fresh("filling"));
        let is_field = |it: &Parameter| {
            matches!(it.passing, Passing::Read(_) | Passing::Write(_) | Passing::Table)
        };
        let fields = self.parameters().filter(|(_, it)| is_field(it));
        let mut fields: Vec<_> = fields.zip(self.signature.fields.iter_enumerated()).collect();
        // A table has no halo.
        fields.retain(|(_, (_, field))| field.axes != Axes::NONE || field.dims.is_empty());
        doc(out, &FILL_HALOS);
        out.open("pub fn fill_halos<'a>(");
        out.line("&self,");
        out.line(format!("{along}: impl ::core::convert::Into<[rt::Boundary; 3]>,"));
        for ((name, parameter), _) in &fields {
            let view = self.parameter_type(parameter).replacen("ViewMut", "View", 1);
            let view = view.replacen("View", "ViewMut", 1).replace("'_", "'a");
            out.line(format!(
                "{name}: impl ::core::convert::Into<::core::option::Option<{view}>>,"
            ));
        }
        out.close(") -> ::core::result::Result<(), rt::Error> {");
        out.depth += 1;
        let members = format!("stencil: {:?}, domain: &self.domain", self.interface.name);
        out.line(format!(
            "let {filling} = rt::halos::Filling {{ {members}, along: {along}.into() }};"
        ));
        for ((name, _), (index, field)) in &fields {
            let (shown, axes, lengths) =
                (&field.name, field.axes.0, Vec::from_iter(field.dims.iter()));
            let (read, is_column) =
                (halo(self.signature.read_halo(*index)), self.signature.reads_column(*index));
            out.open(format!("let {name} = {filling}.check(rt::halos::Reading {{"));
            out.line(format!(
                "name: {shown:?}, axes: {axes:?}, lengths: &{lengths:?}, is_column: {is_column},"
            ));
            out.line(format!("halo: {read},"));
            out.close(&format!("}}, {name}.into())?;"));
        }
        fields.iter().for_each(|((name, _), _)| out.line(format!("rt::halos::fill({name});")));
        out.line("Ok(())");
        out.close("}");
    }

    /// For each scalar that a struct holds, the expression that reads it.
    fn members(&self) -> HashMap<&String, String> {
        let mut found = HashMap::new();
        for (name, parameter) in self.parameters() {
            let Passing::Struct { positions, .. } = &parameter.passing else { continue };
            for Position { scalar, members, indices } in positions {
                let members = members.iter().map(|it| format!(".{}", names::member(it)));
                let path: String =
                    members.chain(indices.iter().map(|at| format!("[{at}]"))).collect();
                found.insert(scalar, format!("{name}{path}"));
            }
        }
        found
    }

    fn parameters(&self) -> impl Iterator<Item = (&String, &Parameter)> {
        self.names.iter().zip(&self.interface.parameters)
    }

    /// As declared, and as used.
    fn generics(&self) -> (String, String) {
        match self.interface.is_generic() {
            true => (format!("<{}: rt::Float>", self.float), format!("<{}>", self.float)),
            false => Default::default(),
        }
    }

    fn element(&self, element: Element) -> &'static str {
        match element {
            Element::Fixed(ty) => names::element(ty),
            Element::Generic => self.float,
        }
    }

    fn parameter_type(&self, parameter: &Parameter) -> String {
        let element = self.element(parameter.element);
        let rank = |axes: Axes| match axes.iter().count() + parameter.dims.rank() {
            rank @ ..=6 => rank.to_string(),
            _ => "D".into(),
        };
        match parameter.passing {
            Passing::Struct { ref name, is_generic, .. } => {
                let arguments = if is_generic { format!("<{element}>") } else { String::new() };
                format!("&super::{}{arguments}", names::member(name))
            }
            Passing::Scalar => element.to_owned(),
            Passing::Update => format!("&mut {element}"),
            Passing::Read(axes) => format!("rt::ArrayView{}<'_, {element}>", rank(axes)),
            Passing::Write(axes) => format!("rt::ArrayViewMut{}<'_, {element}>", rank(axes)),
            Passing::Table => {
                let lengths: Vec<_> = parameter.dims.iter().collect();
                let nested =
                    lengths.iter().rev().fold(element.to_owned(), |inner, length| match length {
                        Some(length) => format!("[{inner}; {length}]"),
                        None => format!("[{inner}]"),
                    });
                format!("&{nested}")
            }
        }
    }

    fn result_type(&self) -> String {
        tuple(&self.interface.results.iter().map(|it| self.element(it.element)).collect::<Vec<_>>())
    }
}

fn tuple(items: &[impl AsRef<str>]) -> String {
    if items.len() == 1 { commas(items) } else { format!("({})", commas(items)) }
}

fn doc(out: &mut Writer, lines: &[&str]) {
    lines.iter().for_each(|line| out.line(format!("/// {line}").trim_end()));
}

fn halo(Extent { low, high }: Extent) -> String {
    format!("rt::Halo {{ low: {:?}, high: {:?} }}", (-low).0, high.0)
}
