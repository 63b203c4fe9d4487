//! Sine, cosine and tangent. All write |x| as n pi/2 + r, with |r| <= pi/4.
//!
//! No `f64` lies closer than 2^-61 to a multiple of pi/2, so r needs some 120 bits after the point.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{COS, HALF_PI, SIN};
use super::pair::Pair;
use super::routine::BitOp;
use super::word::{Truth, Word};

/// That of the digits of 2/pi.
const BASE: f64 = (1 << 24) as f64;

struct Angle {
    /// Only its remainder by 4 counts.
    n: Word,
    r: Pair,
}

impl Angle {
    fn new(size: Word) -> Angle {
        let n = (size * FRAC_2_PI).rounded();
        let [first, second, third, last] = HALF_PI.map(|part| n * -part);
        let r = Pair::from(size + first).plus(second);
        let r = if size.is_single() { r.plus(third) } else { r.plus(third).plus_small(last) };
        // Beyond this size, the products with n are no longer exact.
        let [n, high, low] = size.lt(1e6).or_else_all([n, r.high, r.low], || {
            let Angle { n, r } = Angle::huge(size);
            [n, r.high, r.low]
        });
        Angle { n, r: if size.is_single() { high.into() } else { Pair { high, low } } }
    }

    /// Payne and Hanek's method: long multiplication by 2/pi, of which only the columns around
    /// the point are computed. Those further left are multiples of 4.
    fn huge(size: Word) -> Angle {
        let place = ((size.top_bits(1023.0) - 11.5) * (1.0 / 24.0)).rounded();
        let mut rest = size * (place * -24.0).power_of_two();
        let digits = [(); 4].map(|()| {
            let digit = rest.rounded();
            rest = (rest - digit) * BASE;
            digit
        });
        let of_constant = |at: usize| (place + at as f64).integer_bits().bits(BitOp::Digit);
        let column = |at: usize| {
            let products = (0..4).map(|digit| digits[digit] * of_constant(at + 3 - digit));
            products.fold(size.constant(0.0), |sum, product| sum + product)
        };
        // Carries are rounded to nearest, so digits have signs and the fraction is at most a half.
        let (mut carry, mut fraction) = (size.constant(0.0), Vec::new());
        for at in (1..if size.is_single() { 6 } else { 8 }).rev() {
            let sum = column(at) + carry;
            carry = (sum * (1.0 / BASE)).rounded();
            fraction.insert(0, (sum - carry * BASE) * BASE.powi(-(at as i32)));
        }
        let words = fraction.chunks(2).map(|two| two[1..].iter().fold(two[0], |a, &b| a + b));
        let fraction = words.map(Pair::from).reduce(Pair::plus).expect("there are digits");
        let half_pi = [HALF_PI[0], HALF_PI[1] + HALF_PI[2]];
        let r = Pair::constant(size, half_pi) * fraction;
        Angle { n: column(0) + carry, r: Pair::sum(r.high, r.low) }
    }

    /// sin r and cos r. Their first two terms are exact at a short h near r.
    fn sine_and_cosine(&self) -> (Pair, Pair) {
        let r = self.r.high;
        let (third, h) = r.leading_third(15);
        let (square, rest) = (r * r, (r - h) + self.r.low);
        let (short_square, square_rest) = (h * h, rest * (r + h) + rest * self.r.low);
        let cube_rest = (h * square_rest + rest * square) * (1.0 / 6.0);
        let sine = Pair::sum(h, third * -0.5 * short_square)
            .plus_small(rest + (square * square * r * SIN.at(square) - cube_rest));
        let cosine = Pair::sum(r.constant(1.0), short_square * -0.5)
            .plus_small(square * square * COS.at(square) - square_rest * 0.5);
        (sine, cosine)
    }

    /// The sine of the angle, after so many more quarter turns.
    fn sine(&self, turns: f64) -> Word {
        let (n, (sine, cosine)) = (self.n + turns, self.sine_and_cosine());
        let value = has_bit(n, 0).select(cosine.total(), sine.total());
        has_bit(n, 1).select(-value, value)
    }
}

fn has_bit(n: Word, bit: u32) -> Truth {
    n.integer_bits().bits(BitOp::ToExponent).bits(BitOp::And(1 << (52 + bit))).gt(0.0)
}

pub fn sin([x]: [Word; 1]) -> Word {
    Angle::new(x.abs()).sine(0.0).times_sign(x)
}

pub fn cos([x]: [Word; 1]) -> Word {
    Angle::new(x.abs()).sine(1.0)
}

pub fn tan([x]: [Word; 1]) -> Word {
    let angle = Angle::new(x.abs());
    let (is_odd, (sine, cosine)) = (has_bit(angle.n, 0), angle.sine_and_cosine());
    let select = |odd: Pair, even: Pair| Pair {
        high: is_odd.select(odd.high, even.high),
        low: is_odd.select(odd.low, even.low),
    };
    (select(-cosine, sine) / select(sine, cosine)).total().times_sign(x)
}
