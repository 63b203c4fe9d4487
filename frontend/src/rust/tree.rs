//! A checked function: names are resolved, types are inferred, and tuples and structs are taken apart.
//! Only a call that is all of a statement's value has an effect on anything outside it.

use std::rc::Rc;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis, Direction};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::Context;
use index_vec::{IndexVec, define_index_type};

use super::shape::Shape;
use super::types::{Ty, Types};

define_index_type! { pub(super) struct VariableId = u32; }
define_index_type! { pub(super) struct ItemId = u32; }

/// The functions of a block, callees first.
pub(super) type Functions = IndexVec<ItemId, Function>;

pub(super) struct Function {
    pub name: String,
    pub role: Role,
    pub is_generic: bool,
    /// Those of the parameters come first.
    pub variables: IndexVec<VariableId, Variable>,
    pub parameters: Vec<Parameter>,
    /// What a value function returns.
    pub result: Shape,
    pub body: Vec<Statement>,
    /// The reductions that a stencil returns.
    pub reductions: Vec<VariableId>,
    /// A variable that it or a callee keeps in a temporary for other points to read.
    pub kept: Option<Variable>,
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
    /// The variables of all parameters.
    pub fn inputs(&self) -> impl Iterator<Item = VariableId> {
        self.parameters.iter().flat_map(|parameter| parameter.variables.iter().copied())
    }

    /// Whether it takes a `&mut` that is no field.
    pub fn borrows(&self) -> bool {
        self.inputs().any(|id| self.variables[id].kind == Kind::Borrowed)
    }

    /// Whether all that it does is to give one scalar.
    pub fn yields(&self) -> bool {
        self.result.as_scalar().is_some() && !self.borrows()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Stencil,
    /// It has no sweep, and takes a `&mut Field`.
    Procedure,
    /// It runs at one point, and writes only its own variables and its `&mut` scalars.
    Value,
}

pub(super) struct Parameter {
    pub name: String,
    /// Absent for a field, a table, an `Axis` and an `Offset`.
    pub shape: Option<Shape>,
    /// One, or one for each leaf of the shape.
    pub variables: Vec<VariableId>,
    /// What a struct's float parameter stands for.
    pub float: Option<Ty>,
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
    /// The lengths of an array or of a field's data dimensions, outermost first.
    pub dims: Vec<Length>,
    pub is_mutable: bool,
    /// It is a leaf of a tuple or struct.
    pub is_member: bool,
    pub is_used: bool,
    /// An element is chosen at run time.
    pub is_indexed: bool,
    /// It is read at other points than the one being computed, perhaps by a callee.
    pub is_shifted: bool,
    /// Its value must be known while compiling: a counter in an offset, or a bound of a sweep.
    pub is_static: bool,
    pub span: Span,
}

/// Absent if it is known only at run time, as that of a field's or table's dimension may be.
pub(super) type Length = Option<usize>;

#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    /// A parameter or a temporary. Without axes it is a table.
    Field(Axes),
    /// A parameter that is passed by value.
    Scalar,
    /// A `&mut` parameter that is no field.
    Borrowed,
    Axis,
    Offset,
    /// A `let` outside the sweeps, with one value for all points.
    Uniform,
    /// A `let` whose statement has stored it before another point reads it.
    Stored,
    /// A `let` that other points compute again from these variables, which nothing writes meanwhile.
    Computed {
        inputs: Vec<VariableId>,
        is_uniform: bool,
    },
    Counter {
        has_constant_bounds: bool,
    },
    Reduction(Prim),
}

pub(super) struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub(super) enum StatementKind {
    /// Declares a temporary or a reduction.
    Declare(VariableId),
    /// Gives the variables their scalars, in order.
    Let(Vec<VariableId>, Vec<Expr>),
    /// Computes all values before it writes any.
    Assign(Vec<Access>, Vec<Expr>),
    Assert(Expr),
    Reduce(VariableId, Expr),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    For {
        counter: VariableId,
        range: Box<Range>,
        body: Vec<Statement>,
    },
    /// Without a condition it is a `loop`.
    While {
        condition: Option<Expr>,
        body: Vec<Statement>,
    },
    Sweep(Box<Sweep>),
    Call(Call),
    Return(Vec<Expr>),
    Break,
    Continue,
}

/// The jumps that may leave some code.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Exits {
    pub returns: bool,
    pub breaks: bool,
    pub continues: bool,
}

impl Exits {
    pub fn of(body: &[Statement]) -> Exits {
        body.iter().fold(Exits::default(), Exits::after)
    }

    pub fn after(self, statement: &Statement) -> Exits {
        match &statement.kind {
            StatementKind::Return(_) => Exits { returns: true, ..self },
            StatementKind::Break => Exits { breaks: true, ..self },
            StatementKind::Continue => Exits { continues: true, ..self },
            StatementKind::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).fold(self, Exits::after)
            }
            StatementKind::For { body, .. } | StatementKind::While { body, .. } => {
                Exits { returns: self.returns || Exits::of(body).returns, ..self }
            }
            _ => self,
        }
    }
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
    /// Whether a point lies within the bounds of its own column, if columns have their own.
    pub condition: Option<Expr>,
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

