//! Logarithms, powers and the cube root. All write x as 2^k m, with m within a factor of sqrt 2
//! of 1. The logarithm of m = 1 + f is 2 atanh(s), with s = f / (2 + f).

use std::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{CBRT, LN_2, LOG, LOG2_E, LOG10_E, PRECISE_LOG};
use super::exponential::Reduced;
use super::pair::Pair;
use super::routine::BitOp;
use super::word::{Truth, Word};

/// k and m, where `x` [is ordinary](is_ordinary).
fn decompose(x: Word) -> (Word, Word) {
    // A subnormal number gets an exponent field below zero, which the offset here takes back up.
    let normalised = || (x * 2f64.powi(54)).bits(BitOp::Add((54u64 << 52).wrapping_neg()));
    let x = if x.is_single() { x } else { x.ge(f64::MIN_POSITIVE).or_else(x, normalised) };
    let least = FRAC_1_SQRT_2.to_bits();
    let above_least = x.bits(BitOp::Add((2048 << 52) - least));
    let m = above_least.bits(BitOp::And((1 << 52) - 1)).bits(BitOp::Add(least));
    (above_least.top_bits(2048.0), m)
}

fn is_ordinary(x: Word) -> Truth {
    x.gt(0.0) & x.lt(f64::INFINITY)
}

/// Gives a logarithm of `x` its special values.
fn completed(logarithm: Word, x: Word) -> Word {
    let special = || x.eq(0.0).select(f64::NEG_INFINITY, x.gt(0.0).select(x, f64::NAN));
    is_ordinary(x).or_else(logarithm, special)
}

/// k ln 2 + log(1 + f) + small. Since 2 s = f - s f, the rounding of s reaches only the cubic term.
fn logarithm(k: Word, f: Word, small: Word) -> Word {
    let (s, whole) = (f / (2.0 + f), Pair::constant(k, LN_2).scaled(k));
    let series = s * s * LOG.at(s * s);
    if f.is_single() {
        return (whole.high + small) + s * (2.0 + series);
    }
    let (sum, half_square) = (whole.plus_small(small).plus(f), f * f * 0.5);
    sum.high + ((s * (half_square + series) + sum.low) - half_square)
}

/// The logarithm to about 64 bits, since a power magnifies its error up to 745 times.
///
/// The series is taken at a short u near 2 s, where its first two terms are exact. The rule for a
/// difference of two atanh gives what that leaves out.
fn precise_logarithm(x: Word) -> Pair {
    let (k, m) = decompose(x);
    let f = m - 1.0;
    if x.is_single() {
        return logarithm(k, f, x.constant(0.0)).into();
    }
    let third = (f / (1.5 + 1.5 * m)).leading(24);
    let (u, half) = (third * 3.0, Pair::from(f * 0.5).shortened());
    let remainder = ((f - u) - u * half.high) - u * half.low;
    let left_out = remainder / ((1.0 + f * 0.5) - f * 0.25 * u);

    let (square, twelfth) = (u * u, third * 0.25);
    let higher = square * square * PRECISE_LOG.at(square);
    let factor = (square + higher).leading(26);
    let (cubic, cubic_rest) = (twelfth * factor, twelfth * ((square - factor) + higher));

    let whole = Pair::constant(k, LN_2).scaled(k);
    let high = ((whole.high + u) + cubic).leading(26);
    let low = (((whole.high - high) + u) + cubic) + ((whole.low + left_out) + cubic_rest);
    Pair { high, low }
}

pub fn log([x]: [Word; 1]) -> Word {
    let (k, m) = decompose(x);
    completed(logarithm(k, m - 1.0, x.constant(0.0)), x)
}

pub fn log2([x]: [Word; 1]) -> Word {
    completed((Pair::constant(x, LOG2_E) * precise_logarithm(x)).total(), x)
}

pub fn log10([x]: [Word; 1]) -> Word {
    completed((Pair::constant(x, LOG10_E) * precise_logarithm(x)).total(), x)
}

pub fn log1p([x]: [Word; 1]) -> Word {
    let sum = 1.0 + x;
    let (k, m) = decompose(sum);
    let lost = if x.is_single() { x.constant(0.0) } else { (x - (sum - 1.0)) / sum };
    let result = logarithm(k, k.eq(0.0).select(x, m - 1.0), k.eq(0.0).select(0.0, lost));
    completed(result.abs().times_sign(x), sum)
}

pub fn pow([x, y]: [Word; 2]) -> Word {
    let size = x.abs();
    let exponent = Reduced::new(Pair::from(y) * precise_logarithm(size));
    let near_one = exponent.exp().total();
    (is_ordinary(x) & exponent.is_moderate()).or_else(near_one * exponent.scale(), || {
        let is_finite = is_ordinary(size) & y.abs().lt(f64::INFINITY);
        let limit = (y * (size - 1.0) * f64::INFINITY).at_least(0.0);
        let power = is_finite.select(exponent.scaled_far(near_one), limit);
        let is_one = y.eq(0.0) | x.eq(1.0) | (size.eq(1.0) & y.abs().eq(f64::INFINITY));
        let power = is_one.select(1.0, power);
        x.constant(1.0).times_sign(x).gt(0.0).or_else(power, || {
            let of_fraction = is_ordinary(size).select(f64::NAN, power);
            let of_integer = is_whole(y.abs() * 0.5).select(power, -power);
            is_whole(y.abs()).select(of_integer, of_fraction)
        })
    })
}

fn is_whole(size: Word) -> Truth {
    let unit = (1u64 << 52) as f64;
    size.ge(unit) | ((size + unit) - unit).eq(size)
}

/// A guess of 17 bits has an exact cube. The binomial series then corrects it.
pub fn cbrt([x]: [Word; 1]) -> Word {
    // The cube root of 2, and its inverse.
    const UP: f64 = 1.2599210498948732;
    const DOWN: f64 = 1.0 / UP;
    let (k, m) = decompose(x.abs());
    let thirds = k * (1.0 / 3.0);
    let left = k - thirds.rounded() * 3.0;
    let root_of_left = 1.0 + left * ((UP - DOWN) / 2.0 + left * ((UP + DOWN) / 2.0 - 1.0));
    let guess = (CBRT.at(m) * root_of_left).leading(17);
    let cube = guess * guess * guess;
    let e = (m * left.power_of_two() - cube) / cube;
    let root = guess + guess * e * (1.0 / 3.0 + e * (-1.0 / 9.0 + e * (5.0 / 81.0)));
    is_ordinary(x.abs()).select((root * thirds.power_of_two()).times_sign(x), x)
}
