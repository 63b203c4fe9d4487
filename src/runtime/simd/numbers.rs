//! Arithmetic, under the names that the IR gives it.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use super::{Isa, Mask, Register, Vector};

macro_rules! operators {
    ($ty:ty: $($name:ident $method:ident($x:ident $(, $y:ident)?) = $value:expr;)*) => {$(
        impl<S: Isa> $name for Vector<$ty, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self $(, $y: Self)?) -> Self {
                let $x = self;
                $value
            }
        }
    )*};
}

macro_rules! methods {
    ($ty:ty: $($method:ident($x:ident $(, $y:ident)?) -> $result:ty = $value:expr;)*) => {
        impl<S: Isa> Vector<$ty, S> {$(
            #[inline(always)]
            pub fn $method(self $(, $y: Self)?) -> $result {
                let $x = self;
                $value
            }
        )*}
    };
}

/// Applies a method of [`Register`] to vectors.
macro_rules! native {
    ($register:ident $method:ident($x:expr $(, $y:expr)?)) => {
        // SAFETY: A vector exists, so the processor has its instructions.
        unsafe { Register::$method($x.register::<S::$register>() $(, $y.register())?) }
    };
}

macro_rules! floats {
    ($($ty:ident $register:ident $bits:ty),*) => {$(
        operators! { $ty:
            Add add(x, y) = Self::from_register(native!($register add(x, y)));
            Sub sub(x, y) = Self::from_register(native!($register sub(x, y)));
            Mul mul(x, y) = Self::from_register(native!($register mul(x, y)));
            Div div(x, y) = Self::from_register(native!($register div(x, y)));
            Rem rem(x, y) = x.map2(y, |x, y| x % y);
            Neg neg(x) = Self::from_register(native!($register xor(x, Self::from_fn(|_| -0.0))));
        }

        methods! { $ty:
            min(x, y) -> Self = Self::from_register(native!($register min(x, y)));
            max(x, y) -> Self = Self::from_register(native!($register max(x, y)));
            sqrt(x) -> Self = Self::from_register(native!($register sqrt(x)));
            abs(x) -> Self = {
                let all_but_sign = Self::from_fn(|_| $ty::from_bits(!0 >> 1));
                Self::from_register(native!($register and(x, all_but_sign)))
            };
            floor(x) -> Self = x.map($ty::floor);
            ceil(x) -> Self = x.map($ty::ceil);
            trunc(x) -> Self = x.map($ty::trunc);
            round(x) -> Self = x.map($ty::round);
            eq(x, y) -> Mask<S> = Mask::from_register::<$bits, _>(native!($register eq(x, y)));
            lt(x, y) -> Mask<S> = Mask::from_register::<$bits, _>(native!($register lt(x, y)));
            le(x, y) -> Mask<S> = Mask::from_register::<$bits, _>(native!($register le(x, y)));
            ne(x, y) -> Mask<S> = !x.eq(y);
            gt(x, y) -> Mask<S> = y.lt(x);
            ge(x, y) -> Mask<S> = y.le(x);
        }
    )*};
}

floats!(f32 Single i32, f64 Double i64);

macro_rules! integers {
    ($($ty:ident),*) => {$(
        operators! { $ty:
            Add add(x, y) = x.map2(y, $ty::wrapping_add);
            Sub sub(x, y) = x.map2(y, $ty::wrapping_sub);
            Mul mul(x, y) = x.map2(y, $ty::wrapping_mul);
            Div div(x, y) = x.map2(y, |x, y| if y == 0 { 0 } else { x.wrapping_div(y) });
            Rem rem(x, y) = x.map2(y, |x, y| if y == 0 { x } else { x.wrapping_rem(y) });
            Neg neg(x) = x.map($ty::wrapping_neg);
            Not not(x) = x.map($ty::not);
            BitAnd bitand(x, y) = x.map2(y, $ty::bitand);
            BitOr bitor(x, y) = x.map2(y, $ty::bitor);
            BitXor bitxor(x, y) = x.map2(y, $ty::bitxor);
            Shl shl(x, y) = x.map2(y, |x, y| x.wrapping_shl(y as u32));
            Shr shr(x, y) = x.map2(y, |x, y| x.wrapping_shr(y as u32));
        }

        methods! { $ty:
            min(x, y) -> Self = x.map2(y, Ord::min);
            max(x, y) -> Self = x.map2(y, Ord::max);
            abs(x) -> Self = x.map($ty::wrapping_abs);
            eq(x, y) -> Mask<S> = Mask::from_fn(|lane| x.lane(lane) == y.lane(lane));
            lt(x, y) -> Mask<S> = Mask::from_fn(|lane| x.lane(lane) < y.lane(lane));
            le(x, y) -> Mask<S> = Mask::from_fn(|lane| x.lane(lane) <= y.lane(lane));
            ne(x, y) -> Mask<S> = !x.eq(y);
            gt(x, y) -> Mask<S> = y.lt(x);
            ge(x, y) -> Mask<S> = y.le(x);
        }
    )*};
}

integers!(i8, i16, i32, i64);

/// The system's maths library, which the C and the interpreter call too.
pub mod libm {
    macro_rules! functions {
        ($($arguments:tt: $($double:ident $single:ident),*;)*) => {
            $($(functions!(@one f64 $double $arguments); functions!(@one f32 $single $arguments);)*)*
        };
        (@one $ty:ident $name:ident ($($argument:ident),*)) => {
            #[inline(always)]
            pub fn $name($($argument: $ty),*) -> $ty {
                // SAFETY: C99 gives this signature, and defines the function for every argument.
                unsafe extern "C" {
                    safe fn $name($($argument: $ty),*) -> $ty;
                }
                // Where the compiler sees the call, it computes or rewrites some with other bits.
                std::hint::black_box($name as extern "C" fn($($argument: $ty),*) -> $ty)($($argument),*)
            }
        };
    }

    functions! {
        (x): exp expf, exp2 exp2f, expm1 expm1f, log logf, log2 log2f, log10 log10f, log1p log1pf,
            logb logbf, sin sinf, cos cosf, tan tanf, asin asinf, acos acosf, atan atanf,
            sinh sinhf, cosh coshf, tanh tanhf, asinh asinhf, acosh acoshf, atanh atanhf, erf erff,
            erfc erfcf, tgamma tgammaf, lgamma lgammaf;
        (x, y): pow powf, hypot hypotf, atan2 atan2f, remainder remainderf, nextafter nextafterf,
            fdim fdimf, fmin fminf, fmax fmaxf;
    }

    macro_rules! power {
        ($name:ident $ty:ident $library:ident) => {
            /// Squares and reciprocals are exact, whether or not the exponent is a constant.
            #[inline(always)]
            pub fn $name(x: $ty, y: $ty) -> $ty {
                match y {
                    2.0 => x * x,
                    -1.0 => 1.0 / x,
                    _ => $library(x, y),
                }
            }
        };
    }

    power!(power_f32 f32 powf);
    power!(power_f64 f64 pow);
}
