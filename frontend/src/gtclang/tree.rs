//! A checked program: every name resolved, every expression typed, every offset a number.
//! Implicit conversions are not spelled out: each operation says in which type it computes.

use foehn_middle::geometry::{Axes, Axis, Direction, Interval, Window};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use index_vec::{IndexVec, define_index_type};

use super::math::Operation;
use super::syntax::{Binary, Unary};

define_index_type! { pub struct GlobalId = u32; }
define_index_type! { pub struct RoutineId = u32; }
define_index_type! { pub struct VariableId = u32; }

/// Those of one routine.
pub type Variables = IndexVec<VariableId, Variable>;

#[derive(Clone, Debug)]
pub struct Program {
    /// What `double` and `float` stand for.
    pub real: Scalar,
    pub globals: IndexVec<GlobalId, Global>,
    /// Each calls only those before it.
    pub routines: IndexVec<RoutineId, Routine>,
    /// Whether some call with side effects is passed as a field, so that reading a parameter may
    /// have them too.
    pub passes_effects: bool,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub span: Span,
    pub value: GlobalValue,
    pub has_default: bool,
    pub is_const: bool,
    /// The config file gave the value, which makes it a constant.
    pub is_fixed: bool,
}

#[derive(Clone, Debug)]
pub enum GlobalValue {
    Scalar(Constant),
    /// No stencil can use it.
    String(String),
}

/// A stencil or a stencil function.
#[derive(Clone, Debug)]
pub struct Routine {
    /// With its namespaces.
    pub name: String,
    pub span: Span,
    pub kind: RoutineKind,
    pub variables: Variables,
    pub parameters: Vec<VariableId>,
    pub bodies: Vec<Body>,
    /// It has overloads, or calls something that has.
    pub depends_on_levels: bool,
    /// It assigns a field or calls a C++ function.
    pub has_effects: bool,
    /// The length of the longest chain of calls that starts here.
    pub depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineKind {
    Entry,
    /// A stencil under `#pragma gtclang no_codegen`.
    Hidden,
    Function,
    Procedure,
}

impl Routine {
    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id]
    }

    pub fn is_stencil(&self) -> bool {
        matches!(self.kind, RoutineKind::Entry | RoutineKind::Hidden)
    }

    /// The `Do` that a region over these levels runs.
    pub fn body_for(&self, levels: Option<Interval>) -> Option<&Body> {
        let is_overloaded = self.bodies.iter().any(|body| body.levels.is_some());
        self.bodies
            .iter()
            .find(|body| !is_overloaded || (levels.is_some() && body.levels == levels))
    }
}

#[derive(Clone, Debug)]
pub struct Body {
    pub levels: Option<Interval>,
    pub statements: Vec<Statement>,
    /// Every call in it, with the levels of the region around the call if there is one.
    pub calls: Vec<(RoutineId, Option<Interval>, Span)>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub span: Span,
    pub kind: VariableKind,
}

#[derive(Clone, Copy, Debug)]
pub enum VariableKind {
    Field { axes: Axes, is_temporary: bool },
    Offset,
    Direction,
    Local(Local),
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub ty: Scalar,
    pub is_const: bool,
    /// Present for an array.
    pub length: Option<usize>,
    /// Declared in a stencil's `Do`, outside every region.
    pub is_uniform: bool,
    /// Present if it is a constant of C++.
    pub value: Option<Constant>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Expr(Expr),
    /// A local, and the values of its first elements.
    Declare(VariableId, Vec<Expr>),
    Block(Vec<Statement>),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Region {
        direction: Direction,
        levels: Interval,
        window: Window,
        body: Vec<Statement>,
    },
    /// Of a stencil or a procedure.
    Call(Call),
    /// Runs only in a checked program.
    Assert(Expr),
    /// Has no effect.
    BoundaryCondition(RoutineId, Vec<VariableId>),
    Return(Expr),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: RoutineId,
    pub arguments: Vec<Argument>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Field(VariableId, Vec<Shift>),
    Call(Call),
    Offset(Shift),
    Direction(Along),
}

