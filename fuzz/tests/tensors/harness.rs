//! The start of the program that calls the generated Rust. `shift` spoils an output beforehand.
#![allow(dead_code, unused_mut)]

mod random;

use fastrand::Rng;
use foehn::Sparse;
use foehn::ndarray::*;
use random::{Case, Dense, points};

fn data(seed: u64) -> impl Iterator<Item = Vec<Dense>> {
    let case = Case::new(&mut Rng::with_seed(seed));
    (0..4).map(move |round| case.values(&mut Rng::with_seed(seed << 8 | round)))
}

fn scalar(dense: &Dense, shift: f64) -> f64 {
    dense.values[0] + shift
}

fn array<D: Dimension>(dense: &Dense, shift: f64) -> Array<f64, D> {
    let array = ArrayD::from_shape_vec(&dense.shape[..], dense.values.clone()).unwrap();
    (array + shift).into_dimensionality().unwrap()
}

fn sparse<const N: usize>(dense: &Dense, shift: f64) -> Sparse<f64> {
    let indices = points(&dense.shape).into_iter().map(|at| at.try_into().unwrap());
    let entries = indices.zip(dense.values.iter().map(|value| value + shift)).rev();
    Sparse::from_entries::<N>(dense.shape.clone().try_into().unwrap(), entries).unwrap()
}
