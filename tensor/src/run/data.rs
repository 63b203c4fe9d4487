//! Tensors as files hold them.

use foehn_driver::run::exceeds_memory;

#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub shape: Vec<usize>,
    pub content: Content,
    /// The file, and the line that gives the shape if one does.
    pub origin: String,
    /// The shape only bounds the entries, and may grow to match other tensors.
    pub may_grow: bool,
    pub caveat: Option<Caveat>,
}

/// Why sound data may still not be what the user expects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caveat {
    /// The file is empty, and nothing in it confirms that it should be.
    NoEntries,
    /// A file of regridding weights does not say how many cells the grids have.
    NoSizes,
    /// The weights are areas, and not fractions of one.
    Areas,
    /// The weights of this many destination cells add up to less than 1.
    PartlyCovered(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// The modes are stored in `order`, the slowest first.
    Dense { order: Vec<usize>, values: Vec<f64> },
    /// The indices along each mode. Entries come in any order, and duplicates add up.
    Entries { indices: Vec<Vec<i32>>, values: Vec<f64> },
}

/// The longest that a mode may be.
pub(super) const MAX_LENGTH: usize = i32::MAX as usize;

impl Data {
    pub fn new(shape: Vec<usize>, content: Content) -> Data {
        Data { shape, content, origin: String::new(), may_grow: false, caveat: None }
    }

    pub fn scalar(value: f64) -> Data {
        Data::new(Vec::new(), Content::Dense { order: Vec::new(), values: vec![value] })
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.content, Content::Entries { .. })
    }

    pub fn stored_count(&self) -> usize {
        let (Content::Dense { values, .. } | Content::Entries { values, .. }) = &self.content;
        values.len()
    }

    /// Visits the stored values with their indices, in the order of storage.
    pub fn for_each(&self, mut visit: impl FnMut(&[usize], f64)) {
        let mut at = vec![0; self.shape.len()];
        match &self.content {
            Content::Dense { order, values } => values.iter().for_each(|&value| {
                visit(&at, value);
                for &mode in order.iter().rev() {
                    at[mode] += 1;
                    if at[mode] < self.shape[mode] {
                        break;
                    }
                    at[mode] = 0;
                }
            }),
            Content::Entries { indices, values } => {
                for (entry, &value) in values.iter().enumerate() {
                    at.iter_mut().zip(indices).for_each(|(at, it)| *at = it[entry] as usize);
                    visit(&at, value);
                }
            }
        }
    }

    /// The indices along each mode and the values, of all that is not zero.
    pub fn entries(&self) -> (Vec<Vec<i32>>, Vec<f64>) {
        let (mut indices, mut values) = (vec![Vec::new(); self.shape.len()], Vec::new());
        self.for_each(|at, value| {
            if value != 0.0 {
                indices.iter_mut().zip(at).for_each(|(all, &index)| all.push(index as i32));
                values.push(value);
            }
        });
        (indices, values)
    }

    /// Every element, with the modes in `order`. Nothing if memory cannot hold them.
    pub fn dense(&self, order: &[usize]) -> Option<Vec<f64>> {
        let count: f64 = self.shape.iter().map(|&length| length as f64).product();
        let mut values = Vec::new();
        if exceeds_memory(16.0 * count) || values.try_reserve_exact(count as usize).is_err() {
            return None;
        }
        values.resize(count as usize, 0.0);
        let adds = self.is_sparse();
        self.for_each(|at, value| {
            let cell = &mut values[order.iter().fold(0, |it, &m| it * self.shape[m] + at[m])];
            *cell = if adds { *cell + value } else { value };
        });
        Some(values)
    }

    /// Drops modes of length 1 down to `rank`, since a matrix file is how vectors are stored too.
    pub(super) fn squeeze(&mut self, rank: usize) {
        while self.shape.len() == 2 && rank < 2 || self.shape == [1] && rank == 0 {
            let Some(mode) = self.shape.iter().rposition(|&length| length == 1) else { return };
            self.shape.remove(mode);
            match &mut self.content {
                Content::Dense { order, .. } => *order = (0..self.shape.len()).collect(),
                Content::Entries { indices, .. } => drop(indices.remove(mode)),
            }
        }
    }
}
