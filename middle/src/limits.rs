//! Bounds on a program, far above real use. They keep hostile input from exhausting stack or memory.

/// Bytes in one source file.
pub const FILE_BYTES: usize = 16 << 20;

/// Blocks and calls inside one another.
pub const NESTING: usize = 256;

/// Operations in one stencil once every call is inlined.
pub const INLINED_OPS: usize = 500_000;

/// The size of an offset, of a bound's distance from its anchor, and of an inferred extent.
pub const OFFSET: i32 = 1 << 20;

/// Points along one axis of a domain, so that a position always fits an `i32`.
pub const AXIS_POINTS: i64 = 1 << 30;

/// Elements in one cell of a temporary or a local that has data dimensions.
pub const ELEMENTS: u64 = 1 << 16;

/// Trips of an open loop at one point, after which a check or a run on random data gives it up.
pub const TRIPS: i32 = 100_000;
