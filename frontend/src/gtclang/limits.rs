//! Bounds on gtclang source, beside those of [`foehn_middle::limits`].

/// Statements and expressions inside one another. The IR wraps a few more blocks around them.
pub const NESTING: usize = foehn_middle::limits::NESTING - 6;

/// Files that include one another.
pub const INCLUDE_DEPTH: usize = 200;

/// Bytes in a file and in all that it includes.
pub const TOTAL_BYTES: usize = 4 * foehn_middle::limits::FILE_BYTES;

/// Tokens read from files or made by macros.
pub const TOKENS: usize = 2_000_000;

/// Elements of a local array.
pub const ARRAY_LENGTH: usize = 256;

/// Errors in one run, and likewise warnings.
pub const DIAGNOSTICS: usize = 100;
