//! Statements: declarations, assignments, branches, loops and sweeps.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Direction};
use foehn_middle::scalar::Prim;
use proc_macro2::Ident;
use quote::ToTokens;

use super::expression::operator;
use super::signature::bare_type;
use super::{ARRAY_LENGTH, Binding, Checker, Inputs, Place, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::tree::{
    Expr, ExprKind, Kind, Range, Role, Statement, StatementKind, Sweep, Unit, VariableId,
};
use crate::rust::types::Ty;

type Body = Vec<Statement>;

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
                syn::Stmt::Macro(_) => {
                    self.report.refuse(Code::Unsupported, statement, "a stencil cannot use macros")
                }
            };
            outcome = outcome.and(checked);
        }
        outcome
    }

    fn block(&mut self, block: &syn::Block, place: Place, returns: bool) -> Checked<Body> {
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
            syn::Expr::If(branch) if !(returns && is_plain_choice(expr)) => {
                (self.branch(branch, returns)?, &branch.if_token)
            }
            syn::Expr::ForLoop(each) => (self.each(each)?, &each.for_token),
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
                let message =
                    "a plain `break` or `continue` leaves a counted loop, and nothing else";
                return self.report.refuse(Code::Unsupported, expr, message);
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
                self.expression(expr)?;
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

    fn local(&mut self, local: &syn::Local, out: &mut Body) -> Checked {
        let (pattern, ty) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(bare_type(&typed.ty))),
            pattern => (pattern, None),
        };
        let (name, is_mutable) = self.pattern(pattern)?;
        let declared = self.no_attributes(local).and_then(|()| match (&local.init, ty) {
            (Some(syn::LocalInit { diverge: Some((token, _)), .. }), _) => {
                self.report.refuse(Code::Unsupported, token, "a `let` has no `else`")
            }
            (Some(init), _)
                if matches!(bare(&init.expr), syn::Expr::Array(_) | syn::Expr::Repeat(_)) =>
            {
                self.local_array(name, is_mutable, ty, &init.expr, out)
            }
            (Some(init), _) => {
                let ty = ty.map(|ty| self.scalar_type(ty)).transpose()?;
                let (value, inputs) = self.traced(|this| match ty {
                    Some(ty) => this.expect(&init.expr, ty),
                    None => this.expression(&init.expr),
                })?;
                let id =
                    self.declare(name, self.let_kind(inputs, is_mutable), value.ty, is_mutable)?;
                out.push(Statement {
                    kind: StatementKind::Let(id, value),
                    span: self.report.span(local),
                });
                Ok(())
            }
            (None, ty) => self.storage(name, is_mutable, ty, out),
        });
        declared.inspect_err(|_| self.bind(name, Binding::Faulty))
    }

    fn let_kind(&self, inputs: Inputs, is_mutable: bool) -> Kind {
        let is_pure = matches!(self.role, Role::Value(_)) || self.place.in_expression.is_some();
        match self.place.is_point {
            false => Kind::Uniform,
            true if is_pure || (inputs.is_uniform && !is_mutable) => {
                Kind::Computed(inputs.variables)
            }
            true => Kind::Stored,
        }
    }

    /// A temporary field or a reduction.
    fn storage(
        &mut self,
        name: &Ident,
        is_mutable: bool,
        ty: Option<&syn::Type>,
        out: &mut Body,
    ) -> Checked {
        let Some((kind @ (Kind::Field(_) | Kind::Reduction(_)), element)) =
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
        let id = self.declare(name, kind, element, is_mutable)?;
        out.push(Statement { kind: StatementKind::Declare(id), span: self.variables[id].span });
        Ok(())
    }

    fn local_array(
        &mut self,
        name: &Ident,
        is_mutable: bool,
        ty: Option<&syn::Type>,
        list: &syn::Expr,
        out: &mut Body,
    ) -> Checked {
        let (text, span) = (self.free_name(name)?, self.report.span(name));
        let (values, inputs) = self.traced(|this| this.array(list, ty))?;
        let kind = self.let_kind(inputs, is_mutable);
        let elements = values.into_iter().map(|value| {
            let id = self.variable(text.clone(), kind.clone(), value.ty, span);
            self.variables[id].is_mutable = is_mutable;
            out.push(Statement { kind: StatementKind::Let(id, value), span });
            id
        });
        let array = Binding::Array(elements.collect());
        self.bind(name, array);
        Ok(())
    }

    /// The elements of `[a, b]` or `[a; 4]`.
    pub(super) fn array(&mut self, list: &syn::Expr, ty: Option<&syn::Type>) -> Checked<Vec<Expr>> {
        let (written, copies) = match bare(list) {
            syn::Expr::Array(array) => (array.elems.iter().collect(), 1),
            syn::Expr::Repeat(repeat) => (vec![&*repeat.expr], self.length(&repeat.len)?),
            _ => (Vec::new(), 0),
        };
        let length = written.len() * copies;
        if !(1..=ARRAY_LENGTH).contains(&length) {
            let message = format!("expected an array of 1 to {ARRAY_LENGTH} elements");
            return self.report.refuse(Code::TypeMismatch, list, message);
        }
        let mut element = match ty {
            Some(syn::Type::Array(array)) if self.length(&array.len)? == length => {
                Some(self.scalar_type(&array.elem)?)
            }
            Some(ty) => {
                let message = format!("the value is an array of length {length}");
                return self.report.refuse(Code::TypeMismatch, ty, message);
            }
            None => None,
        };
        let mut values = Vec::new();
        for item in written {
            let value = self.expression(item)?;
            self.unify(*element.get_or_insert(value.ty), value.ty, item)?;
            values.extend(std::iter::repeat_n(value, copies));
        }
        Ok(values)
    }

    fn length(&mut self, length: &syn::Expr) -> Checked<usize> {
        let length = self.expect(length, Ty::I32)?;
        Ok(self.evaluate(&length)?.as_i64().max(0) as usize)
    }

    fn assignment(
        &mut self,
        target: &syn::Expr,
        compound: Option<&syn::ExprBinary>,
        value: &syn::Expr,
    ) -> Checked<StatementKind> {
        if let Some(Binding::Variable(id)) = name_of(target).and_then(|name| self.find(name))
            && let Kind::Reduction(prim) = self.variables[id].kind
        {
            if prim != Prim::Add
                || !compound.is_some_and(|c| matches!(c.op, syn::BinOp::AddAssign(_)))
            {
                let help = "give it a value with `.include(x)`, or a `Sum` with `+= x`";
                let message = "a reduction cannot be assigned";
                return self.report.refuse_with_help(Code::BadReduction, target, message, help);
            }
            let id = self.reduction(target)?;
            return Ok(StatementKind::Reduce(id, self.expect(value, self.variables[id].ty)?));
        }
        let place = self.expression(target)?;
        let value = match compound {
            Some(binary) => self.binary(binary, place.clone())?,
            None => self.expect(value, place.ty)?,
        };
        let variable_of = |element: &Expr| match element.kind {
            ExprKind::Read(id, _) => Some(id),
            _ => None,
        };
        match place.kind {
            ExprKind::Read(id, shift) => {
                self.writable(id, target)?;
                let is_vertical = shift.iter().any(|(unit, _)| *unit == Unit::Along(Axis::K));
                if is_vertical
                    || !(shift.is_empty() || matches!(self.variables[id].kind, Kind::Field(_)))
                {
                    let message = "only a field is written at an offset, and only a horizontal one";
                    let help = "write this point, and move the offset to the reads";
                    return self.report.refuse_with_help(
                        Code::WriteAtOffset,
                        target,
                        message,
                        help,
                    );
                }
                Ok(StatementKind::Assign(id, shift, value))
            }
            ExprKind::Element { elements, index } if variable_of(&elements[0]).is_some() => {
                let elements: Vec<_> = elements.iter().filter_map(variable_of).collect();
                self.writable(elements[0], target)?;
                Ok(StatementKind::AssignElement { elements, index: *index, value })
            }
            _ => self.report.refuse(Code::ReadOnly, target, "this cannot be assigned"),
        }
    }

    pub(super) fn writable(&mut self, id: VariableId, node: &dyn ToTokens) -> Checked {
        let variable = &self.variables[id];
        let (message, help) = match variable.kind {
            Kind::Field(_) if !variable.is_mutable => (
                "is a field that can only be read",
                "declare a parameter as `&mut Field<_>`, or a temporary with `let mut`",
            ),
            Kind::Scalar | Kind::Counter => ("cannot be assigned", "copy it with `let mut`"),
            _ if !variable.is_mutable => ("is not mutable", "declare it with `let mut`"),
            Kind::Uniform if self.place.is_point => (
                "has one value for all points, so a sweep cannot assign it",
                "declare it in the sweep, or as a `Field`, `Sum`, `Min` or `Max`",
            ),
            _ if self.place.in_expression.is_some_and(|first| id < first) => (
                "is declared outside this expression, which cannot assign it",
                "assign it in a statement of its own",
            ),
            _ => return Ok(()),
        };
        let message = format!("`{}` {message}", variable.name);
        let diagnostic = Diagnostic::error(Code::ReadOnly, self.report.span(node), message);
        self.report.add(diagnostic.related(variable.span, "declared here").help(help))
    }

    fn reduction(&mut self, name: &syn::Expr) -> Checked<VariableId> {
        match name_of(name).map(|name| self.lookup(name)).transpose()? {
            Some(Binding::Variable(id))
                if matches!(self.variables[id].kind, Kind::Reduction(_)) =>
            {
                self.require_point(name, "a reduction takes no values")?;
                self.writable(id, name).map(|()| id)
            }
            _ => self.report.refuse(Code::BadReduction, name, "expected a `Sum`, `Min` or `Max`"),
        }
    }

    fn leave(&mut self, node: &syn::Expr, value: Option<&syn::Expr>) -> Checked<StatementKind> {
        let fault = match (self.role, value) {
            _ if self.place.in_expression.is_some() => "`return` cannot stand inside an expression",
            (Role::Value(ty), Some(value)) => {
                return Ok(StatementKind::Return(Some(self.expect(value, ty)?)));
            }
            (Role::Procedure, None) => return Ok(StatementKind::Return(None)),
            (Role::Value(_), None) => "this function returns a value",
            (Role::Procedure, Some(_)) => "this function returns no value",
            (Role::Stencil, _) => {
                "a stencil runs to its end; only functions without sweeps `return`"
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

    fn each(&mut self, each: &syn::ExprForLoop) -> Checked<StatementKind> {
        if let Some(label) = &each.label {
            return self.report.refuse(Code::Unsupported, label, "a loop takes no label");
        }
        match (&*each.pat, bare(&each.expr)) {
            (syn::Pat::Tuple(axes), syn::Expr::Tuple(ranges))
                if axes.elems.len() == ranges.elems.len() =>
            {
                self.sweep(each, axes.elems.iter().zip(&ranges.elems).collect())
            }
            (syn::Pat::Tuple(_), _) => {
                let message = "expected a tuple with one range for each axis";
                self.report.refuse(Code::BadRange, &each.expr, message)
            }
            (syn::Pat::Ident(axis), _) if axis.ident == "k" => {
                self.sweep(each, vec![(&each.pat, &each.expr)])
            }
            (syn::Pat::Ident(axis), _) if axis.ident == "i" || axis.ident == "j" => {
                let message = "each statement already runs over the whole plane";
                let help = "for a part of it, write `for (i, j, k) in (i_start..=i_start, .., ..)`";
                self.report.refuse_with_help(Code::BadRange, axis, message, help)
            }
            _ => self.counted_loop(each),
        }
    }

    fn sweep(
        &mut self,
        each: &syn::ExprForLoop,
        ranges: Vec<(&syn::Pat, &syn::Expr)>,
    ) -> Checked<StatementKind> {
        if self.place.is_point || self.place.in_expression.is_some() {
            let message = "a sweep cannot stand inside a sweep or an expression";
            return self.report.refuse(Code::Misplaced, &each.pat, message);
        }
        let mut sweep =
            Sweep { direction: Direction::Forward, bounds: Default::default(), body: Vec::new() };
        let mut previous = None;
        let head = ranges.iter().enumerate().try_for_each(|(index, &(pattern, range))| {
            let axis = Axis::from_name(&self.pattern(pattern)?.0.to_string());
            let ends_in_k = index + 1 < ranges.len() || axis == Some(Axis::K);
            let Some(axis) =
                axis.filter(|_| std::mem::replace(&mut previous, axis) < axis && ends_in_k)
            else {
                let message = "expected `k`, `(i, k)`, `(j, k)` or `(i, j, k)`";
                return self.report.refuse(Code::BadRange, &each.pat, message);
            };
            let (written, direction) = self.range(range)?;
            if axis != Axis::K && direction == Direction::Backward {
                return self.report.refuse(Code::BadRange, range, "only levels have an order");
            }
            sweep.direction = direction;
            sweep.bounds[axis] = self.bounds(axis, written)?;
            Ok(())
        });
        sweep.body = self.block(&each.body, Place { is_point: true, ..Place::default() }, false)?;
        head.map(|()| StatementKind::Sweep(Box::new(sweep)))
    }

    fn range<'e>(&mut self, range: &'e syn::Expr) -> Checked<(&'e syn::ExprRange, Direction)> {
        let (inner, direction) = match bare(range) {
            syn::Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                (bare(&call.receiver), Direction::Backward)
            }
            range => (range, Direction::Forward),
        };
        match inner {
            syn::Expr::Range(range) => Ok((range, direction)),
            _ => self.report.refuse(
                Code::BadRange,
                range,
                "expected `a..b`, `a..=b` or `(a..=b).rev()`",
            ),
        }
    }

    fn counted_loop(&mut self, each: &syn::ExprForLoop) -> Checked<StatementKind> {
        self.require_point(&each.pat, "a counted loop cannot stand")?;
        let (written, direction) = self.range(&each.expr)?;
        let (Some(first), Some(end)) = (&written.start, &written.end) else {
            return self.report.refuse(Code::BadRange, written, "a counted loop needs both bounds");
        };
        let (first, end) = (self.expect(first, Ty::I32)?, self.expect(end, Ty::I32)?);
        let is_inclusive = matches!(written.limits, syn::RangeLimits::Closed(_));
        let (counter, body) = self.scoped(self.place, |this| {
            let counter = match &*each.pat {
                syn::Pat::Wild(_) => this.variable("n".into(), Kind::Counter, Ty::I32, first.span),
                pattern => {
                    let (name, _) = this.pattern(pattern)?;
                    this.declare(name, Kind::Counter, Ty::I32, false)?
                }
            };
            Ok((counter, this.block(&each.body, Place { in_loop: true, ..this.place }, false)?))
        })?;
        if self.variables[counter].is_static {
            let help = "the counter is used in an offset or exponent, so the loop is unrolled";
            self.require_static(&first, "this bound", help)?;
            self.require_static(&end, "this bound", help)?;
        }
        let range = Box::new(Range { first, end, is_inclusive, direction });
        Ok(StatementKind::Loop { counter, range, body })
    }
}

/// Whether each arm of an `if` is one expression, so that it is a value and not control flow.
fn is_plain_choice(expr: &syn::Expr) -> bool {
    let is_plain = |block: &syn::Block| matches!(&block.stmts[..], [syn::Stmt::Expr(value, None)] if is_plain_choice(value));
    match bare(expr) {
        syn::Expr::If(syn::ExprIf { then_branch, else_branch, .. }) => {
            is_plain(then_branch)
                && else_branch.as_ref().is_some_and(|(_, rest)| is_plain_choice(rest))
        }
        syn::Expr::Block(block) => is_plain(&block.block),
        syn::Expr::Return(_) | syn::Expr::Assign(_) | syn::Expr::ForLoop(_) => false,
        _ => true,
    }
}
