//! Reads indices such as `i + 1` and `-o + 2`, and bounds such as `k_end - 1`.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Bound};
use foehn_middle::limits::OFFSET;
use foehn_middle::scalar::{Constant, Prim};
use foehn_middle::source::Span;

use super::expressions::not_constant;
use super::{Checker, Meaning};
use crate::gtclang::symbols::Symbol;
use crate::gtclang::syntax::{Binary, Expr, ExprKind, Level, Unary};
use crate::gtclang::tree::{self, Along, Shift, VariableId, VariableKind};

/// What a distance is counted from.
#[derive(Clone, Copy)]
enum Base {
    Along(Along),
    Level(Level),
}

/// What a distance is for, and what to write instead of one that is no constant.
#[derive(Clone, Copy)]
struct Purpose {
    what: &'static str,
    help: &'static str,
}

const IN_INDEX: Purpose = Purpose {
    what: "an offset",
    help: "to choose an offset at run time, write out the cases: `n == 1 ? f[k + 1] : f[k + 2]`",
};

const IN_BOUND: Purpose = Purpose {
    what: "the distance of a bound from its edge",
    help: "to choose points at run time, cover them all and test a field in an `if`",
};

/// A distance, added to a base or to its negation.
#[derive(Clone, Copy, Default)]
struct Sum {
    base: Option<Base>,
    is_negated: bool,
    distance: i64,
}

impl Sum {
    fn negated(self) -> Sum {
        Sum { is_negated: !self.is_negated, distance: -self.distance, ..self }
    }
}

/// The part of an offset that does not depend on parameters.
pub(super) fn distance_along(axis: Axis, shifts: &[Shift]) -> i32 {
    let along =
        shifts.iter().filter(|shift| matches!(shift.along, Along::Axis(own) if own == axis));
    along.map(|shift| shift.distance).sum()
}

