//! Fields and scalars without their types.

use ndarray::{ArrayView, ArrayViewMut, Dimension};

use super::K;
use crate::Element;

/// The axes, and as many data dimensions as a field may have.
pub(super) const RANK: usize = 9;

/// A view, whose borrow the caller keeps alive. Borrowing is also what rules out a written cell
/// that another field, or another index, shares.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawField {
    pub(super) data: *mut u8,
    /// Along i, j, k and then its data dimensions. It is 1 along those that it lacks.
    pub(super) shape: [usize; RANK],
    /// In elements, and 0 along an axis that it lacks.
    pub(super) strides: [isize; RANK],
    pub(super) data_rank: usize,
}

impl RawField {
    pub fn read<T: Element, D: Dimension>(view: &ArrayView<'_, T, D>, axes: [bool; 3]) -> Self {
        Self::new(view.as_ptr().cast_mut().cast(), view.shape(), view.strides(), axes)
    }

    pub fn write<T: Element, D: Dimension>(
        view: &mut ArrayViewMut<'_, T, D>,
        axes: [bool; 3],
    ) -> Self {
        Self::new(view.as_mut_ptr().cast(), view.shape(), view.strides(), axes)
    }

    /// The cells fill the shape, with the last index running fastest.
    pub fn table<T: Element, const N: usize>(cells: &[T], shape: [usize; N]) -> Self {
        let strides: [_; N] =
            std::array::from_fn(|at| shape[at + 1..].iter().product::<usize>() as isize);
        Self::new(cells.as_ptr().cast_mut().cast(), &shape, &strides, [false; 3])
    }

    /// A field without axes.
    pub fn cell<T: Element>(cell: &mut T) -> Self {
        Self::new(std::ptr::from_mut(cell).cast(), &[], &[], [false; 3])
    }

    fn new(data: *mut u8, shape: &[usize], strides: &[isize], axes: [bool; 3]) -> Self {
        let spatial = (0..3).filter(|&axis| axes[axis]);
        let data_rank = shape.len().saturating_sub(spatial.clone().count());
        let mut field = RawField { data, shape: [1; RANK], strides: [0; RANK], data_rank };
        for (given, axis) in spatial.chain(3..RANK).take(shape.len()).enumerate() {
            (field.shape[axis], field.strides[axis]) = (shape[given], strides[given]);
        }
        field
    }
}

/// The fields of a call, for the indices that they have.
#[derive(Clone, Copy)]
pub struct Arrays<'a> {
    pub(super) fields: &'a [RawField],
    /// Below the compute domain.
    pub(super) halo: [usize; 3],
}

impl Arrays<'_> {
    #[inline(always)]
    pub fn lowest_level(self) -> i64 {
        -(self.halo[K] as i64)
    }

    #[inline(always)]
    pub fn highest_level(self, field: usize) -> i64 {
        self.lowest_level() + self.fields[field].shape[K].min(1 << 30) as i64 - 1
    }

    #[inline(always)]
    pub fn last_element(self, field: usize, dimension: usize) -> i64 {
        self.fields[field].shape[3 + dimension] as i64 - 1
    }
}

/// Room for a value of any element type.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct RawScalar(u64);

impl RawScalar {
    pub fn new<T: Element>(value: T) -> Self {
        let mut scalar = RawScalar(0);
        // SAFETY: No element is larger or more aligned than a `u64`, and none has padding.
        unsafe { (&raw mut scalar).cast::<T>().write(value) };
        scalar
    }

    /// # Safety
    ///
    /// It must hold a `T`.
    pub unsafe fn get<T: Copy>(self) -> T {
        // SAFETY: The caller vouches for the type.
        unsafe { (&raw const self).cast::<T>().read() }
    }
}
