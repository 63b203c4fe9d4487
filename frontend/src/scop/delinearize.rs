//! Recovers the dimensions of a flat array from its subscripts.
//!
//! ```text
//! a[i * n + j], a[i * n + j - n], a[i * n + n - 1]    =>    a[i][j], a[i - 1][j], a[i][n - 1]
//! ```
//!
//! The new subscripts times their strides always add up to the old one. Only the choice among such
//! splits is a guess, and a check at run time makes sure that no two of them name one element.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foehn_middle::affine::guard::Stride;
use foehn_middle::affine::{Atom, Expr};

use super::polynomial::{Polynomial, content, gcd};

/// A smaller number before a counter more likely picks a component than a row.
const SHORTEST_ROW: i64 = 32;

pub struct Dimensions {
    /// The longest first. The last is 1.
    pub strides: Vec<Stride>,
    /// For each old subscript, its multiples of those.
    pub subscripts: Vec<Vec<Expr>>,
}

/// `product` gives a parameter for a product of parameters.
pub fn delinearize(all: &[Polynomial], product: &mut impl FnMut(&Stride) -> Expr) -> Dimensions {
    let varying = all.iter().flat_map(|it| &it.0).filter(|(_, multiple)| multiple.varies());
    let unit = Stride::new();
    let distinct: BTreeSet<_> = varying.map(|(stride, _)| stride).chain([&unit]).collect();
    let mut strides: Vec<_> = distinct.into_iter().cloned().collect();
    strides.sort_by_key(|it| Reverse(it.len()));
    let subscripts = all.iter().map(|it| multiples(it, &strides, product)).collect();
    let mut found = Dimensions { strides, subscripts };
    if found.strides.len() == 1 {
        while found.split_at_number() {}
    } else {
        found.split_at_parameters();
    }
    found
}

/// A term with none of the strides joins one that it is a multiple of.
fn multiples(
    subscript: &Polynomial,
    strides: &[Stride],
    product: &mut impl FnMut(&Stride) -> Expr,
) -> Vec<Expr> {
    let mut all = vec![Expr::default(); strides.len()];
    for (own, multiple) in &subscript.0 {
        let mut divisors = strides.iter().enumerate();
        let (at, rest) = divisors
            .find_map(|(at, it)| Some((at, quotient(own, it)?)))
            .expect("the last stride divides any");
        let term = match (&rest[..], multiple.as_constant()) {
            ([], _) => multiple.clone(),
            ([only], Some(number)) => only.clone() * number,
            (_, Some(number)) => product(&rest) * number,
            (_, None) => product(&[&rest[..], std::slice::from_ref(multiple)].concat()),
        };
        all[at] = all[at].clone() + term;
    }
    all
}

/// The factors of a stride that are left when those of another are taken away.
fn quotient(stride: &Stride, divisor: &Stride) -> Option<Stride> {
    let mut rest = stride.clone();
    for factor in divisor {
        rest.remove(rest.iter().position(|it| it == factor)?);
    }
    Some(rest)
}

/// The factors of the terms that have a counter.
fn slopes(expr: &Expr) -> impl Iterator<Item = i64> {
    let varies = |atom: &Atom| Expr::from(atom.clone()).varies();
    expr.terms().iter().filter(move |(atom, _)| varies(atom)).map(|(_, factor)| *factor)
}

impl Dimensions {
    fn split_at_parameters(&mut self) {
        // In `3 * (i * n + j) + c`, a row is `3 * n` long.
        let mut scales: Vec<_> = (0..self.strides.len())
            .map(|at| self.subscripts.iter().fold(0, |all, it| gcd(all, content(&it[at]))).max(1))
            .collect();
        let last = scales.len() - 1;
        scales[last] = 1;
        for lower in (1..=last).rev() {
            let rows = (0..lower).rev().find_map(|upper| {
                let [length] =
                    quotient(&self.strides[upper], &self.strides[lower])?.try_into().ok()?;
                Some((upper, length))
            });
            let Some((upper, length)) = rows else { continue };
            let scale = scales[upper];
            scales[lower] = gcd(scales[lower], scale);
            let length: Expr = length * scale;
            for subscripts in &mut self.subscripts {
                let count = whole_rows(&subscripts[lower], &length);
                subscripts[lower] = subscripts[lower].clone() - length.clone() * count;
                subscripts[upper] = subscripts[upper].clone() + count.saturating_mul(scale);
            }
        }
        for (at, scale) in scales.into_iter().enumerate().filter(|(_, scale)| *scale > 1) {
            self.strides[at].push(scale.into());
            self.subscripts.iter_mut().for_each(|it| it[at] = it[at].clone().floor(scale));
        }
    }

    /// Splits the last dimension at its greatest factor, if that looks like the length of a row.
    fn split_at_number(&mut self) -> bool {
        let last = self.strides.len() - 1;
        let all = || self.subscripts.iter().map(|it| &it[last]);
        let Some(length) = all().flat_map(slopes).map(i64::saturating_abs).max() else {
            return false;
        };
        let has_rows = |it: &Expr| slopes(it).any(|slope| slope % length == 0);
        let has_columns = |it: &Expr| slopes(it).any(|slope| slope % length != 0);
        // A subscript without rows may well run through the whole array.
        if length < SHORTEST_ROW
            || !all().any(has_columns)
            || all().any(|it| has_columns(it) && !has_rows(it))
        {
            return false;
        }
        for subscripts in &mut self.subscripts {
            let old = subscripts[last].clone();
            let whole = old.terms().iter().filter(|(_, factor)| factor % length == 0);
            let row = whole.fold(Expr::default(), |sum, (atom, factor)| {
                sum + Expr::from(atom.clone()) * (factor / length)
            });
            let column = old - row.clone() * length;
            // `j - 1` stays in its row, though `-1` does not.
            let slack = if slopes(&column).any(|it| it > 0) { length / 4 } else { 0 };
            let count = (column.constant + slack).div_euclid(length);
            subscripts.splice(last.., [row + count, column - count * length]);
        }
        self.strides.insert(last, vec![length.into()]);
        true
    }
}

/// How many rows to take from a subscript, so that what is left seems to lie within a row.
fn whole_rows(subscript: &Expr, length: &Expr) -> i64 {
    let Some((atom, factor @ 1..)) = length.terms().first() else { return 0 };
    let count = subscript.factor_of(atom).div_euclid(*factor);
    let rest = subscript.clone() - length.clone() * count;
    let falls = rest.constant < 0 || slopes(&rest).next().is_some();
    let is_negative = falls && rest.terms().iter().all(|(_, factor)| *factor < 0);
    count - i64::from(is_negative && count > 0)
}
