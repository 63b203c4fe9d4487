//! The grid that a stencil runs on.

use crate::geometry::Axis;
use crate::limits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Domain {
    /// Points along each axis, halos included.
    pub size: [i64; 3],
    pub halo_low: [i64; 3],
    pub halo_high: [i64; 3],
    /// Where this is one block of a larger grid: the compute points before it along i and j.
    pub before: [i64; 2],
    /// And those after it.
    pub after: [i64; 2],
}

impl Domain {
    pub fn new(size: [i64; 3], halo: [i64; 3]) -> Domain {
        Domain { size, halo_low: halo, halo_high: halo, ..Domain::default() }
    }

    /// The length of the compute domain.
    pub fn points(&self, axis: Axis) -> i64 {
        self.size[axis] - self.halo_low[axis] - self.halo_high[axis]
    }

    /// The compute points of other blocks on the low and the high side.
    pub fn neighbours(&self, axis: Axis) -> (i64, i64) {
        match axis {
            Axis::K => (0, 0),
            _ => (self.before[axis as usize], self.after[axis as usize]),
        }
    }

    pub fn validate(&self) -> Result<(), String> {
        for axis in Axis::ALL {
            let (size, low, high) = (self.size[axis], self.halo_low[axis], self.halo_high[axis]);
            let (before, after) = self.neighbours(axis);
            let in_range = |count: i64| (0..=limits::AXIS_POINTS).contains(&count);
            if ![size, low, high, before, after].into_iter().all(in_range)
                || !in_range(before + size + after)
            {
                return Err(format!("the size or a halo along {axis} is negative or too large"));
            }
            if self.points(axis) < 1 {
                return Err(format!(
                    "the size along {axis} is {size}, which halos of {low} and {high} use up"
                ));
            }
        }
        Ok(())
    }
}
