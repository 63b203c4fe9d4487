//! Exponentials and hyperbolic functions. All write exp(x) as 2^n exp(r), with |r| <= ln(2) / 2.

use std::f64::consts::LOG2_E;

use super::coefficients::{EXP, EXPM1, LN_2, TANH};
use super::pair::Pair;
use super::word::{Truth, Word};

/// An argument of the exponential, as n ln 2 + r.
#[derive(Clone, Copy)]
pub struct Reduced {
    /// It rounds to n.
    twos: Word,
    r: Pair,
}

impl Reduced {
    pub fn new(x: impl Into<Pair>) -> Reduced {
        let x = x.into();
        let twos = x.high * LOG2_E;
        let whole = Pair::constant(twos, LN_2).scaled(twos.rounded());
        Reduced { twos, r: Pair { high: x.high - whole.high, low: x.low - whole.low } }
    }

    /// exp(r)
    pub fn exp(self) -> Pair {
        let r = self.r.total();
        Pair::sum(r.constant(1.0), self.r.high).plus_small(self.r.low + r * r * EXP.at(r))
    }

    /// exp(r) - 1, whose square term is exact. It has three bits more than [`Reduced::exp`].
    fn exp_minus_one(self) -> Pair {
        let (r, Pair { high, low }) = (self.r.total(), self.r.shortened());
        let rest = low + (low * (r + high) * 0.5 + r * r * r * EXPM1.at(r));
        Pair::sum(high, high * high * 0.5).plus_small(rest)
    }

    /// exp(r), with those bits.
    pub fn precise_exp(self) -> Pair {
        Pair::from(self.twos.constant(1.0)).plus(self.exp_minus_one())
    }

    /// 2^n, where it [is moderate](Reduced::is_moderate).
    pub fn scale(self) -> Word {
        self.twos.power_of_two()
    }

    pub fn is_moderate(self) -> Truth {
        self.twos.abs().lt(1000.0)
    }

    /// y 2^n, for a `y` near 1.
    pub fn scaled(self, y: Word) -> Word {
        self.is_moderate().or_else(y * self.scale(), || self.scaled_far(y))
    }

    /// The same in two steps, of which only the second can overflow or round.
    pub fn scaled_far(self, y: Word) -> Word {
        let (n, half) = (self.twos.rounded(), self.twos * 0.5);
        let product = y * half.power_of_two() * (n - half.rounded()).power_of_two();
        self.twos.gt(1100.0).select(f64::INFINITY, self.twos.lt(-1100.0).select(0.0, product))
    }

    /// 2^n exp(r) - 1, where n is moderate.
    fn whole_minus_one(self) -> Pair {
        let scale = self.scale();
        Pair::sum(scale, scale.constant(-1.0)).plus(self.exp_minus_one().scaled(scale))
    }

    /// Half of `sum`, which tends to 2^n exp(r) but overflows a little before its half does.
    fn halved(self, sum: Pair) -> Word {
        let far = || self.scaled_far(self.exp().total() * 0.5);
        self.is_moderate().or_else(sum.total() * 0.5, far)
    }
}

pub fn exp([x]: [Word; 1]) -> Word {
    let x = Reduced::new(x);
    x.scaled(x.exp().total())
}

pub fn exp2([x]: [Word; 1]) -> Word {
    let x = Reduced { twos: x, r: Pair::from(x - x.rounded()) * Pair::constant(x, LN_2) };
    x.scaled(x.exp().total())
}

pub fn expm1([x]: [Word; 1]) -> Word {
    let reduced = Reduced::new(x.at_least(-40.0));
    let far = || reduced.scaled_far(reduced.precise_exp().total());
    reduced.is_moderate().or_else(reduced.whole_minus_one().total(), far).abs().times_sign(x)
}

/// 2 sinh x = (e - 1) + (e - 1) / e with e = exp x, in which nothing cancels.
pub fn sinh([x]: [Word; 1]) -> Word {
    let size = Reduced::new(x.abs());
    let (e, less_one) = (size.precise_exp().scaled(size.scale()), size.whole_minus_one());
    size.halved(less_one.plus(less_one / e)).times_sign(x)
}

pub fn cosh([x]: [Word; 1]) -> Word {
    let size = Reduced::new(x.abs());
    let e = size.exp().scaled(size.scale());
    size.halved(e.plus(1.0 / e.total()))
}

/// With x = h + n ln(2) / 2, t = tanh h and e = 2^-n, the rule for the tanh of a sum gives
/// ((1 - e) + (1 + e) t) / ((1 + e) + (1 - e) t).
pub fn tanh([x]: [Word; 1]) -> Word {
    let size = x.abs().at_most(20.0);
    let twos = size * (-2.0 * LOG2_E);
    let whole = Pair::constant(x, LN_2.map(|part| part / 2.0)).scaled(twos.rounded());
    let h = Pair { high: size + whole.high, low: whole.low };
    let square = h.total() * h.total();
    let (t, e) = (h.plus_small(h.total() * square * TANH.at(square)), twos.power_of_two());
    let divisor = (1.0 + e) + (1.0 - e) * t.total();
    let quotient = ((1.0 - e) + (1.0 + e) * t.total()) / divisor;
    if x.is_single() {
        return quotient.times_sign(x);
    }
    // On a grid of 2^-24, the large terms of the quotient's remainder are exact.
    let grid = f64::from(3 << 27);
    let (coarse, t) = ((quotient + grid) - grid, t.shortened());
    let (below, above) = (1.0 - coarse, e * (1.0 + coarse));
    let remainder = ((below - above) + (below + above) * t.high) + (below + above) * t.low;
    (coarse + remainder / divisor).times_sign(x)
}
