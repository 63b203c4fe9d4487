//! Checks statements and the declarations among them.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis, Direction, Interval, Window};
use foehn_middle::source::Span;
use rustc_hash::FxHashMap;

use super::blocks::is_boundary_condition;
use super::{Checker, Layer};
use crate::gtclang::limits;
use crate::gtclang::symbols::TypeKind;
use crate::gtclang::syntax::{self, Binary, Declarator, Initialiser, Literal, Shape, Type};
use crate::gtclang::tree::*;

impl Checker<'_> {
    pub(super) fn body(&mut self, body: &syntax::Body) -> Vec<Statement> {
        self.scoped(|checker, output| {
            checker.ending_statements(&body.statements, body.is_void, output)
        })
    }

    /// Checks statements after which the body ends, so that the last may be a `return`.
    fn ending_statements(
        &mut self,
        statements: &[syntax::Statement],
        is_void: bool,
        output: &mut Vec<Statement>,
    ) {
        let Some((last, before)) = statements.split_last() else { return };
        before.iter().for_each(|statement| self.statement(statement, output));
        let kind = match &last.kind {
            syntax::StatementKind::Return(None) => None,
            syntax::StatementKind::Return(Some(_))
                if is_void || self.draft.layer != Layer::Function =>
            {
                self.findings.error(Code::MisplacedReturn, last.span, "this `Do` returns no value")
            }
            syntax::StatementKind::Return(Some(value)) => {
                self.expr(value).map(StatementKind::Return)
            }
            syntax::StatementKind::Block(inner) => Some(StatementKind::Block(
                self.scoped(|checker, output| checker.ending_statements(inner, is_void, output)),
            )),
            _ => return self.statement(last, output),
        };
        output.extend(kind.map(|kind| Statement { kind, span: last.span }));
    }

    fn scoped(&mut self, fill: impl FnOnce(&mut Self, &mut Vec<Statement>)) -> Vec<Statement> {
        let mut output = Vec::new();
        self.draft.scopes.push(FxHashMap::default());
        fill(self, &mut output);
        self.draft.scopes.pop();
        output
    }

    fn statements(&mut self, statements: &[syntax::Statement]) -> Vec<Statement> {
        self.scoped(|checker, output| {
            statements.iter().for_each(|one| checker.statement(one, output))
        })
    }

    pub(super) fn statement(&mut self, statement: &syntax::Statement, output: &mut Vec<Statement>) {
        let span = statement.span;
        let kind = match &statement.kind {
            syntax::StatementKind::Expr(expr) => self.expr_statement(expr),
            syntax::StatementKind::Declaration(ty, declarators) => {
                for declarator in declarators {
                    let kind = self.declaration(ty, declarator);
                    output.extend(kind.map(|kind| Statement { kind, span }));
                }
                None
            }
            syntax::StatementKind::Block(inner) => {
                Some(StatementKind::Block(self.statements(inner)))
            }
            syntax::StatementKind::If { condition, then, otherwise } => {
                let condition = self.expr(condition);
                let (then, otherwise) = (self.statements(then), self.statements(otherwise));
                condition.map(|condition| StatementKind::If { condition, then, otherwise })
            }
            syntax::StatementKind::Region { is_iteration_space, bounds, body } => {
                self.region(*is_iteration_space, bounds, body, span)
            }
            syntax::StatementKind::Return(_) => {
                let message = "`return` can only be the last statement of `Do`";
                let error = Diagnostic::error(Code::MisplacedReturn, span, message);
                self.findings.refuse(error.help("assign a local, and return that at the end"))
            }
        };
        output.extend(kind.map(|kind| Statement { kind, span }));
    }

    fn expr_statement(&mut self, expr: &syntax::Expr) -> Option<StatementKind> {
        if let syntax::ExprKind::Apply { callee, arguments, is_subscript: false } = &expr.kind {
            if is_boundary_condition(expr) && self.lookup(callee).is_none() {
                return self.boundary_condition(arguments, expr.span);
            }
            if callee.simple() == Some("assert") && self.lookup(callee).is_none() {
                return self.assertion(arguments, expr.span);
            }
            if let Some(id) = self.routine_named(callee)
                && self.routine(id).kind != RoutineKind::Function
            {
                return self.call(id, arguments, expr.span).map(StatementKind::Call);
            }
        }
        let checked = self.expr(expr)?;
        if self.draft.layer == Layer::Control && !assigns(&checked) {
            return self.findings.error(
                Code::MisplacedStatement,
                expr.span,
                "this statement does nothing",
            );
        }
        Some(StatementKind::Expr(checked))
    }

    fn assertion(&mut self, arguments: &[syntax::Expr], span: Span) -> Option<StatementKind> {
        let [condition] = arguments else {
            return self.findings.error(Code::ArgumentCount, span, "`assert` takes one condition");
        };
        // The string in the idiom `x > 0 && "x is positive"` is only for the reader.
        let condition = if let syntax::ExprKind::Chain(first, steps) = &condition.kind
            && let [steps @ .., (Binary::And, last)] = &steps[..]
            && matches!(last.kind, syntax::ExprKind::Literal(Literal::String(_)))
        {
            self.chain(first, steps)?
        } else {
            self.expr(condition)?
        };
        if assigns(&condition) {
            let message = "an `assert` cannot assign, since it runs only with `--checked`";
            return self.findings.error(Code::InvalidAssignment, condition.span, message);
        }
        self.draft.has_effects = true;
        Some(StatementKind::Assert(condition))
    }

    fn region(
        &mut self,
        is_iteration_space: bool,
        bounds: &[syntax::Expr],
        body: &[syntax::Statement],
        span: Span,
    ) -> Option<StatementKind> {
        let outer = self.draft.layer;
        if outer != Layer::Control {
            let around = if outer == Layer::Function { "a stencil function" } else { "another" };
            let message = format!("a region cannot stand inside {around}");
            return self.findings.error(Code::MisplacedStatement, span, message);
        }
        let space = self.space(is_iteration_space, bounds, span);
        self.draft.layer = Layer::Region(space.map(|(_, levels, _)| levels));
        let body = self.statements(body);
        self.draft.layer = outer;
        let (direction, levels, window) = space?;
        Some(StatementKind::Region { direction, levels, window, body })
    }

    fn space(
        &mut self,
        is_iteration_space: bool,
        bounds: &[syntax::Expr],
        span: Span,
    ) -> Option<(Direction, Interval, Window)> {
        let expected = match (is_iteration_space, bounds.len()) {
            (_, 2) | (true, 4 | 6) => None,
            (true, _) => Some("`iteration_space` takes one to three pairs of bounds"),
            (false, _) => Some("a region takes two levels"),
        };
        if let Some(message) = expected {
            return self.findings.error(Code::InvalidLevel, span, message);
        }
        let (mut direction, mut levels, mut window) =
            (Direction::Forward, Interval::WHOLE, Window::WHOLE);
        let mut previous = None;
        for pair in bounds.chunks(2) {
            let axis = if is_iteration_space { self.level(&pair[0])?.axis } else { Axis::K };
            let ends = self.each(pair, |checker, bound| checker.bound(bound, axis))?;
            if previous.replace(axis) >= Some(axis) {
                let message = "the pairs of `iteration_space` come in the order i, j, k";
                return self.findings.error(
                    Code::InvalidLevel,
                    pair[0].span.to(pair[1].span),
                    message,
                );
            }
            let (first, last) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            if axis == Axis::K {
                direction = if ends[0] > ends[1] { Direction::Backward } else { direction };
                levels = Interval { first, last };
            } else {
                window.0[axis as usize] = Some(Interval { first, last: last - 1 });
            }
        }
        Some((direction, levels, window))
    }

    /// Gives no statement for a fault, or for a `var` without a value.
    fn declaration(&mut self, ty: &Type, declarator: &Declarator) -> Option<StatementKind> {
        let name = &declarator.name;
        let fault = match (self.resolve_type(ty), &declarator.shape) {
            (None, _) => None,
            _ if ty.is_static && !ty.is_const => Some("`static`"),
            (_, Shape::Unsupported(what)) => Some(*what),
            (Some(TypeKind::Field { is_temporary: true, .. }), _)
                if self.draft.layer == Layer::Function =>
            {
                return self.local(Some(self.program.real), ty, declarator);
            }
            (Some(TypeKind::Field { is_temporary: true, .. }), Shape::Plain) if !ty.is_static => {
                return self.temporary(declarator);
            }
            (Some(TypeKind::Scalar(scalar)), _) => return self.local(Some(scalar), ty, declarator),
            (Some(TypeKind::Auto), Shape::Plain) => return self.local(None, ty, declarator),
            _ => Some("of this type"),
        };
        if let Some(fault) = fault {
            let message = format!("the local `{}` cannot be {fault}", name.text);
            let error = Diagnostic::error(Code::InvalidType, ty.span.to(name.span), message);
            self.findings
                .add(error.help("a local is a `bool`, `int` or `double`, or an array of them"));
        }
        self.declare(name, None);
        None
    }

    fn temporary(&mut self, declarator: &Declarator) -> Option<StatementKind> {
        let kind = VariableKind::Field { axes: Axes::IJK, is_temporary: true };
        let id = self.declare(&declarator.name, Some(kind))?;
        let value = self.single_value(declarator)??;
        // Outside a region, the value holds on every level.
        let outer = self.draft.layer;
        if outer == Layer::Control {
            self.draft.layer = Layer::Region(Some(Interval::WHOLE));
        }
        let value = self.expr(value);
        self.draft.layer = outer;
        let (place, value) = (Place::Field(id, Vec::new()), Box::new(value?));
        let span = declarator.name.span.to(value.span);
        let kind = ExprKind::Assign { place, operator: None, value, is_postfix: false };
        let kind = StatementKind::Expr(Expr { kind, ty: self.program.real, span });
        if outer != Layer::Control {
            return Some(kind);
        }
        let (direction, levels, window) = (Direction::Forward, Interval::WHOLE, Window::WHOLE);
        Some(StatementKind::Region {
            direction,
            levels,
            window,
            body: vec![Statement { kind, span }],
        })
    }

    /// The scalar type is absent for `auto`.
    fn local(
        &mut self,
        scalar: Option<foehn_middle::scalar::Scalar>,
        ty: &Type,
        declarator: &Declarator,
    ) -> Option<StatementKind> {
        let name = &declarator.name;
        let Some((length, values)) = self.length_and_values(declarator) else {
            return self.declare(name, None).and(None);
        };
        if (scalar.is_none() && values.is_empty())
            || (ty.is_const && declarator.initialiser.is_none())
        {
            self.findings.add(Diagnostic::error(
                Code::InvalidType,
                name.span,
                format!("`{}` needs a value", name.text),
            ));
            return self.declare(name, None).and(None);
        }
        let is_uniform = self.draft.layer == Layer::Control;
        let local =
            |scalar| Local { ty: scalar, is_const: ty.is_const, length, is_uniform, value: None };
        // As in C++, the name is in scope in its own initialiser, unless that is to give its type.
        let early =
            scalar.map(|scalar| self.declare(name, Some(VariableKind::Local(local(scalar)))));
        let values = self.each(values, Self::expr);
        let deduced = || Some(VariableKind::Local(local(values.as_ref()?[0].ty)));
        let id = early.unwrap_or_else(|| self.declare(name, deduced()))?;
        let values = values?;
        // C++ would keep the first value for all points and runs.
        let varying = |value: &Expr| value.evaluate(&self.draft.variables).err();
        if let Some(span) = values.iter().filter(|_| ty.is_static).find_map(varying) {
            return self.findings.error(
                Code::NotConstant,
                span,
                "a `static` local must be a constant",
            );
        }
        if let (true, None, [value]) = (ty.is_const, length, &values[..]) {
            let constant = value.evaluate(&self.draft.variables).ok();
            if let VariableKind::Local(local) = &mut self.draft.variables[id].kind {
                local.value = constant.map(|constant| constant.cast(local.ty));
            }
        }
        Some(StatementKind::Declare(id, values))
    }

    fn length_and_values<'d>(
        &mut self,
        declarator: &'d Declarator,
    ) -> Option<(Option<usize>, Vec<&'d syntax::Expr>)> {
        let Shape::Array(length) = &declarator.shape else {
            return Some((None, self.single_value(declarator)?.into_iter().collect()));
        };
        let values = match &declarator.initialiser {
            None => &[][..],
            Some(Initialiser::List(values)) => values,
            Some(Initialiser::Value(value)) => {
                return self.findings.error(
                    Code::TypeMismatch,
                    value.span,
                    "an array takes a `{...}` list",
                );
            }
        };
        let (length, span) = match length {
            Some(length) => (self.integer(length, "the length of an array")?, length.span),
            None => (values.len() as i64, declarator.name.span),
        };
        let Some(length) =
            usize::try_from(length).ok().filter(|n| (1..=limits::ARRAY_LENGTH).contains(n))
        else {
            let message =
                format!("an array has 1 to {} elements, not {length}", limits::ARRAY_LENGTH);
            return self.findings.error(Code::Limit, span, message);
        };
        if let Some(surplus) = values.get(length) {
            let message = format!("too many values for an array of length {length}");
            return self.findings.error(Code::TypeMismatch, surplus.span, message);
        }
        Some((Some(length), values.iter().collect()))
    }
}

fn assigns(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Assign { .. } => true,
        ExprKind::Chain(first, steps) => {
            assigns(first) || steps.iter().any(|step| assigns(&step.operand))
        }
        ExprKind::Conditional(parts) => parts.iter().any(assigns),
        _ => false,
    }
}
