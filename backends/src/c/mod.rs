//! The C back end: C99 that also compiles as C++, and needs only libc, libm and optionally OpenMP.

mod accesses;
mod checks;
mod columns;
pub mod cuda;
mod halos;
mod helpers;
mod interface;
pub mod lines;
mod maths;
mod nest;
mod object;
mod pieces;
pub mod prelude;
mod prims;
mod scalars;
pub mod scan;
mod setup;

use foehn_middle::loops::{IndexOp, Kernel};
use foehn_middle::source::Sources;

pub(crate) use interface::{Interface, describe_field, interfaces};
pub use scalars::{literal, scalar_type, type_tag};
pub(crate) use setup::position;

use self::helpers::Helpers;
use crate::code::{Code, banner, emit};
use crate::names;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Lets the C compiler fuse a product and a sum, which changes the last bits.
    pub fma: bool,
    /// Adds the entry points that the Python module calls.
    pub python: bool,
    /// Adds the entry points that the MPI runner calls.
    pub mpi: bool,
    /// Adds `NAME_use_columns`. The columns of every kernel must be independent.
    pub columns: bool,
    /// Adds `NAME_fill_halos`.
    pub halos: bool,
    /// Marks the code of each operation with its line in the source. The text must then go through
    /// [`lines::resolve`].
    pub lines: bool,
    /// Gives the public functions internal linkage, for code that is pasted into a C++ file.
    pub internal: bool,
    /// Makes it CUDA. The kernels must be those of a GPU, and `mpi`, `columns`, `halos` and `lines` unset.
    pub cuda: bool,
}

/// The names of a kernel's functions.
pub struct Symbols {
    /// `NAME` in `NAME_run`.
    pub prefix: String,
    /// For each scalar, `X` in `NAME_set_X`.
    pub scalars: Vec<String>,
}

/// The kernels that share one `.c` file.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    /// The name of the source without its extension.
    pub stem: &'a str,
    pub kernels: &'a [Kernel],
    /// For comments that point back at the source.
    pub sources: &'a Sources,
    pub options: Options,
}

