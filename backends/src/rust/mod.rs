//! Prints each stencil as a safe Rust function and a reusable object, on the `foehn` crate's run time.
//!
//! A stencil stands in a private module, so that it neither sees the user's names nor lets the
//! user's code reach its fields.

mod call;
mod maths;
mod names;
mod nest;
mod shim;
mod structs;
mod tables;

use std::fmt::Write;

use foehn_middle::interface::Interface;
use foehn_middle::loops::Kernel;
use foehn_middle::source::Sources;

pub use self::names::{constant, identifier};
use crate::c;
use crate::code::{banner, commas};

/// The stencils of one file or block.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    /// The name of the source without its extension.
    pub stem: &'a str,
    pub interfaces: &'a [Interface],
    /// They hold every entry of the interfaces, and none calls a C++ function.
    pub kernels: &'a [Kernel],
    /// For comments that point back at the source.
    pub sources: &'a Sources,
}

/// What runs the loops.
#[derive(Clone, Copy)]
pub enum Engine<'a> {
    Rust,
    /// [`Unit::c_source`], compiled for the baseline, AVX2 and AVX-512. In each of these builds,
    /// `FOEHN_TABLE(n)` gave this prefix, `_` and `n`.
    C([&'a str; 3]),
}

impl Unit<'_> {
    /// `STEM.rs`, for a crate that depends on `foehn` under that name.
    pub fn file(&self, engine: Engine) -> String {
        format!("// {}\n\n{}", banner(self.stem), self.items(engine, "::foehn"))
    }

    /// `krate` is the path of the `foehn` crate.
    pub fn items(&self, engine: Engine, krate: &str) -> String {
        let mut out = Writer::default();
        let home = |interface: &Interface| structs::module(&interface.structs);
        for (index, block) in self.interfaces.chunk_by(|a, b| home(a) == home(b)).enumerate() {
            if index > 0 {
                out.line("");
            }
            let (home, structs) = (home(&block[0]), &block[0].structs);
            block.iter().for_each(|interface| export(&mut out, interface, home.as_deref()));
            if let Some(home) = &home {
                structs::open(&mut out, home, structs, krate);
            }
            for interface in block {
                out.line("");
                self.stencil(
                    &mut out,
                    interface,
                    engine,
                    if home.is_some() { "super" } else { krate },
                );
            }
            if home.is_some() {
                out.close("}");
            }
        }
        out.text
    }

    /// The C behind [`Engine::C`].
    pub fn c_source(&self) -> String {
        shim::c_source(self.stem, self.kernels, self.sources)
    }

    fn stencil(&self, out: &mut Writer, interface: &Interface, engine: Engine, krate: &str) {
        let number =
            |entry: &String| self.kernels.iter().position(|it| it.signature.name == *entry);
        let numbers: Vec<_> = interface.entries.iter().filter_map(number).collect();
        let kernels: Vec<_> = numbers.iter().map(|&number| self.kernels[number].clone()).collect();
        let function = names::identifier(&interface.name);
        let stem = function.trim_start_matches("r#");
        out.line("#[allow(non_camel_case_types, non_snake_case, unreachable_pub, unused)]");
        out.line("#[allow(clippy::all, clippy::nursery, clippy::pedantic, clippy::restriction)]");
        let visibility = if interface.structs.is_empty() { "" } else { "pub " };
        out.open(format!("{visibility}mod __foehn_{stem} {{"));
        out.line(format!("use {krate}::__private as rt;"));
        call::print(out, interface, &kernels[0].signature, engine);

        let c = c::Unit {
            stem,
            kernels: &kernels,
            sources: self.sources,
            options: c::Options::default(),
        };
        out.line("");
        out.line(format!("const C_HEADER: &str = {:?};", c.header()));
        out.line(format!("const C_SOURCE: &str = {:?};", c.source(Some(&format!("{stem}.h")))));
        for (index, (kernel, number)) in kernels.iter().zip(numbers).enumerate() {
            out.line("");
            out.open(format!("mod kernel{index} {{"));
            out.line("use super::rt::*;");
            match engine {
                Engine::Rust => {
                    tables::print(out, kernel, &interface.name, self.sources);
                    maths::print(out, kernel);
                }
                Engine::C(prefixes) => {
                    builds(out, prefixes.map(|prefix| format!("{prefix}_{number}")))
                }
            }
            out.close("}");
        }
        out.close("}");
    }
}

/// Brings a stencil out of its module, which may stand in another.
fn export(out: &mut Writer, interface: &Interface, home: Option<&str>) {
    let (function, object) =
        (names::identifier(&interface.name), names::type_name(&interface.name));
    let (stem, home) =
        (function.trim_start_matches("r#"), home.map(|it| format!("{it}::")).unwrap_or_default());
    let exported =
        if function == object { object.clone() } else { format!("{{{object}, {function}}}") };
    out.line("#[allow(unused_imports)]");
    out.line(
        format!("{} use {home}__foehn_{stem}::{exported};", interface.visibility).trim_start(),
    );
}

fn builds(out: &mut Writer, symbols: [String; 3]) {
    out.line("");
    out.open("unsafe extern \"C\" {");
    for symbol in std::collections::BTreeSet::from_iter(&symbols) {
        out.line(format!("safe static {symbol}: CKernel;"));
    }
    out.close("}");
    out.line("");
    out.open("pub fn builds() -> [&'static CKernel; 3] {");
    out.line(format!("[{}]", commas(symbols.iter().map(|symbol| format!("&{symbol}")))));
    out.close("}");
}

/// Unlike C's, Rust's blocks open and close with several kinds of bracket.
#[derive(Default)]
struct Writer {
    text: String,
    depth: usize,
}

impl Writer {
    fn line(&mut self, line: impl AsRef<str>) {
        let indent = if line.as_ref().is_empty() { 0 } else { 4 * self.depth };
        writeln!(self.text, "{:indent$}{}", "", line.as_ref()).expect("a string takes any text");
    }

    fn open(&mut self, line: impl AsRef<str>) {
        self.line(line);
        self.depth += 1;
    }

    fn close(&mut self, line: &str) {
        self.depth -= 1;
        self.line(line);
    }
}
