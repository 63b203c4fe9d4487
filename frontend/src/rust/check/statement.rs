//! Statements: blocks, branches, jumps and assertions.

use foehn_middle::diagnostic::{Code, Diagnostic};
use quote::ToTokens;
use syn::punctuated::Punctuated;

use super::expression::operator;
use super::{Checker, Place, bare};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Role, Statement, StatementKind};
use crate::rust::types::Ty;

pub(super) type Body = Vec<Statement>;

impl Checker<'_, '_> {
    /// With `returns`, a last expression is the function's result.
    pub(super) fn statements(
        &mut self,
        list: &[syn::Stmt],
        returns: bool,
        out: &mut Body,
    ) -> Checked {
        let mut outcome = Ok(());
        for (index, statement) in list.iter().enumerate() {
            let checked = match statement {
                syn::Stmt::Local(local) => self.local(local, out),
                syn::Stmt::Expr(expr, semicolon) => {
                    let is_last = index + 1 == list.len() && semicolon.is_none();
                    self.statement(expr, returns && is_last, out)
                }
                syn::Stmt::Item(_) => self.report.refuse(
                    Code::Unsupported,
                    statement,
                    "items stand at the top of the block",
                ),
                syn::Stmt::Macro(syn::StmtMacro { attrs, mac, .. }) => {
                    let call = syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() };
                    self.statement(&call.into(), false, out)
                }
            };
            outcome = outcome.and(checked);
        }
        outcome
    }

    pub(super) fn block(
        &mut self,
        block: &syn::Block,
        place: Place,
        returns: bool,
    ) -> Checked<Body> {
        let mut body = Vec::new();
        self.scoped(place, |this| this.statements(&block.stmts, returns, &mut body))?;
        Ok(body)
    }

    fn statement(&mut self, expr: &syn::Expr, returns: bool, out: &mut Body) -> Checked {
        self.no_attributes(expr)?;
        let (kind, token): (_, &dyn ToTokens) = match bare(expr) {
            syn::Expr::Block(syn::ExprBlock { label: None, block, .. }) => {
                out.extend(self.block(block, self.place, returns)?);
                return Ok(());
            }
            syn::Expr::If(branch) if !(returns && self.is_plain_choice(expr)) => {
                (self.branch(branch, returns)?, &branch.if_token)
            }
            syn::Expr::ForLoop(each) => (self.each(each)?, &each.for_token),
            syn::Expr::While(syn::ExprWhile { label, while_token, cond, body, .. }) => {
                (self.open_loop(label, while_token, Some(cond), body)?, while_token)
            }
            syn::Expr::Loop(syn::ExprLoop { label, loop_token, body, .. }) => {
                (self.open_loop(label, loop_token, None, body)?, loop_token)
            }
            syn::Expr::Macro(call) => (self.assertion(&call.mac)?, expr),
            syn::Expr::Assign(assign) => {
                (self.assignment(&assign.left, None, &assign.right)?, expr)
            }
            syn::Expr::Binary(binary) if matches!(operator(&binary.op), Some((_, true))) => {
                (self.assignment(&binary.left, Some(binary), &binary.right)?, expr)
            }
            syn::Expr::Return(exit) => {
                (self.leave(expr, exit.expr.as_deref())?, &exit.return_token)
            }
            syn::Expr::Break(syn::ExprBreak { label: None, expr: None, .. })
                if self.place.in_loop =>
            {
                (StatementKind::Break, expr)
            }
            syn::Expr::Continue(syn::ExprContinue { label: None, .. }) if self.place.in_loop => {
                (StatementKind::Continue, expr)
            }
            syn::Expr::Break(_) | syn::Expr::Continue(_) => {
                let message = "`break` and `continue` stand in a loop, with no label and no value";
                let help = "a sweep or an expression cannot be left; keep a value in a `let mut`";
                return self.report.refuse_with_help(Code::Unsupported, expr, message, help);
            }
            _ if returns => (self.leave(expr, Some(expr))?, expr),
            syn::Expr::Call(call) if self.has_effect(call) => {
                (StatementKind::Call(self.call_for_effect(call)?), expr)
            }
            syn::Expr::MethodCall(call) if call.method == "include" && call.args.len() == 1 => {
                let id = self.reduction(&call.receiver)?;
                let value = self.expect(&call.args[0], self.variables[id].ty)?;
                (StatementKind::Reduce(id, value), expr)
            }
            _ => {
                self.value(expr)?;
                return self.report.refuse(Code::UnusedValue, expr, "this value is not used");
            }
        };
        out.push(Statement { kind, span: self.report.span(token) });
        Ok(())
    }

    /// An attribute would be ignored, and `#[cfg]` must not be.
    pub(super) fn no_attributes(&mut self, node: &dyn ToTokens) -> Checked {
        match node.to_token_stream().into_iter().next() {
            Some(proc_macro2::TokenTree::Punct(hash)) if hash.as_char() == '#' => self
                .report
                .refuse(Code::Unsupported, &hash, "a statement takes no attributes or docs"),
            _ => Ok(()),
        }
    }

    /// `assert!` and its kin.
    fn assertion(&mut self, call: &syn::Macro) -> Checked<StatementKind> {
        let name = call.path.get_ident().map(ToString::to_string).unwrap_or_default();
        let comparison: Option<syn::BinOp> = match name.strip_prefix("debug_").unwrap_or(&name) {
            "assert" => None,
            "assert_eq" => Some(syn::parse_quote_spanned!(call.bang_token.span=> ==)),
            "assert_ne" => Some(syn::parse_quote_spanned!(call.bang_token.span=> !=)),
            _ => {
                let message = "a stencil cannot use this macro";
                let help = "it has only `assert!`, `assert_eq!` and `assert_ne!`";
                return self.report.refuse_with_help(Code::Unsupported, call, message, help);
            }
        };
        let list = Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated;
        let arguments = call.parse_body_with(list).or_else(|fault| {
            let span = self.report.token(fault.span());
            self.report.add(Diagnostic::error(Code::Syntax, span, fault.to_string()))
        })?;
        let mut arguments = arguments.into_iter();
        let mut operand = || arguments.next().map(Box::new);
        let condition = match (operand(), comparison) {
            (Some(left), Some(op)) => operand().map(|right| {
                syn::Expr::Binary(syn::ExprBinary { attrs: Vec::new(), left, op, right })
            }),
            (condition, _) => condition.map(|it| *it),
        };
        let Some(condition) = condition else {
            return self.report.refuse(
                Code::ArgumentCount,
                call,
                format!("`{name}!` lacks an operand"),
            );
        };
        let is_text = |(at, it): &(usize, syn::Expr)| {
            *at == 0
                && matches!(bare(it), syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }))
        };
        if let Some((_, surplus)) = arguments.enumerate().find(|it| !is_text(it)) {
            let message = "the message of an assertion is one plain string";
            return self.report.refuse(Code::Unsupported, &surplus, message);
        }
        self.expect(&condition, Ty::BOOL).map(StatementKind::Assert)
    }

    fn leave(&mut self, node: &syn::Expr, value: Option<&syn::Expr>) -> Checked<StatementKind> {
        let fault = match (self.role, value) {
            _ if self.place.in_expression.is_some() => "`return` cannot stand inside an expression",
            (Role::Stencil, _) => {
                "a stencil runs to its end; only functions without sweeps `return`"
            }
            (_, None) if self.result == Shape::UNIT => {
                return Ok(StatementKind::Return(Vec::new()));
            }
            (_, Some(_)) if self.result == Shape::UNIT => "this function returns no value",
            (_, None) => "this function returns a value",
            (_, Some(node)) => {
                let value = self.whole_value(node)?;
                self.unify_shapes(&self.result.clone(), &value.shape, node)?;
                return Ok(StatementKind::Return(value.parts));
            }
        };
        self.report.refuse(Code::Misplaced, node, fault)
    }

    fn branch(&mut self, branch: &syn::ExprIf, returns: bool) -> Checked<StatementKind> {
        let place = Place { in_branch: true, ..self.place };
        let condition = self.expect(&branch.cond, Ty::BOOL);
        let then = self.block(&branch.then_branch, place, returns);
        let mut otherwise = Vec::new();
        if let Some((_, rest)) = &branch.else_branch {
            self.scoped(place, |this| this.statement(rest, returns, &mut otherwise))?;
        }
        Ok(StatementKind::If { condition: condition?, then: then?, otherwise })
    }

    /// Whether each arm of an `if` is one expression, so that it is a value and not control flow.
    fn is_plain_choice(&self, expr: &syn::Expr) -> bool {
        let is_plain = |block: &syn::Block| match &block.stmts[..] {
            [syn::Stmt::Expr(value, None)] => self.is_plain_choice(value),
            _ => false,
        };
        match bare(expr) {
            syn::Expr::If(syn::ExprIf { then_branch, else_branch, .. }) => {
                is_plain(then_branch)
                    && else_branch.as_ref().is_some_and(|(_, rest)| self.is_plain_choice(rest))
            }
            syn::Expr::Block(block) => is_plain(&block.block),
            syn::Expr::Call(call) => !self.has_effect(call),
            syn::Expr::Return(_)
            | syn::Expr::Assign(_)
            | syn::Expr::ForLoop(_)
            | syn::Expr::While(_)
            | syn::Expr::Loop(_) => false,
            _ => true,
        }
    }
}
