//! The axes that a [`Field`](crate::Field) may have.

use ndarray::{Dimension, Ix1, Ix2, Ix3};

use crate::element::Sealed;

/// A set of axes. A field's indices come in the order i, j, k, without those that it lacks.
pub trait Axes: Sealed {
    /// The dimension of the field as an ndarray.
    type Dim: Dimension;
    /// Whether it has i, j and k.
    const HAS: [bool; 3];
}

macro_rules! axes {
    ($($name:ident $dim:ident $has:tt $doc:literal,)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl Sealed for $name {}

        impl Axes for $name {
            type Dim = $dim;
            const HAS: [bool; 3] = $has;
        }
    )*};
}

axes! {
    I Ix1 [true, false, false] "A row along i.",
    J Ix1 [false, true, false] "A row along j.",
    K Ix1 [false, false, true] "A column.",
    IJ Ix2 [true, true, false] "A horizontal plane.",
    IK Ix2 [true, false, true] "A vertical plane along i.",
    JK Ix2 [false, true, true] "A vertical plane along j.",
    IJK Ix3 [true, true, true] "The whole grid.",
}
