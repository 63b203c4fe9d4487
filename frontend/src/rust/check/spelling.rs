//! The types that declarations spell.

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::{Axes, Axis};
use foehn_middle::interface::Element;
use foehn_middle::scalar::Prim;
use quote::ToTokens;
use syn::ext::IdentExt;

use super::Checker;
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Kind, Length};
use crate::rust::types::{Class, Ty, scalar_named};

const TYPES: &str = "the scalar types are `f32`, `f64`, `i8`, `i16`, `i32`, `i64` and `bool`";

/// Elements in one array that is a value, as a field or a table is not.
const ARRAY_LENGTH: usize = 1024;
/// Scalars, and also members, in one tuple or struct.
const GROUP_SIZE: usize = 4096;
/// Tuples and structs inside one another.
const GROUP_DEPTH: usize = 16;
/// Dimensions of an array, a table or a field's data.
const RANK: usize = 6;

pub(super) enum Declared {
    Value(Shape),
    /// A field, table, axis, offset or reduction, with the type and dimensions of its elements.
    Other(Kind, Ty, Vec<Length>),
}

impl Checker<'_, '_> {
    pub(super) fn declared_type(&mut self, ty: &syn::Type) -> Checked<Declared> {
        let (name, arguments) = applied(ty).unwrap_or_default();
        let plain = |kind, ty| Ok(Declared::Other(kind, ty, Vec::new()));
        let reduction = match (name.as_str(), &arguments[..]) {
            ("Axis", []) => return plain(Kind::Axis, Ty::I32),
            ("Offset", []) => return plain(Kind::Offset, Ty::I32),
            ("Field", [element]) => return self.field_type(element, Axes::IJK),
            ("Field", [element, axes]) => {
                let axes = self.axes(axes)?;
                return self.field_type(element, axes);
            }
            ("Sum", [_]) => Prim::Add,
            ("Min", [_]) => Prim::Min,
            ("Max", [_]) => Prim::Max,
            ("Field" | "Sum" | "Min" | "Max", _) => {
                let message = format!("expected the type of its values, as in `{name}<f64>`");
                return self.report.refuse(Code::UnknownType, ty, message);
            }
            _ => return self.shape(ty).map(Declared::Value),
        };
        let element = self.scalar_type(arguments[0])?;
        if self.types.class(element) == Class::Bool {
            return self.report.refuse(
                Code::TypeMismatch,
                arguments[0],
                "a reduction takes numbers",
            );
        }
        plain(Kind::Reduction(reduction), element)
    }

    /// A field or table, given what it holds at one point.
    pub(super) fn field_type(&mut self, ty: &syn::Type, axes: Axes) -> Checked<Declared> {
        let (element, dims) = self.dimensions(ty)?;
        Ok(Declared::Other(Kind::Field(axes), element, dims))
    }

    /// Splits `[[f64; 3]]` into `f64` and its lengths.
    fn dimensions(&mut self, whole: &syn::Type) -> Checked<(Ty, Vec<Length>)> {
        let (mut ty, mut dims) = (whole, Vec::new());
        loop {
            let (element, length) = match bare_type(ty) {
                syn::Type::Array(array) => (&array.elem, Some(self.length(&array.len)?)),
                syn::Type::Slice(slice) => (&slice.elem, None),
                _ => break,
            };
            ty = element;
            dims.push(length);
        }
        self.within_rank(dims.len(), whole)?;
        Ok((self.scalar_type(ty)?, dims))
    }

    fn within_rank(&mut self, rank: usize, node: &dyn ToTokens) -> Checked {
        if rank <= RANK {
            return Ok(());
        }
        self.report.refuse(Code::Limit, node, format!("this has more than {RANK} dimensions"))
    }

    pub(super) fn length(&mut self, length: &syn::Expr) -> Checked<usize> {
        let value = self.expect(length, Ty::I32)?;
        match self.evaluate(&value)?.as_i64() {
            value @ 1.. => Ok(value as usize),
            _ => self.report.refuse(Code::TypeMismatch, length, "a length is at least 1"),
        }
    }

    /// The type of a value: a scalar, an array, a tuple or a struct.
    pub(super) fn shape(&mut self, ty: &syn::Type) -> Checked<Shape> {
        if let syn::Type::Tuple(tuple) = bare_type(ty)
            && !tuple.elems.is_empty()
        {
            let members = tuple.elems.iter().map(|member| self.shape(member));
            let shape = Shape::tuple(members.collect::<Checked<Vec<_>>>()?);
            return self.within_limits(shape, ty);
        }
        if let Some((name, arguments)) = applied(ty)
            && let Some(template) = self.block.structs.get(&name)
        {
            let template = template.as_ref().map_err(|refused| *refused)?;
            if arguments.len() != usize::from(template.is_generic) {
                let message = match template.is_generic {
                    true => format!("expected its float type, as in `{name}<f64>`"),
                    false => format!("`{name}` has no type parameter"),
                };
                return self.report.refuse(Code::UnknownType, ty, message);
            }
            return Ok(template.shape.instantiate(self.float_argument(ty)?));
        }
        let (element, dims) = self.dimensions(ty)?;
        let Some(lengths) = dims.into_iter().collect() else {
            let message = "only a field or a table has a length that is known at run time";
            let help = "give a length, as in `[f64; 4]`; a table is a parameter `&[f64]`";
            return self.report.refuse_with_help(Code::UnknownType, ty, message, help);
        };
        self.within_limits(Shape::Plain(element, lengths), ty)
    }

