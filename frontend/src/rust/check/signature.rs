//! A function's head, and the types that declarations spell.

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::{Axes, Axis};
use foehn_middle::interface::Element;
use foehn_middle::scalar::Prim;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::ext::IdentExt;

use super::{Binding, Checker, bare, name_of};
use crate::rust::items::FunctionItem;
use crate::rust::report::Checked;
use crate::rust::tree::{Export, Function, Kind, Role, Statement, StatementKind, VariableId};
use crate::rust::types::{Class, Ty, scalar_named};

const TYPES: &str = "the scalar types are `f32`, `f64`, `i16`, `i32`, `i64` and `bool`";

impl Checker<'_, '_> {
    pub(super) fn function(mut self, item: &FunctionItem) -> Checked<Function> {
        let syn::ItemFn { sig, vis, block, .. } = &item.syntax;
        let span = self.report.span(&sig.ident);
        let mut allowed = Vec::new();
        let export = self.export(item, &mut allowed);
        self.generics(sig)?;
        self.role = match &sig.output {
            _ if item.is_stencil => Role::Stencil,
            _ if !matches!(vis, syn::Visibility::Inherited) => {
                return self.report.refuse_with_help(
                    Code::NoSweep,
                    &sig.ident,
                    format!("`{}` is public, but has no sweep", sig.ident),
                    "Rust calls stencils, which hold `for k in k_start..=k_end { ... }`",
                );
            }
            syn::ReturnType::Default => Role::Procedure,
            syn::ReturnType::Type(_, ty) => Role::Value(self.scalar_type(ty)?),
        };
        self.place.is_point = self.role != Role::Stencil;
        let is_exported = matches!(export, Ok(Some(_)));
        let inputs: Vec<_> =
            sig.inputs.iter().map(|arg| self.parameter(arg, is_exported)).collect();
        inputs.into_iter().collect::<Checked>()?;
        let arity = self.variables.len();

        let (mut body, mut results) = (Vec::new(), Vec::new());
        match (self.role, &sig.output, &block.stmts[..]) {
            (
                Role::Stencil,
                syn::ReturnType::Type(_, ty),
                [rest @ .., syn::Stmt::Expr(tail, None)],
            ) if !matches!(tail, syn::Expr::ForLoop(_) | syn::Expr::If(_)) => {
                self.statements(rest, false, &mut body)?;
                results = self.results(tail, ty)?;
            }
            (Role::Stencil, syn::ReturnType::Type(_, ty), _) => {
                let help = "end it with the name of a `Sum`, `Min` or `Max`, or a tuple of them";
                let message = "this stencil returns nothing";
                return self.report.refuse_with_help(Code::MissingReturn, ty, message, help);
            }
            (role, _, statements) => {
                let gives_value = matches!(role, Role::Value(_));
                self.statements(statements, gives_value, &mut body)?;
                if gives_value && !always_returns(&body) {
                    let message = format!("`{}` can end without a value", sig.ident);
                    return self.report.refuse(Code::MissingReturn, &sig.output, message);
                }
            }
        }
        Ok(Function {
            name: sig.ident.unraw().to_string(),
            role: self.role,
            is_generic: self.generic.is_some(),
            variables: self.variables,
            arity,
            body,
            results,
            types: self.types,
            export: export?,
            allowed,
            whole: span.to(self.report.token(block.brace_token.span.close())),
            span,
        })
    }

    /// Rust can call a stencil that is public, or that nothing in its block calls.
    fn export(
        &mut self,
        item: &FunctionItem,
        allowed: &mut Vec<String>,
    ) -> Checked<Option<Export>> {
        let visibility = item.syntax.vis.to_token_stream().to_string().replace(" (", "(");
        let mut docs = Vec::new();
        for attribute in &item.syntax.attrs {
            match &attribute.meta {
                syn::Meta::NameValue(pair)
                    if pair.path.is_ident("doc")
                        && matches!(bare(&pair.value), syn::Expr::Lit(_)) =>
                {
                    let text = syn::parse2::<syn::LitStr>(pair.value.to_token_stream());
                    docs.extend(text.map(|text| text.value()));
                }
                syn::Meta::List(list) if list.path.is_ident("allow") => {
                    allowed.extend(list.tokens.clone().into_iter().map(|token| token.to_string()));
                }
                _ => {
                    let message = "a function here takes only docs and `#[allow]`";
                    let help = "`#[cfg]` can stand before the whole `stencil!`";
                    return self.report.refuse_with_help(
                        Code::Unsupported,
                        attribute,
                        message,
                        help,
                    );
                }
            }
        }
        let is_exported = item.is_stencil && !(item.is_called && visibility.is_empty());
        Ok(is_exported.then_some(Export { position: item.position, visibility, docs }))
    }