/// An index such as `i + 1` or `-o + 2`. Only an offset parameter is ever negated.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub along: Along,
    pub is_negated: bool,
    pub distance: i32,
}

#[derive(Clone, Copy, Debug)]
pub enum Along {
    Axis(Axis),
    Offset(VariableId),
    Direction(VariableId),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Scalar,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Constant(Constant),
    Read(Place),
    /// Computes in the expression's type.
    Unary(Unary, Box<Expr>),
    Chain(Box<Expr>, Vec<Step>),
    Conditional(Box<[Expr; 3]>),
    /// With an operator, the type in which that computes. `n++` is postfix.
    Assign {
        place: Place,
        operator: Option<(Prim, Scalar)>,
        value: Box<Expr>,
        is_postfix: bool,
    },
    Cast(Box<Expr>),
    /// `name` is what dawn calls the function.
    Math {
        name: String,
        operation: Operation,
        at: Scalar,
        arguments: Vec<Expr>,
    },
    /// A C++ function, by its qualified name.
    Extern {
        name: String,
        arguments: Vec<Expr>,
    },
    Call(Call),
}

/// One operator of a chain, and its right operand.
#[derive(Clone, Debug)]
pub struct Step {
    pub operator: Binary,
    /// Both operands are converted to this type.
    pub at: Scalar,
    pub operand: Expr,
}

impl Step {
    pub fn result(&self) -> Scalar {
        match self.operator {
            Binary::Prim(prim) if prim.is_comparison() => Scalar::I1,
            _ => self.at,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Place {
    Field(VariableId, Vec<Shift>),
    Local(VariableId),
    Element(VariableId, Box<Expr>),
    Global(GlobalId),
}

impl Unary {
    pub fn prim(self) -> Option<Prim> {
        match self {
            Unary::Plus => None,
            Unary::Minus => Some(Prim::Neg),
            Unary::Not | Unary::Complement => Some(Prim::Not),
        }
    }
}

impl Expr {
    /// The value of a constant expression, or else the part that is not constant.
    pub fn evaluate(&self, variables: &Variables) -> Result<Constant, Span> {
        let value = match &self.kind {
            ExprKind::Constant(constant) => *constant,
            ExprKind::Read(Place::Local(id)) => match variables[*id].kind {
                VariableKind::Local(Local { value: Some(value), .. }) => value,
                _ => return Err(self.span),
            },
            ExprKind::Unary(operator, operand) => {
                let operand = operand.evaluate(variables)?.cast(self.ty);
                operator.prim().map_or(operand, |prim| prim.eval(&[operand], self.ty))
            }
            ExprKind::Chain(first, steps) => {
                let apply = |left, step: &Step| step.evaluate(left, variables);
                steps.iter().try_fold(first.evaluate(variables)?, apply)?
            }
            ExprKind::Conditional(parts) => {
                let holds = parts[0].evaluate(variables)?.is_true();
                parts[if holds { 1 } else { 2 }].evaluate(variables)?
            }
            ExprKind::Cast(operand) => operand.evaluate(variables)?,
            ExprKind::Math { operation: Operation::Prim(prim), at, arguments, .. } => {
                let operands = arguments.iter().map(|x| Ok(x.evaluate(variables)?.cast(*at)));
                prim.eval(&operands.collect::<Result<Vec<_>, Span>>()?, *at)
            }
            _ => return Err(self.span),
        };
        Ok(value.cast(self.ty))
    }
}

impl Step {
    fn evaluate(&self, left: Constant, variables: &Variables) -> Result<Constant, Span> {
        let left = left.cast(self.at);
        let right = || Ok(self.operand.evaluate(variables)?.cast(self.at));
        match self.operator {
            Binary::And if !left.is_true() => Ok(left),
            Binary::Or if left.is_true() => Ok(left),
            Binary::And | Binary::Or | Binary::Comma => right(),
            Binary::Prim(prim) => {
                let right = right()?;
                let divides = matches!(prim, Prim::Div | Prim::Rem) && self.at.is_integer();
                if divides && !right.is_true() {
                    return Err(self.operand.span);
                }
                Ok(prim.eval(&[left, right], self.result()))
            }
        }
    }
}
