//! Sparse tensors for the functions marked `#[tensor]`.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use ndarray::{ArrayD, IxDyn};

use crate::runtime::tensor::{Builder, Format, MAX_RANK, Storage};
use crate::{Error, Float};

/// A sparse tensor of rank 1 to 8, in whichever format a [tensor function](crate#tensors) wants.
///
/// The first function that needs it in a new format packs a copy, and the tensor keeps that for
/// later calls. So a change of format changes no caller.
///
/// ```
/// let a = foehn::Sparse::from_entries([2, 3], [([1, 2], 5.0), ([0, 0], 1.0), ([1, 2], 1.0)])?;
/// assert_eq!(a.entries(), [(vec![0, 0], 1.0), (vec![1, 2], 6.0)]);
/// # Ok::<(), foehn::Error>(())
/// ```
pub struct Sparse<T> {
    own: Arc<Storage<T>>,
    copies: Mutex<Vec<Arc<Storage<T>>>>,
}

impl<T: Float> Sparse<T> {
    /// Entries may come in any order. Duplicates add up, and zeros are left out.
    ///
    /// # Errors
    ///
    /// If an index lies outside the shape, or the shape has a length beyond 2³¹ - 1.
    pub fn from_entries<const N: usize>(
        shape: [usize; N],
        entries: impl IntoIterator<Item = ([usize; N], T)>,
    ) -> Result<Self, Error> {
        const { assert!(1 <= N && N <= MAX_RANK, "a sparse tensor has 1 to 8 modes") };
        if shape.iter().any(|&length| length > i32::MAX as usize) {
            return Err(Error::new(format!("the shape {shape:?} has a length beyond 2^31 - 1")));
        }
        let mut builder = Builder::new(N);
        for (number, (at, value)) in entries.into_iter().enumerate() {
            if at.iter().zip(&shape).any(|(index, length)| index >= length) {
                let message = format!("entry {number} at {at:?} lies outside the shape {shape:?}");
                return Err(Error::new(message));
            }
            builder.push(at, value);
        }
        let storage = builder.sorted().assemble(Format::coo(N), &shape).map_err(Error::new)?;
        Ok(Sparse::of(Arc::new(storage)))
    }

    /// The length of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.own.shape
    }

    /// The indices and values of all that is not zero, sorted by their indices.
    pub fn entries(&self) -> Vec<(Vec<usize>, T)> {
        let mut entries = Vec::new();
        self.own.for_each(&mut |at, value| entries.push((at.to_vec(), value)));
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    /// Every element.
    ///
    /// # Panics
    ///
    /// If their size in bytes exceeds `isize::MAX`.
    pub fn to_dense(&self) -> ArrayD<T> {
        let mut dense = ArrayD::default(IxDyn(self.shape()));
        self.own.for_each(&mut |at, value| dense[at] = value);
        dense
    }

    pub(crate) fn of(own: Arc<Storage<T>>) -> Self {
        Sparse { own, copies: Mutex::default() }
    }

    /// The format must have the tensor's rank.
    pub(crate) fn stored_as(&self, format: Format) -> Result<Arc<Storage<T>>, &'static str> {
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = copies.iter().chain([&self.own]).find(|it| it.format == format) {
            return Ok(found.clone());
        }
        let mut builder = Builder::new(format.modes.len());
        self.own
            .for_each(&mut |at, value| builder.push(format.modes.iter().map(|&it| at[it]), value));
        let copy = Arc::new(builder.sorted().assemble(format, self.shape())?);
        copies.push(copy.clone());
        Ok(copy)
    }
}

/// A vector of length 0, for a result to replace.
impl<T: Float> Default for Sparse<T> {
    fn default() -> Self {
        Sparse::from_entries([0], []).expect("it has no entry to refuse")
    }
}

/// Clones share their arrays, which never change.
impl<T> Clone for Sparse<T> {
    fn clone(&self) -> Self {
        let copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Sparse { own: self.own.clone(), copies: Mutex::new(copies) }
    }
}

impl<T> fmt::Debug for Sparse<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sparse").field("shape", &self.own.shape).finish_non_exhaustive()
    }
}