impl Checker<'_> {
    pub(super) fn level(&mut self, expr: &Expr) -> Option<Level> {
        match self.sum(expr, IN_BOUND)? {
            Sum { base: Some(Base::Level(Level { axis, bound })), is_negated: false, distance } => {
                let offset = self.within_limit(distance + i64::from(bound.offset), expr.span)?;
                Some(Level { axis, bound: Bound { offset, ..bound } })
            }
            _ => {
                let error = Diagnostic::error(Code::InvalidLevel, expr.span, "expected a level");
                self.findings.refuse(
                    error.help(
                        "write `k_start`, `k_end` or an `interval`, plus or minus a constant",
                    ),
                )
            }
        }
    }

    pub(super) fn bound(&mut self, expr: &Expr, axis: Axis) -> Option<Bound> {
        let level = self.level(expr)?;
        if level.axis != axis {
            let message = format!("expected a bound along {axis}, found one along {}", level.axis);
            return self.findings.error(Code::InvalidLevel, expr.span, message);
        }
        Some(level.bound)
    }

    pub(super) fn shifts(
        &mut self,
        field: VariableId,
        indices: &[Expr],
        span: Span,
    ) -> Option<Vec<Shift>> {
        if indices.len() > Axis::ALL.len() {
            return self.findings.error(Code::InvalidIndex, span, "expected one to three indices");
        }
        let shifts = indices.iter().map(|index| self.shift(index)).collect::<Option<Vec<_>>>()?;
        if shifts.len() > 1 && shifts.iter().any(|shift| matches!(shift.along, Along::Offset(_))) {
            return self.findings.error(
                Code::InvalidIndex,
                span,
                "an `offset` stands alone in an index",
            );
        }
        self.within_limit(shifts.iter().map(|shift| i64::from(shift.distance).abs()).sum(), span)?;
        let variable = self.variable(field);
        let VariableKind::Field { axes, .. } = variable.kind else { return Some(shifts) };
        match Axis::ALL
            .into_iter()
            .find(|&axis| !axes.has(axis) && distance_along(axis, &shifts) != 0)
        {
            Some(axis) => {
                let message = format!("`{}` has no {axis} axis", variable.name);
                let error = Diagnostic::error(Code::MissingAxis, span, message);
                self.findings.refuse(error.related(variable.span, format!("declared over {axes}")))
            }
            None => Some(shifts),
        }
    }

    fn shift(&mut self, index: &Expr) -> Option<Shift> {
        self.shift_or(index, |_| {
            let error =
                Diagnostic::error(Code::InvalidIndex, index.span, "an index names its axis");
            error.help("write `i`, `j` or `k`, plus or minus a constant")
        })
    }

    pub(super) fn shift_or(
        &mut self,
        expr: &Expr,
        error: impl FnOnce(&Self) -> Diagnostic,
    ) -> Option<Shift> {
        match self.sum(expr, IN_INDEX)? {
            Sum { base: Some(Base::Along(along)), is_negated, distance }
                if !is_negated || matches!(along, Along::Offset(_)) =>
            {
                Some(Shift { along, is_negated, distance: self.within_limit(distance, expr.span)? })
            }
            _ => {
                let error = error(self);
                self.findings.refuse(error)
            }
        }
    }

    fn within_limit(&mut self, distance: i64, span: Span) -> Option<i32> {
        if distance.abs() >= i64::from(OFFSET) {
            return self.findings.error(
                Code::Limit,
                span,
                format!("an offset must be less than {OFFSET}"),
            );
        }
        Some(distance as i32)
    }

    /// `what` completes "... must be a constant".
    pub(super) fn integer(&mut self, expr: &Expr, what: &str) -> Option<i64> {
        let constant = self.constant(expr, what)?;
        self.whole(constant, what, expr.span)
    }

    fn whole(&mut self, constant: Constant, what: &str, span: Span) -> Option<i64> {
        if constant.ty().is_float() {
            return self.findings.error(
                Code::TypeMismatch,
                span,
                format!("{what} must be an integer"),
            );
        }
        Some(constant.as_i64())
    }

    fn base(&self, expr: &Expr) -> Option<Base> {
        match &expr.kind {
            ExprKind::Axis(axis) => Some(Base::Along(Along::Axis(*axis))),
            ExprKind::Level(level) => Some(Base::Level(*level)),
            ExprKind::Name(path) => match self.lookup(path)? {
                Meaning::Axis(axis) => Some(Base::Along(Along::Axis(axis))),
                Meaning::Variable(id, VariableKind::Offset) => Some(Base::Along(Along::Offset(id))),
                Meaning::Variable(id, VariableKind::Direction) => {
                    Some(Base::Along(Along::Direction(id)))
                }
                Meaning::Symbol(Symbol::Level(level)) => Some(Base::Level(level)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether an axis, an offset, a direction or a level is among its terms.
    pub(super) fn has_base(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Unary(_, operand) => self.has_base(operand),
            ExprKind::Chain(first, rest) => {
                self.has_base(first) || rest.iter().any(|step| self.has_base(&step.1))
            }
            _ => self.base(expr).is_some(),
        }
    }

    fn distance(
        &mut self,
        Purpose { what, help }: Purpose,
        span: Span,
        check: impl FnOnce(&mut Self) -> Option<tree::Expr>,
    ) -> Option<Sum> {
        let constant = self.constant_from(what, Some(help), check)?;
        Some(Sum { distance: self.whole(constant, what, span)?, ..Sum::default() })
    }

    fn sum(&mut self, expr: &Expr, purpose: Purpose) -> Option<Sum> {
        if let base @ Some(_) = self.base(expr) {
            return Some(Sum { base, ..Sum::default() });
        }
        let (first, rest) = match &expr.kind {
            ExprKind::Unary(Unary::Plus, operand) => return self.sum(operand, purpose),
            ExprKind::Unary(Unary::Minus, operand) => {
                return self.sum(operand, purpose).map(Sum::negated);
            }
            ExprKind::Chain(first, rest) => (first, rest),
            _ => return self.distance(purpose, expr.span, |checker| checker.expr(expr)),
        };
        // In `2 * n + i - 1`, all up to the last operator that is no `+` or `-` is one constant.
        let is_additive = |operator| matches!(operator, Binary::Prim(Prim::Add | Prim::Sub));
        let (head, terms) = rest
            .split_at(rest.iter().rposition(|step| !is_additive(step.0)).map_or(0, |at| at + 1));
        let mut total = if head.is_empty() {
            self.sum(first, purpose)?
        } else {
            self.distance(purpose, expr.span, |checker| checker.chain(first, head))?
        };
        for (operator, operand) in terms {
            let term = self.sum(operand, purpose)?;
            let term = if *operator == Binary::Prim(Prim::Sub) { term.negated() } else { term };
            if total.base.is_some() && term.base.is_some() {
                return self.findings.refuse(not_constant(purpose.what, None, operand.span));
            }
            let distance = total.distance + term.distance;
            total = Sum { distance, ..if term.base.is_some() { term } else { total } };
        }
        Some(total)
    }
}
