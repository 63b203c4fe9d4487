//! A periodic box of cubic cells over flat ground.

use foehn::ndarray::{Array2, Axis, Slice};
use foehn::{Domain, Halo};

pub type Field = foehn::Field<f64>;

const HALO: usize = 3;
/// The model has three dimensions, but its experiments are the same in every row.
const ROWS: usize = 2;

#[derive(Clone, Copy)]
pub struct Grid {
    pub columns: usize,
    pub levels: usize,
    pub spacing: f64,
}

impl Grid {
    pub fn new([width, height]: [f64; 2], spacing: f64) -> Grid {
        let cells = |length: f64| (length / spacing).round() as usize;
        Grid { columns: cells(width), levels: cells(height), spacing }
    }

    pub fn domain(&self) -> Domain {
        Domain::new([self.columns + 2 * HALO, ROWS + 2 * HALO, self.levels + 1])
            .with_halo(Halo { low: [HALO, HALO, 0], high: [HALO, HALO, 1] })
    }

    /// In a sixth of it, sound crosses less than 0.6 cells.
    pub fn longest_step(&self) -> f64 {
        self.spacing / 100.0
    }

    /// Of a column's centre, from the middle of the box.
    pub fn x(&self, column: f64) -> f64 {
        (column + 0.5 - self.columns as f64 / 2.0) * self.spacing
    }

    /// Of a level's centre.
    pub fn z(&self, level: f64) -> f64 {
        (self.levels as f64 - 0.5 - level) * self.spacing
    }

    /// From a function of a mass point's x and z.
    pub fn field(&self, value: impl Fn(f64, f64) -> f64) -> Field {
        Field::from_fn(&self.domain(), |(i, _, k)| {
            value(self.x(i as f64 - HALO as f64), self.z(k as f64))
        })
    }

    pub fn fields<const N: usize>(&self) -> [Field; N] {
        std::array::from_fn(|_| Field::zeros(&self.domain()))
    }

    /// The first row, by column and level.
    pub fn section(&self, field: &Field) -> Array2<f64> {
        Array2::from_shape_fn([self.columns, self.levels], |(i, k)| field[[HALO + i, HALO, k]])
    }
}

/// Fills the halo from the opposite side.
pub fn wrap(field: &mut Field) {
    for axis in [Axis(0), Axis(1)] {
        let period = field.len_of(axis) - 2 * HALO;
        let low = (0..HALO).rev().map(|to| (to, to + period));
        let high = (HALO..2 * HALO).map(|from| (from + period, from));
        for (to, from) in low.chain(high) {
            let (before, after) = field.view_mut().split_at(axis, to.max(from));
            let before = before.slice_axis_move(axis, Slice::from(to.min(from)..=to.min(from)));
            let after = after.slice_axis_move(axis, Slice::from(..1));
            let (mut target, source) = if to < from { (before, after) } else { (after, before) };
            target.assign(&source);
        }
    }
}
