//! Checks `globals`, `stencil` and `stencil_function` blocks and their members.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis, Interval};
use foehn_middle::scalar::Constant;
use foehn_middle::source::Span;
use rustc_hash::FxHashMap;

use super::{Checker, Draft, Layer};
use crate::gtclang::limits;
use crate::gtclang::symbols::{Symbol, TypeKind};
use crate::gtclang::syntax::{
    self, Block, BlockKind, Declarator, Initialiser, Literal, Shape, Type,
};
use crate::gtclang::tree::*;

impl Checker<'_> {
    pub fn block(&mut self, block: &Block, is_hidden: bool) {
        self.draft = Draft { name: block.name.text.clone(), ..Draft::default() };
        if block.kind == BlockKind::Globals {
            self.globals_block(block);
        } else {
            let name = self.symbols.qualify(&block.name.text);
            let is_first = self.claim(&block.name);
            let routine = is_first.and(self.routine_block(block, name, is_hidden));
            let symbol = routine.map_or(Symbol::Broken, |routine| {
                Symbol::Routine(self.program.routines.push(routine))
            });
            self.symbols.declare_also(&block.name.text, symbol);
        }
        self.draft = Draft::default();
    }

    fn globals_block(&mut self, block: &Block) {
        if let Some(earlier) = self.globals_block.replace(block.name.span) {
            let message = "a program has only one `globals` block";
            let error = Diagnostic::error(Code::DuplicateName, block.name.span, message);
            self.findings.add(error.related(earlier, "the first is here"));
        }
        let mut strays: Vec<Span> = block.bodies.iter().map(|body| body.span).collect();
        for member in &block.members {
            let syntax::StatementKind::Declaration(ty, declarators) = &member.kind else {
                strays.push(member.span);
                continue;
            };
            for declarator @ Declarator { name, .. } in declarators {
                let id = self.global_value(ty, declarator).map(|value| {
                    let (name, span, is_const) = (name.text.clone(), name.span, ty.is_const);
                    self.program.globals.push(Global {
                        name,
                        span,
                        value,
                        has_default: declarator.initialiser.is_some() || is_const,
                        is_const,
                        is_fixed: false,
                    })
                });
                if let Some(Some(earlier)) = self.globals.insert(name.text.clone(), id) {
                    self.duplicate::<()>(name, self.program.globals[earlier].span);
                }
            }
        }
        for span in strays {
            self.findings.add(Diagnostic::error(
                Code::InvalidMember,
                span,
                "`globals` holds only variables",
            ));
        }
    }

    fn global_value(&mut self, ty: &Type, declarator: &Declarator) -> Option<GlobalValue> {
        let name = &declarator.name;
        let default = self.single_value(declarator)?;
        let scalar = match (self.resolve_type(ty)?, &declarator.shape) {
            (TypeKind::Scalar(scalar), Shape::Plain) => scalar,
            (TypeKind::String, Shape::Plain) => return self.string_default(default),
            _ => {
                let message =
                    format!("the global `{}` is not a `bool`, `int` or `double`", name.text);
                return self.findings.error(Code::InvalidType, ty.span.to(name.span), message);
            }
        };
        let Some(default) = default else {
            return Some(GlobalValue::Scalar(Constant::zero(scalar)));
        };
        let value = self.constant(default, "a default")?;
        if value.ty().is_float() && !scalar.is_float() {
            let message = format!("`{}` cannot hold a floating-point default", name.text);
            let error = Diagnostic::error(Code::TypeMismatch, default.span, message);
            return self.findings.refuse(error.related(ty.span, "its type"));
        }
        Some(GlobalValue::Scalar(value.cast(scalar)))
    }

    fn string_default(&mut self, default: Option<&syntax::Expr>) -> Option<GlobalValue> {
        match default {
            None => Some(GlobalValue::String(String::new())),
            Some(syntax::Expr {
                kind: syntax::ExprKind::Literal(Literal::String(text)), ..
            }) => {
                let text =
                    serde_json::from_str(text).unwrap_or_else(|_| text.trim_matches('"').into());
                Some(GlobalValue::String(text))
            }
            Some(other) => self.findings.error(Code::TypeMismatch, other.span, "expected a string"),
        }
    }

    /// The initialiser of what is not an array, with or without braces.
    pub(super) fn single_value<'d>(
        &mut self,
        declarator: &'d Declarator,
    ) -> Option<Option<&'d syntax::Expr>> {
        match (&declarator.initialiser, &declarator.shape) {
            (Some(Initialiser::List(values)), Shape::Plain) if values.len() > 1 => {
                let message = format!("`{}` holds only one value", declarator.name.text);
                self.findings.error(Code::TypeMismatch, values[1].span, message)
            }
            (Some(Initialiser::List(values)), _) => Some(values.first()),
            (Some(Initialiser::Value(value)), _) => Some(Some(value)),
            (None, _) => Some(None),
        }
    }

    fn routine_block(&mut self, block: &Block, name: String, is_hidden: bool) -> Option<Routine> {
        let is_stencil = block.kind == BlockKind::Stencil;
        self.draft.layer = if is_stencil { Layer::Control } else { Layer::Function };
        self.draft.scopes.push(FxHashMap::default());
        self.draft.member_functions =
            block.functions.iter().map(|name| (name.text.clone(), name.span)).collect();
        let parameters = self.members(block);
        let mut boundaries = Vec::new();
        for member in &block.members {
            match &member.kind {
                syntax::StatementKind::Declaration(..) => {}
                syntax::StatementKind::Expr(expr) if is_stencil && is_boundary_condition(expr) => {
                    self.statement(member, &mut boundaries);
                }
                _ => {
                    let error =
                        Diagnostic::error(Code::InvalidMember, member.span, "this is not a member");
                    self.findings.add(error.help("statements belong in `Do`"));
                }
            }
        }
        let mut bodies = self.bodies(block)?;
        bodies[0].statements.splice(..0, boundaries);
        self.one_condition_per_field(&bodies[0].statements);
        let kind = match (is_stencil, is_hidden) {
            (true, false) => RoutineKind::Entry,
            (true, true) => RoutineKind::Hidden,
            (false, _) => self.function_kind(block)?,
        };
        let callees =
            || bodies.iter().flat_map(|body| &body.calls).map(|call| self.routine(call.0));
        let is_overloaded = bodies.iter().any(|body| body.levels.is_some());
        let depends_on_levels =
            !is_stencil && (is_overloaded || callees().any(|callee| callee.depends_on_levels));
        let has_effects = self.draft.has_effects || callees().any(|callee| callee.has_effects);
        let depth = 1 + callees().map(|callee| callee.depth).max().unwrap_or(0);
        if depth > limits::NESTING {
            let message = format!("calls are nested more than {} deep", limits::NESTING);
            return self.findings.error(Code::Limit, block.name.span, message);
        }
        Some(Routine {
            name,
            span: block.name.span,
            kind,
            variables: std::mem::take(&mut self.draft.variables),
            parameters: parameters?,
            bodies,
            depends_on_levels,
            has_effects,
            depth,
        })
    }

    /// Declares the members, and returns those that are parameters.
    fn members(&mut self, block: &Block) -> Option<Vec<VariableId>> {
        let declarations = block.members.iter().filter_map(|member| match &member.kind {
            syntax::StatementKind::Declaration(ty, declarators) => Some((ty, declarators)),
            _ => None,
        });
        let declarators = declarations.flat_map(|(ty, all)| all.iter().map(move |one| (ty, one)));
        let mut members = self.each(declarators, |checker, (ty, declarator)| {
            let kind = checker.member_kind(ty, declarator);
            checker.declare(&declarator.name, kind)
        })?;
        members.retain(|&id| {
            !matches!(self.variable(id).kind, VariableKind::Field { is_temporary: true, .. })
        });
        Some(members)
    }

    fn member_kind(&mut self, ty: &Type, declarator: &Declarator) -> Option<VariableKind> {
        let is_stencil = self.draft.layer == Layer::Control;
        let is_plain =
            matches!(declarator, Declarator { shape: Shape::Plain, initialiser: None, .. });
        let kind = match self.resolve_type(ty)? {
            TypeKind::Field { axes, is_temporary }
                if is_stencil || (axes == Axes::IJK && !is_temporary) =>
            {
                Some(VariableKind::Field { axes, is_temporary })
            }
            TypeKind::Offset if !is_stencil => Some(VariableKind::Offset),
            TypeKind::Direction if !is_stencil => Some(VariableKind::Direction),
            _ => None,
        };
        let name = &declarator.name.text;
        let (message, help) = match kind {
            Some(_) if is_plain && !ty.is_const && !ty.is_static => return kind,
            Some(_) => (format!("`{name}` must be a plain member"), "write only its type and name"),
            None if is_stencil => {
                (format!("`{name}` is not a field"), "scalars belong in `globals` or in `Do`")
            }
            None => (
                format!("`{name}` cannot be a parameter"),
                "a parameter is a `storage`, an `offset` or a `direction`",
            ),
        };
        self.findings.refuse(
            Diagnostic::error(Code::InvalidMember, declarator.name.span, message).help(help),
        )
    }

    /// There is at least one.
    fn bodies(&mut self, block: &Block) -> Option<Vec<Body>> {
        if block.bodies.is_empty() {
            let message = format!("`{}` has no `Do`", block.name.text);
            return self.findings.error(Code::MissingDo, block.name.span, message);
        }
        let mut seen = FxHashMap::default();
        self.each(&block.bodies, |checker, body| {
            let levels = match &body.levels {
                Some(bounds) => checker.overload_levels(bounds, body.span).map(Some),
                None => Some(None),
            };
            let statements = checker.body(body);
            let calls = std::mem::take(&mut checker.draft.calls);
            if let Some(earlier) = seen.insert(levels?, body.span) {
                let error =
                    Diagnostic::error(Code::DuplicateName, body.span, "this `Do` is defined twice");
                return checker.findings.refuse(error.related(earlier, "first defined here"));
            }
            Some(Body { levels: levels?, statements, calls })
        })
    }

    fn overload_levels(&mut self, bounds: &[syntax::Expr; 2], span: Span) -> Option<Interval> {
        if self.draft.layer == Layer::Control {
            return self.findings.error(
                Code::InvalidOverload,
                span,
                "a stencil's `Do` takes no levels",
            );
        }
        let bounds = self.each(bounds, |checker, bound| checker.bound(bound, Axis::K))?;
        Some(Interval { first: bounds[0], last: bounds[1] })
    }

    fn function_kind(&mut self, block: &Block) -> Option<RoutineKind> {
        let yields = |body: &syntax::Body| matches!(final_return(&body.statements), Some(Some(_)));
        let first = &block.bodies[0];
        if let Some(other) = block.bodies.iter().find(|body| yields(body) != yields(first)) {
            let message = "either every `Do` returns a value or none does";
            let error = Diagnostic::error(Code::InvalidOverload, other.span, message);
            return self.findings.refuse(error.related(first.span, "this one differs"));
        }
        Some(if yields(first) { RoutineKind::Function } else { RoutineKind::Procedure })
    }

    fn one_condition_per_field(&mut self, statements: &[Statement]) {
        let mut seen = FxHashMap::default();
        for statement in statements {
            if let StatementKind::BoundaryCondition(_, fields) = &statement.kind
                && let Some(earlier) = seen.insert(fields[0], statement.span)
            {
                let name = &self.variable(fields[0]).name;
                let message = format!("`{name}` has two boundary conditions");
                let error =
                    Diagnostic::error(Code::InvalidBoundaryCondition, statement.span, message);
                self.findings.add(error.related(earlier, "the first is here"));
            }
        }
    }
}

pub(super) fn is_boundary_condition(expr: &syntax::Expr) -> bool {
    matches!(&expr.kind, syntax::ExprKind::Apply { callee, .. } if callee.last() == "boundary_condition")
}

/// The `return` that ends a body, with its value.
pub(super) fn final_return(statements: &[syntax::Statement]) -> Option<Option<&syntax::Expr>> {
    match &statements.last()?.kind {
        syntax::StatementKind::Return(value) => Some(value.as_ref()),
        syntax::StatementKind::Block(inner) => final_return(inner),
        _ => None,
    }
}
