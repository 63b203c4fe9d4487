//! Fields and scalars without their types.

use ndarray::{ArrayView, ArrayViewMut, Dimension};

use crate::Element;

/// A view, whose borrow the caller keeps alive. Borrowing is also what rules out a written cell
/// that another field, or another index, shares.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawField {
    pub(super) data: *mut u8,
    /// 1 along an axis that it lacks.
    pub(super) shape: [usize; 3],
    /// In elements, and 0 along an axis that it lacks.
    pub(super) strides: [isize; 3],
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

    /// A field without axes.
    pub fn cell<T: Element>(cell: &mut T) -> Self {
        Self::new(std::ptr::from_mut(cell).cast(), &[], &[], [false; 3])
    }

    fn new(data: *mut u8, shape: &[usize], strides: &[isize], axes: [bool; 3]) -> Self {
        let mut field = RawField { data, shape: [1; 3], strides: [0; 3] };
        for (given, axis) in (0..3).filter(|&axis| axes[axis]).enumerate() {
            (field.shape[axis], field.strides[axis]) = (shape[given], strides[given]);
        }
        field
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