    /// The `f32` of `Params<f32>`.
    pub(super) fn float_argument(&mut self, ty: &syn::Type) -> Checked<Option<Ty>> {
        let Some(&argument) = applied(ty).unwrap_or_default().1.first() else { return Ok(None) };
        let float = self.scalar_type(argument)?;
        if self.types.class(float) != Class::Float {
            return self.report.refuse(Code::TypeMismatch, argument, "expected a float type");
        }
        Ok(Some(float))
    }

    pub(super) fn within_limits(&mut self, shape: Shape, node: &dyn ToTokens) -> Checked<Shape> {
        match &shape {
            Shape::Plain(_, lengths) => {
                self.within_rank(lengths.len(), node)?;
                if lengths.iter().fold(1, |all: usize, &n| all.saturating_mul(n)) > ARRAY_LENGTH {
                    let message = format!("expected an array of 1 to {ARRAY_LENGTH} elements");
                    let help = "a table or a field may have more, which are used one at a time";
                    return self.report.refuse_with_help(Code::TypeMismatch, node, message, help);
                }
            }
            _ if shape.depth() > GROUP_DEPTH => {
                let message = format!("tuples and structs nest more than {GROUP_DEPTH} deep");
                return self.report.refuse(Code::Limit, node, message);
            }
            _ if shape.scalar_count().max(shape.member_count() - 1) > GROUP_SIZE => {
                let message = format!("this has more than {GROUP_SIZE} parts");
                return self.report.refuse(Code::Limit, node, message);
            }
            Shape::Group(..) => {}
        }
        Ok(shape)
    }

    pub(super) fn scalar_type(&mut self, ty: &syn::Type) -> Checked<Ty> {
        let plain = applied(ty).filter(|(_, arguments)| arguments.is_empty());
        match plain.and_then(|(name, _)| self.type_named(&name)) {
            Some(ty) => Ok(ty),
            None => {
                let is_size = applied(ty).is_some_and(|(name, _)| name == "usize");
                let help = if is_size { "indices and lengths are `i32` here" } else { TYPES };
                self.report.refuse_with_help(Code::UnknownType, ty, "expected a scalar type", help)
            }
        }
    }

    pub(super) fn type_named(&self, name: &str) -> Option<Ty> {
        let generic = (self.generic.as_deref() == Some(name)).then_some(Element::Generic);
        generic.or(scalar_named(name).map(Element::Fixed)).map(Ty::Known)
    }

    fn axes(&mut self, ty: &syn::Type) -> Checked<Axes> {
        let name = applied(ty).map(|(name, _)| name).unwrap_or_default();
        let axes = Axes::from_name(&name.to_lowercase()).filter(|_| name == name.to_uppercase());
        match axes.filter(|axes| Axis::ALL.iter().any(|&axis| axes.has(axis))) {
            Some(axes) => Ok(axes),
            None => {
                let message = "expected `I`, `J`, `K`, `IJ`, `IK`, `JK` or `IJK`";
                self.report.refuse(Code::UnknownType, ty, message)
            }
        }
    }
}

pub(super) fn bare_type(mut ty: &syn::Type) -> &syn::Type {
    while let syn::Type::Paren(syn::TypeParen { elem, .. })
    | syn::Type::Group(syn::TypeGroup { elem, .. }) = ty
    {
        ty = elem;
    }
    ty
}

/// Splits `Name<A, B>`.
pub(super) fn applied(ty: &syn::Type) -> Option<(String, Vec<&syn::Type>)> {
    let syn::Type::Path(syn::TypePath { qself: None, path }) = bare_type(ty) else { return None };
    let segment = path.segments.first().filter(|_| path.segments.len() == 1)?;
    let arguments = match &segment.arguments {
        syn::PathArguments::None => Vec::new(),
        syn::PathArguments::AngleBracketed(list) => (list.args.iter())
            .map(|argument| match argument {
                syn::GenericArgument::Type(ty) => Some(ty),
                _ => None,
            })
            .collect::<Option<_>>()?,
        syn::PathArguments::Parenthesized(_) => return None,
    };
    Some((segment.ident.unraw().to_string(), arguments))
}
