//! Quasi-affine integer expressions and conditions, kept in a normal form.

use std::ops::{Add, Mul, Neg, Not, Sub};

/// A constant plus multiples of atoms. Arithmetic saturates, so that a reader of input can refuse
/// an expression by its [`Expr::magnitude`] afterwards.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr {
    /// Sorted, distinct, and with no factor of zero.
    terms: Vec<(Atom, i64)>,
    pub constant: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// The counter of the loop at this depth.
    Counter(usize),
    Param(usize),
    /// Divides by a positive number, and rounds down.
    Floor(Expr, i64),
    /// What that leaves, which is never negative.
    Mod(Expr, i64),
    Min(Vec<Expr>),
    Max(Vec<Expr>),
    Select(Cond, Expr, Expr),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cond {
    NotNegative(Expr),
    Zero(Expr),
    All(Vec<Cond>),
    Any(Vec<Cond>),
}

impl Expr {
    /// The largest number that input may put into an expression.
    pub const LARGEST: u64 = 1 << 32;

    pub fn counter(depth: usize) -> Expr {
        Atom::Counter(depth).into()
    }

    pub fn param(index: usize) -> Expr {
        Atom::Param(index).into()
    }

    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn factor_of(&self, atom: &Atom) -> i64 {
        self.terms.iter().find(|(it, _)| it == atom).map_or(0, |(_, factor)| *factor)
    }

