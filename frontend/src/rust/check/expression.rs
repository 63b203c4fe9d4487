//! Scalar expressions: literals, operators and casts.

use foehn_middle::diagnostic::Code;
use foehn_middle::interface::Element;
use foehn_middle::scalar::{Constant, Prim};
use foehn_middle::source::Span;
use quote::ToTokens;

use super::path::is_path;
use super::{Checker, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::shape::Shape;
use crate::rust::tree::{Expr, ExprKind};
use crate::rust::types::{Class, Ty};

pub(super) const NUMBERS: &[Class] = &[Class::Integer, Class::Float];
const BITS: &[Class] = &[Class::Integer, Class::Bool];

impl Checker<'_, '_> {
    pub(super) fn expect(&mut self, expr: &syn::Expr, ty: Ty) -> Checked<Expr> {
        let value = self.expression(expr)?;
        self.unify(ty, value.ty, expr).map(|()| value)
    }

    pub(super) fn expression(&mut self, expr: &syn::Expr) -> Checked<Expr> {
        match bare(expr) {
            syn::Expr::Lit(literal) => self.literal(&literal.lit, ""),
            syn::Expr::Path(path) if name_of(expr).is_none() => self.associated_constant(path),
            syn::Expr::Unary(unary) if !is_path(expr) => self.unary(unary),
            syn::Expr::Binary(_) => self.chain(expr),
            syn::Expr::Cast(cast) => self.cast(cast),
            syn::Expr::MethodCall(call) if !is_path(expr) => self.method(call),
            _ => self.scalar(expr),
        }
    }

    /// An expression of a form that could also give an array, a tuple or a struct.
    fn scalar(&mut self, expr: &syn::Expr) -> Checked<Expr> {
        let mut value = self.value(expr)?;
        let help = match &value.shape {
            Shape::Plain(_, lengths) if lengths.is_empty() => return Ok(value.parts.remove(0)),
            Shape::Plain(_, lengths) => {
                format!("take one element, as with `{}`", "[0]".repeat(lengths.len()))
            }
            Shape::Group(_, members) => {
                let first = members.first().map_or("0", |it| &it.0);
                format!("take one member, as with `.{first}`")
            }
        };
        let message = format!("expected a scalar, found {}", self.describe_shape(&value.shape));
        self.report.refuse_with_help(Code::TypeMismatch, expr, message, help)
    }

    pub(super) fn unsupported<T>(&mut self, expr: &syn::Expr) -> Checked<T> {
        let help = match expr {
            syn::Expr::While(_) | syn::Expr::Loop(_) | syn::Expr::ForLoop(_) => {
                "a loop is a statement: let it assign a `let mut`"
            }
            syn::Expr::Match(_) | syn::Expr::Let(_) => "use `if` and `else if`",
            syn::Expr::Reference(_) => "`&` and `&mut` stand only before the argument of a call",
            syn::Expr::Return(_)
            | syn::Expr::Break(_)
            | syn::Expr::Continue(_)
            | syn::Expr::Assign(_) => "make it a statement of its own",
            _ => "expressions are numbers, fields, operators, `as`, `if`, blocks and calls",
        };
        self.report.refuse_with_help(Code::Unsupported, expr, "a stencil cannot compute this", help)
    }

    fn literal(&mut self, literal: &syn::Lit, sign: &str) -> Checked<Expr> {
        let span = self.report.token(literal.span());
        let (digits, class) = match literal {
            syn::Lit::Bool(truth) if sign.is_empty() => {
                return Ok(constant(Constant::bool(truth.value), span));
            }
            syn::Lit::Int(int) => (int.base10_digits(), Class::Integer),
            syn::Lit::Float(float) => (float.base10_digits(), Class::Float),
            _ => return self.report.refuse(Code::Unsupported, literal, "expected a number"),
        };
        let ty = match literal.suffix() {
            "" => self.types.open(class),
            suffix => match self.type_named(suffix) {
                Some(ty) if [class, Class::Float].contains(&self.types.class(ty)) => ty,
                _ => {
                    let message = format!("this number cannot have the type `{suffix}`");
                    return self.report.refuse(Code::UnknownType, literal, message);
                }
            },
        };
        // A macro can hand over a literal that has a sign of its own.
        let text = format!("{sign}{digits}").replace("--", "");
        Ok(Expr { kind: ExprKind::Literal(text), ty, span })
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Checked<Expr> {
        let (prim, classes) = match (unary.op, bare(&unary.expr)) {
            // The least integer has no positive twin.
            (syn::UnOp::Neg(_), syn::Expr::Lit(literal)) => return self.literal(&literal.lit, "-"),
            (syn::UnOp::Neg(_), _) => (Prim::Neg, NUMBERS),
            (syn::UnOp::Not(_), _) => (Prim::Not, BITS),
            _ => return self.report.refuse(Code::Unsupported, &unary.op, "unknown operator"),
        };
        let operand = self.expression(&unary.expr)?;
        self.require_class(operand.ty, classes, &unary.op)?;
        let (ty, span) = (operand.ty, self.report.span(&unary.op));
        Ok(Expr::prim(prim, vec![operand], ty, span))
    }

    /// Walks `a + b + c` from its far left without recursion, since sums can be long.
    fn chain(&mut self, mut expr: &syn::Expr) -> Checked<Expr> {
        let mut links = Vec::new();
        while let syn::Expr::Binary(binary) = bare(expr) {
            if matches!(operator(&binary.op), Some((_, true))) {
                let message = "an assignment is a statement of its own";
                return self.report.refuse(Code::Unsupported, &binary.op, message);
            }
            links.push(binary);
            expr = &binary.left;
        }
        let first = self.expression(expr)?;
        links.into_iter().rev().try_fold(first, |left, binary| self.binary(binary, left))
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary, left: Expr) -> Checked<Expr> {
        let Some((prim, _)) = operator(&binary.op) else {
            return self.report.refuse(Code::Unsupported, &binary.op, "unknown operator");
        };
        let (ty, span) = (left.ty, self.report.span(&binary.op));
        let classes = match prim {
            _ if matches!(binary.op, syn::BinOp::And(_) | syn::BinOp::Or(_)) => &[Class::Bool],
            Prim::And | Prim::Or | Prim::Xor => BITS,
            Prim::Shl | Prim::Shr => &[Class::Integer],
            Prim::Eq | Prim::Ne => &[Class::Bool, Class::Integer, Class::Float],
            _ => NUMBERS,
        };
        self.require_class(ty, classes, &binary.op)?;
        let mut right = self.expression(&binary.right)?;
        if matches!(prim, Prim::Shl | Prim::Shr) {
            self.require_class(right.ty, classes, &binary.op)?;
            right = Expr::prim(Prim::Cast, vec![right], ty, span);
        } else if matches!(ty, Ty::Open(_)) && matches!(right.ty, Ty::Known(_)) {
            // In `2 * f` the literal is at fault.
            self.unify(right.ty, ty, &binary.left)?;
        } else {
            self.unify(ty, right.ty, &binary.right)?;
        }
        let ty = if matches!(ty, Ty::Open(_)) { right.ty } else { ty };
        let operands = vec![left, right];
        Ok(match prim {
            Prim::Ne if ty == Ty::BOOL => Expr::prim(Prim::Xor, operands, ty, span),
            Prim::Eq if ty == Ty::BOOL => {
                Expr::prim(Prim::Not, vec![Expr::prim(Prim::Xor, operands, ty, span)], ty, span)
            }
            _ => Expr::prim(prim, operands, if prim.is_comparison() { Ty::BOOL } else { ty }, span),
        })
    }

    pub(super) fn require_class(
        &mut self,
        ty: Ty,
        classes: &[Class],
        op: &dyn ToTokens,
    ) -> Checked {
        if classes.contains(&self.types.class(ty)) {
            return Ok(());
        }
        let message = format!("`{}` does not apply to {}", op.to_token_stream(), self.describe(ty));
        self.report.refuse(Code::TypeMismatch, op, message)
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Checked<Expr> {
        let (value, ty) = (self.expression(&cast.expr)?, self.scalar_type(&cast.ty)?);
        if ty == Ty::BOOL && value.ty != Ty::BOOL {
            let (message, help) = ("nothing converts to `bool`", "compare it, as in `x != 0`");
            return self.report.refuse_with_help(Code::TypeMismatch, &cast.ty, message, help);
        }
        // As in Rust, `5_000_000_000 as i64` is an `i64` from the start.
        if matches!(value.kind, ExprKind::Literal(_)) {
            self.types.unify(value.ty, ty);
        }
        Ok(Expr::prim(Prim::Cast, vec![value], ty, self.report.span(&cast.as_token)))
    }
}

pub(super) fn constant(value: Constant, span: Span) -> Expr {
    Expr { kind: ExprKind::Constant(value), ty: Ty::Known(Element::Fixed(value.ty())), span }
}

/// The operation, and whether it also assigns.
pub(super) fn operator(op: &syn::BinOp) -> Option<(Prim, bool)> {
    use syn::BinOp::*;
    let prim = match op {
        Add(_) | AddAssign(_) => Prim::Add,
        Sub(_) | SubAssign(_) => Prim::Sub,
        Mul(_) | MulAssign(_) => Prim::Mul,
        Div(_) | DivAssign(_) => Prim::Div,
        Rem(_) | RemAssign(_) => Prim::Rem,
        And(_) | BitAnd(_) | BitAndAssign(_) => Prim::And,
        Or(_) | BitOr(_) | BitOrAssign(_) => Prim::Or,
        BitXor(_) | BitXorAssign(_) => Prim::Xor,
        Shl(_) | ShlAssign(_) => Prim::Shl,
        Shr(_) | ShrAssign(_) => Prim::Shr,
        Eq(_) => Prim::Eq,
        Ne(_) => Prim::Ne,
        Lt(_) => Prim::Lt,
        Le(_) => Prim::Le,
        Gt(_) => Prim::Gt,
        Ge(_) => Prim::Ge,
        _ => return None,
    };
    Some((prim, !prim.is_comparison() && op.to_token_stream().to_string().ends_with('=')))
}
