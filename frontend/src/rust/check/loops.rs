//! Sweeps, counted loops, `while` and `loop`.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Direction};
use quote::ToTokens;

use super::statement::Body;
use super::{Checker, Place, bare};
use crate::rust::report::Checked;
use crate::rust::tree::{Exits, Kind, Range, StatementKind, Sweep};
use crate::rust::types::Ty;

impl Checker<'_, '_> {
    pub(super) fn each(&mut self, each: &syn::ExprForLoop) -> Checked<StatementKind> {
        self.no_label(&each.label)?;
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
        let mut sweep = Sweep {
            direction: Direction::Forward,
            bounds: Default::default(),
            condition: None,
            body: Vec::new(),
        };
        let (mut previous, first_read) = (None, self.reads.len());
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
            sweep.bounds[axis] = self.bounds(axis, written, &mut sweep.condition)?;
            Ok(())
        });
        let (bounds, first_write) = (self.reads[first_read..].to_vec(), self.writes.len());
        sweep.body = self.block(&each.body, Place { is_point: true, ..Place::default() }, false)?;
        if let Some((id, at)) =
            self.writes[first_write..].iter().find(|it| bounds.contains(&Some(it.0)))
        {
            let message =
                format!("`{}` bounds this sweep, which cannot write it", self.variables[*id].name);
            let help = "copy it to a `Field<i32, IJ>` in a sweep before this one";
            return self.report.add(Diagnostic::error(Code::ReadOnly, *at, message).help(help));
        }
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
            _ => {
                let message = "expected `a..b`, `a..=b` or `(a..=b).rev()`";
                let help = "there are no iterators; go through an array with `0..a.len()`";
                self.report.refuse_with_help(Code::BadRange, range, message, help)
            }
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
        let has_constant_bounds = self.can_be_static(&first) && self.can_be_static(&end);
        let kind = Kind::Counter { has_constant_bounds };
        let (counter, body) = self.scoped(self.place, |this| {
            let counter = match &*each.pat {
                syn::Pat::Wild(_) => this.variable("n".into(), kind, Ty::I32, first.span),
                pattern => {
                    let (name, _) = this.pattern(pattern)?;
                    this.declare(name, kind, Ty::I32, false)?
                }
            };
            Ok((counter, this.loop_body(&each.body)?))
        })?;
        if self.variables[counter].is_static {
            let help = "the counter is used in an offset or exponent, so the loop is unrolled";
            self.require_static(&first, "this bound", help)?;
            self.require_static(&end, "this bound", help)?;
        }
        let range = Box::new(Range { first, end, is_inclusive, direction });
        Ok(StatementKind::For { counter, range, body })
    }

    /// A `while`, or without a condition a `loop`.
    pub(super) fn open_loop(
        &mut self,
        label: &Option<syn::Label>,
        keyword: &dyn ToTokens,
        condition: Option<&syn::Expr>,
        body: &syn::Block,
    ) -> Checked<StatementKind> {
        self.no_label(label)?;
        self.require_point(keyword, "a loop cannot stand")?;
        let (first_read, outer) = (self.reads.len(), self.variables.next_idx());
        let condition = condition.map(|it| self.expect(it, Ty::BOOL)).transpose();
        let (inputs, first_write) = (self.reads[first_read..].to_vec(), self.writes.len());
        let (body, condition) = (self.loop_body(body)?, condition?);
        let Exits { returns, breaks, .. } = Exits::of(&body);
        let changes = |&(id, _): &_| id < outer && inputs.contains(&Some(id));
        if !(returns || breaks || self.writes[first_write..].iter().any(changes)) {
            let help = match condition {
                Some(_) => "its body assigns nothing that its condition reads, and has no `break`",
                None => "leave it with `break` or `return`",
            };
            let message = "once begun, this loop never ends";
            return self.report.refuse_with_help(Code::EndlessLoop, keyword, message, help);
        }
        Ok(StatementKind::While { condition, body })
    }

    fn no_label(&mut self, label: &Option<syn::Label>) -> Checked {
        let Some(label) = label else { return Ok(()) };
        let help = "to leave several loops at once, move them into a function and `return`";
        self.report.refuse_with_help(Code::Unsupported, label, "a loop takes no label", help)
    }

    /// A `let` that other points compute again must find its inputs as they were.
    fn loop_body(&mut self, body: &syn::Block) -> Checked<Body> {
        let (first, first_write) = (self.variables.next_idx(), self.writes.len());
        let body = self.block(body, Place { in_loop: true, ..self.place }, false)?;
        for variable in self.variables[first..].iter().filter(|it| it.is_shifted) {
            if let Kind::Computed { inputs, .. } = &variable.kind
                && let Some((id, at)) =
                    self.writes[first_write..].iter().find(|it| inputs.contains(&it.0))
            {
                let (name, input) = (&variable.name, &self.variables[*id].name);
                let message =
                    format!("other points compute `{name}` from `{input}`, which this loop writes");
                let help = match self.variables[*id].kind {
                    Kind::Field(_) => {
                        "write to another field, or fill a temporary in an earlier loop"
                    }
                    _ => "other points can share only the counter of a `for` loop",
                };
                let diagnostic = Diagnostic::error(Code::Race, *at, message)
                    .related(variable.span, "computed here")
                    .help(help);
                return self.report.add(diagnostic);
            }
        }
        Ok(body)
    }
}
