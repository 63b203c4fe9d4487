//! The types of values that have several scalars. The IR has none, so such a value is the list of
//! its scalars, and its shape says how the source groups them.

use std::ops::Range;

use super::types::{Ty, Types};

#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    /// A scalar, or an array of these lengths, outermost first. One variable holds it.
    Plain(Ty, Vec<usize>),
    /// A struct, or without a name a tuple, whose members are called `0`, `1` and so on.
    Group(Option<String>, Vec<(String, Shape)>),
}

/// A plain part of a shape.
pub(super) struct Leaf<'a> {
    /// The members that lead to it.
    pub path: Vec<&'a str>,
    pub ty: Ty,
    pub lengths: &'a [usize],
}

impl Shape {
    pub const UNIT: Shape = Shape::Group(None, Vec::new());

    pub fn scalar(ty: Ty) -> Shape {
        Shape::Plain(ty, Vec::new())
    }

    pub fn tuple(members: impl IntoIterator<Item = Shape>) -> Shape {
        Shape::Group(None, (0..).map(|at: usize| at.to_string()).zip(members).collect())
    }

    pub fn as_scalar(&self) -> Option<Ty> {
        match self {
            Shape::Plain(ty, lengths) if lengths.is_empty() => Some(*ty),
            _ => None,
        }
    }

    pub fn scalar_count(&self) -> usize {
        match self {
            Shape::Plain(_, lengths) => lengths.iter().product(),
            Shape::Group(_, members) => members.iter().map(|it| it.1.scalar_count()).sum(),
        }
    }

    pub fn leaf_count(&self) -> usize {
        match self {
            Shape::Plain(..) => 1,
            Shape::Group(_, members) => members.iter().map(|it| it.1.leaf_count()).sum(),
        }
    }

    /// Itself and the members at any depth.
    pub fn member_count(&self) -> usize {
        match self {
            Shape::Plain(..) => 1,
            Shape::Group(_, all) => 1 + all.iter().map(|it| it.1.member_count()).sum::<usize>(),
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Shape::Plain(..) => 0,
            Shape::Group(_, members) => {
                1 + members.iter().map(|it| it.1.depth()).max().unwrap_or(0)
            }
        }
    }

    pub fn leaves(&self) -> Vec<Leaf<'_>> {
        match self {
            Shape::Plain(ty, lengths) => vec![Leaf { path: Vec::new(), ty: *ty, lengths }],
            Shape::Group(_, members) => (members.iter())
                .flat_map(|(name, member)| {
                    member.leaves().into_iter().map(move |mut leaf| {
                        leaf.path.insert(0, name.as_str());
                        leaf
                    })
                })
                .collect(),
        }
    }

    /// The type of each scalar.
    pub fn types(&self) -> Vec<Ty> {
        let copies = |leaf: Leaf| std::iter::repeat_n(leaf.ty, leaf.lengths.iter().product());
        self.leaves().into_iter().flat_map(copies).collect()
    }

    /// A member, and its place among the things that `count` counts.
    pub fn member(&self, name: &str, count: fn(&Shape) -> usize) -> Option<(Shape, Range<usize>)> {
        let Shape::Group(_, members) = self else { return None };
        let at = members.iter().position(|it| it.0 == name)?;
        let start = members[..at].iter().map(|it| count(&it.1)).sum();
        Some((members[at].1.clone(), start..start + count(&members[at].1)))
    }

    /// Puts a type in the place of the float parameter.
    pub fn instantiate(&self, float: Option<Ty>) -> Shape {
        match self {
            Shape::Plain(ty, lengths) => Shape::Plain(ty.instantiate(float), lengths.clone()),
            Shape::Group(name, members) => {
                let member = |(name, it): &(String, Shape)| (name.clone(), it.instantiate(float));
                Shape::Group(name.clone(), members.iter().map(member).collect())
            }
        }
    }

    /// Makes two shapes one, if they can be.
    pub fn unify(&self, other: &Shape, types: &mut Types) -> bool {
        match (self, other) {
            (Shape::Plain(a, these), Shape::Plain(b, those)) => {
                these == those && types.unify(*a, *b)
            }
            (Shape::Group(a, these), Shape::Group(b, those)) => {
                (a, these.len()) == (b, those.len())
                    && these.iter().zip(those).all(|(a, b)| a.1.unify(&b.1, types))
            }
            _ => false,
        }
    }

    /// As the source would write it, given the names of scalar types.
    pub fn spell(&self, scalar: &dyn Fn(Ty) -> String) -> String {
        match self {
            Shape::Plain(ty, lengths) => {
                lengths.iter().rev().fold(scalar(*ty), |inner, n| format!("[{inner}; {n}]"))
            }
            Shape::Group(Some(name), _) => name.clone(),
            Shape::Group(None, members) => {
                let members: Vec<_> = members.iter().map(|it| it.1.spell(scalar)).collect();
                format!("({})", members.join(", "))
            }
        }
    }
}

/// The indices of each element of an array, with the last one running fastest.
pub(super) fn elements(lengths: &[usize]) -> Vec<Vec<usize>> {
    lengths.iter().fold(vec![Vec::new()], |outer, &length| {
        let within = |outer: Vec<_>| (0..length).map(move |at| [&outer[..], &[at]].concat());
        outer.into_iter().flat_map(within).collect()
    })
}
