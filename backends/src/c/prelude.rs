//! The fixed text that any generated C needs, whether it computes stencils or tensors.

/// For a header: `foehn_type` and the status codes.
pub const TYPES: &str = include_str!("text/types.h");

/// `foehn_dims`. It may be repeated.
pub const DIMS: &str = include_str!("text/dims.h");

/// For a source file: system headers, and macros that hide the compiler and OpenMP.
pub const PLATFORM: &str = include_str!("text/platform.h");

/// The pragmas that open and close code in which no product and sum may fuse.
pub fn exact_arithmetic() -> [String; 2] {
    arithmetic(false)
}

pub(super) fn arithmetic(may_fuse: bool) -> [String; 2] {
    let contract = if may_fuse { "fast" } else { "off" };
    let open = include_str!("text/options.c").replace("$CONTRACT", contract);
    [open, include_str!("text/restore.c").into()]
}

/// Defines `foehn_launch`, which runs a function on a team of threads and leaves the host as it
/// was. A maths library may also use the x87 unit, whose state takes longer to save.
pub fn guest(calls_library: bool) -> String {
    let only_sse = if calls_library { "0" } else { "defined(__GNUC__) && defined(__x86_64__)" };
    include_str!("text/guest.c").replace("$ONLY_SSE", only_sse)
}
