//! Boundary conditions that fill halos, and what they mean.

use std::str::FromStr;

use crate::domain::Domain;
use crate::geometry::Axis;
use crate::interp::Array;
use crate::scalar::{Constant, Scalar};
use crate::signature::{FieldIndex, Signature};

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

/// Fills the cells that a stencil reads and the array has, one axis after another.
pub fn fill(
    array: &mut Array,
    domain: &Domain,
    signature: &Signature,
    field: FieldIndex,
    along: [Boundary; 3],
) {
    let (shape, mut halo) = (array.shape(), signature.read_halo(field));
    if signature.reads_column(field) {
        let levels = shape[Axis::K] as i32;
        (halo.low.0[Axis::K], halo.high.0[Axis::K]) = (-levels, levels);
    }
    let read = Axis::ALL.map(|axis| match domain.halo_low[axis] {
        _ if !signature.fields[field].axes.has(axis) => 0..1,
        first => {
            let end = first + domain.points(axis) + i64::from(halo.high.0[axis]);
            first + i64::from(halo.low.0[axis])..end
        }
    });
    let is_read = |at: &[usize; 3]| Axis::ALL.iter().all(|&it| read[it].contains(&(at[it] as i64)));
    for axis in Axis::ALL.into_iter().filter(|&axis| halo.growth(axis) > 0) {
        let (first, points) = (domain.halo_low[axis], domain.points(axis));
        for (at, number) in array.places().filter(|(at, _)| is_read(at)) {
            let index = at[axis] as i64 - first;
            let inside = |index: i64| {
                let mut source = at;
                source[axis] = (first + index) as usize;
                (source[axis] < shape[axis]).then(|| array.get_element(source, number))
            };
            let value = match along[axis] {
                _ if (0..points).contains(&index) => None,
                Boundary::Keep => None,
                Boundary::Periodic => inside(index.rem_euclid(points)),
                Boundary::ZeroGradient => inside(index.clamp(0, points - 1)),
                Boundary::Value(value) => Some(Constant::float(Scalar::F64, value)),
            };
            value.into_iter().for_each(|value| array.set_element(at, number, value));
        }
    }
}
