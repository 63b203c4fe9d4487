//! Expressions: literals, names, operators, indexing and blocks.

use foehn_middle::diagnostic::Code;
use foehn_middle::interface::Element;
use foehn_middle::scalar::{Constant, Prim};
use foehn_middle::source::Span;
use proc_macro2::Ident;
use quote::ToTokens;

use super::{Binding, Checker, Place, bare, name_of};
use crate::rust::report::Checked;
use crate::rust::tree::{Expr, ExprKind, Kind, Shift, VariableId};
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
            syn::Expr::Path(path) => match name_of(expr) {
                Some(name) => self.name(name),
                None => self.associated_constant(path),
            },
            syn::Expr::Unary(unary) => self.unary(unary),
            syn::Expr::Binary(_) => self.chain(expr),
            syn::Expr::Cast(cast) => self.cast(cast),
            syn::Expr::Index(index) => self.index(index),
            syn::Expr::Call(call) => self.call_for_value(call),
            syn::Expr::MethodCall(call) => self.method(call),
            syn::Expr::If(choice) => self.choice(choice),
            syn::Expr::Block(syn::ExprBlock { label: None, block, .. }) => self.value_block(block),
            other => self.unsupported(other),
        }
    }

    fn unsupported(&mut self, expr: &syn::Expr) -> Checked<Expr> {
        let help = match expr {
            syn::Expr::While(_) | syn::Expr::Loop(_) => {
                "every loop is bounded: write `for _ in 0..n { if done { break; } ... }`"
            }
            syn::Expr::Match(_) | syn::Expr::Let(_) => "use `if` and `else if`",
            syn::Expr::Array(_) | syn::Expr::Repeat(_) => "name the array with `let` first",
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

    fn name(&mut self, name: &Ident) -> Checked<Expr> {
        let span = self.report.token(name.span());
        match self.lookup(name)? {
            Binding::Variable(id) => self.read(id, Shift::new(), name),
            Binding::Constant(value) => Ok(constant(value, span)),
            Binding::Position(axis) => {
                self.require_point(name, "there is no position")?;
                self.reads.push(None);
                Ok(Expr { kind: ExprKind::Position(axis), ty: Ty::I32, span })
            }
            Binding::Edge(edge) => Ok(Expr { kind: ExprKind::Edge(edge), ty: Ty::I32, span }),
            _ => {
                let message = format!("`{name}` is an array; take one element, as in `{name}[0]`");
                self.report.refuse(Code::TypeMismatch, name, message)
            }
        }
    }

    fn read(&mut self, id: VariableId, shift: Shift, node: &dyn ToTokens) -> Checked<Expr> {
        let span = self.report.span(node);
        match self.variables[id].kind {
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
        if !shift.is_empty() {
            self.mark_shifted(id, span)?;
        }
        self.reads.push(Some(id));
        Ok(Expr { kind: ExprKind::Read(id, shift), ty: self.variables[id].ty, span })
    }

    fn index(&mut self, node: &syn::ExprIndex) -> Checked<Expr> {
        let span = self.report.span(node);
        let elements: Vec<_> = match name_of(&node.expr)
            .map(|name| self.lookup(name))
            .transpose()?
        {
            Some(Binding::Variable(id)) if self.has_points(id) => {
                let shift = self.shift(&node.index, Some(id))?;
                return self.read(id, shift, node);
            }
            Some(Binding::Array(ids)) => {
                let read = |id| self.read(id, Shift::new(), &node.expr);
                ids.into_iter().map(read).collect::<Checked<_>>()?
            }
            Some(Binding::Table(values)) => values.into_iter().map(|x| constant(x, span)).collect(),
            Some(_) => {
                let message = "this is a scalar, with no other points to read";
                return self.report.refuse(Code::OffsetOnScalar, &node.expr, message);
            }
            None => {
                let help = "name the value with `let`; several offsets are `f[[i + 1, j - 1]]`";
                let message = "only a name can be indexed";
                return self.report.refuse_with_help(Code::Unsupported, &node.expr, message, help);
            }
        };
        let index = Box::new(self.expect(&node.index, Ty::I32)?);
        Ok(Expr { ty: elements[0].ty, kind: ExprKind::Element { elements, index }, span })
    }

    pub(super) fn has_points(&self, id: VariableId) -> bool {
        matches!(self.variables[id].kind, Kind::Field(_) | Kind::Stored | Kind::Computed(_))
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Checked<Expr> {
        let (prim, classes) = match (unary.op, bare(&unary.expr)) {
            // The least integer has no positive twin.
            (syn::UnOp::Neg(_), syn::Expr::Lit(literal)) => return self.literal(&literal.lit, "-"),
            (syn::UnOp::Neg(_), _) => (Prim::Neg, NUMBERS),
            (syn::UnOp::Not(_), _) => (Prim::Not, BITS),
            _ => {
                let message = "a field is read and written without `*`";
                return self.report.refuse(Code::Unsupported, &unary.op, message);
            }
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

    fn choice(&mut self, choice: &syn::ExprIf) -> Checked<Expr> {
        let condition = self.expect(&choice.cond, Ty::BOOL)?;
        let then = self.value_block(&choice.then_branch)?;
        let Some((_, rest)) = &choice.else_branch else {
            let message = "an `if` that gives a value needs an `else`";
            return self.report.refuse(Code::MissingValue, &choice.if_token, message);
        };
        let otherwise = self.expect(rest, then.ty)?;
        let (ty, span) = (then.ty, self.report.span(&choice.if_token));
        Ok(Expr::prim(Prim::Select, vec![condition, then, otherwise], ty, span))
    }

    fn value_block(&mut self, block: &syn::Block) -> Checked<Expr> {
        let [statements @ .., syn::Stmt::Expr(last, None)] = &block.stmts[..] else {
            return self.report.refuse(Code::MissingValue, block, "this block must end in a value");
        };
        self.no_attributes(last)?;
        if statements.is_empty() {
            return self.expression(last);
        }
        let place =
            Place { in_loop: false, in_expression: Some(self.variables.next_idx()), ..self.place };
        self.scoped(place, |this| {
            let mut body = Vec::new();
            this.statements(statements, false, &mut body)?;
            let value = this.expression(last)?;
            let (ty, span) = (value.ty, value.span);
            Ok(Expr { kind: ExprKind::Block(body.into(), Box::new(value)), ty, span })
        })
    }
}

fn constant(value: Constant, span: Span) -> Expr {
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
