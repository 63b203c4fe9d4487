//! The right side of a statement.

use super::{Access, IndexId, distinct};

/// `A` is what names a tensor and its indices. Sums over indices are implied.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr<A> {
    Read(A),
    Number(f64),
    Sum(Vec<Expr<A>>),
    /// No factor is a product.
    Product(Vec<Expr<A>>),
    /// A factor that divides.
    Divisor(Box<Expr<A>>),
}

/// A read, by its place in [`Expr::reads`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ReadId(usize);

/// Something for each read of an expression.
pub(crate) struct PerRead<T>(Vec<T>);

impl<T> PerRead<T> {
    pub fn ids(&self) -> impl Iterator<Item = ReadId> + use<T> {
        (0..self.0.len()).map(ReadId)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }
}

impl<T> From<Vec<T>> for PerRead<T> {
    fn from(items: Vec<T>) -> Self {
        PerRead(items)
    }
}

impl<T> std::ops::Index<ReadId> for PerRead<T> {
    type Output = T;
    fn index(&self, read: ReadId) -> &T {
        &self.0[read.0]
    }
}

impl<T> std::ops::IndexMut<ReadId> for PerRead<T> {
    fn index_mut(&mut self, read: ReadId) -> &mut T {
        &mut self.0[read.0]
    }
}

impl<A> Expr<A> {
    pub fn sum(mut terms: Vec<Expr<A>>) -> Expr<A> {
        if terms.len() == 1 { terms.remove(0) } else { Expr::Sum(terms) }
    }

    pub fn product(factors: impl IntoIterator<Item = Expr<A>>) -> Expr<A> {
        let mut factors: Vec<_> = factors.into_iter().flat_map(Expr::into_factors).collect();
        if factors.len() == 1 { factors.remove(0) } else { Expr::Product(factors) }
    }

    /// A product with -1 is exact, so a sign needs no node of its own.
    pub fn negated(self) -> Expr<A> {
        Expr::product([Expr::Number(-1.0), self])
    }

    pub fn into_factors(self) -> Vec<Expr<A>> {
        match self {
            Expr::Product(factors) => factors,
            other => vec![other],
        }
    }

    pub fn into_terms(self) -> Vec<Expr<A>> {
        match self {
            Expr::Sum(terms) => terms.into_iter().flat_map(Expr::into_terms).collect(),
            other => vec![other],
        }
    }

    pub fn children(&self) -> &[Expr<A>] {
        match self {
            Expr::Read(_) | Expr::Number(_) => &[],
            Expr::Sum(children) | Expr::Product(children) => children,
            Expr::Divisor(child) => std::slice::from_ref(child),
        }
    }

    /// From left to right.
    pub fn reads(&self) -> Vec<&A> {
        match self {
            Expr::Read(read) => vec![read],
            _ => self.children().iter().flat_map(Expr::reads).collect(),
        }
    }

    /// Replaces the reads from left to right.
    pub fn map<B>(&self, change: &mut impl FnMut(&A) -> B) -> Expr<B> {
        match self {
            Expr::Read(read) => Expr::Read(change(read)),
            Expr::Number(number) => Expr::Number(*number),
            Expr::Sum(terms) => Expr::Sum(terms.iter().map(|it| it.map(change)).collect()),
            Expr::Product(all) => Expr::Product(all.iter().map(|it| it.map(change)).collect()),
            Expr::Divisor(divisor) => Expr::Divisor(Box::new(divisor.map(change))),
        }
    }

    /// The same expression, with each read's place in [`Expr::reads`].
    pub(super) fn numbered(&self) -> Expr<ReadId> {
        let mut count = 0;
        self.map(&mut |_| {
            count += 1;
            ReadId(count - 1)
        })
    }
}

impl Expr<Access> {
    pub(super) fn indices(&self) -> Vec<IndexId> {
        distinct(self.reads().into_iter().flat_map(|read| read.indices.iter().copied()))
    }
}
