//! The classes that stand in for a stencil and for `globals`.

use foehn_middle::geometry::Axes;
use foehn_middle::signature::Signature;

use super::{File, Flavour, Functions};
use crate::c::{self, Interface};
use crate::code::{Code, commas, emit, harmless};
use crate::names::Scope;

pub(super) fn globals(file: &File) -> String {
    let mut code = Code::default();
    emit!(
        code,
        "/// The defaults. Each stencil has its own globals, with a getter and a setter for each."
    );
    emit!(code, "struct globals {{");
    for global in file.globals {
        emit!(
            code,
            "{} {} = {};",
            c::scalar_type(global.initial.ty()),
            global.name,
            c::literal(global.initial)
        );
    }
    for (name, value) in &file.strings {
        emit!(code, "::std::string {name} = {};", quoted(value));
    }
    emit!(code, "}};");
    code.finish()
}

fn quoted(text: &str) -> String {
    let spell = |byte: u8| match byte {
        b' '..=b'~' if !b"\\\"?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(spell).collect::<String>())
}

pub(super) fn stencil(file: &File, signature: &Signature, functions: &Functions) -> String {
    let interface = &c::interfaces(std::iter::once(signature))[0];
    let globals = signature.scalars.iter().map(|scalar| scalar.name.as_str());
    let globals: Vec<_> = globals.chain(file.strings.iter().map(|(name, _)| *name)).collect();
    // A class cannot share its name with a member, so such a name becomes an alias.
    let name = signature.short_name();
    let is_member = ["run", "reset_meters"].contains(&name)
        || ["get_", "set_", "foehn_"].iter().any(|prefix| name.starts_with(prefix));
    let class = if is_member { format!("foehn_class_{name}") } else { name.to_owned() };
    let prefix = format!("{}::{}", functions.namespace, functions.name);
    let mut writer = Class { code: Code::default(), file, interface, prefix, class: &class };
    emit!(writer.code, "class {class} {{");
    writer.code.verbatim(" public:\n");
    writer.lifetime();
    writer.accessors();
    writer.run();
    if file.flavour.is_metered() {
        writer.meters(&globals);
    }
    writer.members();
    emit!(writer.code, "}};");
    if is_member {
        emit!(writer.code, "using {name} = {class};");
    }
    writer.code.finish()
}

struct Class<'a> {
    code: Code,
    file: &'a File<'a>,
    interface: &'a Interface<'a>,
    /// What the qualified names of the C functions start with.
    prefix: String,
    class: &'a str,
}

