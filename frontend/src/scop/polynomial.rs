//! Sums such as `i * n + j`, in which a counter may be multiplied by parameters.

use std::collections::BTreeMap;
use std::ops::{Add, Mul};

use foehn_middle::affine::guard::Stride;
use foehn_middle::affine::{Atom, Expr};

use super::types::Interval;

/// More than a subscript of real code has, and few enough to keep products small.
const MOST_TERMS: usize = 8;

/// The multiple of each stride. None is zero, and the factors of a stride are sorted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(pub BTreeMap<Stride, Expr>);

pub fn gcd(x: i64, y: i64) -> i64 {
    if y == 0 { x.saturating_abs() } else { gcd(y, x % y) }
}

/// The greatest number that divides all the numbers in an expression.
pub fn content(expr: &Expr) -> i64 {
    expr.terms().iter().fold(expr.constant.saturating_abs(), |all, (_, factor)| gcd(all, *factor))
}

impl Polynomial {
    pub fn term(mut stride: Stride, multiple: Expr) -> Polynomial {
        stride.sort();
        Polynomial::default() + Polynomial([(stride, multiple)].into())
    }

    pub fn as_affine(&self) -> Option<Expr> {
        let is_affine = self.0.keys().all(Vec::is_empty);
        is_affine.then(|| self.0.values().next().cloned().unwrap_or_default())
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.as_affine()?.as_constant()
    }

    pub fn varies(&self) -> bool {
        self.0.values().any(Expr::varies)
    }

    pub fn is_moderate(&self) -> bool {
        let is_small = |(stride, multiple): (&Stride, &Expr)| {
            stride.len() <= MOST_TERMS && multiple.magnitude() <= Expr::LARGEST
        };
        self.0.len() <= MOST_TERMS && self.0.iter().all(is_small)
    }

    /// Fails if it would multiply one counter by another.
    pub fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        let mut sum = Polynomial::default();
        for (x, y) in self.0.iter().flat_map(|x| other.0.iter().map(move |y| (x, y))) {
            let mut stride = [&x.0[..], y.0].concat();
            let (varying, fixed): (Vec<_>, Vec<_>) =
                [x.1, y.1].into_iter().partition(|it| it.varies());
            let mut multiple = match varying[..] {
                [] => 1.into(),
                [only] => only.clone(),
                _ => return None,
            };
            for factor in fixed {
                let number = factor.as_constant().unwrap_or_else(|| content(factor));
                multiple = multiple * number;
                stride.extend(factor.as_constant().is_none().then(|| factor.clone().floor(number)));
            }
            sum = sum
                + match (&stride[..], multiple.as_constant()) {
                    ([only], Some(number)) => (only.clone() * number).into(),
                    _ => Polynomial::term(stride, multiple),
                };
        }
        Some(sum)
    }

    /// Bounds on its value, from those on each counter and parameter.
    pub fn range(&self, of: &impl Fn(&Atom) -> Interval) -> Interval {
        let term = |(stride, multiple): (&Stride, &Expr)| {
            stride.iter().fold(range(multiple, of), |all, it| product(all, range(it, of)))
        };
        self.0.iter().map(term).fold([0, 0], sum)
    }
}

fn range(expr: &Expr, of: &impl Fn(&Atom) -> Interval) -> Interval {
    let extreme = |all: &[Expr], pick: fn(i64, i64) -> i64| {
        let each = all.iter().map(|it| range(it, of));
        each.reduce(|x, y| [pick(x[0], y[0]), pick(x[1], y[1])]).unwrap_or(UNBOUNDED)
    };
    let atom = |atom: &Atom| match atom {
        Atom::Counter(_) | Atom::Param(_) => of(atom),
        Atom::Floor(x, divisor) => range(x, of).map(|end| end.div_euclid(*divisor)),
        Atom::Mod(_, divisor) => [0, divisor - 1],
        Atom::Min(all) => extreme(all, i64::min),
        Atom::Max(all) => extreme(all, i64::max),
        Atom::Select(..) => UNBOUNDED,
    };
    let terms = expr.terms().iter().map(|(it, factor)| product(atom(it), [*factor; 2]));
    terms.fold([expr.constant; 2], sum)
}

/// An end that has saturated stands for any number beyond it.
const UNBOUNDED: Interval = [i64::MIN, i64::MAX];

fn sum(x: Interval, y: Interval) -> Interval {
    [0, 1].map(|end| match [x[end], y[end]].contains(&UNBOUNDED[end]) {
        true => UNBOUNDED[end],
        false => x[end].saturating_add(y[end]),
    })
}

fn product(x: Interval, y: Interval) -> Interval {
    let mut corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(a, b)| x[a].saturating_mul(y[b]));
    corners.sort();
    [corners[0], corners[3]]
}

impl From<Expr> for Polynomial {
    fn from(expr: Expr) -> Polynomial {
        Polynomial::term(Stride::new(), expr)
    }
}

impl Add for Polynomial {
    type Output = Polynomial;

    fn add(mut self, other: Polynomial) -> Polynomial {
        for (stride, multiple) in other.0 {
            let sum = self.0.remove(&stride).unwrap_or_default() + multiple;
            if sum.as_constant() != Some(0) {
                self.0.insert(stride, sum);
            }
        }
        self
    }
}

impl Mul<i64> for Polynomial {
    type Output = Polynomial;

    fn mul(self, by: i64) -> Polynomial {
        let terms = self.0.into_iter().map(|(stride, multiple)| (stride, multiple * by));
        Polynomial(terms.filter(|_| by != 0).collect())
    }
}