    /// Whether its atoms are all counters and parameters.
    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|(atom, _)| matches!(atom, Atom::Counter(_) | Atom::Param(_)))
    }

    pub fn magnitude(&self) -> u64 {
        let factors = self.terms.iter().map(|(_, factor)| factor.unsigned_abs());
        factors.fold(self.constant.unsigned_abs(), u64::max)
    }

    /// Splits it into `divisor` times the first result, plus the second.
    fn multiples(self, divisor: i64) -> (Expr, Expr) {
        let (mut whole, rest): (Vec<_>, _) =
            self.terms.into_iter().partition(|(_, factor)| factor % divisor == 0);
        whole.iter_mut().for_each(|(_, factor)| *factor /= divisor);
        let carried = if rest.is_empty() { self.constant.div_euclid(divisor) } else { 0 };
        let constant = self.constant.saturating_sub(carried.saturating_mul(divisor));
        (Expr { terms: whole, constant: carried }, Expr { terms: rest, constant })
    }

    pub fn floor(self, divisor: i64) -> Expr {
        match self.multiples(divisor) {
            (whole, rest) if rest.terms.is_empty() => whole,
            (whole, rest) => whole + Expr::from(Atom::Floor(rest, divisor)),
        }
    }

    pub fn modulo(self, divisor: i64) -> Expr {
        match self.multiples(divisor) {
            (_, rest) if rest.terms.is_empty() => rest,
            (_, rest) => {
                Atom::Mod(Expr { constant: rest.constant.rem_euclid(divisor), ..rest }, divisor)
                    .into()
            }
        }
    }

    /// Divides as C does, toward zero.
    pub fn quotient(self, divisor: i64) -> Expr {
        let part = |x: Expr| Expr::greatest(vec![x, 0.into()]).floor(divisor);
        part(self.clone()) - part(-self)
    }

    pub fn least(all: Vec<Expr>) -> Expr {
        Expr::extreme(all, i64::min, Atom::Min)
    }

    pub fn greatest(all: Vec<Expr>) -> Expr {
        Expr::extreme(all, i64::max, Atom::Max)
    }

    fn extreme(all: Vec<Expr>, pick: fn(i64, i64) -> i64, atom: fn(Vec<Expr>) -> Atom) -> Expr {
        let mut distinct: Vec<Expr> = Vec::new();
        for one in all {
            match distinct.iter_mut().find(|known| known.terms == one.terms) {
                Some(known) => known.constant = pick(known.constant, one.constant),
                None => distinct.push(one),
            }
        }
        if distinct.len() == 1 { distinct.remove(0) } else { atom(distinct).into() }
    }

    /// Puts an expression in the place of each counter and parameter.
    pub fn replace(&self, with: &impl Fn(&Atom) -> Expr) -> Expr {
        let each = |all: &[Expr]| all.iter().map(|it| it.replace(with)).collect();
        let replaced = |atom: &Atom| match atom {
            Atom::Counter(_) | Atom::Param(_) => with(atom),
            Atom::Floor(x, divisor) => x.replace(with).floor(*divisor),
            Atom::Mod(x, divisor) => x.replace(with).modulo(*divisor),
            Atom::Min(all) => Expr::least(each(all)),
            Atom::Max(all) => Expr::greatest(each(all)),
            Atom::Select(condition, x, y) => Atom::Select(
                condition.map(&|it| it.replace(with)),
                x.replace(with),
                y.replace(with),
            )
            .into(),
        };
        let terms = self.terms.iter().map(|(atom, factor)| replaced(atom) * *factor);
        terms.fold(self.constant.into(), Expr::add)
    }

    /// Its value where the counters have these values.
    pub fn at(&self, counters: &[Expr]) -> Expr {
        self.replace(&|atom| match atom {
            Atom::Counter(depth) => counters[*depth].clone(),
            param => param.clone().into(),
        })
    }

    /// Makes counters of the parameters from this one on.
    pub fn with_counters_from(&self, first: usize) -> Expr {
        self.replace(&|atom| match atom {
            Atom::Param(index) if *index >= first => Expr::counter(index - first),
            other => other.clone().into(),
        })
    }

    /// Whether it has a counter.
    pub fn varies(&self) -> bool {
        self.has(&|atom| matches!(atom, Atom::Counter(_)))
    }

    /// Whether one of its counters or parameters passes a test.
    pub fn has(&self, test: &impl Fn(&Atom) -> bool) -> bool {
        self.terms.iter().any(|(atom, _)| match atom {
            Atom::Counter(_) | Atom::Param(_) => test(atom),
            Atom::Floor(x, _) | Atom::Mod(x, _) => x.has(test),
            Atom::Min(all) | Atom::Max(all) => all.iter().any(|it| it.has(test)),
            Atom::Select(condition, x, y) => condition.has(test) || x.has(test) || y.has(test),
        })
    }

    pub fn mentions(&self, depth: usize) -> bool {
        self.has(&|atom| *atom == Atom::Counter(depth))
    }

    /// Writes it as a sum, with what is added before what is subtracted. `atom` must give
    /// something that can stand in a product.
    pub fn spell(&self, atom: &impl Fn(&Atom) -> String) -> String {
        let term = |(it, factor): &(Atom, i64)| match factor.unsigned_abs() {
            1 => (*factor < 0, atom(it)),
            size => (*factor < 0, format!("{size} * {}", atom(it))),
        };
        let mut parts: Vec<_> = self.terms.iter().map(term).collect();
        parts.sort_by_key(|(is_negative, _)| *is_negative);
        if self.constant != 0 || parts.is_empty() {
            let leads = self.constant > 0 && parts.first().is_some_and(|first| first.0);
            let constant = (self.constant < 0, self.constant.unsigned_abs().to_string());
            parts.insert(if leads { 0 } else { parts.len() }, constant);
        }
        let signed = |(at, (is_negative, text)): (usize, (bool, String))| match (at, is_negative) {
            (0, false) => text,
            (0, true) => format!("-{text}"),
            (_, false) => format!(" + {text}"),
            (_, true) => format!(" - {text}"),
        };
        parts.into_iter().enumerate().map(signed).collect()
    }

    /// The two sides of a comparison with zero, such that no factor is negative.
    pub fn sides(&self) -> (Expr, Expr) {
        let terms: Vec<_> = self.terms.iter().filter(|(_, factor)| *factor > 0).cloned().collect();
        let left = Expr { constant: if terms.is_empty() { self.constant } else { 0 }, terms };
        (left.clone(), left - self.clone())
    }

    pub fn at_most(self, other: impl Into<Expr>) -> Cond {
        Cond::NotNegative(other.into() - self)
    }

    pub fn at_least(self, other: impl Into<Expr>) -> Cond {
        Cond::NotNegative(self - other)
    }

    pub fn below(self, other: impl Into<Expr>) -> Cond {
        (self + 1).at_most(other)
    }

    pub fn equals(self, other: impl Into<Expr>) -> Cond {
        Cond::Zero(self - other)
    }

    /// Takes the comparison as C spells it.
    pub fn compare(self, operator: &str, other: Expr) -> Option<Cond> {
        Some(match operator {
            "<" => self.below(other),
            "<=" => self.at_most(other),
            ">" => other.below(self),
            ">=" => self.at_least(other),
            "==" => self.equals(other),
            "!=" => !self.equals(other),
            _ => return None,
        })
    }
}

