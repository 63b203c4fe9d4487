//! Checks calls of stencils, stencil functions, the maths library and the user's C++ functions.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Anchor, Bound, Interval};
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Span;

use super::expressions::common;
use super::{Checker, Layer, Meaning};
use crate::gtclang::findings::count;
use crate::gtclang::math::MathFunction;
use crate::gtclang::symbols::{Overload, Passed, Symbol};
use crate::gtclang::syntax::{self, Path};
use crate::gtclang::tree::*;

impl Checker<'_> {
    pub(super) fn routine_named(&self, path: &Path) -> Option<RoutineId> {
        if let Meaning::Symbol(Symbol::Routine(id)) = self.lookup(path)? { Some(id) } else { None }
    }

    pub(super) fn function_call(
        &mut self,
        id: RoutineId,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<Call> {
        let callee = self.routine(id);
        if callee.kind != RoutineKind::Function {
            let error = Diagnostic::error(
                Code::TypeMismatch,
                span,
                format!("`{}` returns no value", callee.name),
            );
            return self.findings.refuse(error.related(callee.span, "defined here"));
        }
        self.call(id, arguments, span)
    }

    pub(super) fn call(
        &mut self,
        id: RoutineId,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<Call> {
        let callee = &self.program.routines[id];
        let name = &callee.name;
        let misplaced = match (callee.is_stencil(), self.draft.layer == Layer::Control) {
            (true, false) => {
                Some(format!("`{name}` is a stencil, which only `Do` itself can call"))
            }
            (false, true) => {
                Some(format!("`{name}` is a stencil function, which is called inside a region"))
            }
            _ => None,
        };
        if let Some(message) = misplaced {
            return self.findings.error(Code::MisplacedStatement, span, message);
        }
        if arguments.len() != callee.parameters.len() {
            let noun = if callee.is_stencil() { "field" } else { "argument" };
            let error =
                wrong_count(name, count(callee.parameters.len(), noun), arguments.len(), span);
            return self.findings.refuse(error.related(callee.span, "defined here"));
        }
        let pairs = callee.parameters.clone().into_iter().zip(arguments);
        let arguments = self.each(pairs, |checker, (parameter, argument)| {
            checker.argument(id, parameter, argument)
        });
        let levels = if let Layer::Region(levels) = self.draft.layer { levels } else { None };
        if let Some(levels) = levels {
            self.require_body(id, levels, &mut vec![span])?;
        }
        self.draft.calls.push((id, levels, span));
        Some(Call { callee: id, arguments: arguments?, span })
    }

    fn argument(
        &mut self,
        callee: RoutineId,
        parameter: VariableId,
        argument: &syntax::Expr,
    ) -> Option<Argument> {
        let span = argument.span;
        let wrong_kind = |checker: &Self| {
            let callee = checker.routine(callee);
            let parameter = callee.variable(parameter);
            let expected = match parameter.kind {
                _ if callee.is_stencil() => "the plain name of a field",
                VariableKind::Offset => "an offset such as `i + 1`",
                VariableKind::Direction => "`i`, `j`, `k` or a `direction`",
                _ => "a field or a call of a stencil function",
            };
            let error = Diagnostic::error(Code::ArgumentKind, span, format!("expected {expected}"));
            error.related(parameter.span, format!("for this parameter of `{}`", callee.name))
        };
        let callee = self.routine(callee);
        let checked = match callee.variable(parameter).kind {
            VariableKind::Field { .. } => self.field_argument(argument, callee.is_stencil())?,
            _ if !self.has_base(argument) => {
                if let syntax::ExprKind::Name(path) = &argument.kind {
                    self.resolve(path)?;
                }
                None
            }
            VariableKind::Offset => Some(Argument::Offset(self.shift_or(argument, wrong_kind)?)),
            _ => match self.shift_or(argument, wrong_kind)? {
                Shift { along: Along::Offset(_), .. } => None,
                Shift { along, distance, .. } => {
                    (distance == 0).then_some(Argument::Direction(along))
                }
            },
        };
        checked.or_else(|| self.findings.refuse(wrong_kind(self)))
    }

    /// Gives `Some(None)` for an argument of another kind.
    fn field_argument(
        &mut self,
        argument: &syntax::Expr,
        wants_name: bool,
    ) -> Option<Option<Argument>> {
        let (path, inner, is_call) = match &argument.kind {
            syntax::ExprKind::Name(path) => (path, &[][..], false),
            syntax::ExprKind::Apply { callee, arguments, is_subscript } if !wants_name => {
                (callee, &arguments[..], !is_subscript)
            }
            _ => return Some(None),
        };
        Some(match self.resolve(path)? {
            Meaning::Variable(id, VariableKind::Field { .. }) => {
                Some(Argument::Field(id, self.shifts(id, inner, argument.span)?))
            }
            Meaning::Symbol(Symbol::Routine(id)) if is_call => {
                self.program.passes_effects |= self.routine(id).has_effects;
                Some(Argument::Call(self.function_call(id, inner, argument.span)?))
            }
            _ => None,
        })
    }

    /// `calls` leads here from the region, outermost first.
    fn require_body(
        &mut self,
        id: RoutineId,
        levels: Interval,
        calls: &mut Vec<Span>,
    ) -> Option<()> {
        let routine = self.routine(id);
        if !routine.depends_on_levels || self.covered.contains(&(id, levels)) {
            return Some(());
        }
        let Some(body) = routine.body_for(Some(levels)) else {
            let (from, to) = (spell_level(levels.first), spell_level(levels.last));
            let message = format!("`{}` has no `Do(k_from = {from}, k_to = {to})`", routine.name);
            let error = Diagnostic::error(Code::NoOverload, calls.pop()?, message)
                .called_from(calls)
                .related(routine.span, "defined here")
                .help("the levels of an overload must equal those of the region");
            return self.findings.refuse(error);
        };
        for (callee, _, span) in body.calls.clone() {
            calls.push(span);
            self.require_body(callee, levels, calls)?;
            calls.pop();
        }
        self.covered.insert((id, levels));
        Some(())
    }

    pub(super) fn boundary_condition(
        &mut self,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<StatementKind> {
        const CODE: Code = Code::InvalidBoundaryCondition;
        if self.draft.layer != Layer::Control {
            let message = "a boundary condition belongs to a stencil or its `Do`";
            return self.findings.error(Code::MisplacedStatement, span, message);
        }
        let (path, fields) = match arguments {
            [
                syntax::Expr { kind: syntax::ExprKind::Apply { callee, arguments, .. }, .. },
                fields @ ..,
            ] if arguments.is_empty() && !fields.is_empty() => (callee, fields),
            _ => {
                return self.findings.error(
                    CODE,
                    span,
                    "expected `boundary_condition(PROCEDURE(), FIELD...)`",
                );
            }
        };
        self.resolve(path)?;
        let takes_fields = |&id: &RoutineId| {
            let routine = self.routine(id);
            let is_field = |&id| matches!(routine.variable(id).kind, VariableKind::Field { .. });
            routine.kind == RoutineKind::Procedure && routine.parameters.iter().all(is_field)
        };
        let Some(id) = self.routine_named(path).filter(takes_fields) else {
            let message = format!("`{path}` is not a procedure with only `storage` parameters");
            return self.findings.error(CODE, path.span, message);
        };
        let fields =
            self.each(fields, |checker, field| match checker.field_argument(field, true)? {
                Some(Argument::Field(id, _)) => Some(id),
                _ => checker.findings.error(CODE, field.span, "expected the plain name of a field"),
            })?;
        let message = "`boundary_condition` has no effect, as in gtclang";
        let warning = Diagnostic::warning(Code::InertBoundaryCondition, span, message);
        self.findings.add(
            warning.help("set the edges with `iteration_space`, or fill the halo before the call"),
        );
        Some(StatementKind::BoundaryCondition(id, fields))
    }

    /// Calls whichever of the functions of one name C++ would.
    pub(super) fn cpp_call(
        &mut self,
        path: &Path,
        rivals: &[Symbol],
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<Expr> {
        let arguments = self.each(arguments, Self::expr)?;
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        match best_function(rivals, &types, self.program.real) {
            Some(Symbol::Math(function, prefix)) => {
                self.math_call(function, prefix, arguments, span)
            }
            Some(Symbol::Functions(name, overloads)) => {
                self.extern_call(name.clone(), overloads, arguments, span)
            }
            _ => self.ambiguous(path, rivals),
        }
    }

    fn math_call(
        &mut self,
        function: &MathFunction,
        prefix: &str,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Option<Expr> {
        if arguments.len() != function.arity() {
            let expected = count(function.arity(), "argument");
            return self.findings.refuse(wrong_count(
                &function.name,
                expected,
                arguments.len(),
                span,
            ));
        }
        let shared = arguments.iter().map(|argument| argument.ty).fold(Scalar::I32, common);
        let (at, ty) = function.types(shared, self.program.real);
        let (name, operation) = (format!("{prefix}{}", function.name), function.operation);
        Some(Expr { kind: ExprKind::Math { name, operation, at, arguments }, ty, span })
    }

    /// The C++ compiler picks the overload in the end. All that matters here is the result's type.
    fn extern_call(
        &mut self,
        name: String,
        overloads: &[Overload],
        arguments: Vec<Expr>,
        span: Span,
    ) -> Option<Expr> {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let fitting = overloads.iter().filter(|one| one.takes(types.len()));
        if fitting.clone().next().is_none() {
            let expected = count(overloads[0].parameters.len(), "argument");
            let error = wrong_count(&name, expected, types.len(), span);
            return self.findings.refuse(error.related(overloads[0].span, "declared here"));
        }
        let costs: Vec<_> =
            fitting.filter_map(|one| Some((one.cost(&types)?, one.result_for(&types)))).collect();
        let least = costs.iter().map(|&(cost, _)| cost).min();
        let mut results = costs.iter().filter(|&&(cost, _)| Some(cost) == least).map(|&(_, ty)| ty);
        let first = results.next().flatten();
        let Some(ty) = first.filter(|_| results.all(|other| other == first)) else {
            let message = format!("cannot tell what `{name}` takes and returns here");
            let error = Diagnostic::error(Code::UnsupportedFunction, span, message)
                .related(overloads[0].span, "declared here")
                .help("it must take and return `bool`, `int` or `double` by value, and say so");
            return self.findings.refuse(error);
        };
        self.draft.has_effects = true;
        Some(Expr { kind: ExprKind::Extern { name, arguments }, ty, span })
    }
}

/// Gives nothing for a tie, and the first if none fits, so that the call says what is wrong.
fn best_function<'a>(rivals: &'a [Symbol], types: &[Scalar], real: Scalar) -> Option<&'a Symbol> {
    let (mut own, mut library) = (Vec::new(), Vec::new());
    for rival in rivals {
        match rival {
            Symbol::Functions(_, overloads) => {
                let fitting = overloads.iter().filter(|one| one.takes(types.len()));
                own.extend(
                    fitting.filter_map(|one| one.cost(types)).min().map(|cost| (cost, rival)),
                );
            }
            Symbol::Math(function, _) if function.arity() == types.len() => {
                let shared = types.iter().copied().fold(Scalar::I32, common);
                library.push(((function.operation, function.types(shared, real)), rival));
            }
            _ => {}
        }
    }
    own.sort_by_key(|&(cost, _)| cost);
    match (&own[..], &library[..]) {
        ([], []) => rivals.first(),
        ([], [(meaning, first), rest @ ..]) => {
            rest.iter().all(|it| it.0 == *meaning).then_some(*first)
        }
        ([(first, _), (second, _), ..], _) if first == second => None,
        // Only an exact match is sure to beat the library's templates.
        ([(cost, best), ..], _) => (*cost == 0 || library.is_empty()).then_some(*best),
    }
}

impl Overload {
    fn takes(&self, arguments: usize) -> bool {
        (self.required..=self.parameters.len()).contains(&arguments)
    }

    /// Orders overloads as C++ does: exact matches, then promotions, then conversions.
    fn cost(&self, arguments: &[Scalar]) -> Option<usize> {
        let costs = self.parameters.iter().zip(arguments).map(|pair| match pair {
            (Passed::Scalar(ty), given) if ty == given => Some(0),
            (Passed::Generic(_), _) => Some(1),
            (Passed::Scalar(Scalar::I32), Scalar::I1) => Some(1 << 8),
            (Passed::Scalar(_), _) => Some(1 << 16),
            (Passed::Unsupported, _) => None,
        });
        costs.sum()
    }

    fn result_for(&self, arguments: &[Scalar]) -> Option<Scalar> {
        match self.result {
            Passed::Scalar(ty) => Some(ty),
            Passed::Generic(_) => {
                let bound =
                    self.parameters.iter().zip(arguments).filter(|pair| *pair.0 == self.result);
                let mut types = bound.map(|pair| *pair.1);
                types.next().filter(|&first| types.all(|other| other == first))
            }
            Passed::Unsupported => None,
        }
    }
}

fn wrong_count(name: &str, expected: String, given: usize, span: Span) -> Diagnostic {
    Diagnostic::error(Code::ArgumentCount, span, format!("`{name}` takes {expected}, not {given}"))
}

fn spell_level(Bound { anchor, offset }: Bound) -> String {
    let name = if anchor == Anchor::End { "k_end" } else { "k_start" };
    match offset {
        0 => name.to_owned(),
        _ => format!("{name} {} {}", if offset < 0 { '-' } else { '+' }, offset.abs()),
    }
}
