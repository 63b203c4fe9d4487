//! Data dimensions: the axes of a field that are not in space, such as tracers or spectral bands.

use std::fmt;

use crate::text::commas;

/// The lengths of a field's data dimensions, in the order of their indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dims {
    /// 0 stands for a length that is known only at run time.
    lengths: [u32; Dims::MOST],
    rank: u8,
}

impl Dims {
    pub const MOST: usize = 6;
    pub const NONE: Dims = Dims { lengths: [0; Dims::MOST], rank: 0 };

    /// `None` is a length that the caller's array decides. Fails if there are too many, or if one
    /// is 0 or beyond an `i32`.
    pub fn new(lengths: &[Option<u32>]) -> Option<Dims> {
        let mut dims = Dims { rank: lengths.len().try_into().ok()?, ..Dims::NONE };
        for (at, length) in lengths.iter().enumerate() {
            let is_valid = length.is_none_or(|it| (1..=i32::MAX as u32).contains(&it));
            *dims.lengths.get_mut(at).filter(|_| is_valid)? = length.unwrap_or(0);
        }
        Some(dims)
    }

    pub fn rank(self) -> usize {
        self.rank.into()
    }

    pub fn is_empty(self) -> bool {
        self.rank == 0
    }

    pub fn length(self, dimension: usize) -> Option<u32> {
        Some(self.lengths[dimension]).filter(|&length| length > 0)
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<u32>> + Clone {
        (0..self.rank()).map(move |dimension| self.length(dimension))
    }

    /// How many elements each cell has, if that is known.
    pub fn elements(self) -> Option<u64> {
        self.iter().try_fold(1u64, |product, length| Some(product.saturating_mul(length?.into())))
    }

    /// Whether every array that suits `other` suits these too.
    pub fn admit(self, other: Dims) -> bool {
        let fits = |(own, other): (Option<u32>, _)| own.is_none() || own == other;
        self.rank == other.rank && self.iter().zip(other.iter()).all(fits)
    }

    /// Says what is wrong, unless the array of a field of this name may have these lengths.
    pub fn check(self, name: &str, lengths: &[usize]) -> Result<(), String> {
        if lengths.len() != self.rank() {
            let (given, rank) = (lengths.len(), self.rank());
            return Err(format!("field `{name}` has {given} data dimensions, not {rank}"));
        }
        for (at, (wanted, &given)) in self.iter().zip(lengths).enumerate() {
            let range = wanted.map_or(1..=i32::MAX as usize, |it| it as usize..=it as usize);
            if !range.contains(&given) {
                let wanted = wanted.map_or("1 or more".into(), |it| it.to_string());
                return Err(format!(
                    "field `{name}` has {given} elements along data dimension {at}, not {wanted}"
                ));
            }
        }
        Ok(())
    }
}

/// An axis along which an index is computed at each point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dimension {
    Level,
    Data(u8),
}

impl Dimension {
    pub fn data(rank: usize) -> impl Iterator<Item = Dimension> {
        (0..rank as u8).map(Dimension::Data)
    }
}

/// `k`, or the number of a data dimension.
impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Dimension::Level => f.write_str("k"),
            Dimension::Data(number) => number.fmt(f),
        }
    }
}

/// `[3, ?]`
impl fmt::Display for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = |it: Option<u32>| it.map_or("?".into(), |it| it.to_string());
        write!(f, "[{}]", commas(self.iter().map(length)))
    }
}
