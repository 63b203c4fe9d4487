//! The tables in which generated code describes a kernel. They mirror the loop IR.

use super::Run;

pub const I: usize = 0;
pub const J: usize = 1;
pub const K: usize = 2;

pub struct Kernel {
    pub name: &'static str,
    /// Their names, and the axes that each has.
    pub fields: &'static [(&'static str, [bool; 3])],
    /// Together they hold every cell of a field that a run may touch.
    pub footprints: &'static [Footprint],
    /// The scalars that are levels, with their names and how far above the last level they may lie.
    pub levels: &'static [(usize, &'static str, i64)],
    /// The field whose strides choose between plans.
    pub leading_field: Option<usize>,
    /// A run takes the first that suits it. The last suits every run.
    pub plans: &'static [Plan],
}

/// The cells of a field that some regions access: their points, if they have any, moved by `reach`.
pub struct Footprint {
    pub field: usize,
    /// The first and the last point along each axis. Those of i and j are clipped to the domain.
    pub points: [[Bound; 2]; 3],
    pub reach: [[i64; 2]; 3],
}

#[derive(Clone, Copy)]
pub enum Bound {
    Start(i64),
    End(i64),
    /// Counted from the level that a scalar holds.
    FromLevel(usize, i64),
}

pub struct Plan {
    pub min_levels: i64,
    pub is_k_contiguous: bool,
    pub bytes_per_point: i64,
    pub shared: &'static [Buffer],
    /// For each nest.
    pub private: &'static [&'static [Buffer]],
    pub run: unsafe fn(&Run<'_>),
}

pub struct Buffer {
    pub element_bytes: usize,
    /// The contiguous one first.
    pub dims: &'static [Dim],
}

pub struct Dim {
    pub axis: usize,
    /// The lowest index, which is 0 or less.
    pub low: i64,
    /// From the lengths of the compute domain.
    pub length: fn([i64; 3]) -> i64,
}
