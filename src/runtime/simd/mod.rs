//! Vectors whose width and instructions are chosen by a type parameter.
//!
//! Stable Rust has no portable vectors, and LLVM gives up on rebuilding deep expressions from
//! arrays. So floats go through intrinsics, and only the rarer operations lane by lane. Every
//! operation gives the bits that the interpreter gives.

mod mask;
mod memory;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon;
mod numbers;
mod register;
mod routines;
#[cfg(test)]
mod tests;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86;

use num_traits::AsPrimitive;

pub use mask::Mask;
pub use memory::{Grid, padded, strips};
pub use numbers::libm;
use register::Register;
pub use routines::in_doubles;

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
use neon as native;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use x86 as native;
#[cfg(not(any(
    all(target_arch = "aarch64", target_feature = "neon"),
    all(target_arch = "x86_64", target_feature = "sse2")
)))]
mod native {
    pub use super::portable::{best_level, drain, prefetch};

    super::isa!(Portable2: [i64; 2] in [f64; 2], [f32; 2], Self);
    super::isa!(Portable4: [i32; 4] in [f64; 4], [f32; 4], Portable2);
    super::widths!(i64: Portable2, Portable2, Portable2);
    super::widths!(i32: Portable4, Portable4, Portable4);
}
pub(super) use native::{best_level, drain};

/// For processors that choose nothing at run time and take no hints.
#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
mod portable {
    pub fn best_level() -> super::Level {
        super::Level::Baseline
    }

    pub fn drain() {}

    pub fn prefetch(_: *const u8) {}
}

/// The instruction sets that a run chooses from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Baseline,
    Avx2,
    Avx512,
}

/// An instruction set, and a number of lanes that holds for every type.
///
/// # Safety
///
/// `Array`, `Double` and `Single` must be `LANES` values each, without padding.
pub unsafe trait Isa: Copy + Send + Sync + 'static {
    const LANES: usize;
    /// A lane of a mask.
    type Word: Lane + AsPrimitive<i32> + AsPrimitive<i64>;
    type Array<T: Lane>: Copy + Send + Sync;
    type Double: Register;
    type Single: Register;
    /// The same instructions, with as many lanes as a register holds doubles.
    type Doubles: Isa;

    /// Compiles `code`, which should be `#[inline(always)]`, with these instructions.
    ///
    /// # Safety
    ///
    /// The processor must have them.
    unsafe fn enter<R>(code: impl FnOnce() -> R) -> R;
}

/// For a kernel whose widest element is as wide as `Self`, the vectors of each [`Level`].
pub trait Widths {
    type Baseline: Isa;
    type Avx2: Isa;
    type Avx512: Isa;
}

macro_rules! isa {
    ($(#[$doc:meta])* $name:ident: [$word:ty; $lanes:literal] in $double:ty, $single:ty, $doubles:ty $(, $features:literal)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub enum $name {}

        const _: () = assert!(size_of::<$double>() == 8 * $lanes && size_of::<$single>() == 4 * $lanes);

        // SAFETY: The sizes are asserted above.
        unsafe impl $crate::runtime::simd::Isa for $name {
            const LANES: usize = $lanes;
            type Word = $word;
            type Array<T: $crate::runtime::simd::Lane> = [T; $lanes];
            type Double = $double;
            type Single = $single;
            type Doubles = $doubles;

            #[inline(always)]
            unsafe fn enter<R>(code: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $features)])?
                unsafe fn with_features<R>(code: impl FnOnce() -> R) -> R {
                    // It aligns the stack, where spilled vectors would straddle cache lines.
                    std::hint::black_box(&mut std::mem::MaybeUninit::<$double>::uninit());
                    code()
                }
                // SAFETY: The caller vouches for the processor.
                unsafe { with_features(code) }
            }
        }
    };
}

macro_rules! widths {
    ($word:ty: $baseline:ty, $avx2:ty, $avx512:ty) => {
        impl $crate::runtime::simd::Widths for $word {
            type Baseline = $baseline;
            type Avx2 = $avx2;
            type Avx512 = $avx512;
        }
    };
}

use {isa, widths};

isa! {
    /// Scalars. Only this one follows strides other than 1 along a vector loop.
    One: [i64; 1] in [f64; 1], [f32; 1], Self
}

/// A number in a vector.
///
/// # Safety
///
/// Every bit pattern must be a value.
pub unsafe trait Lane: Copy + Default + PartialOrd + Send + Sync + 'static {}

