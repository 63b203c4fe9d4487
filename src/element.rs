//! The types that fields hold.

use std::fmt::Debug;

pub trait Sealed {}

pub trait Narrow {
    /// Converts as a stencil does: a float rounds to nearest, and an integer truncates.
    fn narrow(value: f64) -> Self;
}

/// What a field can hold: `f32`, `f64`, `i8`, `i16`, `i32`, `i64` or `bool`.
pub trait Element:
    Sealed + Narrow + Copy + Default + PartialOrd + Debug + Send + Sync + 'static
{
}

/// What a generic stencil can compute in: `f32` or `f64`.
pub trait Float: Element + From<f32> + Into<f64> {}

macro_rules! elements {
    ($value:ident: $($ty:ty = $narrowed:expr),*) => {$(
        impl Sealed for $ty {}
        impl Element for $ty {}

        impl Narrow for $ty {
            #[inline]
            fn narrow($value: f64) -> $ty {
                $narrowed
            }
        }
    )*};
}

elements!(x: f32 = x as f32, f64 = x, i8 = x as i8, i16 = x as i16, i32 = x as i32, i64 = x as i64, bool = x != 0.0);
#[cfg(feature = "half")]
elements!(x: half::f16 = half::f16::from_f32(x as f32));

impl Float for f32 {}
impl Float for f64 {}
