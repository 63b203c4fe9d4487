//! Numbers as the sum of two words, for the steps where one word's rounding would show.
//!
//! No step tracks the rounding error of a product. Factors are cut to half a word instead, which
//! makes their product exact. That needs no fused multiply-add, and survives one under `--fma`.

use std::ops::{Div, Mul, Neg};

use super::word::Word;

/// `low` is small beside `high`, but need not be below its last place.
#[derive(Clone, Copy)]
pub struct Pair {
    pub high: Word,
    pub low: Word,
}

impl From<Word> for Pair {
    fn from(high: Word) -> Pair {
        Pair { high, low: high.constant(0.0) }
    }
}

impl Pair {
    /// A constant in the routine of `x`.
    pub fn constant(x: Word, [high, low]: [f64; 2]) -> Pair {
        let [high, low] = if x.is_single() { [high + low, 0.0] } else { [high, low] };
        Pair { high: x.constant(high), low: x.constant(low) }
    }

    /// Exact if `coarse` is a multiple of the last place of `fine`, as any larger number is.
    pub fn sum(coarse: Word, fine: Word) -> Pair {
        let high = coarse + fine;
        if high.is_single() { high.into() } else { Pair { high, low: (coarse - high) + fine } }
    }

    /// The high words must suit [`Pair::sum`].
    pub fn plus(self, fine: impl Into<Pair>) -> Pair {
        let fine = fine.into();
        Pair::sum(self.high, fine.high).plus_small(self.low + fine.low)
    }

    pub fn plus_small(self, small: Word) -> Pair {
        Pair { high: self.high, low: self.low + small }
    }

    /// For a factor whose products are exact.
    pub fn scaled(self, factor: Word) -> Pair {
        Pair { high: self.high * factor, low: self.low * factor }
    }

    /// The same number, with a high word of 26 bits.
    pub fn shortened(self) -> Pair {
        let high = self.high.leading(26);
        Pair { high, low: (self.high - high) + self.low }
    }

    pub fn total(self) -> Word {
        self.high + self.low
    }
}

impl Neg for Pair {
    type Output = Pair;

    fn neg(self) -> Pair {
        self.scaled(self.high.constant(-1.0))
    }
}

impl Mul for Pair {
    type Output = Pair;

    fn mul(self, other: Pair) -> Pair {
        if self.high.is_single() {
            return (self.total() * other.total()).into();
        }
        let (x, y) = (self.shortened(), other.shortened());
        Pair { high: x.high * y.high, low: x.low * y.high + self.total() * y.low }
    }
}

impl Div for Pair {
    type Output = Pair;

    fn div(self, divisor: Pair) -> Pair {
        let high = (self.total() / divisor.total()).leading(26);
        if high.is_single() {
            return high.into();
        }
        let y = divisor.shortened();
        let remainder = ((self.high - high * y.high) + self.low) - high * y.low;
        Pair { high, low: remainder / divisor.total() }
    }
}
