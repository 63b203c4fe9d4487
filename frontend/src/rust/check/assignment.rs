//! Assignments, and what can be their target.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Axes;
use foehn_middle::scalar::Prim;
use quote::ToTokens;

use super::path::Path;
use super::{Binding, Checker, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Access, Expr, Kind, Reach, StatementKind, VariableId};

impl Checker<'_, '_> {
    pub(super) fn assignment(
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
        let (shape, accesses) = self.target(target)?;
        let values = match (compound, shape.as_scalar()) {
            (Some(binary), Some(ty)) => {
                let old = Expr::read(accesses[0].clone(), ty, self.report.span(target));
                vec![self.binary(binary, old)?]
            }
            (Some(binary), None) => {
                let (op, found) = (binary.op.to_token_stream(), self.describe_shape(&shape));
                let message = format!("`{op}` does not apply to {found}");
                let help = "apply it to one scalar at a time, in a loop if there are many";
                return self.report.refuse_with_help(Code::TypeMismatch, target, message, help);
            }
            (None, _) => {
                let found = self.whole_value(value)?;
                self.unify_shapes(&shape, &found.shape, value)?;
                found.parts
            }
        };
        Ok(StatementKind::Assign(accesses, values))
    }

    /// The scalars that are written, which in `(a, b) = ...` may be those of several variables.
    pub(super) fn target(&mut self, target: &syn::Expr) -> Checked<(Shape, Vec<Access>)> {
        if let syn::Expr::Tuple(tuple) = bare(target) {
            let members = tuple.elems.iter().map(|member| self.target(member));
            let (shapes, accesses): (Vec<_>, Vec<_>) = members.collect::<Checked<_>>()?;
            return Ok((self.within_limits(Shape::tuple(shapes), tuple)?, accesses.concat()));
        }
        let path = self.path(target)?;
        let (shape, accesses) =
            (self.shape_of(&path, target)?, self.accesses(path.clone(), target)?);
        for leaf in path.leaves() {
            if let Path::Variable(access) = leaf {
                self.writable_at(&access, target)?;
            }
        }
        Ok((shape, accesses))
    }

    pub(super) fn writable_at(&mut self, access: &Access, node: &dyn ToTokens) -> Checked {
        self.writable(access.variable, node)?;
        let (message, help) = match (&self.variables[access.variable].kind, &access.level) {
            (_, Some((Reach::Interior, _))) => {
                let (message, help) = ("`.at` only reads", "write to `f[k_start + level]`");
                return self.report.refuse_with_help(Code::ReadOnly, node, message, help);
            }
            (Kind::Field(_), _) => return Ok(()),
            _ if !access.is_moved() => return Ok(()),
            _ => ("only a field is written at an offset", "write this point, or declare a `Field`"),
        };
        self.report.refuse_with_help(Code::WriteAtOffset, node, message, help)
    }

    fn writable(&mut self, id: VariableId, node: &dyn ToTokens) -> Checked {
        let (variable, span) = (&self.variables[id], self.report.span(node));
        let (message, help) = match variable.kind {
            Kind::Field(Axes::NONE) => (
                "is a table, which can only be read",
                "for values of each point's own, use a `let mut` array or a `&mut Field<[f64]>`",
            ),
            Kind::Field(_) if !variable.is_mutable => (
                "is a field that can only be read",
                "declare a parameter as `&mut Field<_>`, or a temporary with `let mut`",
            ),
            Kind::Scalar | Kind::Counter { .. } => ("cannot be assigned", "copy it with `let mut`"),
            _ if !variable.is_mutable => ("is not mutable", "declare it with `let mut`"),
            Kind::Uniform if self.place.is_point => (
                "has one value for all points, so a sweep cannot assign it",
                "declare it in the sweep, or as a `Field`, `Sum`, `Min` or `Max`",
            ),
            _ if self.place.in_expression.is_some_and(|first| id < first) => (
                "is declared outside this expression, which cannot assign it",
                "assign it in a statement of its own",
            ),
            _ => {
                self.writes.push((id, span));
                return Ok(());
            }
        };
        let diagnostic =
            Diagnostic::error(Code::ReadOnly, span, format!("`{}` {message}", variable.name));
        self.report.add(diagnostic.related(variable.span, "declared here").help(help))
    }

    pub(super) fn reduction(&mut self, name: &syn::Expr) -> Checked<VariableId> {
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
}
