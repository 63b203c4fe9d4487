//! SSE2, AVX2 and AVX-512.

use std::arch::x86_64::*;

use super::register::{Register, methods};
use super::{Level, isa, widths};

isa!(Sse2x2: [i64; 2] in __m128d, [f32; 2], Self);
isa!(Sse2x4: [i32; 4] in [f64; 4], __m128, Sse2x2);
isa!(Avx2x4: [i64; 4] in __m256d, __m128, Self, "avx2,fma");
isa!(Avx2x8: [i32; 8] in [f64; 8], __m256, Avx2x4, "avx2,fma");
isa!(Avx512x8: [i64; 8] in __m512d, __m256, Self, "avx512f,avx512dq,avx512bw,avx512vl");
isa!(Avx512x16: [i32; 16] in [f64; 16], __m512, Avx512x8, "avx512f,avx512dq,avx512bw,avx512vl");
widths!(i64: Sse2x2, Avx2x4, Avx512x8);
widths!(i32: Sse2x4, Avx2x8, Avx512x16);

pub fn best_level() -> Level {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    match (has!("avx2", "fma"), has!("avx512f", "avx512dq", "avx512bw", "avx512vl", "f16c")) {
        (true, true) => Level::Avx512,
        (true, false) => Level::Avx2,
        (false, _) => Level::Baseline,
    }
}

#[inline(always)]
pub fn drain() {
    // SAFETY: The target has SSE.
    unsafe { _mm_sfence() }
}

#[inline(always)]
pub fn prefetch(cell: *const u8) {
    // SAFETY: The target has SSE, and a prefetch of any address is harmless.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(cell.cast()) }
}

/// The methods that are one intrinsic at every width, and then the others.
macro_rules! register {
    (
        $ty:ty: $add:ident $sub:ident $mul:ident $div:ident $min:ident $max:ident
        $and:ident $or:ident $xor:ident $sqrt:ident $stream:ident
        { $($others:tt)* }
        $(masked by $mask:expr, $load:expr, $store:expr)?
    ) => {
        impl Register for $ty {
            methods! {
                add(x, y) = $add(x, y);
                sub(x, y) = $sub(x, y);
                mul(x, y) = $mul(x, y);
                div(x, y) = $div(x, y);
                min(x, y) = $min(x, y);
                max(x, y) = $max(x, y);
                and(x, y) = $and(x, y);
                or(x, y) = $or(x, y);
                xor(x, y) = $xor(x, y);
                sqrt(x) = $sqrt(x);
                $($others)*
            }

            #[inline(always)]
            unsafe fn stream(self, to: *mut Self) {
                // SAFETY: The caller vouches for the processor, the cells and their alignment.
                unsafe { $stream(to.cast(), self) }
            }

            $(
                const IS_MASKED: bool = true;

                #[inline(always)]
                unsafe fn load_first(from: *const u8, count: usize) -> Self {
                    // SAFETY: The caller vouches for the processor and the cells of the mask.
                    unsafe { $load(from.cast(), $mask(count)) }
                }

                #[inline(always)]
                unsafe fn store_first(self, to: *mut u8, count: usize) {
                    // SAFETY: As above.
                    unsafe { $store(to.cast(), $mask(count), self) }
                }
            )?
        }
    };
}

register! {
    __m128d: _mm_add_pd _mm_sub_pd _mm_mul_pd _mm_div_pd _mm_min_pd _mm_max_pd
    _mm_and_pd _mm_or_pd _mm_xor_pd _mm_sqrt_pd _mm_stream_pd
    {
        eq(x, y) = _mm_cmpeq_pd(x, y);
        lt(x, y) = _mm_cmplt_pd(x, y);
        le(x, y) = _mm_cmple_pd(x, y);
        select(mask, x, y) = _mm_or_pd(_mm_and_pd(mask, x), _mm_andnot_pd(mask, y));
    }
}

register! {
    __m128: _mm_add_ps _mm_sub_ps _mm_mul_ps _mm_div_ps _mm_min_ps _mm_max_ps
    _mm_and_ps _mm_or_ps _mm_xor_ps _mm_sqrt_ps _mm_stream_ps
    {
        eq(x, y) = _mm_cmpeq_ps(x, y);
        lt(x, y) = _mm_cmplt_ps(x, y);
        le(x, y) = _mm_cmple_ps(x, y);
        select(mask, x, y) = _mm_or_ps(_mm_and_ps(mask, x), _mm_andnot_ps(mask, y));
    }
}

