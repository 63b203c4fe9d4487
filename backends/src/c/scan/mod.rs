//! Prints a polyhedral scan whose statements are C text: into the user's file, or as a function.

mod guard;
mod printer;

use foehn_middle::affine::guard::Guard;
use foehn_middle::affine::{Cond, Dim, Excerpt, Listing, Region, Scan};

use self::guard::GuardPrinter;
use self::printer::Printer;
use crate::code::{banner, commas, emit};
use crate::names::{ascii, c_identifier};

/// What takes the place of the region with this number. `original` is its code, which still runs
/// where the guard fails.
pub fn replacement(
    excerpt: &Excerpt,
    number: usize,
    guard: &Guard,
    scan: &Scan,
    original: &[u8],
) -> Vec<u8> {
    let Excerpt { region, listing, premises, epilogue, .. } = excerpt;
    let mut printer = Printer::new(region, listing, scan, "long", 1);
    emit!(printer.code, "/* Loops reordered by foehn. */");
    // The outer braces keep an `if` before the region from looking as if it had this `else`.
    emit!(printer.code, "{{ if (1) {{");
    let label = format!("foehn_original_{number}");
    let mut checks =
        GuardPrinter { printer: &mut printer, premises, original: &label, has_jumped: false };
    checks.guard(guard);
    let allocated = checks.printer.allocate("__builtin_malloc");
    checks.require_memory(&allocated);
    let has_jumped = checks.has_jumped;
    printer.block(&scan.body);
    allocated.iter().for_each(|name| emit!(printer.code, "__builtin_free({name});"));
    if !epilogue.is_empty() {
        emit!(printer.code, "/* Leaves the counters as the original loops would. */");
        epilogue.iter().for_each(|line| printer.code.line(line));
    }
    // The original also keeps the variables in use that the new loops have no need of.
    emit!(printer.code, "}} else {{");
    if has_jumped {
        emit!(printer.code, "{label}:;");
    }
    let head = printer.take_text();
    let (defines, undefines) = printer.macros();
    let start = original
        .iter()
        .position(|&it| it == b'\n')
        .filter(|&at| original[..at].trim_ascii().is_empty());
    let original = original[start.map_or(0, |at| at + 1)..].trim_ascii_end();
    let tail = format!("\n  }} }}\n{undefines}");
    [defines.as_bytes(), head.as_bytes(), original, tail.trim_end().as_bytes()].concat()
}

/// What a function for a file of this name is called.
pub fn function_name(stem: &str) -> String {
    let name = ascii(&stem.replace(['-', '.', ' '], "_"));
    let is_plain = name.starts_with(|c: char| c.is_ascii_uppercase()) || name.ends_with("_t");
    match &*name {
        "main" | "free" | "malloc" | "abort" => name + "_",
        _ if is_plain => name,
        _ => c_identifier(&name),
    }
}

/// A file with one function. `layouts` has the dimensions of each array that the caller passes.
pub fn function(
    name: &str,
    region: &Region,
    listing: &Listing,
    layouts: &[(usize, Vec<Dim>)],
    scan: &Scan,
) -> String {
    let mut printer = Printer::new(region, listing, scan, "int64_t", 0);
    let mut parameters = Vec::new();
    for taken in ["malloc", "free", "abort", "fmin", "fmax", "int64_t"] {
        printer.scope.fresh(taken);
    }
    let spell =
        |name: &str| match name.starts_with(|c: char| c.is_ascii_uppercase()) && name.len() <= 2 {
            true => name.to_owned(),
            false => c_identifier(name),
        };
    for (index, param) in region.params.iter().enumerate() {
        printer.params[index] = printer.scope.fresh(&spell(param));
        parameters
            .push((format!("int64_t {}", printer.params[index]), printer.params[index].clone()));
    }
    let mut names = Vec::new();
    for (array, _) in layouts {
        let name = printer.scope.fresh(&spell(&region.arrays[*array].name));
        parameters.push((format!("double *{name}"), name.clone()));
        names.push(name);
    }
    let list = if parameters.is_empty() {
        "void".into()
    } else {
        commas(parameters.iter().map(|it| &it.0))
    };
    emit!(printer.code, "void {name}({list}) {{");
    emit!(
        printer.code,
        "{}",
        parameters.iter().map(|it| format!("(void){};", it.1)).collect::<Vec<_>>().join(" ")
    );
    if region.context != Cond::TRUE {
        emit!(printer.code, "if ({}) return;", printer.condition(&!region.context.clone()));
    }
    for ((array, dims), name) in layouts.iter().zip(names) {
        printer.lay_out(*array, name, dims);
    }
    let allocated = printer.allocate("malloc");
    if !allocated.is_empty() {
        emit!(printer.code, "if (!{}) abort();", allocated.join(" || !"));
    }
    printer.block(&scan.body);
    allocated.iter().for_each(|name| emit!(printer.code, "free({name});"));
    emit!(printer.code, "}}");
    let (defines, undefines) = printer.macros();
    let includes = "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n";
    let exact = "/* A product and a sum never fuse, so every sketch gives the same bits. */\n\
        #if defined(__clang__)\n#pragma clang fp contract(off)\n#elif defined(__GNUC__)\n\
        __attribute__((optimize(\"fp-contract=off\")))\n#endif\n";
    format!(
        "/* {} */\n{includes}{defines}\n{exact}{}{undefines}",
        banner(name),
        printer.take_text()
    )
}
