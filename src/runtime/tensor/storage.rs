//! A tensor's levels, and building them from entries. Only this file makes index arrays, so the
//! loops can trust them.

use std::ops::Range;

use crate::Float;
use crate::runtime::guest::in_default_mode;

pub(crate) const MAX_RANK: usize = 8;

const TOO_LARGE: &str = "needs more memory than there is";
const MISFIT: &str =
    "does not fit its format: a singleton level holds exactly one index for each position above it";

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    /// `d`, `c` or `s` for each.
    pub levels: &'static [u8],
    /// For each level.
    pub modes: &'static [usize],
}

impl Format {
    pub(crate) fn coo(rank: usize) -> Format {
        Format { levels: &b"csssssss"[..rank], modes: &[0, 1, 2, 3, 4, 5, 6, 7][..rank] }
    }

    pub(super) fn is_dense(self) -> bool {
        self.levels.iter().all(|&level| level == b'd')
    }
}

#[derive(Clone, Default)]
pub(super) struct Level {
    pub pos: Vec<i64>,
    pub crd: Vec<i32>,
}

pub(crate) struct Storage<T> {
    pub format: Format,
    pub shape: Vec<usize>,
    pub(super) levels: Vec<Level>,
    pub(super) values: Vec<T>,
}

impl<T: Float> Storage<T> {
    /// Visits the values that are not zero, with their indices.
    pub fn for_each(&self, visit: &mut dyn FnMut(&[usize], T)) {
        // In another mode a subnormal number might count as zero.
        in_default_mode(&mut || self.descend(0, 0, &mut vec![0; self.shape.len()], visit));
    }

    fn descend(
        &self,
        level: usize,
        above: usize,
        at: &mut [usize],
        visit: &mut dyn FnMut(&[usize], T),
    ) {
        let Some(Level { pos, crd }) = self.levels.get(level) else {
            return Some(self.values[above])
                .filter(|it| *it != T::default())
                .map_or((), |it| visit(at, it));
        };
        let (kind, mode) = (self.format.levels[level], self.format.modes[level]);
        let positions = match kind {
            b'd' => above * self.shape[mode]..(above + 1) * self.shape[mode],
            b'c' => pos[above] as usize..pos[above + 1] as usize,
            _ => above..above + 1,
        };
        for (index, position) in positions.enumerate() {
            at[mode] = if kind == b'd' { index } else { crd[position] as usize };
            self.descend(level + 1, position, at, visit);
        }
    }
}

/// Rounding the sum of two `f32` through `f64` gives the same bits.
fn sum<T: Float>(x: T, y: T) -> T {
    T::narrow(x.into() + y.into())
}

pub(super) fn zeros<E: Copy + Default>(count: usize) -> Result<Vec<E>, &'static str> {
    Vec::<E>::new().try_reserve_exact(count).map_err(|_| TOO_LARGE)?;
    // Unlike filling the reservation, this leaves the pages untouched.
    Ok(vec![E::default(); count])
}

/// Entries, with their coordinates in the order of the levels.
pub struct Builder<T> {
    crd: Vec<Vec<i32>>,
    values: Vec<T>,
}

impl<T: Float> Builder<T> {
    pub(crate) fn new(rank: usize) -> Self {
        Builder { crd: vec![Vec::new(); rank], values: Vec::new() }
    }

    pub(crate) fn push(&mut self, at: impl IntoIterator<Item = usize>, value: T) {
        self.crd.iter_mut().zip(at).for_each(|(all, index)| all.push(index as i32));
        self.values.push(value);
    }

    #[inline]
    pub fn append(&mut self, last: i64, value: T) {
        if let Some(crd) = self.crd.last_mut().filter(|_| value != T::default()) {
            crd.push(last as i32);
            self.values.push(value);
        }
    }

    /// Gives the entries since the last call their other coordinates.
    #[inline]
    pub fn close(&mut self, above: &[i64]) {
        let levels = self.crd.iter_mut().zip(above);
        levels.for_each(|(crd, &index)| crd.resize(self.values.len(), index as i32));
    }

    pub(super) fn join(mut self, mut later: Self) -> Self {
        self.crd.iter_mut().zip(&mut later.crd).for_each(|(all, more)| all.append(more));
        self.values.append(&mut later.values);
        self
    }

