//! What the loops of a tensor program see: sizes, and arrays that they index without checks.

use std::ops::AddAssign;
use std::sync::Arc;

use super::Storage;

/// An array that some other value owns. With debug assertions its indices are checked.
pub struct Cells<E> {
    start: *mut E,
    pub count: usize,
}

impl<E> Clone for Cells<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Cells<E> {}

impl<E: Copy> Cells<E> {
    pub(super) fn to_read(slice: &[E]) -> Self {
        Cells { start: slice.as_ptr().cast_mut(), count: slice.len() }
    }

    pub(super) fn to_write(slice: &mut [E]) -> Self {
        Cells { start: slice.as_mut_ptr(), count: slice.len() }
    }

    #[inline(always)]
    fn cell(self, at: i64) -> *mut E {
        debug_assert!((at as usize) < self.count);
        self.start.wrapping_add(at as usize)
    }

    /// # Safety
    ///
    /// The array must be alive and have this element, which no other thread may write.
    #[inline(always)]
    pub unsafe fn at(self, at: i64) -> E {
        // SAFETY: The caller vouches for it.
        unsafe { *self.cell(at) }
    }

    /// # Safety
    ///
    /// As for [`Cells::at`], and the array must be a target, whose element no other thread reads.
    #[inline(always)]
    pub unsafe fn set(self, at: i64, value: E) {
        // SAFETY: The caller vouches for it.
        unsafe { *self.cell(at) = value }
    }

    /// # Safety
    ///
    /// As for [`Cells::set`].
    #[inline(always)]
    pub unsafe fn add(self, at: i64, value: E)
    where
        E: AddAssign,
    {
        // SAFETY: The caller vouches for it.
        unsafe { *self.cell(at) += value }
    }
}

impl Cells<i32> {
    /// The first position in `at..end` whose coordinate is at least `least`, or else `end`.
    ///
    /// # Safety
    ///
    /// As for [`Cells::at`], for all of the range.
    #[inline]
    pub unsafe fn seek(self, mut at: i64, end: i64, least: i64) -> i64 {
        // SAFETY: The caller vouches for the positions below `end`.
        let is_before = |at: i64| at < end && i64::from(unsafe { self.at(at) }) < least;
        if !is_before(at) {
            return at;
        }
        let mut step = 1;
        while is_before(at + step) {
            (at, step) = (at + step, step * 2);
        }
        while step > 1 {
            step /= 2;
            at += if is_before(at + step) { step } else { 0 };
        }
        at + 1
    }
}

/// Where a tensor is during a run.
pub(super) struct Slot<T> {
    pub values: Cells<T>,
    pub storage: Option<Arc<Storage<T>>>,
    /// Holds `values`, if they are dense and not the caller's.
    pub buffer: Vec<T>,
}

impl<T: Copy> Slot<T> {
    pub fn borrowed(values: Cells<T>) -> Option<Self> {
        Some(Slot { values, storage: None, buffer: Vec::new() })
    }

    pub fn dense(mut buffer: Vec<T>) -> Option<Self> {
        let values = Cells { start: buffer.as_mut_ptr(), count: buffer.len() };
        Some(Slot { values, storage: None, buffer })
    }

    pub fn stored(storage: Arc<Storage<T>>) -> Option<Self> {
        let values = Cells::to_read(&storage.values);
        Some(Slot { values, storage: Some(storage), buffer: Vec::new() })
    }
}

pub struct Frame<T> {
    pub(super) sizes: Vec<Option<usize>>,
    pub(super) slots: Vec<Option<Slot<T>>>,
}

// SAFETY: Only unsafe methods use the pointers, and threads write different elements.
unsafe impl<T: Send + Sync> Sync for Frame<T> {}

impl<T: Copy> Frame<T> {
    pub fn size(&self, size: usize) -> i64 {
        self.sizes[size].expect("an input has each size") as i64
    }

    fn slot(&self, tensor: usize) -> &Slot<T> {
        self.slots[tensor].as_ref().expect("a tensor is made before it is used")
    }

    fn storage(&self, tensor: usize) -> &Storage<T> {
        self.slot(tensor).storage.as_ref().expect("it is sparse")
    }

    pub fn values(&self, tensor: usize) -> Cells<T> {
        self.slot(tensor).values
    }

    pub fn pos(&self, tensor: usize, level: usize) -> Cells<i64> {
        Cells::to_read(&self.storage(tensor).levels[level].pos)
    }

    pub fn crd(&self, tensor: usize, level: usize) -> Cells<i32> {
        Cells::to_read(&self.storage(tensor).levels[level].crd)
    }
}