register! {
    __m256d: _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_div_pd _mm256_min_pd _mm256_max_pd
    _mm256_and_pd _mm256_or_pd _mm256_xor_pd _mm256_sqrt_pd _mm256_stream_pd
    {
        eq(x, y) = _mm256_cmp_pd::<_CMP_EQ_OQ>(x, y);
        lt(x, y) = _mm256_cmp_pd::<_CMP_LT_OQ>(x, y);
        le(x, y) = _mm256_cmp_pd::<_CMP_LE_OQ>(x, y);
        select(mask, x, y) = _mm256_blendv_pd(y, x, mask);
    }
    masked by first_words::<2>, _mm256_maskload_pd, _mm256_maskstore_pd
}

register! {
    __m256: _mm256_add_ps _mm256_sub_ps _mm256_mul_ps _mm256_div_ps _mm256_min_ps _mm256_max_ps
    _mm256_and_ps _mm256_or_ps _mm256_xor_ps _mm256_sqrt_ps _mm256_stream_ps
    {
        eq(x, y) = _mm256_cmp_ps::<_CMP_EQ_OQ>(x, y);
        lt(x, y) = _mm256_cmp_ps::<_CMP_LT_OQ>(x, y);
        le(x, y) = _mm256_cmp_ps::<_CMP_LE_OQ>(x, y);
        select(mask, x, y) = _mm256_blendv_ps(y, x, mask);
    }
    masked by first_words::<1>, _mm256_maskload_ps, _mm256_maskstore_ps
}

// LLVM cancels the moves between mask registers and vectors.
register! {
    __m512d: _mm512_add_pd _mm512_sub_pd _mm512_mul_pd _mm512_div_pd _mm512_min_pd _mm512_max_pd
    _mm512_and_pd _mm512_or_pd _mm512_xor_pd _mm512_sqrt_pd _mm512_stream_pd
    {
        eq(x, y) = _mm512_castsi512_pd(_mm512_movm_epi64(_mm512_cmp_pd_mask::<_CMP_EQ_OQ>(x, y)));
        lt(x, y) = _mm512_castsi512_pd(_mm512_movm_epi64(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(x, y)));
        le(x, y) = _mm512_castsi512_pd(_mm512_movm_epi64(_mm512_cmp_pd_mask::<_CMP_LE_OQ>(x, y)));
        select(mask, x, y) = _mm512_mask_blend_pd(_mm512_movepi64_mask(_mm512_castpd_si512(mask)), y, x);
    }
    masked by first_bits, load_doubles, store_doubles
}

register! {
    __m512: _mm512_add_ps _mm512_sub_ps _mm512_mul_ps _mm512_div_ps _mm512_min_ps _mm512_max_ps
    _mm512_and_ps _mm512_or_ps _mm512_xor_ps _mm512_sqrt_ps _mm512_stream_ps
    {
        eq(x, y) = _mm512_castsi512_ps(_mm512_movm_epi32(_mm512_cmp_ps_mask::<_CMP_EQ_OQ>(x, y)));
        lt(x, y) = _mm512_castsi512_ps(_mm512_movm_epi32(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(x, y)));
        le(x, y) = _mm512_castsi512_ps(_mm512_movm_epi32(_mm512_cmp_ps_mask::<_CMP_LE_OQ>(x, y)));
        select(mask, x, y) = _mm512_mask_blend_ps(_mm512_movepi32_mask(_mm512_castps_si512(mask)), y, x);
    }
    masked by first_bits, load_singles, _mm512_mask_storeu_ps
}

/// Ones in the first `count` lanes, each of `WORDS` times 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn first_words<const WORDS: usize>(count: usize) -> __m256i {
    let words = _mm256_set1_epi32((count * WORDS) as i32);
    _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}

#[inline(always)]
fn first_bits(count: usize) -> u16 {
    ((1u32 << count) - 1) as u16
}

#[inline(always)]
unsafe fn load_doubles(from: *const f64, mask: u16) -> __m512d {
    // SAFETY: The caller vouches for the processor and the cells of the mask.
    unsafe { _mm512_maskz_loadu_pd(mask as u8, from) }
}

#[inline(always)]
unsafe fn store_doubles(to: *mut f64, mask: u16, values: __m512d) {
    // SAFETY: As above.
    unsafe { _mm512_mask_storeu_pd(to, mask as u8, values) }
}

#[inline(always)]
unsafe fn load_singles(from: *const f32, mask: u16) -> __m512 {
    // SAFETY: As above.
    unsafe { _mm512_maskz_loadu_ps(mask, from) }
}
