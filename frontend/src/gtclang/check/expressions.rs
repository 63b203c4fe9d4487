//! Types expressions as C++ does, with `bool`, `int` and one floating-point type.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Axis;
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;

use super::{Checker, Layer, Meaning};
use crate::gtclang::symbols::{Symbol, TypeKind};
use crate::gtclang::syntax::{self, Binary, Literal, Path, Unary};
use crate::gtclang::tree::*;

/// The usual arithmetic conversions.
pub(super) fn common(left: Scalar, right: Scalar) -> Scalar {
    left.max(right).max(Scalar::I32)
}

impl Checker<'_> {
    /// `what` completes "... must be a constant".
    pub(super) fn constant(&mut self, expr: &syntax::Expr, what: &str) -> Option<Constant> {
        self.constant_from(what, None, |checker| checker.expr(expr))
    }

    pub(super) fn constant_from(
        &mut self,
        what: &str,
        help: Option<&str>,
        check: impl FnOnce(&mut Self) -> Option<Expr>,
    ) -> Option<Constant> {
        let outer = std::mem::replace(&mut self.draft.wants_constant, true);
        let checked = check(self);
        self.draft.wants_constant = outer;
        checked?
            .evaluate(&self.draft.variables)
            .map_or_else(|span| self.findings.refuse(not_constant(what, help, span)), Some)
    }

    pub(super) fn expr(&mut self, expr: &syntax::Expr) -> Option<Expr> {
        let span = expr.span;
        let (kind, ty) = match &expr.kind {
            syntax::ExprKind::Literal(literal) => {
                let constant = self.literal(literal, span)?;
                (ExprKind::Constant(constant), constant.ty())
            }
            syntax::ExprKind::Name(path) => return self.name(path, span),
            syntax::ExprKind::Axis(_) | syntax::ExprKind::Level(_) => {
                return self.findings.error(Code::TypeMismatch, span, "expected a value");
            }
            syntax::ExprKind::Unary(operator, operand) => {
                let operand = self.expr(operand)?;
                if *operator == Unary::Complement {
                    self.require_integers("~", operand.ty, span)?;
                }
                let ty = if *operator == Unary::Not {
                    Scalar::I1
                } else {
                    common(operand.ty, operand.ty)
                };
                (ExprKind::Unary(*operator, Box::new(operand)), ty)
            }
            syntax::ExprKind::Chain(first, rest) => return self.chain(first, rest),
            syntax::ExprKind::Conditional(parts) => {
                let parts: [Expr; 3] = self.each(&**parts, Self::expr)?.try_into().ok()?;
                let ty = parts[1].ty.max(parts[2].ty);
                (ExprKind::Conditional(Box::new(parts)), ty)
            }
            syntax::ExprKind::Assign { operator, target, value } => {
                if let syntax::ExprKind::Assign { operator: None, .. } = value.kind {
                    let error = Diagnostic::error(
                        Code::InvalidAssignment,
                        span,
                        "assignments cannot be chained",
                    );
                    return self.findings.refuse(error.help("write one statement for each"));
                }
                let (target, value) = (self.target(target), self.expr(value));
                return self.assign(target?, *operator, value?, false, span);
            }
            syntax::ExprKind::Step { operator, is_postfix, target } => {
                let target = self.target(target)?;
                if let (Place::Field(..), _) | (_, Scalar::I1) = target {
                    let message = "`++` and `--` apply only to numeric locals";
                    return self.findings.error(Code::InvalidAssignment, span, message);
                }
                let one = ExprKind::Constant(Constant::int(Scalar::I32, 1));
                let one = Expr { kind: one, ty: Scalar::I32, span };
                return self.assign(target, Some(*operator), one, *is_postfix, span);
            }
            syntax::ExprKind::Cast(ty, operand) => {
                let TypeKind::Scalar(scalar) = self.resolve_type(ty)? else {
                    return self.findings.error(
                        Code::InvalidType,
                        ty.span,
                        "a cast is to `bool`, `int` or `double`",
                    );
                };
                (ExprKind::Cast(Box::new(self.expr(operand)?)), scalar)
            }
            syntax::ExprKind::Apply { callee, is_subscript, arguments } => {
                return self.application(callee, *is_subscript, arguments, span);
            }
        };
        Some(Expr { kind, ty, span })
    }

    fn literal(&mut self, literal: &Literal, span: Span) -> Option<Constant> {
        Some(match (literal, self.program.real) {
            (&Literal::Bool(value), _) => Constant::bool(value),
            (&Literal::Int(value), _) => Constant::int(Scalar::I32, value.into()),
            (&Literal::Real { double, single }, Scalar::F32)
                if double.is_finite() && !single.is_finite() =>
            {
                let message = "this number is too large for single precision";
                return self.findings.error(Code::InvalidLiteral, span, message);
            }
            (&Literal::Real { single, .. }, Scalar::F32) => {
                Constant::float(Scalar::F32, single.into())
            }
            (&Literal::Real { double, .. }, real) => Constant::float(real, double),
            (Literal::String(_), _) => {
                return self.findings.error(
                    Code::TypeMismatch,
                    span,
                    "a stencil cannot use a string",
                );
            }
        })
    }

    fn name(&mut self, path: &Path, span: Span) -> Option<Expr> {
        let (place, ty) = match self.resolve(path)? {
            Meaning::Variable(id, VariableKind::Field { .. }) => return self.field(id, &[], span),
            Meaning::Variable(id, VariableKind::Local(Local { ty, length: None, .. })) => {
                (Place::Local(id), ty)
            }
            Meaning::Global(id) => match self.program.globals[id].value {
                GlobalValue::Scalar(value) => (Place::Global(id), value.ty()),
                GlobalValue::String(_) => {
                    return self.findings.error(
                        Code::TypeMismatch,
                        span,
                        "a stencil cannot use a string",
                    );
                }
            },
            Meaning::Symbol(Symbol::Variable(value, declared)) => {
                return self.outer_value(path, value, declared);
            }
            other => {
                let message = format!("`{path}` is {}, not a value", other.describe());
                return self.findings.error(Code::TypeMismatch, span, message);
            }
        };
        Some(Expr { kind: ExprKind::Read(place), ty, span })
    }

    fn outer_value(
        &mut self,
        path: &Path,
        value: Option<Constant>,
        declared: Span,
    ) -> Option<Expr> {
        let span = path.span;
        let error = match (self.draft.wants_constant, value) {
            (true, Some(value)) => {
                return Some(Expr { kind: ExprKind::Constant(value), ty: value.ty(), span });
            }
            (true, None) => Diagnostic::error(
                Code::NotConstant,
                span,
                format!("`{path}` is not a constant"),
            )
            .help("it must be `const` or `constexpr`, and made of numbers and other constants"),
            (false, _) => {
                let message =
                    format!("`{path}` is a variable at file scope, which a stencil cannot use");
                Diagnostic::error(Code::FileScopeVariable, span, message)
                    .help("move it into `globals`, or make it a macro")
            }
        };
        self.findings.refuse(error.related(declared, "declared here"))
    }

    fn field(&mut self, id: VariableId, indices: &[syntax::Expr], span: Span) -> Option<Expr> {
        if self.draft.layer == Layer::Control && !self.draft.wants_constant {
            let message =
                format!("the field `{}` is used outside a region", self.variable(id).name);
            let error = Diagnostic::error(Code::FieldOutsideRegion, span, message);
            return self
                .findings
                .refuse(error.help("put this inside `vertical_region(k_start, k_end)`"));
        }
        let place = Place::Field(id, self.shifts(id, indices, span)?);
        Some(Expr { kind: ExprKind::Read(place), ty: self.program.real, span })
    }

    fn application(
        &mut self,
        callee: &Path,
        is_subscript: bool,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<Expr> {
        match (self.resolve(callee)?, is_subscript, arguments) {
            (Meaning::Variable(_, VariableKind::Field { .. }), _, []) => {
                self.findings.error(Code::InvalidIndex, span, "expected one to three indices")
            }
            (Meaning::Variable(id, VariableKind::Field { .. }), ..) => {
                self.field(id, arguments, span)
            }
            (
                Meaning::Variable(id, VariableKind::Local(Local { ty, length: Some(length), .. })),
                true,
                [index],
            ) => {
                let place = Place::Element(id, Box::new(self.element_index(index, length)?));
                Some(Expr { kind: ExprKind::Read(place), ty, span })
            }
            (Meaning::Symbol(Symbol::Routine(id)), false, _) => {
                let call = self.function_call(id, arguments, span)?;
                Some(Expr { kind: ExprKind::Call(call), ty: self.program.real, span })
            }
            (Meaning::Symbol(function), false, _) if function.is_function() => {
                self.cpp_call(callee, function.rivals(), arguments, span)
            }
            (other, ..) => {
                let done = if is_subscript { "indexed like this" } else { "called" };
                let message = format!("`{callee}` is {}, and cannot be {done}", other.describe());
                self.findings.error(Code::TypeMismatch, span, message)
            }
        }
    }

    fn element_index(&mut self, index: &syntax::Expr, length: usize) -> Option<Expr> {
        // A constant from file scope is as good here as in an offset.
        let index = match index.kind {
            syntax::ExprKind::Name(ref path) => match self.lookup(path) {
                Some(Meaning::Symbol(Symbol::Variable(Some(value), _))) => {
                    Expr { kind: ExprKind::Constant(value), ty: value.ty(), span: index.span }
                }
                _ => self.expr(index)?,
            },
            _ => self.expr(index)?,
        };
        let message = match index.evaluate(&self.draft.variables).map(Constant::as_i64) {
            _ if index.ty.is_float() => "the index of an array is an integer".into(),
            Ok(at) if !(0..length as i64).contains(&at) => {
                format!("index {at} is outside an array of length {length}")
            }
            _ => return Some(index),
        };
        self.findings.error(Code::InvalidIndex, index.span, message)
    }

    pub(super) fn chain(
        &mut self,
        first: &syntax::Expr,
        rest: &[(Binary, syntax::Expr)],
    ) -> Option<Expr> {
        let (first, operands) =
            (self.expr(first), self.each(rest, |checker, step| checker.expr(&step.1)));
        let first = first?;
        let (mut ty, mut span, mut steps) = (first.ty, first.span, Vec::new());
        for (&(operator, _), operand) in rest.iter().zip(operands?) {
            span = span.to(operand.span);
            let at = match operator {
                Binary::And | Binary::Or => Scalar::I1,
                Binary::Comma => operand.ty,
                Binary::Prim(prim) => self.operand_type(prim, ty, operand.ty, span)?,
            };
            let step = Step { operator, at, operand };
            ty = step.result();
            steps.push(step);
        }
        Some(Expr { kind: ExprKind::Chain(Box::new(first), steps), ty, span })
    }

    fn operand_type(
        &mut self,
        prim: Prim,
        left: Scalar,
        right: Scalar,
        span: Span,
    ) -> Option<Scalar> {
        let at = common(left, right);
        if let Prim::Rem | Prim::And | Prim::Or | Prim::Xor | Prim::Shl | Prim::Shr = prim {
            self.require_integers(Binary::Prim(prim).symbol(), at, span)?;
        }
        Some(at)
    }

    fn require_integers(&mut self, symbol: &str, ty: Scalar, span: Span) -> Option<()> {
        if !ty.is_float() {
            return Some(());
        }
        let error =
            Diagnostic::error(Code::TypeMismatch, span, format!("`{symbol}` takes only integers"));
        self.findings.refuse(if symbol == "%" { error.help("use `math::fmod`") } else { error })
    }

    fn target(&mut self, target: &syntax::Expr) -> Option<(Place, Scalar)> {
        let Expr { kind: ExprKind::Read(place), ty, span } = self.expr(target)? else {
            let message = "only a field, a local or a global can be assigned";
            return self.findings.error(Code::InvalidAssignment, target.span, message);
        };
        let in_control = self.draft.layer == Layer::Control;
        let (name, declared, is_const, is_uniform) = match place {
            Place::Field(_, ref shifts) => {
                self.draft.has_effects = true;
                return self.writable(shifts, span).map(|()| (place, ty));
            }
            Place::Local(id) | Place::Element(id, _) => {
                let Variable { name, span, kind: VariableKind::Local(local) } = self.variable(id)
                else {
                    unreachable!("the place is a local");
                };
                (name, *span, local.is_const, local.is_uniform)
            }
            Place::Global(id) => {
                let global = &self.program.globals[id];
                (&global.name, global.span, global.is_const, true)
            }
        };
        let message = match (is_const, is_uniform && !in_control) {
            (true, _) => format!("`{name}` is `const`"),
            (_, true) => {
                format!("`{name}` has one value for all points, so only `Do` itself can assign it")
            }
            _ => return Some((place, ty)),
        };
        let error = Diagnostic::error(Code::InvalidAssignment, span, message);
        self.findings.refuse(error.related(declared, "declared here"))
    }

    /// What a parameter adds to the offset is checked once calls are inlined.
    fn writable(&mut self, shifts: &[Shift], span: Span) -> Option<()> {
        let is_known = shifts.iter().all(|shift| matches!(shift.along, Along::Axis(_)));
        if !is_known || super::indices::distance_along(Axis::K, shifts) == 0 {
            return Some(());
        }
        let error = Diagnostic::error(
            Code::VerticalWrite,
            span,
            "a field cannot be written at a vertical offset",
        );
        self.findings.refuse(error.help("move the region, and read at the opposite offset"))
    }

    fn assign(
        &mut self,
        (place, ty): (Place, Scalar),
        operator: Option<Prim>,
        value: Expr,
        is_postfix: bool,
        span: Span,
    ) -> Option<Expr> {
        let operator = match operator {
            Some(prim) => Some((prim, self.operand_type(prim, ty, value.ty, span)?)),
            None => None,
        };
        Some(Expr {
            kind: ExprKind::Assign { place, operator, value: Box::new(value), is_postfix },
            ty,
            span,
        })
    }
}

pub(super) fn not_constant(what: &str, help: Option<&str>, span: Span) -> Diagnostic {
    let error = Diagnostic::error(Code::NotConstant, span, format!("{what} must be a constant"));
    help.into_iter().fold(error, Diagnostic::help)
}
