//! Calls of the block's own functions.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis};
use foehn_middle::interface::Element;
use syn::ext::IdentExt;

use super::{Checker, Place, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::tree::{Argument, Call, Expr, ExprKind, ItemId, Kind, Role, Variable};
use crate::rust::types::{Class, Ty};

impl Checker<'_, '_> {
    /// Whether it calls a procedure or a stencil.
    pub(super) fn has_effect(&self, call: &syn::ExprCall) -> bool {
        let callee =
            name_of(&call.func).and_then(|name| self.block.callees.get(&name.unraw().to_string()));
        matches!(callee, Some(&Ok(id)) if !matches!(self.block.functions[id].role, Role::Value(_)))
    }

    pub(super) fn call_for_effect(&mut self, node: &syn::ExprCall) -> Checked<Call> {
        let id = self.callee(node)?;
        let callee = &self.block.functions[id];
        let fault = match callee.role {
            _ if self.place.in_expression.is_some() => {
                "writes fields, which an expression cannot do"
            }
            Role::Stencil if self.place.is_point => "has sweeps, so it cannot be called in one",
            Role::Stencil if !callee.results.is_empty() => {
                "returns a reduction, which only Rust can receive"
            }
            Role::Procedure if matches!(self.role, Role::Value(_)) => {
                "writes fields, which a function that returns a value cannot do"
            }
            Role::Stencil => return self.call(id, node),
            _ => {
                self.require_point(&node.func, "a function without sweeps cannot be called")?;
                return self.call(id, node);
            }
        };
        self.report.refuse(Code::Misplaced, &node.func, format!("`{}` {fault}", callee.name))
    }

    pub(super) fn call_for_value(&mut self, node: &syn::ExprCall) -> Checked<Expr> {
        if let syn::Expr::Path(path) = bare(&node.func)
            && path.path.segments.len() > 1
        {
            return self.associated_function(path, node);
        }
        let id = self.callee(node)?;
        let callee = &self.block.functions[id];
        let Role::Value(result) = callee.role else {
            let message = format!("`{}` gives no value that a stencil can use", callee.name);
            return self.report.refuse(Code::MissingValue, &node.func, message);
        };
        self.require_point(&node.func, "a function without sweeps cannot be called")?;
        self.reads.push(None);
        let call = self.call(id, node)?;
        let (ty, span) = (instantiate(result, call.float), self.report.span(&node.func));
        Ok(Expr { kind: ExprKind::Call(call), ty, span })
    }

    fn callee(&mut self, node: &syn::ExprCall) -> Checked<ItemId> {
        let Some(name) = name_of(&node.func) else {
            return self.report.refuse(
                Code::Unsupported,
                &node.func,
                "expected the name of a function",
            );
        };
        if let Some(&callee) = self.block.callees.get(&name.unraw().to_string()) {
            return callee;
        }
        let help = match self.find(name) {
            Some(_) => format!("an offset stands in square brackets: `{name}[i + 1]`"),
            None => "a stencil calls the functions of its own `stencil!`, and methods such as `x.sqrt()`".into(),
        };
        let message = format!("cannot find a function `{name}` in this block");
        self.report.refuse_with_help(Code::UnknownName, name, message, help)
    }

    fn call(&mut self, id: ItemId, node: &syn::ExprCall) -> Checked<Call> {
        let callee = &self.block.functions[id];
        if node.args.len() != callee.arity {
            let (name, arity, given) = (&callee.name, callee.arity, node.args.len());
            let message = format!("`{name}` has {arity} parameter(s), but is given {given}");
            let diagnostic =
                Diagnostic::error(Code::ArgumentCount, self.report.span(node), message);
            return self.report.add(diagnostic.related(callee.span, "defined here"));
        }
        let float = callee.is_generic.then(|| self.types.open(Class::Float));
        let arguments: Vec<_> = (callee.variables.iter().zip(&node.args))
            .map(|(parameter, given)| self.argument(callee.role, parameter, float, given))
            .collect();
        Ok(Call { callee: id, float, arguments: arguments.into_iter().collect::<Checked<_>>()? })
    }

    fn argument(
        &mut self,
        role: Role,
        parameter: &Variable,
        float: Option<Ty>,
        given: &syn::Expr,
    ) -> Checked<Argument> {
        let ty = instantiate(parameter.ty, float);
        match parameter.kind {
            Kind::Field(axes) => {
                self.field_argument(parameter, axes, ty, given).map(Argument::Field)
            }
            Kind::Offset => self.shift(given, None).map(Argument::Offset),
            Kind::Axis => match self.axis(given)? {
                Some(unit) => {
                    Ok(Argument::Offset(vec![(unit, Expr::int(1, self.report.span(given)))]))
                }
                None => self.report.refuse(
                    Code::TypeMismatch,
                    given,
                    "expected `i`, `j`, `k` or an `Axis`",
                ),
            },
            _ if parameter.is_static => self.level(Axis::K, given).map(Argument::Level),
            _ => {
                let (value, inputs) = self.traced(|this| this.expect(given, ty))?;
                if role != Role::Procedure || !inputs.is_uniform {
                    return Ok(Argument::Scalar(value));
                }
                if parameter.is_shifted {
                    inputs
                        .variables
                        .iter()
                        .try_for_each(|&id| self.mark_shifted(id, value.span))?;
                }
                Ok(Argument::Uniform(value))
            }
        }
    }

    fn field_argument(
        &mut self,
        parameter: &Variable,
        axes: Axes,
        ty: Ty,
        given: &syn::Expr,
    ) -> Checked<Expr> {
        let given = match bare(given) {
            syn::Expr::Reference(reference) => &reference.expr,
            given => given,
        };
        let place = Place { is_point: true, ..self.place };
        let (value, inputs) =
            self.traced(|this| this.scoped(place, |this| this.expect(given, ty)))?;
        if parameter.is_shifted {
            inputs.variables.iter().try_for_each(|&id| self.mark_shifted(id, value.span))?;
        }
        let ExprKind::Read(id, shift) = &value.kind else {
            if parameter.is_mutable {
                return self.report.refuse(
                    Code::ReadOnly,
                    given,
                    "expected a field that can be written",
                );
            }
            return Ok(value);
        };
        let own = match self.variables[*id].kind {
            Kind::Field(own) => Some(own),
            _ => None,
        };
        if parameter.is_mutable {
            self.writable(*id, given)?;
            if own.is_none() && !shift.is_empty() {
                return self.report.refuse(
                    Code::WriteAtOffset,
                    given,
                    "only a field is written at an offset",
                );
            }
            if self.variables[*id].kind == Kind::Uniform {
                return self.report.refuse(
                    Code::TypeMismatch,
                    given,
                    "expected a field, found a scalar",
                );
            }
        }
        // A field that lacks an axis is constant along it, so it can stand in for one that has it.
        if let Some(own) = own.filter(|own| own.union(axes) != axes) {
            let message = format!("expected a field over {axes}, found one over {own}");
            return self.report.refuse(Code::TypeMismatch, given, message);
        }
        Ok(value)
    }
}

fn instantiate(ty: Ty, float: Option<Ty>) -> Ty {
    float.filter(|_| ty == Ty::Known(Element::Generic)).unwrap_or(ty)
}
