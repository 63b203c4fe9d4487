//! The grid that a stencil runs on.

use std::ops::Range;

/// The size of a grid and of its halo. Stencils compute the points inside the halo.
///
/// ```
/// let dom = foehn::Domain::new([70, 70, 40]).with_halo([3, 3, 0]);
/// assert_eq!(dom.interior(), [3..67, 3..67, 0..40]);
/// ```
///
/// A domain whose halo leaves no interior can be built, but no stencil accepts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    size: [usize; 3],
    halo: Halo,
}

/// Points on each side of the interior, along i, j and k.
///
/// ```
/// use foehn::{Domain, Halo};
///
/// let upwind = Halo { low: [2, 0, 0], high: [1, 0, 0] };
/// let dom = Domain::new([10, 10, 5]).with_halo(upwind.union([1, 1, 0].into()));
/// assert_eq!(dom.interior(), [2..9, 1..9, 0..5]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Halo {
    /// Before the first interior point.
    pub low: [usize; 3],
    /// After the last interior point.
    pub high: [usize; 3],
}

impl Domain {
    /// A grid of `size` points along i, j and k, the halo included. It starts without one.
    pub const fn new(size: [usize; 3]) -> Domain {
        Domain { size, halo: Halo { low: [0; 3], high: [0; 3] } }
    }

    /// Sets the halo, from a [`Halo`] or from three widths that hold on both sides.
    #[must_use]
    pub fn with_halo(self, halo: impl Into<Halo>) -> Domain {
        Domain { halo: halo.into(), ..self }
    }

    /// The points along i, j and k, the halo included.
    pub const fn size(&self) -> [usize; 3] {
        self.size
    }

    /// The points around the interior.
    pub const fn halo(&self) -> Halo {
        self.halo
    }

    /// The array indices of the points that stencils compute.
    pub fn interior(&self) -> [Range<usize>; 3] {
        let Halo { low, high } = self.halo;
        [0, 1, 2].map(|axis| low[axis]..self.size[axis].saturating_sub(high[axis]))
    }
}

impl Halo {
    /// The smallest halo that holds both.
    #[must_use]
    pub fn union(self, other: Halo) -> Halo {
        let widest = |a: [usize; 3], b: [usize; 3]| [0, 1, 2].map(|axis| a[axis].max(b[axis]));
        Halo { low: widest(self.low, other.low), high: widest(self.high, other.high) }
    }
}

impl From<[usize; 3]> for Halo {
    fn from(widths: [usize; 3]) -> Halo {
        Halo { low: widths, high: widths }
    }
}