impl Cond {
    pub const TRUE: Cond = Cond::All(Vec::new());

    pub fn and(self, other: Cond) -> Cond {
        let parts = |it| if let Cond::All(parts) = it { parts } else { vec![it] };
        Cond::All([parts(self), parts(other)].concat())
    }

    pub fn or(self, other: Cond) -> Cond {
        let parts = |it| if let Cond::Any(parts) = it { parts } else { vec![it] };
        Cond::Any([parts(self), parts(other)].concat())
    }

    pub fn map(&self, change: &impl Fn(&Expr) -> Expr) -> Cond {
        let each = |all: &[Cond]| all.iter().map(|it| it.map(change)).collect();
        match self {
            Cond::NotNegative(x) => Cond::NotNegative(change(x)),
            Cond::Zero(x) => Cond::Zero(change(x)),
            Cond::All(all) => Cond::All(each(all)),
            Cond::Any(all) => Cond::Any(each(all)),
        }
    }

    pub fn has(&self, test: &impl Fn(&Atom) -> bool) -> bool {
        match self {
            Cond::NotNegative(x) | Cond::Zero(x) => x.has(test),
            Cond::All(all) | Cond::Any(all) => all.iter().any(|it| it.has(test)),
        }
    }
}

impl Not for Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        match self {
            Cond::NotNegative(x) => x.below(0),
            Cond::Zero(x) => x.clone().below(0).or(x.at_least(1)),
            Cond::All(all) => Cond::Any(all.into_iter().map(Cond::not).collect()),
            Cond::Any(all) => Cond::All(all.into_iter().map(Cond::not).collect()),
        }
    }
}

impl From<i64> for Expr {
    fn from(constant: i64) -> Expr {
        Expr { terms: Vec::new(), constant }
    }
}

impl From<Atom> for Expr {
    fn from(atom: Atom) -> Expr {
        Expr { terms: vec![(atom, 1)], constant: 0 }
    }
}

impl<T: Into<Expr>> Add<T> for Expr {
    type Output = Expr;

    fn add(mut self, other: T) -> Expr {
        let other = other.into();
        for (atom, factor) in other.terms {
            match self.terms.binary_search_by(|(known, _)| known.cmp(&atom)) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.saturating_add(factor),
                Err(at) => self.terms.insert(at, (atom, factor)),
            }
        }
        self.terms.retain(|(_, factor)| *factor != 0);
        Expr { constant: self.constant.saturating_add(other.constant), ..self }
    }
}

impl<T: Into<Expr>> Sub<T> for Expr {
    type Output = Expr;

    fn sub(self, other: T) -> Expr {
        self.add(other.into().neg())
    }
}

impl Mul<i64> for Expr {
    type Output = Expr;

    fn mul(mut self, by: i64) -> Expr {
        self.terms.iter_mut().for_each(|(_, factor)| *factor = factor.saturating_mul(by));
        self.terms.retain(|(_, factor)| *factor != 0);
        Expr { constant: self.constant.saturating_mul(by), ..self }
    }
}

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self * -1
    }
}
