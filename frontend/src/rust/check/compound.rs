//! The expressions that may give an array, a tuple or a struct.

use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::Prim;
use syn::ext::IdentExt;

use super::path::{is_path, member_name};
use super::{Checker, Place, Value, bare};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Expr, Joint};
use crate::rust::types::{Class, Ty};

impl Checker<'_, '_> {
    pub(super) fn value(&mut self, expr: &syn::Expr) -> Checked<Value> {
        match bare(expr) {
            path if is_path(path) => self.path(path).and_then(|found| self.load(found, path)),
            syn::Expr::Array(array) => self.array(array),
            syn::Expr::Repeat(repeat) => self.copies(repeat),
            syn::Expr::Tuple(tuple) => self.tuple(tuple),
            syn::Expr::Struct(literal) => self.struct_literal(literal),
            syn::Expr::Call(call) => self.call_for_value(call, false),
            syn::Expr::If(choice) => self.choice(choice),
            syn::Expr::Block(syn::ExprBlock { label: None, block, .. }) => self.value_block(block),
            syn::Expr::Lit(_)
            | syn::Expr::Path(_)
            | syn::Expr::Unary(_)
            | syn::Expr::Binary(_)
            | syn::Expr::Cast(_)
            | syn::Expr::MethodCall(_) => self.expression(expr).map(Value::from),
            other => self.unsupported(other),
        }
    }

    /// All that a statement computes. Only that may be a call with `&mut` arguments.
    pub(super) fn whole_value(&mut self, expr: &syn::Expr) -> Checked<Value> {
        match bare(expr) {
            syn::Expr::Call(call) => self.call_for_value(call, true),
            _ => self.value(expr),
        }
    }

    fn expect_shape(&mut self, expr: &syn::Expr, shape: &Shape) -> Checked<Vec<Expr>> {
        let value = self.value(expr)?;
        self.unify_shapes(shape, &value.shape, expr).map(|()| value.parts)
    }

    fn array(&mut self, array: &syn::ExprArray) -> Checked<Value> {
        let Some(first) = array.elems.first() else {
            return self.report.refuse(Code::TypeMismatch, array, "an array needs an element");
        };
        let Value { shape: element, mut parts } = self.value(first)?;
        let shape = self.array_shape(&element, array.elems.len(), first, array)?;
        for item in array.elems.iter().skip(1) {
            parts.extend(self.expect_shape(item, &element)?);
        }
        Ok(Value { shape, parts })
    }

    /// `[a; 4]`.
    fn copies(&mut self, repeat: &syn::ExprRepeat) -> Checked<Value> {
        let (element, length) = (self.value(&repeat.expr)?, self.length(&repeat.len)?);
        let shape = self.array_shape(&element.shape, length, &repeat.expr, repeat)?;
        Ok(Value { shape, parts: std::iter::repeat_n(element.parts, length).flatten().collect() })
    }

    fn array_shape(
        &mut self,
        element: &Shape,
        length: usize,
        first: &syn::Expr,
        whole: &dyn quote::ToTokens,
    ) -> Checked<Shape> {
        let Shape::Plain(ty, inner) = element else {
            let (message, help) =
                ("an array holds scalars or arrays", "use an array for each member");
            return self.report.refuse_with_help(Code::TypeMismatch, first, message, help);
        };
        self.within_limits(Shape::Plain(*ty, [&[length], &inner[..]].concat()), whole)
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple) -> Checked<Value> {
        if tuple.elems.is_empty() {
            return self.report.refuse(Code::MissingValue, tuple, "a tuple needs a member");
        }
        let members = tuple.elems.iter().map(|member| self.value(member));
        let (shapes, parts): (Vec<_>, Vec<_>) =
            members.map(|it| it.map(|it| (it.shape, it.parts))).collect::<Checked<_>>()?;
        Ok(Value { shape: self.within_limits(Shape::tuple(shapes), tuple)?, parts: parts.concat() })
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Checked<Value> {
        let name = literal.path.get_ident().map(|it| it.unraw().to_string());
        let Some(template) = name.and_then(|name| self.block.structs.get(&name)) else {
            let message = "cannot find this struct in this block";
            return self.report.refuse(Code::UnknownName, &literal.path, message);
        };
        let template = template.as_ref().map_err(|refused| *refused)?;
        let float = template.is_generic.then(|| self.types.open(Class::Float));
        let shape = template.shape.instantiate(float);
        let mut parts = vec![None; shape.scalar_count()];
        for syn::FieldValue { attrs, member, expr, .. } in &literal.fields {
            attrs.first().map_or(Ok(()), |attribute| self.no_attributes(attribute))?;
            let name = member_name(member);
            let Some((own, range)) = shape.member(&name, Shape::scalar_count) else {
                return self.no_member(&shape, member);
            };
            if parts[range.start].is_some() {
                return self.report.refuse(
                    Code::DuplicateName,
                    member,
                    format!("`{name}` is given twice"),
                );
            }
            parts.splice(range, self.expect_shape(expr, &own)?.into_iter().map(Some));
        }
        if let Some(rest) = &literal.rest {
            for (part, default) in parts.iter_mut().zip(self.expect_shape(rest, &shape)?) {
                part.get_or_insert(default);
            }
        }
        let mut start = 0;
        for leaf in shape.leaves() {
            if parts[start].is_none() {
                let message = format!("the member `{}` needs a value", leaf.path[0]);
                return self.report.refuse(Code::MissingValue, &literal.path, message);
            }
            start += leaf.lengths.iter().product::<usize>();
        }
        Ok(Value { shape, parts: parts.into_iter().flatten().collect() })
    }

    fn choice(&mut self, choice: &syn::ExprIf) -> Checked<Value> {
        let condition = self.expect(&choice.cond, Ty::BOOL)?;
        let Value { shape, parts: then } = self.value_block(&choice.then_branch)?;
        let Some((_, rest)) = &choice.else_branch else {
            let message = "an `if` that gives a value needs an `else`";
            return self.report.refuse(Code::MissingValue, &choice.if_token, message);
        };
        let (otherwise, span) =
            (self.expect_shape(rest, &shape)?, self.report.span(&choice.if_token));
        if let Some(ty) = shape.as_scalar() {
            let operands = [condition].into_iter().chain(then).chain(otherwise).collect();
            return Ok(Expr::prim(Prim::Select, operands, ty, span).into());
        }
        let parts = Expr::parts(Joint::If(condition, [then, otherwise]), &shape, span);
        Ok(Value { shape, parts })
    }

    fn value_block(&mut self, block: &syn::Block) -> Checked<Value> {
        let [statements @ .., syn::Stmt::Expr(last, None)] = &block.stmts[..] else {
            return self.report.refuse(Code::MissingValue, block, "this block must end in a value");
        };
        self.no_attributes(last)?;
        if statements.is_empty() {
            return self.value(last);
        }
        let place =
            Place { in_loop: false, in_expression: Some(self.variables.next_idx()), ..self.place };
        self.scoped(place, |this| {
            let mut body = Vec::new();
            this.statements(statements, false, &mut body)?;
            let Value { shape, parts } = this.whole_value(last)?;
            let span = parts[0].span;
            Ok(Value { parts: Expr::parts(Joint::Block(body, parts), &shape, span), shape })
        })
    }
}