impl Unit<'_> {
    /// One for each kernel.
    pub fn symbols(&self) -> Vec<Symbols> {
        self.interfaces()
            .into_iter()
            .map(|it| Symbols { prefix: it.name, scalars: it.scalars })
            .collect()
    }

    /// What the functions of each kernel start with: `NAME` in `NAME_run`.
    pub fn names(&self) -> Vec<String> {
        self.symbols().into_iter().map(|symbols| symbols.prefix).collect()
    }

    fn interfaces(&self) -> Vec<Interface<'_>> {
        let signatures = self.kernels.iter().map(|kernel| &kernel.signature);
        if self.options.cuda { cuda::interfaces(signatures) } else { interfaces(signatures) }
    }

    /// `STEM.h`
    pub fn header(&self) -> String {
        format!("/* {} */\n{}", banner(self.stem), self.declarations())
    }

    fn declarations(&self) -> String {
        let mut code = Code::default();
        let guard = include_guard(self.stem, &self.interfaces(), "H");
        emit!(code, "#ifndef {guard}\n#define {guard}\n");
        code.verbatim(&self.types());
        if self.options.halos {
            code.verbatim(concat!("\n", include_str!("text/halos.h")));
        }
        code.verbatim("\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
        for interface in &self.interfaces() {
            interface.declare(&mut code);
            if self.options.columns {
                columns::declare(&mut code, interface);
            }
            if self.options.halos {
                halos::declare(&mut code, interface);
            }
            if self.options.cuda {
                cuda::declare(&mut code, interface);
            }
        }
        code.verbatim("\n#ifdef __cplusplus\n}\n#endif\n#endif\n");
        code.finish()
    }

    /// `STEM.c`. It includes the header by name if that is given, and else holds a copy.
    pub fn source(&self, header: Option<&str>) -> String {
        self.opening(header) + &self.definitions()
    }

    /// The code of [`Unit::source`] in up to `count` files, for one library.
    pub fn pieces(&self, count: usize) -> Vec<String> {
        self.definitions_in(count).into_iter().map(|it| self.opening(None) + &it).collect()
    }

    fn opening(&self, header: Option<&str>) -> String {
        let declarations =
            header.map_or_else(|| self.declarations(), |name| format!("#include \"{name}\"\n"));
        format!("/* {} */\n{declarations}\n{}\n", banner(self.stem), self.platform())
    }

    /// What [`Unit::definitions`] needs before it, at file scope. It may be repeated.
    pub fn preamble(&self) -> String {
        format!("{}\n{}", self.types(), self.platform())
    }

    fn types(&self) -> String {
        let dims =
            if self.data_rank() > 0 { concat!("\n", include_str!("text/dims.h")) } else { "" };
        let status = if self.options.cuda { cuda::STATUS } else { "" };
        let is_checked = self.kernels.iter().any(|kernel| kernel.signature.checks.is_some());
        let checks = if is_checked { concat!("\n", include_str!("text/checks.h")) } else { "" };
        format!("{}{dims}{checks}{status}", include_str!("text/types.h"))
    }

    /// The most data dimensions that any field has.
    fn data_rank(&self) -> usize {
        let signatures = self.kernels.iter().map(|kernel| &kernel.signature);
        let fields =
            signatures.flat_map(|it| it.fields.iter().chain(it.checks.iter().map(|it| &it.report)));
        fields.map(|field| field.dims.rank()).max().unwrap_or(0)
    }

    /// `anywhere` qualifies the functions that loops call too.
    fn runtime(&self, anywhere: &str) -> String {
        let cap = format!("(INT64_C(1) << {})", IndexOp::CAP.ilog2());
        let rank = (3 + self.data_rank()).to_string();
        let message = checks::message_bytes(self.kernels, self.sources).to_string();
        let text = include_str!("text/runtime.c").replace("$ANYWHERE", anywhere);
        text.replace("$CAP", &cap).replace("$RANK", &rank).replace("$MESSAGE", &message)
    }

    fn python(&self) -> String {
        ["", prelude::DIMS, include_str!("text/python.c")].join("\n")
    }

    fn platform(&self) -> String {
        if self.options.cuda {
            return format!("{}{}", prelude::PLATFORM, cuda::INCLUDE);
        }
        let nests =
            self.kernels.iter().flat_map(|kernel| &kernel.plans).flat_map(|plan| &plan.nests);
        let has_vectors = nests.flat_map(|nest| &nest.values).any(|value| value.is_vector)
            || self.kernels.iter().any(|kernel| !kernel.elementary_calls().is_empty());
        let vectors = if has_vectors { concat!("\n", include_str!("text/vectors.h")) } else { "" };
        format!("{}{vectors}", include_str!("text/platform.h"))
    }

    /// The functions. With [`Options::internal`] they need no header and may stand in a namespace.
    pub fn definitions(&self) -> String {
        self.definitions_in(1).remove(0)
    }

    fn definitions_in(&self, files: usize) -> Vec<String> {
        let (mut helpers, mut sections) = (Helpers::new(self.options), Vec::new());
        for (kernel, interface) in self.kernels.iter().zip(self.interfaces()) {
            sections.extend(object::define(&mut helpers, self, kernel, &interface));
        }
        if self.options.cuda {
            let python = if self.options.python { self.python() } else { String::new() };
            let runtime = self.runtime("FOEHN_ANYWHERE") + &python;
            return vec![cuda::definitions(&runtime, &helpers.finish(), &sections)];
        }
        let [open, close] = prelude::arithmetic(self.options.fma);
        let mut code = Code::default();
        code.verbatim(&open);
        code.gap();
        code.verbatim(&prelude::guest(helpers.calls_library));
        code.gap();
        code.verbatim(&self.runtime("FOEHN_INLINE"));
        let rank = (3 + self.data_rank()).to_string();
        if self.options.columns {
            code.verbatim(&concat!("\n", include_str!("text/columns.c")).replace("$RANK", &rank));
        }
        if self.options.halos {
            code.verbatim(&concat!("\n", include_str!("text/halos.c")).replace("$RANK", &rank));
        }
        if self.options.python {
            code.verbatim(&self.python());
        }
        code.verbatim(&helpers.finish());
        let (common, pieces) = (code.finish(), pieces::split(&sections, files));
        pieces.into_iter().map(|piece| format!("{common}{piece}\n{close}")).collect()
    }
}

/// Files of one name in two folders differ in their stencils, or could not be linked anyway.
pub(crate) fn include_guard(stem: &str, interfaces: &[Interface], extension: &str) -> String {
    let first = interfaces.first().map_or("", |interface| &interface.name);
    format!("FOEHN_{}_{first}_{extension}", names::ascii(stem))
}
