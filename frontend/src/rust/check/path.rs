//! Names, and the members, offsets and indices that follow them. A path is resolved before it is
//! known whether it will be read, written or passed on.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis};
use proc_macro2::Ident;
use quote::ToTokens;
use syn::ext::IdentExt;

use super::expression::constant;
use super::{Binding, Checker, Value, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Access, Expr, ExprKind, Kind, Length, Reach, VariableId};
use crate::rust::types::{Class, Ty};
use crate::suggest::suggest;

#[derive(Clone)]
pub(super) enum Path {
    Variable(Access),
    /// A tuple or a struct, with a variable for each leaf.
    Group(Shape, Vec<VariableId>),
    /// What is stored nowhere.
    Value(Value),
}

impl Path {
    /// A value of this shape, whose leaves are these variables.
    fn of(shape: Shape, variables: &[VariableId]) -> Path {
        match shape {
            Shape::Plain(..) => Path::Variable(Access::to(variables[0])),
            Shape::Group(..) => Path::Group(shape, variables.to_vec()),
        }
    }

    /// The path of each leaf.
    pub fn leaves(self) -> Vec<Path> {
        match self {
            Path::Variable(_) => vec![self],
            Path::Group(_, ids) => ids.into_iter().map(Access::to).map(Path::Variable).collect(),
            Path::Value(Value { shape, parts }) => {
                let mut parts = parts.into_iter();
                let leaves = shape.leaves().into_iter().map(|leaf| {
                    let shape = Shape::Plain(leaf.ty, leaf.lengths.to_vec());
                    let parts = parts.by_ref().take(shape.scalar_count()).collect();
                    Path::Value(Value { shape, parts })
                });
                leaves.collect()
            }
        }
    }
}

pub(super) fn is_path(expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::Field(_) | syn::Expr::Index(_) => true,
        syn::Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        syn::Expr::MethodCall(call) => call.method == "at",
        expr => name_of(expr).is_some(),
    }
}

impl Checker<'_, '_> {
    pub(super) fn path(&mut self, expr: &syn::Expr) -> Checked<Path> {
        match (bare(expr), name_of(expr)) {
            (_, Some(name)) => self.name(name),
            _ if !is_path(expr) => self.value(expr).map(Path::Value),
            (syn::Expr::Field(node), _) => self.member(node),
            (syn::Expr::Index(node), _) => self.index(node),
            (syn::Expr::MethodCall(node), _) => self.at(node),
            (syn::Expr::Unary(node), _) => self.dereference(node),
            _ => unreachable!("no other expression is a path"),
        }
    }

    fn name(&mut self, name: &Ident) -> Checked<Path> {
        let span = self.report.token(name.span());
        let index = |kind| Path::Value(Expr { kind, ty: Ty::I32, span }.into());
        Ok(match self.lookup(name)? {
            Binding::Variable(id) => Path::Variable(Access::to(id)),
            Binding::Group(shape, variables) => Path::Group(shape, variables),
            Binding::Constant(shape, values) => {
                let parts = values.into_iter().map(|value| constant(value, span)).collect();
                Path::Value(Value { shape, parts })
            }
            Binding::Position(axis) => {
                self.require_point(name, "there is no position")?;
                self.reads.push(None);
                index(ExprKind::Position(axis))
            }
            Binding::Edge(edge) => index(ExprKind::Edge(edge)),
            Binding::Faulty => unreachable!("looking it up has failed"),
        })
    }

    fn dereference(&mut self, node: &syn::ExprUnary) -> Checked<Path> {
        let path = self.path(&node.expr)?;
        let first = match &path {
            Path::Variable(access) => Some(access.variable),
            Path::Group(_, variables) => variables.first().copied(),
            Path::Value(_) => None,
        };
        let message = match first.map(|id| &self.variables[id].kind) {
            Some(Kind::Borrowed | Kind::Scalar | Kind::Field(Axes::NONE)) => return Ok(path),
            Some(Kind::Field(_)) => "a field is read and written without `*`",
            _ => "this is no reference, and is used without `*`",
        };
        self.report.refuse(Code::Unsupported, &node.op, message)
    }

    fn member(&mut self, node: &syn::ExprField) -> Checked<Path> {
        let (base, name) = (self.path(&node.base)?, member_name(&node.member));
        let found = match &base {
            Path::Group(shape, variables) => (shape.member(&name, Shape::leaf_count))
                .map(|(shape, range)| Path::of(shape, &variables[range])),
            Path::Value(Value { shape, parts }) => (shape.member(&name, Shape::scalar_count))
                .map(|(shape, range)| Path::Value(Value { shape, parts: parts[range].to_vec() })),
            Path::Variable(_) => None,
        };
        match found {
            Some(path) => Ok(path),
            None => {
                let shape = self.shape_of(&base, &node.base)?;
                self.no_member(&shape, &node.member)
            }
        }
    }

