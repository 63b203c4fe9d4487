//! gtclang's output: the user's C++14 file with a class in place of each stencil, over dawn's
//! `driver-includes` and GridTools 1 storages.
//!
//! Kernels stand before the user's text, out of reach of its macros and names. Only one that calls
//! the user's functions stands with its class, after them.

mod class;

use std::collections::HashSet;

use foehn_middle::loops::Kernel;
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Sources;
use foehn_middle::stencil::Global;

use crate::c;
use crate::code::{Code, banner, emit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    GridTools,
    Naive,
    Optimised,
    /// It takes the kernels of a GPU.
    Cuda,
}

impl Flavour {
    pub fn namespace(self) -> &'static str {
        ["gt", "cxxnaive", "cxxopt", "cuda"][self as usize]
    }

    /// Whether its classes tell their names and times.
    fn is_metered(self) -> bool {
        matches!(self, Flavour::GridTools | Flavour::Cuda)
    }
}

pub enum Piece<'a> {
    Text(&'a [u8]),
    Globals,
    /// An index into the kernels.
    Stencil(usize),
}

pub struct File<'a> {
    /// The name of the source.
    pub name: &'a str,
    pub flavour: Flavour,
    pub precision: Scalar,
    /// The width of the halos of a new domain.
    pub halo: u32,
    pub pieces: Vec<Piece<'a>>,
    pub kernels: &'a [Kernel],
    pub globals: &'a [Global],
    /// The `std::string` globals, each with its value.
    pub strings: Vec<(&'a str, &'a str)>,
    /// Those that the source defines.
    pub macros: &'a [String],
    pub sources: &'a Sources,
}

/// Where the C functions of a kernel are found.
struct Functions {
    namespace: String,
    /// `NAME` in `NAME_run`.
    name: String,
}

impl File<'_> {
    /// Bytes, since the user's text keeps its encoding.
    pub fn print(&self) -> Vec<u8> {
        let is_early = |kernel: &&Kernel| kernel.signature.externs.is_empty();
        let early: Vec<_> = self.kernels.iter().filter(is_early).cloned().collect();
        let mut names = self.unit(&early).names().into_iter();
        let names: Vec<_> =
            self.kernels.iter().map(|kernel| is_early(&kernel).then(|| names.next())?).collect();
        let (namespace, definitions) = self.definitions(&early);

        let mut output = self.preamble();
        if !early.is_empty() {
            let guard = namespace.to_uppercase();
            output += &format!(
                "\n#ifndef {guard}\n#define {guard}{}#endif\n",
                self.shielded(&definitions)
            );
        }
        output += "\nusing namespace gridtools::dawn;\n\n";
        let mut output = output.into_bytes();
        for piece in &self.pieces {
            let code = match *piece {
                Piece::Text(text) => {
                    output.extend(text);
                    continue;
                }
                Piece::Globals => class::globals(self),
                Piece::Stencil(index) => match names[index].clone() {
                    Some(name) => {
                        let functions = Functions { namespace: format!("::{namespace}"), name };
                        class::stencil(self, &self.kernels[index].signature, &functions)
                    }
                    None => self.kernel_with_class(&self.kernels[index]),
                },
            };
            let flavour = self.flavour.namespace();
            let code =
                format!("namespace dawn_generated {{\nnamespace {flavour} {{\n\n{code}\n}}\n}}\n");
            output.extend(self.shielded(&code).as_bytes());
        }
        output.push(b'\n');
        output
    }

    fn unit<'a>(&'a self, kernels: &'a [Kernel]) -> c::Unit<'a> {
        let cuda = self.flavour == Flavour::Cuda;
        let options = c::Options { internal: true, cuda, ..c::Options::default() };
        c::Unit { stem: self.name, kernels, sources: self.sources, options }
    }

    fn preamble(&self) -> String {
        let mut code = Code::default();
        emit!(code, "// {}", banner(self.name));
        let single = (self.precision == Scalar::F32).then_some(("DAWN_PRECISION", 0));
        let defaults = [
            ("DAWN_GENERATED", 1),
            ("GRIDTOOLS_CLANG_GENERATED", 1),
            ("GRIDTOOLS_DAWN_HALO_EXTENT", self.halo),
        ];
        for (name, value) in defaults.into_iter().chain(single) {
            emit!(code, "#ifndef {name}\n#define {name} {value}\n#endif");
        }
        emit!(code, "#include <driver-includes/gridtools_includes.hpp>\n");
        code.verbatim(&self.unit(self.kernels).preamble());
        code.verbatim(concat!("\n", include_str!("support.hpp")));
        if self.flavour == Flavour::Cuda {
            code.verbatim(concat!("\n", include_str!("device.hpp")));
        }
        code.finish()
    }

    /// Wraps the C in a namespace that is named after it, so that any outputs can be included
    /// together. Returns that name too.
    fn definitions(&self, kernels: &[Kernel]) -> (String, String) {
        let definitions = self.unit(kernels).definitions();
        // FNV-1a, which is the same in every release and on every machine.
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let namespace =
            format!("foehn_{:016x}", definitions.bytes().fold(0xcbf2_9ce4_8422_2325, mix));
        let code = format!("namespace {namespace} {{\n{definitions}}}  // namespace {namespace}\n");
        (namespace, code)
    }

    fn kernel_with_class(&self, kernel: &Kernel) -> String {
        let mut kernels = [kernel.clone()];
        kernels[0].signature.externs.iter_mut().for_each(|(name, _)| name.insert_str(0, "::"));
        let (namespace, definitions) = self.definitions(&kernels);
        let functions = Functions { namespace, name: self.unit(&kernels).names().remove(0) };
        format!("{definitions}\n{}", class::stencil(self, &kernel.signature, &functions))
    }

    /// Suspends those of the user's macros that would change the code.
    fn shielded(&self, code: &str) -> String {
        // The code means these as macros, whoever defines them.
        let is_meant = |name: &str| {
            ["NULL", "NAN", "INFINITY", "SIZE_MAX"].contains(&name)
                || ["FOEHN_", "_", "INT", "UINT"].iter().any(|prefix| name.starts_with(prefix))
        };
        let words: HashSet<_> =
            code.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).collect();
        let macros =
            self.macros.iter().filter(|name| words.contains(name.as_str()) && !is_meant(name));
        let mut text = String::from("\n");
        text.extend(
            macros.clone().map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n")),
        );
        text += code;
        text.extend(macros.map(|name| format!("#pragma pop_macro(\"{name}\")\n")));
        text
    }
}
