//! How a stencil is called from a language with scalar arguments, results and generics, none of
//! which an entry has. A front end describes the call, and a back end prints it.

use crate::geometry::Axes;
use crate::scalar::{Prim, Scalar};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Interface {
    pub name: String,
    /// The entry that it runs. A generic stencil has one for each of [`Interface::FLOATS`].
    pub entries: Vec<String>,
    /// In the order of the call.
    pub parameters: Vec<Parameter>,
    pub results: Vec<Reduction>,
    pub docs: Vec<String>,
    /// As Rust spells it: empty, `pub`, `pub(crate)` and so on.
    pub visibility: String,
    /// The lints that are allowed at the declaration.
    pub allowed: Vec<String>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Also the name of the entry's field or of the context constant.
    pub name: String,
    pub element: Element,
    pub passing: Passing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Scalar,
    Read(Axes),
    Write(Axes),
}

/// A result. The entry leaves it in a field of this name that has no axes.
#[derive(Clone, Debug)]
pub struct Reduction {
    pub name: String,
    pub element: Element,
    /// `add`, `min` or `max`.
    pub prim: Prim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Fixed(Scalar),
    /// The float type that the caller chooses.
    Generic,
}

impl Interface {
    /// The types that a generic stencil is compiled for.
    pub const FLOATS: [Scalar; 2] = [Scalar::F32, Scalar::F64];

    pub fn is_generic(&self) -> bool {
        self.entries.len() > 1
    }
}

impl Element {
    pub fn with(self, float: Scalar) -> Scalar {
        match self {
            Element::Fixed(ty) => ty,
            Element::Generic => float,
        }
    }
}
