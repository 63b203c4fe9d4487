//! The types that fields hold.

use std::fmt::Debug;

pub trait Sealed {}

pub trait Narrow {
    /// Rounds to nearest.
    fn narrow(value: f64) -> Self;
}

/// What a field can hold: `f32`, `f64`, `i16`, `i32`, `i64` or `bool`.
pub trait Element: Sealed + Copy + Default + PartialOrd + Debug + Send + Sync + 'static {}

/// What a generic stencil can compute in: `f32` or `f64`.
pub trait Float: Element + Narrow + From<f32> + Into<f64> {}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        impl Sealed for $ty {}
        impl Element for $ty {}
    )*};
}

elements!(f32, f64, i16, i32, i64, bool);
#[cfg(feature = "half")]
elements!(half::f16);

impl Float for f32 {}
impl Float for f64 {}

impl Narrow for f32 {
    #[inline]
    fn narrow(value: f64) -> f32 {
        value as f32
    }
}

impl Narrow for f64 {
    #[inline]
    fn narrow(value: f64) -> f64 {
        value
    }
}
