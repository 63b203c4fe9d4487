//! Boundary conditions that fill halos, and what they mean.

use std::str::FromStr;

use crate::domain::Domain;
use crate::geometry::{Axis, Extent};
use crate::interp::Array;
use crate::scalar::{Constant, Scalar};

/// What fills the halos at both ends of an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Boundary {
    #[default]
    Keep,
    Periodic,
    ZeroGradient,
    Value(f64),
}

impl FromStr for Boundary {
    type Err = String;

    fn from_str(text: &str) -> Result<Boundary, String> {
        match text.replace('-', "_").as_str() {
            "keep" => Ok(Boundary::Keep),
            "periodic" => Ok(Boundary::Periodic),
            "zero_gradient" => Ok(Boundary::ZeroGradient),
            _ => text.parse().map(Boundary::Value).map_err(|_| {
                format!("`{text}` is not `periodic`, `zero_gradient`, `keep` or a number")
            }),
        }
    }
}

/// Fills the cells of `halo` that the array has, one axis after another.
pub fn fill(array: &mut Array, domain: &Domain, halo: Extent, along: [Boundary; 3]) {
    let shape = array.shape();
    let read = Axis::ALL.map(|axis| match domain.halo_low[axis] {
        _ if shape[axis] == 1 => 0..1,
        first => {
            let end = first + domain.points(axis) + i64::from(halo.high.0[axis]);
            first + i64::from(halo.low.0[axis])..end
        }
    });
    let is_read = |at: &[usize; 3]| Axis::ALL.iter().all(|&it| read[it].contains(&(at[it] as i64)));
    for axis in Axis::ALL.into_iter().filter(|&axis| halo.growth(axis) > 0) {
        let (first, points) = (domain.halo_low[axis], domain.points(axis));
        for at in Array::indices(shape).filter(is_read) {
            let index = at[axis] as i64 - first;
            let inside = |index: i64| {
                let mut source = at;
                source[axis] = (first + index) as usize;
                (source[axis] < shape[axis]).then(|| array.get(source))
            };
            let value = match along[axis] {
                _ if (0..points).contains(&index) => None,
                Boundary::Keep => None,
                Boundary::Periodic => inside(index.rem_euclid(points)),
                Boundary::ZeroGradient => inside(index.clamp(0, points - 1)),
                Boundary::Value(value) => Some(Constant::float(Scalar::F64, value)),
            };
            value.into_iter().for_each(|value| array.set(at, value));
        }
    }
}
