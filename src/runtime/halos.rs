//! Fills the halos that a stencil reads, in safe code.

use std::ops::Range;

use ndarray::{ArrayViewMut, ArrayViewMutD, Axis, Dimension};

use super::{K, check};
use crate::{Boundary, Domain, Element, Error, Halo};

/// One call of `fill_halos`.
pub struct Filling<'a> {
    pub stencil: &'static str,
    pub domain: &'a Domain,
    pub along: [Boundary; 3],
}

/// What a stencil reads of a field.
pub struct Reading {
    pub name: &'static str,
    pub axes: [bool; 3],
    /// Of its data dimensions.
    pub lengths: &'static [Option<usize>],
    pub halo: Halo,
    /// It reads all the levels that the array has.
    pub is_column: bool,
}

/// A field that has passed its checks, cut to the cells that the stencil reads.
pub struct Checked<'a, T> {
    cells: ArrayViewMutD<'a, T>,
    /// The axes to fill, each with its interior.
    axes: Vec<(Axis, Range<usize>, Boundary)>,
}

impl Filling<'_> {
    /// Along an axis that is not filled, it takes as much as the array has of what is read.
    pub fn check<'a, T: Element, D: Dimension>(
        &self,
        Reading { name, axes: has_axis, lengths, halo: mut read, is_column }: Reading,
        field: Option<ArrayViewMut<'a, T, D>>,
    ) -> Result<Option<Checked<'a, T>>, Error> {
        let Some(field) = field else { return Ok(None) };
        let refuse = |fault| Error::new(format!("{}: {fault}", self.stencil));
        let rank = has_axis.iter().filter(|&&has| has).count();
        let data = field.shape().get(rank..).unwrap_or_default();
        check::has_lengths(name, lengths, data.len(), data).map_err(refuse)?;
        if is_column {
            let interior = &self.domain.interior()[K];
            read.low[K] = read.low[K].max(interior.start);
            read.high[K] = read.high[K].max(field.shape()[rank - 1].saturating_sub(interior.end));
        }
        let is_filled = |axis: usize| {
            self.along[axis] != Boundary::Keep && read.low[axis] + read.high[axis] > 0
        };
        if !(0..3).any(is_filled) {
            return Ok(None);
        }
        let mut checked = Checked { cells: field.into_dyn(), axes: Vec::new() };
        for (own, axis) in (0..).map(Axis).zip((0..3).filter(|&axis| has_axis[axis])) {
            let (interior, length) = (&self.domain.interior()[axis], checked.cells.len_of(own));
            let first = interior.start as i64;
            let mut cells = -(read.low[axis] as i64)..(interior.len() + read.high[axis]) as i64;
            if is_filled(axis) {
                let inside = read.low[axis]..read.low[axis] + interior.len();
                checked.axes.push((own, inside, self.along[axis]));
            } else {
                cells = cells.start.max(-first)..cells.end.min((length as i64 - first).max(1));
            }
            let cells = first + cells.start..first + cells.end;
            check::holds(name, axis, length, &cells).map_err(refuse)?;
            checked
                .cells
                .slice_axis_inplace(own, (cells.start as usize..cells.end as usize).into());
        }
        Ok(Some(checked))
    }
}

/// Each axis spans the halos of the others, and so the last that is filled decides a corner.
pub fn fill<T: Element>(field: Option<Checked<'_, T>>) {
    let Some(Checked { mut cells, axes }) = field else { return };
    for (axis, interior, boundary) in axes {
        let (low, rest) = cells.view_mut().split_at(axis, interior.start);
        let (inside, high) = rest.split_at(axis, interior.len());
        // Seen from the other side, the low halo is a high one.
        let (mut mirrored_halo, mut mirrored) = (low, inside.view());
        mirrored_halo.invert_axis(axis);
        mirrored.invert_axis(axis);
        for (mut halo, inside) in [(high, inside.view()), (mirrored_halo, mirrored)] {
            let points = interior.len();
            match boundary {
                Boundary::Keep => {}
                Boundary::Periodic => halo.axis_chunks_iter_mut(axis, points).for_each(|mut it| {
                    let layers = it.len_of(axis);
                    it.assign(&inside.slice_axis(axis, (..layers).into()));
                }),
                Boundary::ZeroGradient => halo.assign(&inside.slice_axis(axis, (-1..).into())),
                Boundary::Value(value) => halo.fill(T::narrow(value)),
            }
        }
    }
}
