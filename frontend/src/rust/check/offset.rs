//! Offsets such as `[i + 1, d - 2]`, and bounds such as `k_end - 1`.

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::Axis;
use foehn_middle::scalar::{Prim, Scalar};
use foehn_middle::stencil::Context;
use quote::ToTokens;

use super::path::Path;
use super::{Binding, Checker, Place, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::tree::{
    Access, Base, Expr, ExprKind, Kind, Level, Reach, Shift, Unit, Variable, VariableId,
};
use crate::rust::types::Ty;

const AT: &str =
    "only a level can be computed: `f[k + n]`, or `f[k_start + n]` for an absolute one";

enum Move {
    By(Unit, Expr),
    To(Expr),
}

impl Checker<'_, '_> {
    /// Whether a bracket after a field names another point, and not an element of its data.
    pub(super) fn is_offset(&mut self, index: &syn::Expr) -> bool {
        let (head, rest) = split_sum(index);
        let mut terms = [head].into_iter().chain(rest.into_iter().map(|(_, term)| term));
        terms.any(|term| {
            let unit = match bare(term) {
                syn::Expr::Array(_) => return true,
                syn::Expr::Unary(unary) => &unary.expr,
                syn::Expr::Binary(syn::ExprBinary { op: syn::BinOp::Mul(_), right, .. }) => right,
                term => term,
            };
            match name_of(unit).and_then(|name| self.find(name)) {
                Some(Binding::Variable(id)) => {
                    matches!(self.variables[id].kind, Kind::Axis | Kind::Offset)
                }
                found => matches!(found, Some(Binding::Position(_) | Binding::Edge(_))),
            }
        })
    }

    /// The argument for an `Offset`.
    pub(super) fn shift(&mut self, index: &syn::Expr) -> Checked<Shift> {
        let steps = parts(index).into_iter().map(|part| self.step(part));
        steps.filter(|step| !step.as_ref().is_ok_and(|(_, factor)| is_zero(factor))).collect()
    }

    /// Moves an access to the point that an index names.
    pub(super) fn move_to(&mut self, access: &mut Access, index: &syn::Expr) -> Checked {
        let mut has_level = false;
        for part in parts(index) {
            let unit = match self.step_or_level(part)? {
                Move::To(level) => {
                    access.level = Some((Reach::Array, level));
                    Unit::Along(Axis::K)
                }
                Move::By(_, factor) if is_zero(&factor) => continue,
                Move::By(unit, factor) => {
                    access.shift.push((unit, factor));
                    unit
                }
            };
            let Unit::Along(axis) = unit else { continue };
            self.require_axis(access.variable, axis, part)?;
            if axis == Axis::K && std::mem::replace(&mut has_level, true) && access.level.is_some()
            {
                return self.report.refuse(Code::BadOffset, part, "the level is given twice");
            }
        }
        Ok(())
    }

    pub(super) fn require_axis(
        &mut self,
        id: VariableId,
        axis: Axis,
        at: &dyn ToTokens,
    ) -> Checked {
        match &self.variables[id] {
            Variable { name, kind: Kind::Field(axes), .. } if !axes.has(axis) => {
                self.report.refuse(Code::MissingAxis, at, format!("`{name}` has no {axis} axis"))
            }
            _ => Ok(()),
        }
    }

    /// A step, or a computed level: `k_start + n`, `k_end - n`, or `k + n` if `n` is no constant.
    fn step_or_level(&mut self, part: &syn::Expr) -> Checked<Move> {
        let (head, rest) = split_sum(part);
        match name_of(head).and_then(|name| self.find(name)) {
            Some(Binding::Edge(Context::Start(Axis::K) | Context::End(Axis::K))) => {
                self.expect(part, Ty::I32).map(Move::To)
            }
            Some(Binding::Position(Axis::K)) => {
                let distance = self.sum(&rest, part)?;
                if self.can_be_static(&distance) {
                    self.require_static(&distance, "an offset", AT)?;
                    return Ok(Move::By(Unit::Along(Axis::K), distance));
                }
                let (span, operands) = (distance.span, vec![self.expression(head)?, distance]);
                Ok(Move::To(Expr::prim(Prim::Add, operands, Ty::I32, span)))
            }
            _ => self.step(part).map(|(unit, factor)| Move::By(unit, factor)),
        }
    }

    /// `i + 1`, `d - n`, `o`, `-o` or `2 * o`.
    fn step(&mut self, part: &syn::Expr) -> Checked<(Unit, Expr)> {
        let span = self.report.span(part);
        let (head, rest) = split_sum(part);
        if let Some(unit) = self.axis(head)? {
            return Ok((unit, self.distance(&rest, part, "an offset", AT)?));
        }
        let (offset, factor) = match bare(part) {
            syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
                (&**expr, Expr::int(-1, span))
            }
            syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::Mul(_), right, .. }) => {
                let factor = self.expect(left, Ty::I32)?;
                self.require_static(&factor, "an offset", AT)?;
                (&**right, factor)
            }
            part => (part, Expr::int(1, span)),
        };
        match name_of(offset).map(|name| self.lookup(name)).transpose()? {
            Some(Binding::Variable(id)) if self.variables[id].kind == Kind::Offset => {
                Ok((Unit::Parameter(id), factor))
            }
            _ => {
                let message = "expected an offset such as `i + 1` or `[i + 1, k - 1]`";
                self.report.refuse_with_help(Code::BadOffset, part, message, AT)
            }
        }
    }

    /// `i`, `j`, `k` or a parameter of type `Axis`.
    pub(super) fn axis(&mut self, expr: &syn::Expr) -> Checked<Option<Unit>> {
        Ok(match name_of(expr).map(|name| self.lookup(name)).transpose()? {
            Some(Binding::Position(axis)) => Some(Unit::Along(axis)),
            Some(Binding::Variable(id)) if self.variables[id].kind == Kind::Axis => {
                Some(Unit::Parameter(id))
            }
            _ => None,
        })
    }

    fn distance(
        &mut self,
        terms: &[(Prim, &syn::Expr)],
        whole: &syn::Expr,
        what: &str,
        help: &str,
    ) -> Checked<Expr> {
        let distance = self.sum(terms, whole)?;
        self.require_static(&distance, what, help).map(|()| distance)
    }

    fn sum(&mut self, terms: &[(Prim, &syn::Expr)], whole: &syn::Expr) -> Checked<Expr> {
        let span = self.report.span(whole);
        terms.iter().try_fold(Expr::int(0, span), |sum, &(prim, term)| {
            Ok(Expr::prim(prim, vec![sum, self.expect(term, Ty::I32)?], Ty::I32, span))
        })
    }

    /// The first and the last index of a range, unless it is `..`. A bound that each column has
    /// for itself is added to the condition.
    pub(super) fn bounds(
        &mut self,
        axis: Axis,
        range: &syn::ExprRange,
        condition: &mut Option<Expr>,
    ) -> Checked<Option<[Level; 2]>> {
        let span = self.report.span(range);
        let prim = |prim, a, b, ty| Expr::prim(prim, vec![a, b], ty, span);
        let is_open = matches!(range.limits, syn::RangeLimits::HalfOpen(_));
        let mut levels =
            [Base::Start, Base::End].map(|base| Level { base, distance: Expr::int(0, span) });
        for (is_last, written) in [(false, &range.start), (true, &range.end)] {
            let Some(written) = written else { continue };
            let level = &mut levels[usize::from(is_last)];
            let (bound, column) = self.bound(axis, written, axis == Axis::K)?;
            let Some(column) = column else {
                *level = bound;
                if is_last && is_open {
                    level.distance =
                        prim(Prim::Sub, level.distance.clone(), Expr::int(1, span), Ty::I32);
                }
                continue;
            };
            // The sweep covers what the bound would if the field held the interior's own end. So
            // `top + 1..` can read `k - 1` without a halo.
            let (inward, test) = match (is_last, is_open) {
                (false, _) => (Prim::Max, Prim::Ge),
                (true, false) => (Prim::Min, Prim::Le),
                (true, true) => (Prim::Min, Prim::Lt),
            };
            level.distance = prim(inward, bound.distance.clone(), Expr::int(0, span), Ty::I32);
            // The constant is on the side of `k`, where no value of the field can make it wrap.
            let here = Expr { kind: ExprKind::Position(Axis::K), ty: Ty::I32, span };
            let holds =
                prim(test, prim(Prim::Sub, here, bound.distance, Ty::I32), column, Ty::BOOL);
            *condition = Some(match condition.take() {
                Some(other) => prim(Prim::And, other, holds, Ty::BOOL),
                None => holds,
            });
        }
        Ok((range.start.is_some() || range.end.is_some()).then_some(levels))
    }

    /// The argument for a parameter that bounds a sweep.
    pub(super) fn level(&mut self, bound: &syn::Expr) -> Checked<Level> {
        self.bound(Axis::K, bound, false).map(|(level, _)| level)
    }

    /// The same, where the argument is a member of a struct or tuple.
    pub(super) fn member_level(&mut self, member: Expr) -> Checked<Level> {
        if let ExprKind::Read(access) = &member.kind
            && let Some(base) = self.parameter_base(access)
        {
            return Ok(Level { base, distance: Expr::int(0, member.span) });
        }
        let help = "it bounds a sweep, so it must be a constant or come from a parameter";
        self.require_static(&member, "a member of this", help)?;
        Ok(Level { base: Base::Start, distance: member })
    }

    /// Also gives the field that the bound is counted from, if `by_column` allows one.
    fn bound(
        &mut self,
        axis: Axis,
        bound: &syn::Expr,
        by_column: bool,
    ) -> Checked<(Level, Option<Expr>)> {
        let help = match (axis, by_column) {
            (Axis::K, true) => "a bound is a constant added to `k_start`, `k_end`, an `i32` parameter or a `Field<i32, IJ>`".into(),
            (Axis::K, false) => "this parameter bounds a sweep; for a bound that varies, declare it as `&Field<i32, IJ>`".into(),
            _ => format!("a bound is a constant added to `{axis}_start` or `{axis}_end`"),
        } + &format!("; for any other, sweep over `..` and test `{axis}` in an `if`");
        // Checked as if at a point, so that a field is refused for being no constant.
        self.scoped(Place { is_point: true, ..self.place }, |this| {
            let (head, rest) = split_sum(bound);
            let (mut base, mut column, mut terms) = (None, None, Vec::new());
            for (sign, term) in [(Prim::Add, head)].into_iter().chain(rest) {
                let is_free = sign == Prim::Add && base.is_none() && column.is_none();
                match this.base(axis, term)? {
                    // The first index is 0.
                    Some(Base::Start) => {}
                    found @ Some(_) if is_free => base = found,
                    None if is_free && by_column && this.is_plane(term) => {
                        column = Some(this.expect(term, Ty::I32)?);
                    }
                    _ => terms.push((sign, term)),
                }
            }
            let distance = this.distance(&terms, bound, "this part of a bound", &help)?;
            Ok((Level { base: base.unwrap_or(Base::Start), distance }, column))
        })
    }

    /// Whether it names a field that has one value for each column.
    fn is_plane(&self, term: &syn::Expr) -> bool {
        let Some(Binding::Variable(id)) = name_of(term).and_then(|name| self.find(name)) else {
            return false;
        };
        matches!(self.variables[id].kind, Kind::Field(axes) if !axes.has(Axis::K))
    }

    /// What a bound along `axis` is counted from, if the term names that.
    fn base(&mut self, axis: Axis, term: &syn::Expr) -> Checked<Option<Base>> {
        let mut root = bare(term);
        while let syn::Expr::Field(member) = root {
            root = bare(&member.base);
        }
        if name_of(root).is_none() {
            return Ok(None);
        }
        Ok(match self.path(term)? {
            Path::Value(value) => match value.parts.first().map(|it| &it.kind) {
                Some(&ExprKind::Edge(Context::Start(own))) if own == axis => Some(Base::Start),
                Some(&ExprKind::Edge(Context::End(own))) if own == axis => Some(Base::End),
                _ => None,
            },
            Path::Variable(access) if axis == Axis::K => {
                let base = self.parameter_base(&access);
                if base.is_some() {
                    self.unify(Ty::I32, self.variables[access.variable].ty, term)?;
                }
                base
            }
            _ => None,
        })
    }

    fn parameter_base(&mut self, access: &Access) -> Option<Base> {
        let variable = &mut self.variables[access.variable];
        (variable.kind == Kind::Scalar && variable.dims.is_empty()).then(|| {
            (variable.is_static, variable.is_used) = (true, true);
            Base::Parameter(access.variable)
        })
    }
}

/// Splits `[a, b]`.
fn parts(index: &syn::Expr) -> Vec<&syn::Expr> {
    match bare(index) {
        syn::Expr::Array(list) => list.elems.iter().collect(),
        part => vec![part],
    }
}

fn is_zero(factor: &Expr) -> bool {
    factor.evaluate(&|_| Scalar::I32, &|_| None).is_ok_and(|n| !n.is_true())
}

/// Splits `head + a - b`.
fn split_sum(mut head: &syn::Expr) -> (&syn::Expr, Vec<(Prim, &syn::Expr)>) {
    let mut rest = Vec::new();
    while let syn::Expr::Binary(syn::ExprBinary { left, op, right, .. }) = bare(head) {
        match op {
            syn::BinOp::Add(_) => rest.push((Prim::Add, &**right)),
            syn::BinOp::Sub(_) => rest.push((Prim::Sub, &**right)),
            _ => break,
        }
        head = left;
    }
    rest.reverse();
    (head, rest)
}
