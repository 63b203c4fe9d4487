//! Arrays in the layout that stencils run fastest on.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array, Array1, ArrayRef, Axis, DimAdd, Dimension, IntoDimension, Order, Slice};

use crate::axes::{Axes, IJK};
use crate::{Domain, Element};

/// A cache line, and the widest vector.
pub(crate) const LINE: usize = 64;

/// An array over a [`Domain`], halo included, in the layout that stencils run fastest on.
///
/// The first axis is contiguous, and each row is padded so that its first interior point starts a
/// cache line. On Linux a large field asks for huge pages. A field dereferences to an ndarray, so
/// `view`, `view_mut`, `fill`, indexing and the rest apply.
///
/// ```
/// use foehn::{Domain, Field, axes::J};
///
/// let dom = Domain::new([70, 70, 40]).with_halo([3, 3, 0]);
/// let mut phi: Field<f64> = Field::zeros(&dom);
/// phi[[3, 4, 0]] = 1.0;
/// assert_eq!(phi.sum(), 1.0);
///
/// let latitude: Field<f32, J> = Field::from_fn(&dom, |j| j as f32);
/// assert_eq!(latitude.view().shape(), [70]);
/// ```
pub struct Field<T, A: Axes = IJK> {
    array: Array<T, A::Dim>,
    /// The index of the first interior point of a row.
    aligned: usize,
}

impl<T: Element, A: Axes> Field<T, A> {
    /// A field of zeros. For a staggered one, pass a domain with one more point.
    ///
    /// # Panics
    ///
    /// If its size in bytes exceeds `isize::MAX`.
    pub fn zeros(domain: &Domain) -> Self {
        let (shape, aligned) = Self::layout(domain);
        Field { array: allocate(shape, aligned), aligned }
    }

    /// An array of zeros for a field with data dimensions of these lengths. Each of its elements
    /// is laid out as a field is. Panics as [`Field::zeros`] does.
    ///
    /// ```
    /// use foehn::{Domain, Field, axes::IJ};
    ///
    /// let dom = Domain::new([70, 70, 40]);
    /// let tracers = Field::<f64>::zeros_with_data(&dom, 20);
    /// assert_eq!(tracers.dim(), (70, 70, 40, 20));
    /// assert_eq!(tracers.strides(), [1, 72, 72 * 70, 72 * 70 * 40]);
    /// assert_eq!(Field::<f32, IJ>::zeros_with_data(&dom, [3, 2]).dim(), (70, 70, 3, 2));
    /// ```
    pub fn zeros_with_data<Data: Dimension>(
        domain: &Domain,
        lengths: impl IntoDimension<Dim = Data>,
    ) -> Array<T, <A::Dim as DimAdd<Data>>::Output>
    where
        A::Dim: DimAdd<Data>,
    {
        let ((points, aligned), data) = (Self::layout(domain), lengths.into_dimension());
        let mut shape = <A::Dim as DimAdd<Data>>::Output::zeros(points.ndim() + data.ndim());
        (0..points.ndim()).for_each(|axis| shape[axis] = points[axis]);
        (0..data.ndim()).for_each(|axis| shape[points.ndim() + axis] = data[axis]);
        allocate(shape, aligned)
    }

    /// A field that holds `value(index)` at each point, the halo included. Panics as
    /// [`Field::zeros`] does.
    pub fn from_fn(
        domain: &Domain,
        mut value: impl FnMut(<A::Dim as Dimension>::Pattern) -> T,
    ) -> Self {
        let mut field = Self::zeros(domain);
        field.indexed_iter_mut().for_each(|(index, cell)| *cell = value(index));
        field
    }

    /// The shape, and the index of the first interior point of a row.
    fn layout(domain: &Domain) -> (A::Dim, usize) {
        let axes = || (0..3).filter(|&axis| A::HAS[axis]);
        let mut shape = A::Dim::default();
        axes().enumerate().for_each(|(index, axis)| shape[index] = domain.size()[axis]);
        (shape, axes().next().map_or(0, |axis| domain.halo().low[axis]))
    }
}

fn allocate<T: Element, D: Dimension>(shape: D, aligned: usize) -> Array<T, D> {
    /// Fields start on different lines of a page, so that their streams share no cache sets.
    static MADE: AtomicUsize = AtomicUsize::new(0);
    const LINES: usize = 4096 / LINE;
    const TOO_LARGE: &str = "the field is too large";

    let lanes = LINE / size_of::<T>();
    let mut padded = shape.clone();
    padded[0] = shape[0].checked_next_multiple_of(lanes).expect(TOO_LARGE);
    let length = padded.size_checked().expect(TOO_LARGE);
    let stagger =
        if length > 4 * LINES * lanes { MADE.fetch_add(7, Ordering::Relaxed) % LINES } else { 0 };
    let cells = vec![T::default(); length.checked_add((stagger + 1) * lanes).expect(TOO_LARGE)];
    ask_for_huge_pages(&cells);
    let past_line = (cells.as_ptr().addr() / size_of::<T>() + aligned % lanes) % lanes;
    let start = stagger * lanes + (lanes - past_line) % lanes;
    let cells = Array1::from(cells).slice_axis_move(Axis(0), Slice::from(start..start + length));
    let array = cells.into_shape_with_order((padded, Order::ColumnMajor)).expect(TOO_LARGE);
    array.slice_axis_move(Axis(0), Slice::from(..shape[0]))
}

/// A sweep over a large grid touches more small pages than the processor can keep track of.
pub(crate) fn ask_for_huge_pages<T>(cells: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = cells.as_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = size_of_val(cells).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 && !cfg!(miri) {
        #[cfg(target_os = "linux")]
        // SAFETY: The range lies within `cells`, and this advice leaves its contents alone.
        unsafe {
            libc::madvise(start.add(skipped).cast_mut().cast(), length, libc::MADV_HUGEPAGE);
        }
    }
}

impl<T, A: Axes> Deref for Field<T, A> {
    type Target = ArrayRef<T, A::Dim>;

    fn deref(&self) -> &Self::Target {
        &self.array
    }
}

impl<T, A: Axes> DerefMut for Field<T, A> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.array
    }
}

impl<T: Element, A: Axes> Clone for Field<T, A> {
    fn clone(&self) -> Self {
        let mut copy =
            Field { array: allocate(self.raw_dim(), self.aligned), aligned: self.aligned };
        copy.assign(self);
        copy
    }
}

impl<T: PartialEq, A: Axes> PartialEq for Field<T, A> {
    fn eq(&self, other: &Self) -> bool {
        self.array == other.array
    }
}

impl<T: fmt::Debug, A: Axes> fmt::Debug for Field<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.array.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_starts_a_line_at_its_first_interior_point() {
        let domain = Domain::new([21, 30, 40]).with_halo([3, 1, 0]);
        let field: Field<f32> =
            Field::from_fn(&domain, |(i, j, k)| (i + 100 * j + 10_000 * k) as f32);
        for field in [&field, &field.clone()] {
            assert_eq!((field.shape(), field.strides()), (&[21, 30, 40][..], &[1, 32, 960][..]));
            assert_eq!(std::ptr::from_ref(&field[[3, 7, 9]]).addr() % 64, 0);
            assert_eq!(field[[20, 29, 39]], 392_920.0);
        }
    }

    #[test]
    fn a_field_may_be_empty() {
        assert!(Field::<bool>::zeros(&Domain::new([0, 4, 4])).is_empty());
        assert!(Field::<i16>::zeros(&Domain::new([4, 0, 4]).with_halo([9; 3])).is_empty());
    }
}