    pub(super) fn no_member<T>(&mut self, shape: &Shape, member: &syn::Member) -> Checked<T> {
        let name = member_name(member);
        let message = format!("{} has no member `{name}`", self.describe_shape(shape));
        let error = Diagnostic::error(Code::UnknownName, self.report.span(member), message);
        let error = match shape {
            Shape::Group(_, members) => {
                let names = members.iter().map(|it| it.0.as_str());
                suggest(error, &name, names)
            }
            Shape::Plain(..) if matches!(member, syn::Member::Unnamed(_)) => error,
            Shape::Plain(..) => {
                error.help(format!("a method is called with brackets, as in `.{name}()`"))
            }
        };
        self.report.add(error)
    }

    fn index(&mut self, node: &syn::ExprIndex) -> Checked<Path> {
        let mut access = match self.path(&node.expr)? {
            Path::Variable(access) => access,
            Path::Value(Value { shape: Shape::Plain(ty, lengths), parts })
                if !lengths.is_empty() =>
            {
                let (index, span) = (self.element_index(&node.index)?, self.report.span(node));
                let shape = Shape::Plain(ty, lengths[1..].to_vec());
                let stride = shape.scalar_count();
                let part = |first| {
                    let elements = parts[first..].iter().step_by(stride).cloned().collect();
                    let index = Box::new(index.clone());
                    Expr { kind: ExprKind::Element { elements, index }, ty, span }
                };
                return Ok(Path::Value(Value { shape, parts: (0..stride).map(part).collect() }));
            }
            Path::Group(..) | Path::Value(Value { shape: Shape::Group(..), .. }) => {
                let message = "a member of a tuple or struct is taken with `.`, as in `.0`";
                return self.report.refuse(Code::TypeMismatch, &node.index, message);
            }
            Path::Value(_) => return self.not_indexable(node, None),
        };
        let (id, has_data) = (access.variable, !self.dims_left(&access).is_empty());
        let is_first = access.indices.is_empty() && !is_bracketed(&node.expr);
        if is_first && self.has_points(id) && (!has_data || self.is_offset(&node.index)) {
            self.move_to(&mut access, &node.index)?;
        } else if has_data {
            let index = self.element_index(&node.index)?;
            self.indices.push((id, index.clone()));
            access.indices.push(index);
        } else {
            return self.not_indexable(node, Some(id));
        }
        Ok(Path::Variable(access))
    }

    fn not_indexable(&mut self, node: &syn::ExprIndex, id: Option<VariableId>) -> Checked<Path> {
        match id.map(|id| (&self.variables[id], self.has_points(id))) {
            Some((variable, has_points)) if !variable.dims.is_empty() => {
                let (name, rank) = (&variable.name, variable.dims.len());
                let message = format!("`{name}` has only {rank} dimension(s) to index");
                let help = match has_points {
                    true => format!("an offset comes first, as in `{name}[k - 1][m]`"),
                    false => "only a field or a scalar `let` is read at other points".into(),
                };
                self.report.refuse_with_help(Code::TypeMismatch, &node.index, message, help)
            }
            _ if name_of(&node.expr).is_some()
                || matches!(bare(&node.expr), syn::Expr::Field(_)) =>
            {
                let message = "this is a scalar, with no other points to read";
                self.report.refuse(Code::OffsetOnScalar, &node.expr, message)
            }
            _ => {
                let help = "name the value with `let`; several offsets are `f[[i + 1, j - 1]]`";
                let message = "only a name can be read at an offset";
                self.report.refuse_with_help(Code::Unsupported, &node.expr, message, help)
            }
        }
    }

    fn element_index(&mut self, index: &syn::Expr) -> Checked<Expr> {
        if let syn::Expr::Array(_) = bare(index) {
            let message = "each dimension has its own brackets, as in `a[m][n]`";
            return self.report.refuse(Code::TypeMismatch, index, message);
        }
        let value = self.expression(index)?;
        if self.types.class(value.ty) != Class::Integer {
            self.unify(Ty::I32, value.ty, index)?;
        }
        Ok(value)
    }

    /// `f.at(level)`.
    fn at(&mut self, call: &syn::ExprMethodCall) -> Checked<Path> {
        let (receiver, method) = (self.path(&call.receiver)?, &call.method);
        self.count_arguments(call, 1)?;
        let level = self.expect(&call.args[0], Ty::I32)?;
        match receiver {
            Path::Variable(Access { level: Some(_), .. }) => {
                self.report.refuse(Code::BadOffset, method, "the level is given twice")
            }
            Path::Variable(access) if self.has_points(access.variable) => {
                self.require_axis(access.variable, Axis::K, method)?;
                Ok(Path::Variable(Access { level: Some((Reach::Interior, level)), ..access }))
            }
            _ => self.report.refuse(Code::OffsetOnScalar, method, "only a field has other levels"),
        }
    }

