//! `let`, its patterns, and the variables that a name stands for.

use foehn_middle::diagnostic::Code;
use foehn_middle::source::Span;
use proc_macro2::Ident;
use syn::ext::IdentExt;

use super::path::member_name;
use super::spelling::{Declared, bare_type};
use super::statement::Body;
use super::{Binding, Checker, Inputs};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Kind, Role, Statement, StatementKind, VariableId};
use crate::rust::types::Ty;

impl Checker<'_, '_> {
    pub(super) fn local(&mut self, local: &syn::Local, out: &mut Body) -> Checked {
        let (pattern, ty) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(bare_type(&typed.ty))),
            pattern => (pattern, None),
        };
        let mut names = Vec::new();
        names_in(pattern, &mut names);
        let declared = self.no_attributes(local).and_then(|()| match &local.init {
            Some(syn::LocalInit { diverge: Some((token, _)), .. }) => {
                self.report.refuse(Code::Unsupported, token, "a `let` has no `else`")
            }
            Some(init) => {
                self.distinct(&names)?;
                let kind = self.initialised(pattern, ty, &init.expr)?;
                out.push(Statement { kind, span: self.report.span(local) });
                Ok(())
            }
            None => self.storage(pattern, ty, out),
        });
        declared.inspect_err(|_| names.iter().for_each(|name| self.bind(name, Binding::Faulty)))
    }

    fn distinct(&mut self, names: &[&Ident]) -> Checked {
        let is_repeated = |&(at, name): &(usize, &&Ident)| {
            names[..at].iter().any(|earlier| earlier.unraw() == name.unraw())
        };
        match names.iter().enumerate().find(is_repeated) {
            Some((_, name)) => {
                self.report.refuse(Code::DuplicateName, name, format!("`{name}` is declared twice"))
            }
            None => Ok(()),
        }
    }

    fn initialised(
        &mut self,
        pattern: &syn::Pat,
        ty: Option<&syn::Type>,
        init: &syn::Expr,
    ) -> Checked<StatementKind> {
        let declared = ty.map(|ty| self.shape(ty)).transpose()?;
        let (value, inputs) = self.traced(|this| this.whole_value(init))?;
        if let Some(declared) = &declared {
            self.unify_shapes(declared, &value.shape, init)?;
        }
        let variables = self.destructure(pattern, &value.shape, &inputs)?;
        Ok(StatementKind::Let(variables, value.parts))
    }

    /// Declares variables that take all scalars of a shape, in order.
    fn destructure(
        &mut self,
        pattern: &syn::Pat,
        shape: &Shape,
        inputs: &Inputs,
    ) -> Checked<Vec<VariableId>> {
        let parts: Vec<(Option<&syn::Pat>, Shape)> = match (pattern, shape) {
            (syn::Pat::Wild(_), _) => vec![(None, shape.clone())],
            (syn::Pat::Tuple(tuple), Shape::Group(None, all)) if tuple.elems.len() == all.len() => {
                tuple.elems.iter().map(Some).zip(all.iter().map(|it| it.1.clone())).collect()
            }
            (syn::Pat::Slice(list), Shape::Plain(ty, lengths))
                if lengths.first() == Some(&list.elems.len()) =>
            {
                let element = Shape::Plain(*ty, lengths[1..].to_vec());
                list.elems.iter().map(|it| (Some(it), element.clone())).collect()
            }
            (syn::Pat::Struct(list), Shape::Group(Some(name), all))
                if list.path.get_ident().is_some_and(|it| it.unraw() == name) =>
            {
                let mut parts: Vec<_> = all.iter().map(|it| (None, it.1.clone())).collect();
                for syn::FieldPat { member, pat, .. } in &list.fields {
                    let Some(at) = all.iter().position(|it| it.0 == member_name(member)) else {
                        return self.no_member(shape, member);
                    };
                    if parts[at].0.replace(&**pat).is_some() {
                        return self.report.refuse(
                            Code::DuplicateName,
                            member,
                            "this is taken twice",
                        );
                    }
                }
                parts
            }
            (syn::Pat::Tuple(_) | syn::Pat::Slice(_) | syn::Pat::Struct(_), _) => {
                let message = format!("this pattern does not fit {}", self.describe_shape(shape));
                let help = "give each part a name, or `_`";
                return self.report.refuse_with_help(Code::TypeMismatch, pattern, message, help);
            }
            _ => {
                let (name, is_mutable) = self.pattern(pattern)?;
                let kind = self.let_kind(inputs, is_mutable);
                return self.declare_value(name, &kind, shape, is_mutable);
            }
        };
        let mut variables = Vec::new();
        for (part, shape) in parts {
            variables.extend(match part {
                Some(part) => self.destructure(part, &shape, inputs)?,
                None => {
                    let (kind, span) = (self.let_kind(inputs, false), self.report.span(pattern));
                    self.leaf_variables("unused", &kind, &shape, span)
                }
            });
        }
        Ok(variables)
    }

    fn let_kind(&self, inputs: &Inputs, is_mutable: bool) -> Kind {
        let is_pure = self.role == Role::Value || self.place.in_expression.is_some();
        let is_uniform = inputs.is_uniform && !is_mutable;
        match self.place.is_point {
            false => Kind::Uniform,
            true if is_pure || is_uniform || self.is_in_loop_over_data() => {
                Kind::Computed { inputs: inputs.variables.clone(), is_uniform }
            }
            true => Kind::Stored,
        }
    }

    /// A temporary field or a reduction.
    fn storage(&mut self, pattern: &syn::Pat, ty: Option<&syn::Type>, out: &mut Body) -> Checked {
        let (name, is_mutable) = self.pattern(pattern)?;
        let Some(Declared::Other(kind @ (Kind::Field(_) | Kind::Reduction(_)), element, dims)) =
            ty.map(|ty| self.declared_type(ty)).transpose()?
        else {
            let help = "only a `Field`, `Sum`, `Min` or `Max` is declared without one";
            let message = format!("`{name}` needs a value");
            return self.report.refuse_with_help(Code::MissingValue, name, message, help);
        };
        let is_nested = matches!(kind, Kind::Reduction(_)) && self.place.in_branch;
        if self.place.is_point || self.place.in_expression.is_some() || is_nested {
            let message = format!("`{name}` must be declared in the stencil's own body");
            let help = "move this line before the sweep";
            return self.report.refuse_with_help(Code::Misplaced, name, message, help);
        }
        let Some(lengths) = dims.iter().copied().collect() else {
            let message = "the data dimensions of a temporary must be known while compiling";
            let help = "give a length, as in `Field<[f64; 4]>`, or take the field as a parameter";
            return self.report.refuse_with_help(Code::NotConstant, &ty, message, help);
        };
        self.within_limits(Shape::Plain(element, lengths), &ty)?;
        let id = self.declare(name, kind, element, is_mutable)?;
        self.variables[id].dims = dims;
        out.push(Statement { kind: StatementKind::Declare(id), span: self.variables[id].span });
        Ok(())
    }

    pub(super) fn declare(
        &mut self,
        name: &Ident,
        kind: Kind,
        ty: Ty,
        is_mutable: bool,
    ) -> Checked<VariableId> {
        self.declare_value(name, &kind, &Shape::scalar(ty), is_mutable).map(|all| all[0])
    }

    /// Gives a variable for each leaf.
    pub(super) fn declare_value(
        &mut self,
        name: &Ident,
        kind: &Kind,
        shape: &Shape,
        is_mutable: bool,
    ) -> Checked<Vec<VariableId>> {
        let (text, span) = (self.free_name(name)?, self.report.span(name));
        let variables = self.leaf_variables(&text, kind, shape, span);
        variables.iter().for_each(|&id| self.variables[id].is_mutable = is_mutable);
        let binding = match shape {
            Shape::Plain(..) => Binding::Variable(variables[0]),
            Shape::Group(..) => Binding::Group(shape.clone(), variables.clone()),
        };
        self.bind(name, binding);
        Ok(variables)
    }

    fn leaf_variables(
        &mut self,
        name: &str,
        kind: &Kind,
        shape: &Shape,
        span: Span,
    ) -> Vec<VariableId> {
        let variables = shape.leaves().into_iter().map(|leaf| {
            let name = [&[name], &leaf.path[..]].concat().join(".");
            let id = self.variable(name, kind.clone(), leaf.ty, span);
            self.variables[id].is_member = !leaf.path.is_empty();
            self.variables[id].dims = leaf.lengths.iter().copied().map(Some).collect();
            id
        });
        variables.collect()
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
}

fn names_in<'p>(pattern: &'p syn::Pat, names: &mut Vec<&'p Ident>) {
    match pattern {
        syn::Pat::Ident(name) => names.push(&name.ident),
        syn::Pat::Tuple(syn::PatTuple { elems, .. })
        | syn::Pat::Slice(syn::PatSlice { elems, .. }) => {
            elems.iter().for_each(|part| names_in(part, names));
        }
        syn::Pat::Struct(list) => list.fields.iter().for_each(|it| names_in(&it.pat, names)),
        _ => {}
    }
}