macro_rules! lanes {
    ($($ty:ty),*) => {$(
        // SAFETY: It is a plain number.
        unsafe impl Lane for $ty {}
    )*};
}

lanes!(u8, i8, i16, i32, i64, f32, f64);
#[cfg(feature = "half")]
lanes!(half::f16);

/// That one exists shows that the processor has the instructions of `S`: only `unsafe` code makes
/// a vector from anything but a vector.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Vector<T: Lane, S: Isa>(S::Array<T>);

#[inline(always)]
pub fn scalar<T: Lane>(value: T) -> Vector<T, One> {
    Vector([value])
}

#[inline(always)]
pub fn position(index: i64) -> Vector<i32, One> {
    scalar(index as i32)
}

impl<T: Lane> Vector<T, One> {
    #[inline(always)]
    pub fn get(self) -> T {
        self.0[0]
    }

    /// # Safety
    ///
    /// The processor must have the instructions of `S`.
    #[inline(always)]
    pub unsafe fn splat<S: Isa>(self) -> Vector<T, S> {
        Vector::from_fn(
            #[inline(always)]
            |_| self.get(),
        )
    }
}

impl<T: Lane, S: Isa> Vector<T, S> {
    #[inline(always)]
    fn from_fn(mut value: impl FnMut(usize) -> T) -> Self {
        // SAFETY: It is `LANES` values of `T`, for which zero bits are valid.
        let mut vector: Self = unsafe { std::mem::zeroed() };
        let mut lane = 0;
        while lane < S::LANES {
            // SAFETY: The lane is within the vector.
            unsafe { *(&raw mut vector).cast::<T>().add(lane) = value(lane) };
            lane += 1;
        }
        vector
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> T {
        // SAFETY: The lane is within the vector.
        unsafe { *(&raw const *self).cast::<T>().add(lane % S::LANES) }
    }

    #[inline(always)]
    pub fn map<U: Lane>(self, f: impl Fn(T) -> U) -> Vector<U, S> {
        Vector::from_fn(
            #[inline(always)]
            |lane| f(self.lane(lane)),
        )
    }

    #[inline(always)]
    pub fn map2<U: Lane>(self, y: Self, f: impl Fn(T, T) -> U) -> Vector<U, S> {
        Vector::from_fn(
            #[inline(always)]
            |lane| f(self.lane(lane), y.lane(lane)),
        )
    }

    #[inline(always)]
    pub fn map3(self, y: Self, z: Self, f: impl Fn(T, T, T) -> T) -> Self {
        Vector::from_fn(
            #[inline(always)]
            |lane| f(self.lane(lane), y.lane(lane), z.lane(lane)),
        )
    }

    #[inline(always)]
    pub fn first_lane(self) -> Self {
        Vector::from_fn(
            #[inline(always)]
            |_| self.lane(0),
        )
    }

    /// Its last lane, and then all but the last of `next`.
    #[inline(always)]
    pub fn slide(self, next: Self) -> Self {
        Vector::from_fn(
            #[inline(always)]
            |lane| if lane == 0 { self.lane(S::LANES - 1) } else { next.lane(lane - 1) },
        )
    }

    /// Converts as `as` does.
    #[inline(always)]
    pub fn cast<U: Lane>(self) -> Vector<U, S>
    where
        T: AsPrimitive<U>,
    {
        self.map(T::as_)
    }

    #[inline(always)]
    fn register<R: Register>(self) -> R {
        assert!(size_of::<R>() == size_of::<Self>());
        // SAFETY: Both are plain bits of one size.
        unsafe { (&raw const self).cast::<R>().read_unaligned() }
    }

    #[inline(always)]
    fn from_register<R: Register>(register: R) -> Self {
        assert!(size_of::<R>() == size_of::<Self>());
        // SAFETY: Both are plain bits of one size.
        unsafe { (&raw const register).cast::<Self>().read() }
    }
}

/// Evaluates `$native` with `$R` as the register for lanes of `$T`, if there is one.
macro_rules! in_register {
    ($T:ty, $S:ty, $R:ident => $native:expr, else $other:expr) => {
        if const { size_of::<$T>() == 8 && <$S>::LANES > 1 } {
            type $R<S> = <S as Isa>::Double;
            $native
        } else if const { size_of::<$T>() == 4 && <$S>::LANES > 1 } {
            type $R<S> = <S as Isa>::Single;
            $native
        } else {
            $other
        }
    };
}

use in_register;
