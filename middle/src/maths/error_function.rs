//! The error function and its complement.

use super::coefficients::{ERF, ERF_TAIL, ERFC};
use super::exponential::Reduced;
use super::pair::Pair;
use super::polynomial::Polynomial;
use super::word::Word;

/// erfc(x) = exp(-x^2) t p(t - 1/2), with t = 3 / (x + 3). Gives the exponent and the other factors.
fn complement(size: Word, p: &Polynomial) -> (Reduced, Pair) {
    let three = size.constant(3.0);
    let t = Pair::from(three) / Pair::sum(three, size);
    let factor = t * p.at_pair(Pair { high: t.high - 0.5, low: t.low });
    (Reduced::new(Pair::from(-size) * Pair::from(size)), factor)
}

pub fn erf([x]: [Word; 1]) -> Word {
    let size = x.abs();
    let near_zero = size.ge(1.0).or_else(size, || {
        // The scale keeps the parts of a subnormal product from being rounded one by one.
        let (series, scale) = (ERF.at_pair(Pair::from(size) * size.into()), 2f64.powi(100));
        (Pair::from(size * scale) * series).total() * (1.0 / scale)
    });
    let result = size.lt(1.0).or_else(near_zero, || {
        let (exponent, factor) = complement(size.at_most(6.0), &ERF_TAIL);
        1.0 - (exponent.exp() * factor).total() * exponent.scale()
    });
    result.times_sign(x)
}

pub fn erfc([x]: [Word; 1]) -> Word {
    let (exponent, factor) = complement(x.abs().at_most(28.0), &ERFC);
    let of_size = exponent.scaled((exponent.precise_exp() * factor).total());
    x.ge(0.0).select(of_size, x.lt(0.0).select(2.0 - of_size, x))
}
