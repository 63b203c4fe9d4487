//! Calls of the block's own functions.

use foehn_middle::diagnostic::{Code, Diagnostic};
use syn::ext::IdentExt;

use super::argument::without_reference;
use super::{Checker, Value, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Argument, Call, Expr, Function, ItemId, Joint, Role, VariableId};
use crate::rust::types::Class;

impl Checker<'_, '_> {
    /// Whether the callee is worth calling for more than its value.
    pub(super) fn has_effect(&self, call: &syn::ExprCall) -> bool {
        let callee =
            name_of(&call.func).and_then(|name| self.block.callees.get(&name.unraw().to_string()));
        callee.and_then(|id| id.ok()).is_some_and(|id| {
            let callee = &self.block.functions[id];
            callee.result == Shape::UNIT || callee.borrows()
        })
    }

    pub(super) fn call_for_effect(&mut self, node: &syn::ExprCall) -> Checked<Call> {
        let id = self.callee(node)?;
        let callee = &self.block.functions[id];
        let fault = match callee.role {
            Role::Stencil | Role::Procedure if self.place.in_expression.is_some() => {
                "writes fields, which an expression cannot do"
            }
            Role::Stencil if self.place.is_point => "has sweeps, so it cannot be called in one",
            Role::Stencil if !callee.reductions.is_empty() => {
                "returns a reduction, which only Rust can receive"
            }
            Role::Procedure if self.role == Role::Value => {
                "writes fields, so only a stencil or a function with a `&mut Field` can call it"
            }
            Role::Stencil => return self.call(id, node),
            _ => {
                self.require_point(&node.func, "a function without sweeps cannot be called")?;
                self.reads.push(None);
                return self.call(id, node);
            }
        };
        self.report.refuse(Code::Misplaced, &node.func, format!("`{}` {fault}", callee.name))
    }

    /// `is_whole` says that its statement computes nothing else.
    pub(super) fn call_for_value(
        &mut self,
        node: &syn::ExprCall,
        is_whole: bool,
    ) -> Checked<Value> {
        if let syn::Expr::Path(path) = bare(&node.func)
            && path.path.segments.len() > 1
        {
            return self.associated_function(path, node).map(Value::from);
        }
        let id = self.callee(node)?;
        let callee = &self.block.functions[id];
        if callee.result == Shape::UNIT {
            let message = format!("`{}` gives no value that a stencil can use", callee.name);
            return self.report.refuse(Code::MissingValue, &node.func, message);
        }
        if callee.borrows() && !is_whole {
            let message = format!(
                "`{}` assigns an argument, which a part of an expression cannot do",
                callee.name
            );
            let help = "call it in a `let` of its own";
            return self.report.refuse_with_help(Code::Misplaced, &node.func, message, help);
        }
        self.require_point(&node.func, "a function without sweeps cannot be called")?;
        self.reads.push(None);
        let call = self.call(id, node)?;
        let (shape, span) = (callee.result.instantiate(call.float), self.report.span(&node.func));
        Ok(Value { parts: Expr::parts(Joint::Call(call), &shape, span), shape })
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
        if node.args.len() != callee.parameters.len() {
            let (name, arity, given) = (&callee.name, callee.parameters.len(), node.args.len());
            let message = format!("`{name}` has {arity} parameter(s), but is given {given}");
            let diagnostic =
                Diagnostic::error(Code::ArgumentCount, self.report.span(node), message);
            return self.report.add(diagnostic.related(callee.span, "defined here"));
        }
        let float = callee.is_generic.then(|| self.types.open(Class::Float));
        let (mut arguments, mut loans, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
        for (parameter, given) in callee.parameters.iter().zip(&node.args) {
            let (first_read, first_write) = (self.reads.len(), self.writes.len());
            let checked = self.arguments(callee, parameter, float, given).map(|checked| {
                let is_element = |it: &Argument| matches!(it, Argument::Borrowed(all) if all.iter().all(|it| !it.indices.is_empty()));
                let is_copy = checked.iter().any(|it| matches!(it, Argument::Borrowed(_)));
                if callee.variables[parameter.variables[0]].is_mutable {
                    loans.push(Loan {
                        given,
                        is_copy,
                        is_element: checked.iter().all(is_element)
                            && matches!(bare(without_reference(given)), syn::Expr::Index(_)),
                        reads: self.reads[first_read..].iter().flatten().copied().collect(),
                        writes: self.writes[first_write..].iter().map(|it| it.0).collect(),
                    });
                }
                arguments.extend(checked);
            });
            outcome = outcome.and(checked);
        }
        outcome?;
        self.refuse_overlap(&loans)?;
        if callee.role == Role::Procedure {
            self.note_kept(callee, &arguments, node)?;
        }
        Ok(Call { callee: id, float, arguments })
    }

    /// Refuses a procedure that would read the values of another tracer at another point.
    fn note_kept(
        &mut self,
        callee: &Function,
        arguments: &[Argument],
        node: &syn::ExprCall,
    ) -> Checked {
        let mut parameters = callee.inputs().map(|id| &callee.variables[id]).zip(arguments);
        let stored = parameters.find(|(parameter, argument)| {
            parameter.is_shifted && matches!(argument, Argument::Values { is_uniform: false, .. })
        });
        let Some(kept) = callee.kept.as_ref().or(stored.map(|it| it.0)) else { return Ok(()) };
        if !self.is_in_loop_over_data() {
            self.kept.get_or_insert_with(|| kept.clone());
            return Ok(());
        }
        let message = format!(
            "`{}` reads `{}` at other points, where it holds the value of another trip of this loop",
            callee.name, kept.name
        );
        let diagnostic = Diagnostic::error(
            Code::OffsetOnVariable,
            self.report.span(&node.func),
            message,
        )
        .related(kept.span, "declared here")
        .help("compute it in a function that returns a value, or move the loop into the procedure");
        self.report.add(diagnostic)
    }

    /// A `&mut` scalar is copied in and out, which no other argument may disturb.
    fn refuse_overlap(&mut self, loans: &[Loan]) -> Checked {
        for (at, copy) in loans.iter().enumerate().filter(|(_, it)| it.is_copy) {
            for (_, other) in loans.iter().enumerate().filter(|&(other, _)| other != at) {
                let needed = match other.is_copy {
                    true if copy.is_element && other.is_element => continue,
                    true => &copy.writes,
                    false => &copy.reads,
                };
                if let Some(&id) = other.writes.iter().find(|id| needed.contains(id)) {
                    let name = &self.variables[id].name;
                    let message =
                        format!("another argument of this call also lends `{name}` as `&mut`");
                    let help = "pass a `let mut` copy, and assign it after the call";
                    return self.report.refuse_with_help(Code::ReadOnly, copy.given, message, help);
                }
            }
        }
        Ok(())
    }
}

/// A `&mut` argument.
struct Loan<'a> {
    given: &'a syn::Expr,
    /// It is no field, so the callee works on a copy.
    is_copy: bool,
    /// It is a part of an array, so another may be another part.
    is_element: bool,
    reads: Vec<VariableId>,
    writes: Vec<VariableId>,
}