    fn generics(&mut self, sig: &syn::Signature) -> Checked {
        let syn::Signature { constness, asyncness, unsafety, abi, variadic, generics, .. } = sig;
        let clause = &generics.where_clause;
        let extras = quote::quote!(#constness #asyncness #unsafety #abi #variadic #clause);
        if !extras.is_empty() {
            return self.report.refuse(
                Code::Unsupported,
                &extras,
                "`stencil!` takes only a plain `fn`",
            );
        }
        for parameter in &generics.params {
            if let syn::GenericParam::Type(ty) = parameter
                && let [syn::TypeParamBound::Trait(bound)] =
                    ty.bounds.iter().collect::<Vec<_>>()[..]
                && bound.path.segments.last().is_some_and(|last| last.ident == "Float")
                && ty.default.is_none()
                && scalar_named(&ty.ident.to_string()).is_none()
                && self.generic.replace(ty.ident.to_string()).is_none()
            {
                continue;
            }
            let message = "a function may have one type parameter, written `T: Float`";
            return self.report.refuse(Code::Unsupported, parameter, message);
        }
        Ok(())
    }

    fn parameter(&mut self, argument: &syn::FnArg, is_exported: bool) -> Checked {
        let syn::FnArg::Typed(syn::PatType { pat, ty, .. }) = argument else {
            return self.report.refuse(Code::Unsupported, argument, "a stencil is not a method");
        };
        let (name, is_mutable) = self.pattern(pat)?;
        if is_mutable {
            let help = "copy a scalar with `let mut`; a field that is written is `&mut Field<_>`";
            let message = "a parameter cannot be `mut`";
            return self.report.refuse_with_help(Code::Unsupported, pat, message, help);
        }
        if self.scopes[0].contains_key(&name.unraw().to_string()) {
            let message = format!("`{name}` is declared twice");
            return self.report.refuse(Code::DuplicateName, name, message);
        }
        let (referent, is_mutable) = match bare_type(ty) {
            syn::Type::Reference(to) => (Some(&*to.elem), to.mutability.is_some()),
            _ => (None, false),
        };
        let (kind, element) = self.declared_type(referent.unwrap_or(ty))?;
        let fault = match kind {
            Kind::Field(_) if is_mutable && matches!(self.role, Role::Value(_)) => {
                Some("a function that returns a value writes no field")
            }
            Kind::Field(_) => None,
            _ if referent.is_some() => Some("only a field is passed by reference"),
            Kind::Reduction(_) => Some("a reduction is declared with `let mut` and returned"),
            Kind::Axis | Kind::Offset if is_exported => {
                Some("Rust passes only fields and scalars to a stencil")
            }
            _ => None,
        };
        if let Some(message) = fault {
            return self.report.refuse(Code::Unsupported, ty, message);
        }
        self.declare(name, kind, element, is_mutable).map(drop)
    }

    pub(super) fn declare(
        &mut self,
        name: &Ident,
        kind: Kind,
        ty: Ty,
        is_mutable: bool,
    ) -> Checked<VariableId> {
        let (text, span) = (self.free_name(name)?, self.report.span(name));
        let id = self.variable(text, kind, ty, span);
        self.variables[id].is_mutable = is_mutable;
        self.bind(name, Binding::Variable(id));
        Ok(id)
    }

    /// The name, and whether it is `mut`.
    pub(super) fn pattern<'p>(&mut self, pattern: &'p syn::Pat) -> Checked<(&'p Ident, bool)> {
        match pattern {
            syn::Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                Ok((&name.ident, name.mutability.is_some()))
            }
            _ => self.report.refuse(Code::Unsupported, pattern, "expected a plain name"),
        }
    }

    fn results(&mut self, tail: &syn::Expr, declared: &syn::Type) -> Checked<Vec<VariableId>> {
        let pairs: Vec<_> = match (bare(tail), bare_type(declared)) {
            (syn::Expr::Tuple(values), syn::Type::Tuple(types))
                if values.elems.len() == types.elems.len() && values.elems.len() > 1 =>
            {
                values.elems.iter().zip(&types.elems).collect()
            }
            (syn::Expr::Tuple(_), _) | (_, syn::Type::Tuple(_)) => {
                let message = "expected one value for each of the two or more types after `->`";
                return self.report.refuse(Code::TypeMismatch, tail, message);
            }
            _ => vec![(tail, declared)],
        };
        let mut results = Vec::new();
        for (value, ty) in pairs {
            let ty = self.scalar_type(ty)?;
            match name_of(value).map(|name| self.lookup(name)).transpose()? {
                Some(Binding::Variable(id))
                    if matches!(self.variables[id].kind, Kind::Reduction(_))
                        && !results.contains(&id) =>
                {
                    self.unify(ty, self.variables[id].ty, value)?;
                    results.push(id);
                }
                _ => {
                    let message = "a stencil returns the names of its reductions, each once";
                    let help = "declare one with `let mut total: Sum<f64>;`, `Min` or `Max`";
                    return self.report.refuse_with_help(Code::BadReduction, value, message, help);
                }
            }
        }
        Ok(results)
    }

    /// Any type but an array. A scalar is of [`Kind::Scalar`].
    pub(super) fn declared_type(&mut self, ty: &syn::Type) -> Checked<(Kind, Ty)> {
        let Some((name, arguments)) = applied(ty) else {
            return Ok((Kind::Scalar, self.scalar_type(ty)?));
        };
        let reduction = match (name.as_str(), &arguments[..]) {
            ("Axis", []) => return Ok((Kind::Axis, Ty::I32)),
            ("Offset", []) => return Ok((Kind::Offset, Ty::I32)),
            ("Field", [element]) => {
                return Ok((Kind::Field(Axes::IJK), self.scalar_type(element)?));
            }
            ("Field", [element, axes]) => {
                return Ok((Kind::Field(self.axes(axes)?), self.scalar_type(element)?));
            }
            ("Sum", [_]) => Prim::Add,
            ("Min", [_]) => Prim::Min,
            ("Max", [_]) => Prim::Max,
            ("Field" | "Sum" | "Min" | "Max", _) => {
                let message = format!("expected the type of its values, as in `{name}<f64>`");
                return self.report.refuse(Code::UnknownType, ty, message);
            }
            _ => return Ok((Kind::Scalar, self.scalar_type(ty)?)),
        };
        let element = self.scalar_type(arguments[0])?;
        if self.types.class(element) == Class::Bool {
            return self.report.refuse(
                Code::TypeMismatch,
                arguments[0],
                "a reduction takes numbers",
            );
        }
        Ok((Kind::Reduction(reduction), element))
    }

    pub(super) fn scalar_type(&mut self, ty: &syn::Type) -> Checked<Ty> {
        let plain = applied(ty).filter(|(_, arguments)| arguments.is_empty());
        match plain.and_then(|(name, _)| self.type_named(&name)) {
            Some(ty) => Ok(ty),
            None => {
                self.report.refuse_with_help(Code::UnknownType, ty, "expected a scalar type", TYPES)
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
fn applied(ty: &syn::Type) -> Option<(String, Vec<&syn::Type>)> {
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
    Some((segment.ident.to_string(), arguments))
}

fn always_returns(body: &[Statement]) -> bool {
    body.iter().any(|statement| match &statement.kind {
        StatementKind::Return(_) => true,
        StatementKind::If { then, otherwise, .. } => {
            always_returns(then) && always_returns(otherwise)
        }
        _ => false,
    })
}
