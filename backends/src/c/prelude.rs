//! The fixed text that any generated C needs, whether it computes stencils or tensors.

/// For a header: `foehn_type` and the status codes.
pub const TYPES: &str = include_str!("text/types.h");

/// For a source file: system headers, and macros that hide the compiler and OpenMP.
pub const PLATFORM: &str = include_str!("text/platform.h");

/// The pragmas that open and close code in which no product and sum may fuse.
pub fn exact_arithmetic() -> [String; 2] {
    let close = "#if defined(__GNUC__) && !defined(__clang__)\n#pragma GCC pop_options\n#endif\n";
    [include_str!("text/options.c").replace("$CONTRACT", "off"), close.into()]
}
