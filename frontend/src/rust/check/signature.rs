//! A function's head: its attributes, parameters and results.

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::Axes;
use quote::ToTokens;
use syn::ext::IdentExt;

use super::definition::visibility;
use super::spelling::{Declared, applied, bare_type};
use super::{Binding, Checker, bare, name_of};
use crate::rust::items::FunctionItem;
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{
    Exits, Export, Function, Kind, Parameter, Role, Statement, StatementKind, Variable, VariableId,
};
use crate::rust::types::scalar_named;

impl Checker<'_, '_> {
    pub(super) fn function(mut self, item: &FunctionItem) -> Checked<Function> {
        let syn::ItemFn { sig, vis, block, .. } = &item.syntax;
        let span = self.report.span(&sig.ident);
        let mut allowed = Vec::new();
        let export = self.export(item, &mut allowed);
        self.qualifiers(sig)?;
        self.generics(&sig.generics)?;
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
            syn::ReturnType::Default if sig.inputs.iter().any(is_mutable_field) => Role::Procedure,
            syn::ReturnType::Default => Role::Value,
            syn::ReturnType::Type(_, ty) => {
                self.result = self.shape(ty)?;
                Role::Value
            }
        };
        self.place.is_point = self.role != Role::Stencil;
        let is_exported = matches!(export, Ok(Some(_)));
        let inputs: Vec<_> =
            sig.inputs.iter().map(|arg| self.parameter(arg, is_exported)).collect();
        let parameters = inputs.into_iter().collect::<Checked<_>>()?;

