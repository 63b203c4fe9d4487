//! What the model of a region of C takes for granted, and the run-time checks that make sure of it.
//!
//! The model has integers without limits, and arrays that share no memory. A front end lists where C
//! may differ as [`Premises`], and the optimiser turns those into a [`Guard`].

use super::{Cond, Expr};
use crate::source::Span;

/// The values of `depth` counters that meet a condition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Points {
    pub depth: usize,
    pub condition: Cond,
}

/// A product of expressions without counters, such as the `n` of `a[i * n + j]`. It is 1 if empty.
pub type Stride = Vec<Expr>;

#[derive(Clone, Debug, Default)]
pub struct Premises {
    /// Conditions in the file's language, which read no memory.
    pub assumptions: Vec<String>,
    /// One for each of the region's.
    pub params: Vec<Param>,
    /// Where a value leaves the range of its type.
    pub overflows: Vec<Points>,
    pub sums: Vec<Sum>,
    pub pointers: Vec<Pointer>,
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug, Default)]
pub struct Param {
    /// The values that the model allows for, and whether it could have others.
    pub range: [i64; 2],
    pub may_exceed: bool,
    /// If it has any, it is their product and not what its name spells.
    pub factors: Stride,
    /// Those that reading it follows.
    pub pointers: Vec<usize>,
    /// Wherever the source may read it.
    pub uses: Vec<Points>,
}

/// A value that is not affine, and must stay within the range of its type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sum {
    pub points: Points,
    pub terms: Vec<(Stride, Expr)>,
    pub range: [i64; 2],
}

/// The left side of a `->`. It may be null or dangle, unless the source follows it.
#[derive(Clone, Debug)]
pub struct Pointer {
    pub name: String,
    pub span: Span,
    /// Where the source surely does.
    pub followed: Vec<Points>,
}

/// An array or a scalar that exists outside the region.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub span: Span,
    pub aliasing: Aliasing,
    pub layout: Layout,
    pub is_written: bool,
    /// The one to follow to learn its address.
    pub pointer: Option<usize>,
    /// If its last subscript in the source became several, the strides of all of those.
    pub strides: Vec<Stride>,
    pub footprints: Vec<Footprint>,
}

impl Object {
    /// One that is read nowhere yet.
    pub fn new(name: String, span: Span, aliasing: Aliasing, layout: Layout) -> Object {
        let (strides, footprints) = (Vec::new(), Vec::new());
        Object {
            name,
            span,
            aliasing,
            layout,
            is_written: false,
            pointer: None,
            strides,
            footprints,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aliasing {
    /// No other name leads to it.
    Isolated,
    /// It is a variable or `restrict`, so only a plain pointer may lead to it.
    Distinct,
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// All that this address in the file's language points to.
    Whole { address: String, pointee: String },
    /// The first subscript says where an element lies.
    Contiguous,
    /// All subscripts but the last may pick a pointer from a table.
    Rows,
    /// It could lie anywhere.
    Unknown,
}

/// The elements that one access touches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Footprint {
    pub points: Points,
    /// The source makes the access at every one of the points.
    pub is_certain: bool,
    /// The model relies on its subscripts to tell elements apart.
    pub is_exact: bool,
    pub subscripts: Vec<Option<Expr>>,
}

/// What must hold for the new loops to run. Each check is safe to make once those before it pass.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub checks: Vec<Check>,
    /// Last, no written one of these may overlap another.
    pub extents: Vec<Extent>,
}

#[derive(Clone, Debug)]
pub enum Check {
    /// Reads a parameter, or takes it as 0 where `when` fails.
    Load { param: usize, when: Cond },
    /// This does not hold.
    Never(Cond),
    /// The sum of the terms stays within a range.
    Fits { when: Cond, terms: Vec<Interval>, range: [i64; 2] },
    /// Different values of the terms give different sums.
    Injective { when: Cond, terms: Vec<Interval> },
}

/// The multiples of a stride from `first` to `last`.
#[derive(Clone, Debug)]
pub struct Interval {
    pub stride: Stride,
    pub first: Expr,
    pub last: Expr,
}

/// The memory that the region touches in one object.
#[derive(Clone, Debug)]
pub struct Extent {
    pub object: usize,
    /// It is touched at all.
    pub when: Cond,
    /// A box around the subscripts that pick a row, and those in it that are used, as counters.
    pub rows: Vec<Interval>,
    pub is_row: Cond,
    /// Their sum is the subscript within a row.
    pub terms: Vec<Interval>,
}
