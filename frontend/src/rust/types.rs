//! Scalar types and their inference. As in Rust, only a literal leaves a type open, and nothing
//! converts implicitly.

use foehn_middle::interface::Element;
use foehn_middle::scalar::Scalar;
use index_vec::{IndexVec, define_index_type};

define_index_type! { pub(super) struct TypeVariable = u32; }

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    Known(Element),
    Open(TypeVariable),
}

impl Ty {
    pub const BOOL: Ty = Ty::Known(Element::Fixed(Scalar::I1));
    pub const I32: Ty = Ty::Known(Element::Fixed(Scalar::I32));

    /// Puts a type in the place of the float parameter.
    pub fn instantiate(self, float: Option<Ty>) -> Ty {
        float.filter(|_| self == Ty::Known(Element::Generic)).unwrap_or(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Bool,
    Integer,
    Float,
}

/// What has been learnt about the open types of one function.
#[derive(Clone, Debug, Default)]
pub(super) struct Types(IndexVec<TypeVariable, (Class, Option<Ty>)>);

impl Types {
    pub fn open(&mut self, class: Class) -> Ty {
        Ty::Open(self.0.push((class, None)))
    }

    pub fn class(&self, ty: Ty) -> Class {
        match ty {
            Ty::Open(index) => self.0[index].0,
            Ty::Known(Element::Fixed(Scalar::I1)) => Class::Bool,
            Ty::Known(Element::Fixed(ty)) if ty.is_integer() => Class::Integer,
            Ty::Known(_) => Class::Float,
        }
    }

    /// Makes two types one, if they can be.
    pub fn unify(&mut self, a: Ty, b: Ty) -> bool {
        match (self.root(a), self.root(b)) {
            (a, b) if a == b => true,
            (a, b) if self.class(a) != self.class(b) => false,
            (Ty::Open(a), Ty::Open(b)) => {
                self.0[a.max(b)].1 = Some(Ty::Open(a.min(b)));
                true
            }
            (Ty::Open(open), known) | (known, Ty::Open(open)) => {
                self.0[open].1 = Some(known);
                true
            }
            _ => false,
        }
    }

    /// A type that is still open is `i32` or `f64`.
    pub fn resolve(&self, ty: Ty) -> Element {
        match self.root(ty) {
            Ty::Known(element) => element,
            open if self.class(open) == Class::Float => Element::Fixed(Scalar::F64),
            _ => Element::Fixed(Scalar::I32),
        }
    }

    /// What to call a type in a message, where the float parameter is named `generic`.
    pub fn describe(&self, ty: Ty, generic: &str) -> String {
        match self.root(ty) {
            Ty::Known(_) => format!("`{}`", self.spell(ty, generic)),
            open if self.class(open) == Class::Float => "a float".into(),
            _ => "an integer".into(),
        }
    }

    /// As the source would write it.
    pub fn spell(&self, ty: Ty, generic: &str) -> String {
        match self.resolve(ty) {
            Element::Generic => generic.into(),
            Element::Fixed(Scalar::I1) => "bool".into(),
            Element::Fixed(ty) => ty.to_string(),
        }
    }

    fn root(&self, mut ty: Ty) -> Ty {
        while let Ty::Open(index) = ty
            && let Some(next) = self.0[index].1
        {
            ty = next;
        }
        ty
    }
}

pub(super) fn scalar_named(name: &str) -> Option<Scalar> {
    match name {
        "bool" => Some(Scalar::I1),
        "i1" | "f16" => None,
        _ => Scalar::from_name(name),
    }
}