impl Class<'_> {
    fn check(&mut self) {
        let (prefix, name) = (&self.prefix, harmless(self.interface.signature.short_name()));
        emit!(self.code, "::foehn_dawn::check(\"{name}\", {prefix}_error(foehn_self_.get()));");
    }

    fn lifetime(&mut self) {
        let (class, prefix) = (self.class, &self.prefix);
        emit!(
            self.code,
            "{class}(const ::gridtools::dawn::domain& dom, int rank = 1, int xcols = 1, int ycols = 1)"
        );
        emit!(self.code, "    : foehn_domain_(::foehn_dawn::convert(dom, rank, xcols, ycols)),");
        emit!(
            self.code,
            "      foehn_self_({prefix}_create(&foehn_domain_), &{prefix}_destroy) {{"
        );
        self.check();
        emit!(self.code, "}}");
    }

    fn accessors(&mut self) {
        let prefix = &self.prefix;
        for (scalar, member) in self.interface.signature.scalars.iter().zip(&self.interface.scalars)
        {
            let (name, ty) = (&scalar.name, c::scalar_type(scalar.initial.ty()));
            self.code.gap();
            emit!(
                self.code,
                "{ty} get_{name}() const {{ return {prefix}_get_{member}(foehn_self_.get()); }}"
            );
            emit!(
                self.code,
                "void set_{name}({ty} value) {{ {prefix}_set_{member}(foehn_self_.get(), value); }}"
            );
        }
        for (index, (name, _)) in self.file.strings.iter().enumerate() {
            self.code.gap();
            emit!(
                self.code,
                "::std::string get_{name}() const {{ return foehn_string_{index}_; }}"
            );
            emit!(
                self.code,
                "void set_{name}(const ::std::string& value) {{ foehn_string_{index}_ = value; }}"
            );
        }
    }

    fn run(&mut self) {
        let Interface { signature, fields, .. } = self.interface;
        let mut scope = Scope::with(fields.iter().map(String::as_str).chain([self.class]));
        let mut generic = Vec::new();
        let mut storage_type = |axes: Axes| match axes.to_string().as_str() {
            axes @ ("ijk" | "ij" | "i" | "j" | "k") => {
                format!("::gridtools::dawn::storage_{axes}_t")
            }
            // driver-includes has no type for these.
            axes => {
                generic.push(scope.fresh(&format!("Storage{}", axes.to_uppercase())));
                generic[generic.len() - 1].clone()
            }
        };
        let params = signature.fields.iter().zip(fields);
        let params =
            commas(params.map(|(field, name)| format!("{} {name}", storage_type(field.axes))));
        self.code.gap();
        emit!(
            self.code,
            "/// Throws std::invalid_argument, before writing anything, if a storage does not suit the stencil."
        );
        for (index, field) in signature.fields.indices().zip(fields.iter()) {
            emit!(self.code, "///   {field}: {}", c::describe_field(signature, index));
        }
        if !generic.is_empty() {
            emit!(
                self.code,
                "template <{}>",
                commas(generic.iter().map(|ty| format!("class {ty}")))
            );
        }
        emit!(self.code, "void run({params}) {{");
        self.run_body();
        emit!(self.code, "}}");
    }

    fn run_body(&mut self) {
        let Interface { signature, fields, .. } = self.interface;
        let (is_metered, is_cuda) =
            (self.file.flavour.is_metered(), self.file.flavour == Flavour::Cuda);
        let describe = if is_cuda { "describe_on_gpu" } else { "describe" };
        if !fields.is_empty() {
            emit!(self.code, "const ::foehn_field fields[] = {{");
            for ((index, field), name) in signature.fields.iter_enumerated().zip(fields) {
                let (element, axes) = (
                    c::scalar_type(field.element),
                    commas(field.axes.0.map(|has| has.to_string())),
                );
                let above = signature.halo(Some(index)).high.k();
                emit!(
                    self.code,
                    "::foehn_dawn::{describe}<{element}, {axes}>({name}, foehn_domain_, {above}),"
                );
            }
            emit!(self.code, "}};");
        }
        if is_metered {
            emit!(self.code, "const double foehn_start = ::foehn_dawn::now();");
        }
        let argument = if fields.is_empty() { "nullptr" } else { "fields" };
        let run = format!("{}_run_fields(foehn_self_.get(), {argument})", self.prefix);
        match self.prefix.rsplit_once("::").filter(|_| is_cuda) {
            Some((namespace, name)) => emit!(
                self.code,
                "if ({run} == FOEHN_OK) {namespace}::foehn_{name}_wait(foehn_self_.get(), nullptr);"
            ),
            None => emit!(self.code, "{run};"),
        }
        if is_metered {
            emit!(self.code, "foehn_seconds_ += ::foehn_dawn::now() - foehn_start;");
        }
        self.check();
        fields.iter().for_each(|name| emit!(self.code, "::foehn_dawn::sync({name});"));
    }

    /// The getter of a global with the same name takes precedence.
    fn meters(&mut self, globals: &[&str]) {
        self.code.gap();
        if !globals.contains(&"name") {
            let name = quoted(self.interface.signature.short_name());
            emit!(self.code, "::std::string get_name() const {{ return {name}; }}");
        }
        if !globals.contains(&"total_time") {
            emit!(self.code, "double get_total_time() const {{ return foehn_seconds_; }}");
        }
        emit!(self.code, "void reset_meters() {{ foehn_seconds_ = 0; }}");
    }

    fn members(&mut self) {
        let prefix = &self.prefix;
        self.code.verbatim("\n private:\n");
        emit!(self.code, "::foehn_domain foehn_domain_;");
        emit!(
            self.code,
            "::std::unique_ptr<{prefix}_object, void (*)({prefix}_object*)> foehn_self_;"
        );
        if self.file.flavour.is_metered() {
            emit!(self.code, "double foehn_seconds_ = 0;");
        }
        for (index, (_, value)) in self.file.strings.iter().enumerate() {
            emit!(self.code, "::std::string foehn_string_{index}_ = {};", quoted(value));
        }
    }
}
