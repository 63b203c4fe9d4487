//! A checked function: names are resolved, types are inferred, and no expression has an effect.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis, Direction};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::Context;
use index_vec::{IndexVec, define_index_type};

use super::types::{Ty, Types};

define_index_type! { pub(super) struct VariableId = u32; }
define_index_type! { pub(super) struct ItemId = u32; }

/// The functions of a block, callees first.
pub(super) type Functions = IndexVec<ItemId, Function>;

pub(super) struct Function {
    pub name: String,
    pub role: Role,
    pub is_generic: bool,
    /// The parameters come first.
    pub variables: IndexVec<VariableId, Variable>,
    pub arity: usize,
    pub body: Vec<Statement>,
    /// The reductions that a stencil returns.
    pub results: Vec<VariableId>,
    pub types: Types,
    /// Present if Rust code can call it.
    pub export: Option<Export>,
    /// The names in its `#[allow]`s.
    pub allowed: Vec<String>,
    /// Covers every span within it.
    pub whole: Span,
    pub span: Span,
}

impl Function {
    pub fn parameters(&self) -> &[Variable] {
        &self.variables.raw[..self.arity]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Stencil,
    Procedure,
    Value(Ty),
}

pub(super) struct Export {
    pub position: usize,
    pub visibility: String,
    pub docs: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub kind: Kind,
    pub ty: Ty,
    pub is_mutable: bool,
    /// It is read at other points than the one being computed, perhaps by a callee.
    pub is_shifted: bool,
    /// Its value must be known while compiling: a counter in an offset, or a bound of a sweep.
    pub is_static: bool,
    pub span: Span,
}

#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    /// A parameter or a temporary.
    Field(Axes),
    /// A scalar parameter.
    Scalar,
    Axis,
    Offset,
    /// A `let` outside the sweeps, with one value for all points.
    Uniform,
    /// A `let` whose statement has stored it before another point reads it.
    Stored,
    /// A `let` that other points compute again from these variables, which nothing writes meanwhile.
    Computed(Vec<VariableId>),
    Counter,
    Reduction(Prim),
}

pub(super) struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub(super) enum StatementKind {
    /// Declares a temporary or a reduction.
    Declare(VariableId),
    Let(VariableId, Expr),
    Assign(VariableId, Shift, Expr),
    AssignElement {
        elements: Vec<VariableId>,
        index: Expr,
        value: Expr,
    },
    Reduce(VariableId, Expr),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop {
        counter: VariableId,
        range: Box<Range>,
        body: Vec<Statement>,
    },
    Sweep(Box<Sweep>),
    Call(Call),
    Return(Option<Expr>),
    Break,
    Continue,
}

pub(super) struct Range {
    pub first: Expr,
    pub end: Expr,
    pub is_inclusive: bool,
    pub direction: Direction,
}

pub(super) struct Sweep {
    pub direction: Direction,
    /// The first and the last index along each axis that is named.
    pub bounds: [Option<[Level; 2]>; 3],
    pub body: Vec<Statement>,
}

/// A bound of a sweep.
#[derive(Clone)]
pub(super) struct Level {
    pub base: Base,
    pub distance: Expr,
}

#[derive(Clone, Copy)]
pub(super) enum Base {
    Start,
    End,
    Parameter(VariableId),
}

/// An offset: a sum of multiples. The factors are known while compiling.
pub(super) type Shift = Vec<(Unit, Expr)>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Along(Axis),
    Parameter(VariableId),
}

#[derive(Clone)]
pub(super) struct Call {
    pub callee: ItemId,
    /// What the callee's float parameter stands for.
    pub float: Option<Ty>,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub(super) enum Argument {
    Scalar(Expr),
    /// A scalar that is the same at every point.
    Uniform(Expr),
    /// A scalar that bounds one of the callee's sweeps.
    Level(Level),
    /// A field or, unless the expression only names one, a value for each point.
    Field(Expr),
    Offset(Shift),
}

#[derive(Clone)]
pub(super) struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
}

#[derive(Clone)]
pub(super) enum ExprKind {
    /// Decimal text, since the type may still be open.
    Literal(String),
    Constant(Constant),
    /// A constant of each float type.
    Float(f32, f64),
    Read(VariableId, Shift),
    ReadAt(VariableId, Shift, Box<Expr>),
    Position(Axis),
    Edge(Context),
    Prim(Prim, Vec<Expr>),
    /// A power whose exponent is known while compiling.
    Power(Box<[Expr; 2]>),
    Element {
        elements: Vec<Expr>,
        index: Box<Expr>,
    },
    Call(Call),
    /// The statements assign only what they declare.
    Block(std::rc::Rc<[Statement]>, Box<Expr>),
}

impl Expr {
    pub fn int(value: i32, span: Span) -> Expr {
        let kind = ExprKind::Constant(Constant::int(Scalar::I32, value.into()));
        Expr { kind, ty: Ty::I32, span }
    }

    pub fn prim(prim: Prim, operands: Vec<Expr>, ty: Ty, span: Span) -> Expr {
        Expr { kind: ExprKind::Prim(prim, operands), ty, span }
    }

    /// The value, given the final types and the variables that are known.
    pub fn evaluate(
        &self,
        scalar: &dyn Fn(Ty) -> Scalar,
        known: &dyn Fn(VariableId) -> Option<Constant>,
    ) -> Result<Constant, Box<Diagnostic>> {
        let ty = scalar(self.ty);
        let refuse = |code, message: &str| Box::new(Diagnostic::error(code, self.span, message));
        let unknown = || refuse(Code::NotConstant, "this is not known while compiling");
        match &self.kind {
            ExprKind::Literal(text) => Constant::parse(ty, text)
                .filter(|constant| constant.as_f64().is_finite())
                .ok_or_else(|| refuse(Code::OutOfRange, &format!("this does not fit `{ty}`"))),
            ExprKind::Constant(constant) => Ok(*constant),
            ExprKind::Float(single, _) if ty == Scalar::F32 => {
                Ok(Constant::float(ty, (*single).into()))
            }
            ExprKind::Float(_, double) => Ok(Constant::float(ty, *double)),
            ExprKind::Read(variable, _) => known(*variable).ok_or_else(unknown),
            ExprKind::Prim(prim, operands) => {
                let operands = operands.iter().map(|operand| operand.evaluate(scalar, known));
                Ok(prim.eval(&operands.collect::<Result<Vec<_>, _>>()?, ty))
            }
            ExprKind::Element { elements, index } => {
                let at = element_at(index.evaluate(scalar, known)?, elements.len(), index.span)?;
                elements[at].evaluate(scalar, known)
            }
            _ => Err(unknown()),
        }
    }
}

/// Checks an index that is known while compiling.
pub(super) fn element_at(
    index: Constant,
    length: usize,
    span: Span,
) -> Result<usize, Box<Diagnostic>> {
    usize::try_from(index.as_i64()).ok().filter(|&at| at < length).ok_or_else(|| {
        let message = format!("index {index} is outside an array of length {length}");
        Box::new(Diagnostic::error(Code::OutOfRange, span, message))
    })
}