    /// `q.len()`, which reads no element.
    pub(super) fn len(&mut self, call: &syn::ExprMethodCall) -> Checked<Expr> {
        let (receiver, span) = (self.path(&call.receiver)?, self.report.span(call));
        self.count_arguments(call, 0)?;
        let length = match &receiver {
            Path::Variable(access) => match self.dims_left(access).first() {
                Some(None) => {
                    let kind = ExprKind::Length(access.variable, access.indices.len());
                    return Ok(Expr { kind, ty: Ty::I32, span });
                }
                length => length.copied().flatten(),
            },
            Path::Value(Value { shape: Shape::Plain(_, lengths), .. }) => lengths.first().copied(),
            _ => None,
        };
        let Some(length) = length else {
            let message = "only an array, a table or a field with data dimensions has a length";
            let help = "the number of levels is `k_end + 1`";
            return self.report.refuse_with_help(Code::TypeMismatch, &call.method, message, help);
        };
        Ok(Expr::int(length as i32, span))
    }

    fn count_arguments(&mut self, call: &syn::ExprMethodCall, arity: usize) -> Checked {
        let (name, given) = (&call.method, call.args.len());
        if let Some(types) = &call.turbofish {
            return self.report.refuse(Code::Unsupported, types, "this method takes no types");
        }
        if given != arity {
            let message = format!("`{name}` takes {arity} argument(s), but is given {given}");
            return self.report.refuse(Code::ArgumentCount, name, message);
        }
        Ok(())
    }

    /// The dimensions that have no index yet.
    pub(super) fn dims_left(&self, access: &Access) -> &[Length] {
        &self.variables[access.variable].dims[access.indices.len()..]
    }

    pub(super) fn shape_of(&mut self, path: &Path, node: &dyn ToTokens) -> Checked<Shape> {
        let access = match path {
            Path::Group(shape, _) | Path::Value(Value { shape, .. }) => return Ok(shape.clone()),
            Path::Variable(access) => access,
        };
        let variable = &self.variables[access.variable];
        let Some(lengths) = self.dims_left(access).iter().copied().collect() else {
            let name = &variable.name;
            let message = format!("expected one element of `{name}`, whose length is not constant");
            let help =
                format!("index it, as in `for m in 0..{name}.len() {{ ... {name}[m] ... }}`");
            return self.report.refuse_with_help(Code::TypeMismatch, node, message, help);
        };
        self.within_limits(Shape::Plain(variable.ty, lengths), node)
    }

    /// An access to each scalar of a path that is stored.
    pub(super) fn accesses(&mut self, path: Path, node: &dyn ToTokens) -> Checked<Vec<Access>> {
        let (span, mut accesses) = (self.report.span(node), Vec::new());
        for leaf in path.leaves() {
            let (Shape::Plain(_, lengths), Path::Variable(access)) =
                (self.shape_of(&leaf, node)?, leaf)
            else {
                return self.report.refuse(Code::ReadOnly, node, "this cannot be assigned");
            };
            self.note_use(&access, node)?;
            accesses.extend(access.elements(&lengths, span));
        }
        Ok(accesses)
    }

    pub(super) fn load(&mut self, path: Path, node: &dyn ToTokens) -> Checked<Value> {
        if let Path::Value(value) = path {
            return Ok(value);
        }
        let (shape, span) = (self.shape_of(&path, node)?, self.report.span(node));
        let reads = self.accesses(path, node)?.into_iter().zip(shape.types());
        Ok(Value { parts: reads.map(|(access, ty)| Expr::read(access, ty, span)).collect(), shape })
    }

    pub(super) fn note_use(&mut self, access: &Access, node: &dyn ToTokens) -> Checked {
        let id = access.variable;
        match self.variables[id].kind {
            Kind::Field(Axes::NONE) => self.require_point(node, "a table cannot be read")?,
            Kind::Field(_) => self.require_point(node, "a field cannot be used")?,
            Kind::Axis | Kind::Offset => {
                let message = "an `Axis` or `Offset` stands only in an index or as an argument";
                return self.report.refuse(Code::TypeMismatch, node, message);
            }
            Kind::Reduction(_) => {
                let message = "a reduction has no value until its stencil has returned it";
                return self.report.refuse(Code::BadReduction, node, message);
            }
            _ => {}
        }
        if access.is_moved() {
            let span = self.report.span(node);
            self.mark_shifted(id, span)?;
        }
        self.variables[id].is_used = true;
        self.reads.push(Some(id));
        Ok(())
    }
}

/// Whether it has said which point it means.
fn is_bracketed(expr: &syn::Expr) -> bool {
    matches!(bare(expr), syn::Expr::Index(_) | syn::Expr::MethodCall(_))
}

pub(super) fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(position) => position.index.to_string(),
    }
}
