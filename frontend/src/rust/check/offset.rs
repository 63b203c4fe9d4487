//! Offsets such as `[i + 1, d - 2]`, and bounds such as `k_end - 1`.

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::Axis;
use foehn_middle::scalar::{Prim, Scalar};
use foehn_middle::stencil::Context;

use super::{Binding, Checker, Place, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::tree::{Base, Expr, Kind, Level, Shift, Unit, VariableId};
use crate::rust::types::Ty;

const AT: &str = "read a computed or absolute level with `f.at(level)`";

impl Checker<'_, '_> {
    /// An index into `field`, or the argument for an `Offset`.
    pub(super) fn shift(&mut self, index: &syn::Expr, field: Option<VariableId>) -> Checked<Shift> {
        let parts = match bare(index) {
            syn::Expr::Array(list) => list.elems.iter().collect(),
            part => vec![part],
        };
        let mut shift = Shift::new();
        for part in parts {
            let (unit, factor) = self.step(part)?;
            let is_zero = factor.evaluate(&|_| Scalar::I32, &|_| None).is_ok_and(|n| !n.is_true());
            if let (Unit::Along(axis), Some(field)) = (unit, field.map(|id| &self.variables[id]))
                && let Kind::Field(axes) = field.kind
                && !axes.has(axis)
                && !is_zero
            {
                let message = format!("`{}` has no {axis} axis", field.name);
                return self.report.refuse(Code::MissingAxis, part, message);
            }
            shift.extend((!is_zero).then_some((unit, factor)));
        }
        Ok(shift)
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
        let span = self.report.span(whole);
        terms.iter().try_fold(Expr::int(0, span), |sum, &(prim, term)| {
            let term = self.expect(term, Ty::I32)?;
            self.require_static(&term, what, help)?;
            Ok(Expr::prim(prim, vec![sum, term], Ty::I32, span))
        })
    }

    /// The first and the last index of a range, unless it is `..`.
    pub(super) fn bounds(
        &mut self,
        axis: Axis,
        range: &syn::ExprRange,
    ) -> Checked<Option<[Level; 2]>> {
        let span = self.report.span(range);
        let edge = |base| Level { base, distance: Expr::int(0, span) };
        let first = range.start.as_ref().map(|first| self.level(axis, first)).transpose()?;
        let mut last = range.end.as_ref().map(|last| self.level(axis, last)).transpose()?;
        if let (Some(last), syn::RangeLimits::HalfOpen(_)) = (&mut last, range.limits) {
            let operands = vec![last.distance.clone(), Expr::int(1, span)];
            last.distance = Expr::prim(Prim::Sub, operands, Ty::I32, span);
        }
        Ok((first.is_some() || last.is_some())
            .then(|| [first.unwrap_or(edge(Base::Start)), last.unwrap_or(edge(Base::End))]))
    }

    pub(super) fn level(&mut self, axis: Axis, bound: &syn::Expr) -> Checked<Level> {
        let (head, rest) = split_sum(bound);
        let (mut base, mut terms) = (None, Vec::new());
        for (sign, term) in [(Prim::Add, head)].into_iter().chain(rest) {
            match (base, sign, self.base(axis, term)?) {
                // The first index is 0.
                (_, _, Some(Base::Start)) => {}
                (None, Prim::Add, found @ Some(_)) => base = found,
                _ => terms.push((sign, term)),
            }
        }
        let parameter = if axis == Axis::K { " or an `i32` parameter" } else { "" };
        let help = format!(
            "a bound is a constant added to `{axis}_start`, `{axis}_end`{parameter}; for any \
             other, sweep over `..` and test `{axis}` in an `if`"
        );
        // Checked as if at a point, so that a field is refused for being no constant.
        let distance = self.scoped(Place { is_point: true, ..self.place }, |this| {
            this.distance(&terms, bound, "this part of a bound", &help)
        })?;
        Ok(Level { base: base.unwrap_or(Base::Start), distance })
    }

    /// What a bound along `axis` is counted from, if the term names that.
    fn base(&mut self, axis: Axis, term: &syn::Expr) -> Checked<Option<Base>> {
        Ok(match name_of(term).map(|name| self.lookup(name)).transpose()? {
            Some(Binding::Edge(Context::Start(own))) if own == axis => Some(Base::Start),
            Some(Binding::Edge(Context::End(own))) if own == axis => Some(Base::End),
            Some(Binding::Variable(id))
                if self.variables[id].kind == Kind::Scalar && axis == Axis::K =>
            {
                self.unify(Ty::I32, self.variables[id].ty, term)?;
                self.variables[id].is_static = true;
                Some(Base::Parameter(id))
            }
            _ => None,
        })
    }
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
