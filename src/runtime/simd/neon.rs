//! The vectors that every 64-bit Arm processor has.

use std::arch::aarch64::*;

pub use super::portable::{best_level, drain, prefetch};
use super::register::{Register, methods};
use super::{isa, widths};

isa!(Neon2: [i64; 2] in float64x2_t, [f32; 2], Self);
isa!(Neon4: [i32; 4] in [f64; 4], float32x4_t, Neon2);
widths!(i64: Neon2, Neon2, Neon2);
widths!(i32: Neon4, Neon4, Neon4);

macro_rules! register {
    (
        $ty:ty: $add:ident $sub:ident $mul:ident $div:ident $sqrt:ident $eq:ident $lt:ident $le:ident
        $and:ident $or:ident $xor:ident $select:ident $bits:ident $floats:ident
    ) => {
        impl Register for $ty {
            methods! {
                add(x, y) = $add(x, y);
                sub(x, y) = $sub(x, y);
                mul(x, y) = $mul(x, y);
                div(x, y) = $div(x, y);
                // The instructions of these names treat NaN and zero otherwise.
                min(x, y) = $select($lt(x, y), x, y);
                max(x, y) = $select($lt(y, x), x, y);
                and(x, y) = $floats($and($bits(x), $bits(y)));
                or(x, y) = $floats($or($bits(x), $bits(y)));
                xor(x, y) = $floats($xor($bits(x), $bits(y)));
                sqrt(x) = $sqrt(x);
                eq(x, y) = $floats($eq(x, y));
                lt(x, y) = $floats($lt(x, y));
                le(x, y) = $floats($le(x, y));
                select(mask, x, y) = $select($bits(mask), x, y);
            }
        }
    };
}

register! {
    float64x2_t: vaddq_f64 vsubq_f64 vmulq_f64 vdivq_f64 vsqrtq_f64 vceqq_f64 vcltq_f64 vcleq_f64
    vandq_u64 vorrq_u64 veorq_u64 vbslq_f64 vreinterpretq_u64_f64 vreinterpretq_f64_u64
}

register! {
    float32x4_t: vaddq_f32 vsubq_f32 vmulq_f32 vdivq_f32 vsqrtq_f32 vceqq_f32 vcltq_f32 vcleq_f32
    vandq_u32 vorrq_u32 veorq_u32 vbslq_f32 vreinterpretq_u32_f32 vreinterpretq_f32_u32
}
