//! The argument for each kind of parameter.

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::Axes;

use super::path::Path;
use super::{Checker, Inputs, Place, Value, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{
    Access, Argument, Expr, ExprKind, Function, Kind, Length, Parameter, Role, Variable,
};
use crate::rust::types::Ty;

impl Checker<'_, '_> {
    /// One for each variable of the parameter.
    pub(super) fn arguments(
        &mut self,
        callee: &Function,
        parameter: &Parameter,
        float: Option<Ty>,
        given: &syn::Expr,
    ) -> Checked<Vec<Argument>> {
        let first = &callee.variables[parameter.variables[0]];
        let (ty, referent) = (first.ty.instantiate(float), without_reference(given));
        let shape = parameter.shape.as_ref().map(|shape| shape.instantiate(float));
        let argument = match (&first.kind, shape) {
            (Kind::Borrowed, Some(shape)) => return self.borrowed(&shape, given),
            (_, Some(Shape::Plain(..))) if first.is_static => {
                self.level(given).map(Argument::Level)
            }
            (_, Some(shape)) => {
                let (path, inputs) = self.traced(|this| this.path(referent))?;
                let found = self.shape_of(&path, referent)?;
                self.unify_shapes(&shape, &found, given)?;
                let leaves = path.leaves().into_iter().zip(&parameter.variables);
                let arguments = leaves.map(|(leaf, &id)| match &callee.variables[id] {
                    Variable { is_member: true, is_used: false, .. } => Ok(Argument::Unused),
                    variable => self.by_value(callee.role, variable, leaf, &inputs, referent),
                });
                return arguments.collect();
            }
            (Kind::Field(Axes::NONE), _) => self.table(callee.role, first, ty, referent),
            (&Kind::Field(axes), _) => {
                let place = Place { is_point: true, ..self.place };
                self.scoped(place, |this| match first.dims.is_empty() {
                    true => this.scalar_field(first, axes, ty, referent),
                    false => this.field_with_data(first, axes, ty, referent),
                })
            }
            (Kind::Offset, _) => self.shift(given).map(Argument::Offset),
            _ => match self.axis(given)? {
                Some(unit) => {
                    Ok(Argument::Offset(vec![(unit, Expr::int(1, self.report.span(given)))]))
                }
                None => self.report.refuse(
                    Code::TypeMismatch,
                    given,
                    "expected `i`, `j`, `k` or an `Axis`",
                ),
            },
        };
        argument.map(|argument| vec![argument])
    }

    /// `inputs` are those of the path itself: of its indices, or of its value if it is not stored.
    fn by_value(
        &mut self,
        role: Role,
        parameter: &Variable,
        leaf: Path,
        inputs: &Inputs,
        given: &syn::Expr,
    ) -> Checked<Argument> {
        // A member of a parameter is passed on as it is, or a large struct would be copied whole.
        let is_passed_on = matches!(&leaf, Path::Variable(access)
            if access.is_whole()
                && self.variables[access.variable].kind == Kind::Scalar
                && self.variables[access.variable].is_member);
        let (Value { shape, mut parts }, own) = self.traced(|this| this.load(leaf, given))?;
        if parameter.is_static {
            return self.member_level(parts.remove(0)).map(Argument::Level);
        }
        let is_uniform =
            role == Role::Procedure && (is_passed_on || (inputs.is_uniform && own.is_uniform));
        if is_uniform && parameter.is_shifted {
            self.mark_all_shifted(inputs, parts[0].span)?;
            self.mark_all_shifted(&own, parts[0].span)?;
        }
        Ok(Argument::Values { lengths: shape.leaves()[0].lengths.to_vec(), parts, is_uniform })
    }

    fn borrowed(&mut self, shape: &Shape, given: &syn::Expr) -> Checked<Vec<Argument>> {
        let is_lent = matches!(bare(given), syn::Expr::Reference(it) if it.mutability.is_some());
        let referent = without_reference(given);
        let (found, accesses) = self.target(referent)?;
        let is_reference = name_of(given).is_some()
            && accesses.iter().all(|it| self.variables[it.variable].kind == Kind::Borrowed);
        if !is_lent && !is_reference {
            let (message, help) = ("the function assigns this argument", "write `&mut` before it");
            return self.report.refuse_with_help(Code::TypeMismatch, given, message, help);
        }
        self.unify_shapes(shape, &found, referent)?;
        let mut accesses = accesses.into_iter();
        let leaves = shape.leaves().into_iter().map(|leaf| leaf.lengths.iter().product());
        Ok(leaves
            .map(|count| Argument::Borrowed(accesses.by_ref().take(count).collect()))
            .collect())
    }

    /// A table, or the elements of any array.
    fn table(
        &mut self,
        role: Role,
        parameter: &Variable,
        ty: Ty,
        given: &syn::Expr,
    ) -> Checked<Argument> {
        let (path, inputs) = self.traced(|this| this.path(given))?;
        if let Path::Variable(access) = &path
            && access.is_whole()
            && let Variable { kind: Kind::Field(Axes::NONE), ty: own, dims, .. } =
                self.variables[access.variable].clone()
        {
            self.require_dims(parameter, ty, (own, &dims), given)?;
            self.variables[access.variable].is_indexed |= parameter.is_indexed;
            self.scoped(Place { is_point: true, ..self.place }, |this| {
                this.note_use(access, given)
            })?;
            if parameter.is_shifted {
                let span = self.report.span(given);
                self.mark_shifted(access.variable, span)?;
            }
            return Ok(Argument::Whole(access.variable, Vec::new()));
        }
        let Shape::Plain(own, lengths) = self.shape_of(&path, given)? else {
            return self.report.refuse(Code::TypeMismatch, given, "expected a table or an array");
        };
        let dims: Vec<_> = lengths.into_iter().map(Some).collect();
        self.require_dims(parameter, ty, (own, &dims), given)?;
        self.by_value(role, parameter, path, &inputs, given)
    }

    fn field_with_data(
        &mut self,
        parameter: &Variable,
        axes: Axes,
        ty: Ty,
        given: &syn::Expr,
    ) -> Checked<Argument> {
        let access = match self.path(given)? {
            Path::Variable(access)
                if access.is_whole()
                    && self.has_points(access.variable)
                    && matches!(self.variables[access.variable].kind, Kind::Field(_)) =>
            {
                access
            }
            _ => {
                let message = "expected a whole field with data dimensions";
                let help = "a function takes the elements of one point as an array, `[f64; 3]`";
                return self.report.refuse_with_help(Code::TypeMismatch, given, message, help);
            }
        };
        let Variable { ty: own, dims, .. } = self.variables[access.variable].clone();
        self.require_dims(parameter, ty, (own, &dims), given)?;
        self.note_use(&access, given)?;
        self.require_field(parameter, axes, &access, given)?;
        Ok(Argument::Whole(access.variable, access.shift))
    }

    /// A length that the parameter leaves open may be any.
    fn require_dims(
        &mut self,
        parameter: &Variable,
        ty: Ty,
        (own, dims): (Ty, &[Length]),
        given: &syn::Expr,
    ) -> Checked {
        let fits = |(wanted, found): (&Length, &Length)| wanted.is_none() || wanted == found;
        if parameter.dims.len() == dims.len() && parameter.dims.iter().zip(dims).all(fits) {
            return self.unify(ty, own, given);
        }
        let spell = |ty, dims: &[Length]| {
            let element = self.types.spell(ty, self.generic.as_deref().unwrap_or("T"));
            dims.iter().rev().fold(element, |inner, length| match length {
                Some(length) => format!("[{inner}; {length}]"),
                None => format!("[{inner}]"),
            })
        };
        let message =
            format!("expected `{}`, found `{}`", spell(ty, &parameter.dims), spell(own, dims));
        self.report.refuse(Code::TypeMismatch, given, message)
    }

    fn scalar_field(
        &mut self,
        parameter: &Variable,
        axes: Axes,
        ty: Ty,
        given: &syn::Expr,
    ) -> Checked<Argument> {
        let (path, inputs) = self.traced(|this| this.path(given))?;
        let (Value { shape, mut parts }, own) = self.traced(|this| this.load(path, given))?;
        self.unify_shapes(&Shape::scalar(ty), &shape, given)?;
        let value = parts.remove(0);
        if parameter.is_shifted {
            self.mark_all_shifted(&inputs, value.span)?;
            self.mark_all_shifted(&own, value.span)?;
        }
        match &value.kind {
            ExprKind::Read(access) if access.is_whole() => {
                self.require_field(parameter, axes, access, given)?;
            }
            ExprKind::Read(access)
                if inputs.is_uniform
                    && access.level.is_none()
                    && self.has_points(access.variable) =>
            {
                self.require_field(parameter, axes, access, given)?;
                return Ok(Argument::Element((**access).clone()));
            }
            ExprKind::Read(_) if parameter.is_mutable => {
                let message =
                    "expected a field, or an element of one that is the same at every point";
                let help = "let the function take `&mut f64`";
                return self.report.refuse_with_help(Code::ReadOnly, given, message, help);
            }
            _ if parameter.is_mutable => {
                let message = "expected a field that can be written";
                return self.report.refuse(Code::ReadOnly, given, message);
            }
            _ => {}
        }
        Ok(Argument::Field(value))
    }

    /// Checks a variable that is passed by name.
    fn require_field(
        &mut self,
        parameter: &Variable,
        axes: Axes,
        access: &Access,
        given: &syn::Expr,
    ) -> Checked {
        if parameter.is_mutable {
            self.writable_at(access, given)?;
        }
        match self.variables[access.variable].kind {
            // A field that lacks an axis is constant along it, so it can stand in for one that has it.
            Kind::Field(own) if own.union(axes) != axes => {
                let message = format!("expected a field over {axes}, found one over {own}");
                self.report.refuse(Code::TypeMismatch, given, message)
            }
            Kind::Uniform if parameter.is_mutable => {
                self.report.refuse(Code::TypeMismatch, given, "expected a field, found a scalar")
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn without_reference(given: &syn::Expr) -> &syn::Expr {
    match bare(given) {
        syn::Expr::Reference(reference) => &reference.expr,
        _ => given,
    }
}