    fn key(&self, levels: Range<usize>, entry: usize) -> impl Iterator<Item = i32> {
        self.crd[levels].iter().map(move |crd| crd[entry])
    }

    /// Duplicates add up in their order, and zeros are left out.
    pub(crate) fn sorted(self) -> Self {
        let (rank, mut order) = (self.crd.len(), Vec::from_iter(0..self.values.len()));
        let key = |&entry: &usize| self.key(0..rank, entry);
        order.sort_by(|a, b| key(a).cmp(key(b)));
        let mut sorted = Builder::new(rank);
        in_default_mode(&mut || {
            for twins in order.chunk_by(|a, b| key(a).eq(key(b))) {
                let total = twins.iter().map(|&entry| self.values[entry]).fold(T::default(), sum);
                if total != T::default() {
                    sorted.push(key(&twins[0]).map(|index| index as usize), total);
                }
            }
        });
        sorted
    }

    /// The entries must be sorted, distinct and within the shape.
    pub(crate) fn assemble(
        self,
        format: Format,
        shape: &[usize],
    ) -> Result<Storage<T>, &'static str> {
        // The position of each entry in the level so far, and how many positions that has.
        let (mut at, mut count, mut levels) = (vec![0; self.values.len()], 1usize, Vec::new());
        for (level, (&kind, &mode)) in format.levels.iter().zip(format.modes).enumerate() {
            let (mut arrays, own, length) = (Level::default(), &self.crd[level], shape[mode]);
            if kind == b'd' {
                count = count.checked_mul(length).filter(|&it| it < 1 << 60).ok_or(TOO_LARGE)?;
                at.iter_mut().zip(own).for_each(|(at, &index)| *at = *at * length + index as usize);
                levels.push(arrays);
                continue;
            }
            if kind == b'c' {
                let singletons = format.levels[level + 1..].iter().take_while(|&&it| it == b's');
                arrays.pos =
                    self.compress(level..level + 1 + singletons.count(), &mut at, count)?;
                count = arrays.pos[count] as usize;
            }
            arrays.crd = zeros(count)?;
            at.iter().zip(own).for_each(|(&at, &index)| arrays.crd[at] = index);
            if count > 0 && length == 0 || at.iter().zip(own).any(|(&at, &it)| arrays.crd[at] != it)
            {
                return Err(MISFIT);
            }
            levels.push(arrays);
        }
        let mut values = zeros(count)?;
        at.into_iter().zip(self.values).for_each(|(at, value)| values[at] = value);
        Ok(Storage { format, shape: shape.to_vec(), levels, values })
    }

    /// The `pos` of a level with a position for each distinct key. It moves `at` into that level.
    fn compress(
        &self,
        key: Range<usize>,
        at: &mut [usize],
        above: usize,
    ) -> Result<Vec<i64>, &'static str> {
        let (mut pos, mut parent, mut count) = (zeros::<i64>(above + 1)?, None, 0);
        for (entry, at) in at.iter_mut().enumerate() {
            if parent != Some(*at)
                || self.key(key.clone(), entry).ne(self.key(key.clone(), entry - 1))
            {
                pos[*at + 1] += 1;
                count += 1;
            }
            (parent, *at) = (Some(*at), count - 1);
        }
        (0..above).for_each(|position| pos[position + 1] += pos[position]);
        Ok(pos)
    }
}

/// One fibre of a result, spread out.
pub struct Workspace<T> {
    values: Vec<T>,
    is_touched: Vec<bool>,
    touched: Vec<u32>,
}

impl<T: Float> Workspace<T> {
    pub(super) fn new(length: usize) -> Result<Self, &'static str> {
        Ok(Workspace { values: zeros(length)?, is_touched: zeros(length)?, touched: Vec::new() })
    }

    #[inline]
    pub fn scatter(&mut self, at: i64, value: T) {
        self.values[at as usize] = sum(self.values[at as usize], value);
        if !std::mem::replace(&mut self.is_touched[at as usize], true) {
            self.touched.push(at as u32);
        }
    }

    pub fn drain(&mut self, out: &mut Builder<T>) {
        self.touched.sort_unstable();
        for at in self.touched.drain(..) {
            self.is_touched[at as usize] = false;
            out.append(at.into(), std::mem::take(&mut self.values[at as usize]));
        }
    }
}
