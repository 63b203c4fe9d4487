//! A field's values, independent of any layout in memory.

use crate::scalar::{Constant, Scalar};

/// Indexed `[i, j, k]` from the first halo point. An axis that the field lacks has length 1.
/// Each cell has an element for each combination of data indices, with the last one fastest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    element: Scalar,
    shape: [usize; 3],
    dims: Vec<usize>,
    bits: Vec<u64>,
}

impl Array {
    /// Returns `None` if memory does not hold it.
    pub fn zeros(element: Scalar, shape: [usize; 3]) -> Option<Array> {
        Array::zeros_with_dims(element, shape, &[])
    }

    pub fn zeros_with_dims(element: Scalar, shape: [usize; 3], dims: &[usize]) -> Option<Array> {
        let length = shape.iter().chain(dims).try_fold(1usize, |all, &n| all.checked_mul(n))?;
        let mut bits = Vec::new();
        bits.try_reserve_exact(length).ok()?;
        bits.resize(length, 0);
        Some(Array { element, shape, dims: dims.into(), bits })
    }

    /// Converts each value to `element`.
    pub fn from_fn(
        element: Scalar,
        shape: [usize; 3],
        mut value: impl FnMut([usize; 3]) -> Constant,
    ) -> Array {
        Array::from_elements(element, shape, &[], |at, _| value(at))
    }

    /// The same with data dimensions. `value` takes a cell and the number of an element in it.
    pub fn from_elements(
        element: Scalar,
        shape: [usize; 3],
        dims: &[usize],
        mut value: impl FnMut([usize; 3], usize) -> Constant,
    ) -> Array {
        let count = dims.iter().product();
        let all = Array::indices(shape).flat_map(|at| (0..count).map(move |n| (at, n)));
        let bits = all.map(|(at, n)| value(at, n).cast(element).to_bits()).collect();
        Array { element, shape, dims: dims.into(), bits }
    }

    /// Every index of a shape, with k fastest.
    pub fn indices([ni, nj, nk]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
        (0..ni).flat_map(move |i| (0..nj).flat_map(move |j| (0..nk).map(move |k| [i, j, k])))
    }

    /// Every cell with the number of each of its elements, in the order of [`Array::from_elements`].
    pub fn places(&self) -> impl Iterator<Item = ([usize; 3], usize)> + use<> {
        let count = self.elements();
        Array::indices(self.shape).flat_map(move |at| (0..count).map(move |number| (at, number)))
    }

    /// The index along each data dimension of the element with this number.
    pub fn data_indices(dims: &[usize], mut number: usize) -> Vec<usize> {
        let mut indices = vec![0; dims.len()];
        for (index, length) in indices.iter_mut().zip(dims).rev() {
            (*index, number) = (number % length, number / length);
        }
        indices
    }

    pub fn element(&self) -> Scalar {
        self.element
    }

    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The lengths of the data dimensions.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// How many each cell has.
    pub fn elements(&self) -> usize {
        self.dims.iter().product()
    }

    /// The first element of a cell.
    pub fn get(&self, at: [usize; 3]) -> Constant {
        self.get_element(at, 0)
    }

    pub fn set(&mut self, at: [usize; 3], value: Constant) {
        self.set_element(at, 0, value)
    }

    pub fn get_element(&self, at: [usize; 3], number: usize) -> Constant {
        Constant::from_bits(self.element, self.bits[self.position(at, number)])
    }

    pub fn set_element(&mut self, at: [usize; 3], number: usize, value: Constant) {
        let position = self.position(at, number);
        self.bits[position] = value.cast(self.element).to_bits();
    }

    /// Where two arrays of one shape first differ. All NaNs are equal, and 0 differs from -0.
    pub fn first_difference(&self, other: &Array) -> Option<[usize; 3]> {
        assert_eq!((self.shape, &self.dims), (other.shape, &other.dims));
        let position = self.bits.iter().zip(&other.bits).position(|(a, b)| a != b)?;
        Array::indices(self.shape).nth(position / self.elements())
    }

    fn position(&self, [i, j, k]: [usize; 3], number: usize) -> usize {
        let [ni, nj, nk] = self.shape;
        assert!(i < ni && j < nj && k < nk, "[{i}, {j}, {k}] is outside {:?}", self.shape);
        assert!(number < self.elements(), "a cell has no element {number}");
        ((i * nj + j) * nk + k) * self.elements() + number
    }
}
