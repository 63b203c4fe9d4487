//! The tables in which generated code describes a kernel. The compiler has worked out their contents.

use std::ops::Range;

use super::{Arrays, Run};

pub const I: usize = 0;
pub const J: usize = 1;
pub const K: usize = 2;

pub struct Kernel {
    pub name: &'static str,
    pub fields: &'static [Param],
    /// The scalars that are levels, with their names and how far above the last level they may lie.
    pub levels: &'static [(usize, &'static str, i64)],
    /// If it checks itself, the text for each fault that it can [report](super::report).
    pub faults: Option<&'static [&'static str]>,
    /// From the lengths of the compute domain and the value of each level, shows every box of cells
    /// that a run may touch.
    pub reaches: fn([i64; 3], &Levels<'_>, Arrays<'_>, &Covers<'_>) -> Result<(), String>,
    /// From the size of the largest cache and the number of threads, the most that a run can use.
    pub cache_bytes: fn(i64, i64) -> i64,
    /// A run takes the first that suits it. The last suits every run.
    pub plans: &'static [Plan],
}

/// A field's name, the axes that it has, and the length of each data dimension unless any will do.
pub type Param = (&'static str, [bool; 3], &'static [Option<usize>]);

/// The value of a scalar that is a level.
pub type Levels<'a> = dyn Fn(usize) -> i64 + 'a;

/// Says what is wrong, unless this field holds these cells.
pub type Covers<'a> = dyn Fn(usize, [Range<i64>; 3]) -> Result<(), String> + 'a;

pub struct Plan {
    /// The numbers of levels that it suits.
    pub levels: Range<i64>,
    /// Whether the levels that a run is given lie in the order that it needs.
    pub level_order: fn([i64; 3], &Levels<'_>) -> bool,
    /// It suits only if this field has a stride of 1 along k, and not along i.
    pub along_k: Option<usize>,
    /// What a run moves.
    pub bytes: fn([i64; 3]) -> i64,
    /// The shared buffers, and then those that each thread has for each nest.
    pub areas: fn([i64; 3]) -> Vec<Area>,
    pub run: unsafe fn(&Run<'_>),
}

/// Buffers that lie together, from the start of a cache line.
#[derive(Default)]
pub struct Area {
    pub bytes: i64,
    pub places: Vec<Place>,
}

#[derive(Clone, Copy)]
pub struct Place {
    /// The byte of index zero.
    pub origin: i64,
    /// Along i, j, k and its data dimension.
    pub strides: [i64; 4],
}

/// The functions in index expressions.
pub mod index {
    /// A size that has reached this may have been cut short.
    pub(in crate::runtime) const CAP: i64 = 1 << 44;

    #[inline(always)]
    pub fn min(x: i64, y: i64) -> i64 {
        x.min(y)
    }

    #[inline(always)]
    pub fn max(x: i64, y: i64) -> i64 {
        x.max(y)
    }

    #[inline]
    pub fn capped_mul(x: i64, y: i64) -> i64 {
        x.saturating_mul(y).min(CAP)
    }

    #[test]
    fn the_cap_is_that_of_the_compiler() {
        assert_eq!(CAP, foehn_middle::loops::IndexOp::CAP);
    }
}
