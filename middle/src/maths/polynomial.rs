//! Polynomials, and the order in which their terms are summed.

use super::pair::Pair;
use super::word::Word;

/// Coefficients from the constant term up.
pub struct Polynomial {
    pub double: &'static [f64],
    /// Of the first few in `double`, for [`Polynomial::at_pair`].
    pub second_words: &'static [f64],
    pub single: &'static [f64],
}

impl Polynomial {
    pub fn at(&self, x: Word) -> Word {
        if x.is_single() { by_halves(self.single, x) } else { constant_last(self.double, x) }
    }

    pub fn at_pair(&self, x: Pair) -> Pair {
        if x.high.is_single() {
            return self.at(x.total()).into();
        }
        let (leading, rest) = self.double.split_at(self.second_words.len());
        let steps = leading.iter().zip(self.second_words).rev();
        steps.fold(constant_last(rest, x.total()).into(), |higher, (&high, &low)| {
            Pair::constant(x.high, [high, low]).shortened().plus(x * higher)
        })
    }
}

/// Only one rounding is then as large as the last place of the result.
fn constant_last(coefficients: &[f64], x: Word) -> Word {
    coefficients[0] + x * by_halves(&coefficients[1..], x)
}

/// Estrin's scheme, whose chain of dependences grows with the logarithm of the degree.
fn by_halves(coefficients: &[f64], x: Word) -> Word {
    if let [constant] = *coefficients {
        return x.constant(constant);
    }
    let squarings = (coefficients.len() - 1).ilog2();
    let (lower, higher) = coefficients.split_at(1 << squarings);
    by_halves(lower, x) + (0..squarings).fold(x, |power, _| power * power) * by_halves(higher, x)
}
