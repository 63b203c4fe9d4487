//! A field's values, independent of any layout in memory.

use crate::scalar::{Constant, Scalar};

/// Indexed `[i, j, k]` from the first halo point. An axis that the field lacks has length 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    element: Scalar,
    shape: [usize; 3],
    bits: Vec<u64>,
}

impl Array {
    /// Returns `None` if memory does not hold it.
    pub fn zeros(element: Scalar, shape: [usize; 3]) -> Option<Array> {
        let length = shape.iter().try_fold(1usize, |product, &n| product.checked_mul(n))?;
        let mut bits = Vec::new();
        bits.try_reserve_exact(length).ok()?;
        bits.resize(length, 0);
        Some(Array { element, shape, bits })
    }

    /// Converts each value to `element`.
    pub fn from_fn(
        element: Scalar,
        shape: [usize; 3],
        mut value: impl FnMut([usize; 3]) -> Constant,
    ) -> Array {
        let bits = Array::indices(shape).map(|at| value(at).cast(element).to_bits()).collect();
        Array { element, shape, bits }
    }

    /// Every index of a shape, with k fastest.
    pub fn indices([ni, nj, nk]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
        (0..ni).flat_map(move |i| (0..nj).flat_map(move |j| (0..nk).map(move |k| [i, j, k])))
    }

    pub fn element(&self) -> Scalar {
        self.element
    }

    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    pub fn get(&self, at: [usize; 3]) -> Constant {
        Constant::from_bits(self.element, self.bits[self.position(at)])
    }

    pub fn set(&mut self, at: [usize; 3], value: Constant) {
        let position = self.position(at);
        self.bits[position] = value.cast(self.element).to_bits();
    }

    /// Where two arrays of one shape first differ. All NaNs are equal, and 0 differs from -0.
    pub fn first_difference(&self, other: &Array) -> Option<[usize; 3]> {
        assert_eq!(self.shape, other.shape);
        let position = self.bits.iter().zip(&other.bits).position(|(a, b)| a != b)?;
        Array::indices(self.shape).nth(position)
    }

    fn position(&self, [i, j, k]: [usize; 3]) -> usize {
        let [ni, nj, nk] = self.shape;
        assert!(i < ni && j < nj && k < nk, "[{i}, {j}, {k}] is outside {:?}", self.shape);
        (i * nj + j) * nk + k
    }
}
