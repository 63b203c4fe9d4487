//! The constants and structs of a block.

use foehn_middle::diagnostic::Code;
use foehn_middle::interface::{Element, Member, Struct};
use quote::ToTokens;
use syn::ext::IdentExt;

use super::{Binding, Checker};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::types::{Ty, scalar_named};

/// The types that the language has by itself, beside the scalars.
const BUILT_IN: [&str; 6] = ["Field", "Axis", "Offset", "Sum", "Min", "Max"];

/// A struct, before its float type is chosen.
pub(super) struct Template {
    pub shape: Shape,
    pub is_generic: bool,
}

impl Checker<'_, '_> {
    pub(super) fn constant(mut self, item: &syn::ItemConst) -> Checked<Binding> {
        self.free_name(&item.ident)?;
        if let Some(attribute) = item.attrs.iter().find(|a| !a.path().is_ident("doc")) {
            return self.report.refuse(Code::Unsupported, attribute, "a constant takes only docs");
        }
        if !matches!(item.vis, syn::Visibility::Inherited) {
            let message = "a constant is private to its block";
            return self.report.refuse(Code::Unsupported, &item.vis, message);
        }
        let (shape, value) = (self.shape(&item.ty)?, self.value(&item.expr)?);
        self.unify_shapes(&shape, &value.shape, &item.expr)?;
        let values = value.parts.iter().map(|part| self.evaluate(part));
        Ok(Binding::Constant(shape, values.collect::<Checked<_>>()?))
    }

    /// Also adds what Rust needs to declare it.
    pub(super) fn declare_struct(
        mut self,
        item: &syn::ItemStruct,
        structs: &mut Vec<Struct>,
    ) -> Checked<Template> {
        let name = item.ident.unraw().to_string();
        if BUILT_IN.contains(&name.as_str()) || scalar_named(&name).is_some() {
            let message = format!("`{name}` is a type of the language and cannot be declared");
            return self.report.refuse(Code::ReservedName, &item.ident, message);
        }
        if !matches!(&item.fields, syn::Fields::Named(all) if !all.named.is_empty()) {
            let message = "a struct needs members with names, as in `struct Params { rate: f64 }`";
            return self.report.refuse(Code::Unsupported, item, message);
        }
        if let Some(clause) = &item.generics.where_clause {
            return self.report.refuse(Code::Unsupported, clause, "write the bound as `T: Float`");
        }
        self.generics(&item.generics)?;
        let (mut shapes, mut members) = (Vec::<(String, _)>::new(), Vec::new());
        for syn::Field { attrs, vis, ident, ty, .. } in &item.fields {
            let name = ident.as_ref().map(|it| it.unraw().to_string()).unwrap_or_default();
            if shapes.iter().any(|it| it.0 == name) {
                return self.report.refuse(
                    Code::DuplicateName,
                    ident,
                    format!("`{name}` is declared twice"),
                );
            }
            let shape = self.shape(ty)?;
            members.push(Member {
                name: name.clone(),
                attributes: self.attributes(attrs)?,
                visibility: visibility(vis),
                ty: self.rust_type(ty, &shape)?,
            });
            shapes.push((name, shape));
        }
        let shape = self.within_limits(Shape::Group(Some(name.clone()), shapes), &item.ident)?;
        if self.generic.is_some() && !shape.types().contains(&Ty::Known(Element::Generic)) {
            return self.report.refuse(
                Code::Unsupported,
                &item.generics.params,
                "no member has this type",
            );
        }
        structs.push(Struct {
            name,
            attributes: self.attributes(&item.attrs)?,
            visibility: visibility(&item.vis),
            float: self.generic.clone(),
            members,
            span: self.report.span(&item.ident),
        });
        Ok(Template { shape, is_generic: self.generic.is_some() })
    }

    /// With lengths as numbers, since Rust does not see the block's constants.
    fn rust_type(&mut self, ty: &syn::Type, shape: &Shape) -> Checked<String> {
        match shape {
            Shape::Plain(..) => {
                Ok(shape.spell(&|ty| self.types.spell(ty, self.generic.as_deref().unwrap_or("T"))))
            }
            Shape::Group(Some(_), _) => Ok(ty.to_token_stream().to_string().replace(' ', "")),
            Shape::Group(None, _) => {
                let message = "a member is a scalar, an array or another struct";
                self.report.refuse(Code::Unsupported, ty, message)
            }
        }
    }

    /// Rust interprets them. `#[cfg]` would make its struct differ from the stencils'.
    fn attributes(&mut self, attributes: &[syn::Attribute]) -> Checked<Vec<String>> {
        if let Some(attribute) = attributes.iter().find(|it| it.path().is_ident("cfg")) {
            let (message, help) =
                ("a struct takes no `#[cfg]`", "it can stand before the whole `stencil!`");
            return self.report.refuse_with_help(Code::Unsupported, attribute, message, help);
        }
        Ok(attributes.iter().map(|it| format!("#[{}]", it.meta.to_token_stream())).collect())
    }
}

pub(super) fn visibility(visibility: &syn::Visibility) -> String {
    visibility.to_token_stream().to_string().replace(" (", "(")
}