        let (mut body, mut reductions) = (Vec::new(), Vec::new());
        match (self.role, &sig.output, &block.stmts[..]) {
            (
                Role::Stencil,
                syn::ReturnType::Type(_, ty),
                [rest @ .., syn::Stmt::Expr(tail, None)],
            ) if !matches!(tail, syn::Expr::ForLoop(_) | syn::Expr::If(_)) => {
                self.statements(rest, false, &mut body)?;
                reductions = self.reductions(tail, ty)?;
            }
            (Role::Stencil, syn::ReturnType::Type(_, ty), _) => {
                let help = "end it with the name of a `Sum`, `Min` or `Max`, or a tuple of them";
                let message = "this stencil returns nothing";
                return self.report.refuse_with_help(Code::MissingReturn, ty, message, help);
            }
            (_, _, statements) => {
                let gives_value = self.result != Shape::UNIT;
                self.statements(statements, gives_value, &mut body)?;
                if gives_value && !always_returns(&body) {
                    let message = format!("`{}` can end without a value", sig.ident);
                    return self.report.refuse(Code::MissingReturn, &sig.output, message);
                }
            }
        }
        for (id, index) in std::mem::take(&mut self.indices) {
            self.variables[id].is_indexed |= !self.is_static_if(&index, |it| it.is_static);
        }
        let is_kept = |it: &&Variable| it.kind == Kind::Stored && it.is_shifted;
        let kept = self.variables.iter().find(is_kept).cloned().or(self.kept);
        Ok(Function {
            name: sig.ident.unraw().to_string(),
            role: self.role,
            is_generic: self.generic.is_some(),
            variables: self.variables,
            parameters,
            result: self.result,
            body,
            reductions,
            kept,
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
        let visibility = visibility(&item.syntax.vis);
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

    fn qualifiers(&mut self, sig: &syn::Signature) -> Checked {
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
        Ok(())
    }

    pub(super) fn generics(&mut self, generics: &syn::Generics) -> Checked {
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
            let message = "there may be one type parameter, written `T: Float`";
            return self.report.refuse(Code::Unsupported, parameter, message);
        }
        Ok(())
    }

    fn parameter(&mut self, argument: &syn::FnArg, is_exported: bool) -> Checked<Parameter> {
        let syn::FnArg::Typed(syn::PatType { pat, ty, .. }) = argument else {
            return self.report.refuse(Code::Unsupported, argument, "a stencil is not a method");
        };
        let (name, is_mutable) = self.pattern(pat)?;
        if is_mutable {
            let help = "copy it with `let mut`, or take `&mut` to change it for the caller";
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
        let declared = match referent.map(bare_type) {
            Some(table @ syn::Type::Slice(_)) => self.field_type(table, Axes::NONE)?,
            Some(table @ syn::Type::Array(_)) if !is_mutable => {
                self.field_type(table, Axes::NONE)?
            }
            _ => self.declared_type(referent.unwrap_or(ty))?,
        };
        let reference = referent.map(|_| is_mutable);
        if let Some((message, help)) = self.misfit(&declared, reference, is_exported) {
            return self.report.refuse_with_help(Code::Unsupported, ty, message, help);
        }
        let text = name.unraw().to_string();
        Ok(match declared {
            Declared::Value(shape) => {
                let kind = if is_mutable { Kind::Borrowed } else { Kind::Scalar };
                let variables = self.declare_value(name, &kind, &shape, is_mutable)?;
                let float = self.float_argument(referent.unwrap_or(ty))?;
                Parameter { name: text, shape: Some(shape), variables, float }
            }
            Declared::Other(kind, element, dims) => {
                let id = self.declare(name, kind, element, is_mutable)?;
                self.variables[id].dims = dims;
                Parameter { name: text, shape: None, variables: vec![id], float: None }
            }
        })
    }

    /// Why a parameter cannot have this type, and what to do. `reference` says whether it is `mut`.
    fn misfit(
        &self,
        declared: &Declared,
        reference: Option<bool>,
        is_exported: bool,
    ) -> Option<(&'static str, &'static str)> {
        let is_mutable = reference == Some(true);
        Some(match declared {
            Declared::Other(Kind::Field(Axes::NONE), ..) if is_mutable => (
                "a table is shared by all points, so it cannot be written",
                "for values of each point's own, take `&mut Field<[f64]>`",
            ),
            Declared::Other(Kind::Field(_), ..) if is_mutable && self.role == Role::Value => (
                "a function that returns a value writes no field",
                "take `&mut f64`, and pass `&mut field` to it",
            ),
            Declared::Other(Kind::Field(_), ..) => return None,
            Declared::Other(Kind::Reduction(_), ..) => (
                "a reduction is declared with `let mut` and returned",
                "return the value to include, and include it in the stencil",
            ),
            Declared::Other(..) if reference.is_some() => {
                ("an `Axis` or `Offset` is passed by value", "leave out the `&`")
            }
            Declared::Other(..) if is_exported => (
                "Rust passes only fields, tables, scalars and structs to a stencil",
                "write a public stencil that calls this one with `i`, `j` or `k`",
            ),
            Declared::Other(..) => return None,
            Declared::Value(_) if is_mutable && self.role == Role::Stencil => (
                "a stencil assigns only fields",
                "to give Rust a number, return a `Sum`, `Min` or `Max`",
            ),
            Declared::Value(_) if !is_exported => return None,
            Declared::Value(Shape::Group(Some(_), _)) if reference.is_none() => {
                ("Rust passes a struct to a stencil by reference", "write `&` before its name")
            }
            Declared::Value(Shape::Group(Some(_), _)) => return None,
            Declared::Value(Shape::Group(None, _)) => {
                ("Rust passes no tuple to a stencil", "declare a `struct` in this block")
            }
            Declared::Value(shape) if shape.as_scalar().is_none() => {
                ("Rust passes an array to a stencil as a table", "write `&` before its type")
            }
            Declared::Value(_) if reference.is_some() => {
                ("Rust passes a scalar to a stencil by value", "leave out the `&`")
            }
            Declared::Value(_) => return None,
        })
    }

    fn reductions(&mut self, tail: &syn::Expr, declared: &syn::Type) -> Checked<Vec<VariableId>> {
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
}

fn always_returns(body: &[Statement]) -> bool {
    body.iter().any(|statement| match &statement.kind {
        StatementKind::Return(_) => true,
        StatementKind::If { then, otherwise, .. } => {
            always_returns(then) && always_returns(otherwise)
        }
        StatementKind::While { condition: None, body } => !Exits::of(body).breaks,
        _ => false,
    })
}

fn is_mutable_field(argument: &syn::FnArg) -> bool {
    let syn::FnArg::Typed(syn::PatType { ty, .. }) = argument else { return false };
    matches!(bare_type(ty), syn::Type::Reference(to)
        if to.mutability.is_some() && applied(&to.elem).is_some_and(|(name, _)| name == "Field"))
}