/// One scalar of a variable, or with fewer indices than dimensions a part of it.
#[derive(Clone)]
pub(super) struct Access {
    pub variable: VariableId,
    pub shift: Shift,
    /// It takes the place of the point's own level.
    pub level: Option<(Reach, Expr)>,
    pub indices: Vec<Expr>,
}

/// What a computed level is clamped to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Interior,
    Array,
}

impl Access {
    pub fn to(variable: VariableId) -> Access {
        Access { variable, shift: Shift::new(), level: None, indices: Vec::new() }
    }

    /// Whether it means the variable itself, or that moved by an offset.
    pub fn is_whole(&self) -> bool {
        self.level.is_none() && self.indices.is_empty()
    }

    pub fn is_moved(&self) -> bool {
        self.level.is_some() || !self.shift.is_empty()
    }

    /// An access to each scalar of this part, whose dimensions have these lengths.
    pub fn elements(&self, lengths: &[usize], span: Span) -> Vec<Access> {
        let element = |at: Vec<usize>| {
            let mut element = self.clone();
            element.indices.extend(at.into_iter().map(|at| Expr::int(at as i32, span)));
            element
        };
        super::shape::elements(lengths).into_iter().map(element).collect()
    }
}

#[derive(Clone)]
pub(super) struct Call {
    pub callee: ItemId,
    /// What the callee's float parameter stands for.
    pub float: Option<Ty>,
    /// One for each of the callee's [`Function::inputs`].
    pub arguments: Vec<Argument>,
}

impl Call {
    pub fn assigns(&self) -> bool {
        self.arguments.iter().any(|it| matches!(it, Argument::Borrowed(_)))
    }
}

#[derive(Clone)]
pub(super) enum Argument {
    /// A scalar, or the elements of an array of these lengths.
    Values {
        lengths: Vec<usize>,
        parts: Vec<Expr>,
        /// They are the same at every point.
        is_uniform: bool,
    },
    /// The callee works on a copy, which is written back.
    Borrowed(Vec<Access>),
    /// A scalar that bounds one of the callee's sweeps.
    Level(Level),
    /// A field or, unless the expression only names one, a value for each point.
    Field(Expr),
    /// A table, or a field with all its data dimensions.
    Whole(VariableId, Shift),
    /// One element of a field's data, the same at every point, as a field without any.
    Element(Access),
    Offset(Shift),
    /// A member of a struct or tuple that the callee never looks at.
    Unused,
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
    Read(Box<Access>),
    /// Of a dimension whose length the variable's type leaves open.
    Length(VariableId, usize),
    Position(Axis),
    Edge(Context),
    Prim(Prim, Vec<Expr>),
    /// A power whose exponent is known while compiling.
    Power(Box<[Expr; 2]>),
    Element {
        elements: Vec<Expr>,
        index: Box<Expr>,
    },
    /// One of the scalars that are computed together.
    Part(Rc<Joint>, usize),
}

/// What may give several scalars at once.
pub(super) enum Joint {
    Call(Call),
    /// The statements assign only what they declare.
    Block(Vec<Statement>, Vec<Expr>),
    If(Expr, [Vec<Expr>; 2]),
}

impl Expr {
    /// The scalars of something that has this shape.
    pub fn parts(joint: Joint, shape: &Shape, span: Span) -> Vec<Expr> {
        let joint = Rc::new(joint);
        let part = |(at, ty)| Expr { kind: ExprKind::Part(joint.clone(), at), ty, span };
        shape.types().into_iter().enumerate().map(part).collect()
    }

    pub fn read(access: Access, ty: Ty, span: Span) -> Expr {
        Expr { kind: ExprKind::Read(Box::new(access)), ty, span }
    }

    /// Whether it is the result of a call that also assigns its arguments.
    pub fn assigns(&self) -> bool {
        matches!(&self.kind, ExprKind::Part(joint, _)
            if matches!(&**joint, Joint::Call(call) if call.assigns()))
    }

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
            ExprKind::Read(access) => known(access.variable).ok_or_else(unknown),
            ExprKind::Prim(prim, operands) => {
                let operands = operands.iter().map(|operand| operand.evaluate(scalar, known));
                Ok(prim.eval(&operands.collect::<Result<Vec<_>, _>>()?, ty))
            }
            ExprKind::Element { elements, index } => {
                let at =
                    element_at(index.evaluate(scalar, known)?, Some(elements.len()), index.span)?;
                elements[at].evaluate(scalar, known)
            }
            _ => Err(unknown()),
        }
    }
}

/// Checks an index that is known while compiling.
pub(super) fn element_at(
    index: Constant,
    length: Length,
    span: Span,
) -> Result<usize, Box<Diagnostic>> {
    usize::try_from(index.as_i64())
        .ok()
        .filter(|&at| at < length.unwrap_or(i32::MAX as usize))
        .ok_or_else(|| {
            let message = match length {
                Some(length) => format!("index {index} is outside an array of length {length}"),
                None => format!("index {index} is outside an array of any length"),
            };
            Box::new(Diagnostic::error(Code::OutOfRange, span, message))
        })
}
