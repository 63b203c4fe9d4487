//! What a call must satisfy before anything is written. Kernels check nothing themselves, so their
//! memory safety rests on this file.

use std::ops::Range;

use super::{Arrays, K, Kernel, RawField, RawScalar};
use crate::{Domain, Error};

const AXES: [&str; 3] = ["i", "j", "k"];
/// So that a position fits an `i32`.
const AXIS_POINTS: usize = 1 << 30;
/// So that no count of tiles overflows.
const POINTS: u128 = 1 << 48;

/// The lengths of the compute domain.
pub(super) fn points(name: &str, domain: &Domain) -> Result<[i64; 3], Error> {
    let (size, halo, interior) = (domain.size(), domain.halo(), domain.interior());
    let is_long = size.iter().any(|&points| points > AXIS_POINTS);
    if is_long || size.iter().map(|&points| points as u128).product::<u128>() > POINTS {
        return Err(Error::new(format!("{name}: a domain of size {size:?} is too large")));
    }
    if let Some(axis) = interior.iter().position(|range| range.is_empty()) {
        let (axis, size, low, high) = (AXES[axis], size[axis], halo.low[axis], halo.high[axis]);
        let fault =
            format!("the size along {axis} is {size}, which halos of {low} and {high} use up");
        return Err(Error::new(format!("{name}: {fault}")));
    }
    Ok(interior.map(|range| range.len() as i64))
}

/// Whether a field of this length along an axis has these indices.
pub(super) fn holds(
    name: &str,
    axis: usize,
    length: usize,
    cells: &Range<i64>,
) -> Result<(), String> {
    let ends = [(-cells.start, "low"), (cells.end - length as i64, "high")];
    let Some((beyond, end)) = ends.iter().find(|it| it.0 > 0) else { return Ok(()) };
    let fault = format!("the stencil reaches {beyond} beyond its {end} end");
    Err(format!("field `{name}` is too small along {}: {fault}", AXES[axis]))
}

/// Whether a field has `rank` data dimensions of the wanted lengths. `None` is any length.
pub(super) fn has_lengths(
    name: &str,
    wanted: &[Option<usize>],
    rank: usize,
    given: &[usize],
) -> Result<(), String> {
    if rank != wanted.len() {
        return Err(format!("field `{name}` has {rank} data dimensions, not {}", wanted.len()));
    }
    for (at, (wanted, given)) in wanted.iter().zip(given).enumerate() {
        if !wanted.map_or(1..=i32::MAX as usize, |it| it..=it).contains(given) {
            let wanted = wanted.map_or("1 or more".into(), |it| it.to_string());
            return Err(format!(
                "field `{name}` has {given} elements along data dimension {at}, not {wanted}"
            ));
        }
    }
    Ok(())
}

pub(super) struct Call<'a> {
    pub kernel: &'a Kernel,
    pub domain: &'a Domain,
    pub points: [i64; 3],
    pub fields: &'a [RawField],
    pub scalars: &'a [RawScalar],
}

impl Call<'_> {
    pub fn check(&self) -> Result<(), Error> {
        let refuse = |fault| Error::new(format!("{}: {fault}", self.kernel.name));
        for &(scalar, name, above) in self.kernel.levels {
            let (level, last) = (self.level(scalar), self.points[K] - 1 + above);
            if !(0..=last).contains(&level) {
                return Err(refuse(format!("level `{name}` is {level}, outside 0 to {last}")));
            }
        }
        (0..self.fields.len()).try_for_each(|field| self.has_dims(field)).map_err(refuse)?;
        let (level, covers) =
            (|scalar| self.level(scalar), |field, cells| self.covers(field, cells));
        let arrays = Arrays { fields: self.fields, halo: self.domain.halo().low };
        (self.kernel.reaches)(self.points, &level, arrays, &covers).map_err(refuse)
    }

    fn has_dims(&self, field: usize) -> Result<(), String> {
        let ((name, _, lengths), RawField { shape, data_rank, .. }) =
            (self.kernel.fields[field], self.fields[field]);
        has_lengths(name, lengths, data_rank, &shape[3..])
    }

    fn covers(&self, field: usize, cells: [Range<i64>; 3]) -> Result<(), String> {
        let (name, axes, _) = self.kernel.fields[field];
        for axis in (0..3).filter(|&axis| axes[axis]) {
            let halo = self.domain.halo().low[axis] as i64;
            let cells = halo + cells[axis].start..halo + cells[axis].end;
            holds(name, axis, self.fields[field].shape[axis], &cells)?;
        }
        Ok(())
    }

    pub fn level(&self, scalar: usize) -> i64 {
        // SAFETY: Any bits are an `i32`.
        unsafe { self.scalars[scalar].get::<i32>() }.into()
    }
}
