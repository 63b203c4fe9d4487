//! The DSL as written, with no name resolved. C++ source and SIR are both read into this.

use std::fmt;

use foehn_middle::geometry::{Axes, Axis, Bound};
use foehn_middle::scalar::Prim;
use foehn_middle::source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A name that may be qualified. It has at least one part.
#[derive(Clone, Debug)]
pub struct Path {
    pub is_absolute: bool,
    pub parts: Vec<String>,
    pub span: Span,
}

impl Path {
    pub fn last(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    /// The name, unless it is qualified.
    pub fn simple(&self) -> Option<&str> {
        (self.parts.len() == 1 && !self.is_absolute).then(|| self.last())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_absolute { "::" } else { "" }, self.parts.join("::"))
    }
}

#[derive(Clone, Debug)]
pub struct Type {
    pub base: BaseType,
    pub is_const: bool,
    pub is_static: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum BaseType {
    Bool,
    /// Any integer type.
    Int,
    /// `float` or `double`.
    Real,
    Auto,
    Void,
    Named(Path),
    /// Only SIR gives a temporary other axes than i, j and k.
    Field {
        axes: Axes,
        is_temporary: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Globals,
    Stencil,
    Function,
}

/// A `globals`, `stencil` or `stencil_function` block.
#[derive(Debug)]
pub struct Block {
    pub kind: BlockKind,
    pub name: Name,
    /// Declarations and boundary conditions.
    pub members: Vec<Statement>,
    pub bodies: Vec<Body>,
    /// The other member functions. They play no part, but hide functions of the same name.
    pub functions: Vec<Name>,
}

/// A `Do`.
#[derive(Debug)]
pub struct Body {
    pub span: Span,
    pub is_void: bool,
    /// `k_from` and `k_to`.
    pub levels: Option<[Expr; 2]>,
    pub statements: Vec<Statement>,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// Of an `if` or a region, only the head.
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Expr(Expr),
    Declaration(Type, Vec<Declarator>),
    Block(Vec<Statement>),
    If { condition: Expr, then: Vec<Statement>, otherwise: Vec<Statement> },
    Region { is_iteration_space: bool, bounds: Vec<Expr>, body: Vec<Statement> },
    Return(Option<Expr>),
}

#[derive(Debug)]
pub struct Declarator {
    pub name: Name,
    pub shape: Shape,
    pub initialiser: Option<Initialiser>,
}

#[derive(Debug)]
pub enum Shape {
    Plain,
    Array(Option<Expr>),
    /// What it is instead, such as "a pointer".
    Unsupported(&'static str),
}

#[derive(Debug)]
pub enum Initialiser {
    Value(Expr),
    List(Vec<Expr>),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Literal),
    Name(Path),
    /// From SIR, where a field may be named `i`.
    Axis(Axis),
    /// From SIR.
    Level(Level),
    Unary(Unary, Box<Expr>),
    /// Operators applied from left to right. A long sum is flat, so nothing recurses along it.
    Chain(Box<Expr>, Vec<(Binary, Expr)>),
    Conditional(Box<[Expr; 3]>),
    Assign {
        operator: Option<Prim>,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// `++` or `--`.
    Step {
        operator: Prim,
        is_postfix: bool,
        target: Box<Expr>,
    },
    Cast(Type, Box<Expr>),
    /// `f(...)` or `f[...]`.
    Apply {
        callee: Path,
        is_subscript: bool,
        arguments: Vec<Expr>,
    },
}

#[derive(Clone, Debug)]
pub enum Literal {
    Bool(bool),
    Int(i32),
    /// Each is rounded once, from the digits.
    Real {
        double: f64,
        single: f32,
    },
    /// With its quotes and escapes.
    String(String),
}

/// An index along an axis, such as `k_end - 1`.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub axis: Axis,
    pub bound: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
    Complement,
}

impl Unary {
    pub fn from_symbol(symbol: &str) -> Option<Unary> {
        let all = [Unary::Plus, Unary::Minus, Unary::Not, Unary::Complement];
        all.into_iter().find(|operator| operator.symbol() == symbol)
    }

    pub fn symbol(self) -> &'static str {
        ["+", "-", "!", "~"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Prim(Prim),
    And,
    Or,
    Comma,
}

const BINARY: [(&str, Binary); 19] = [
    ("+", Binary::Prim(Prim::Add)),
    ("-", Binary::Prim(Prim::Sub)),
    ("*", Binary::Prim(Prim::Mul)),
    ("/", Binary::Prim(Prim::Div)),
    ("%", Binary::Prim(Prim::Rem)),
    ("&", Binary::Prim(Prim::And)),
    ("|", Binary::Prim(Prim::Or)),
    ("^", Binary::Prim(Prim::Xor)),
    ("<<", Binary::Prim(Prim::Shl)),
    (">>", Binary::Prim(Prim::Shr)),
    ("==", Binary::Prim(Prim::Eq)),
    ("!=", Binary::Prim(Prim::Ne)),
    ("<", Binary::Prim(Prim::Lt)),
    ("<=", Binary::Prim(Prim::Le)),
    (">", Binary::Prim(Prim::Gt)),
    (">=", Binary::Prim(Prim::Ge)),
    ("&&", Binary::And),
    ("||", Binary::Or),
    (",", Binary::Comma),
];

impl Binary {
    pub fn from_symbol(symbol: &str) -> Option<Binary> {
        BINARY.iter().find(|entry| entry.0 == symbol).map(|entry| entry.1)
    }

    pub fn symbol(self) -> &'static str {
        BINARY.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }
}

/// Reads `=`, `+=` and their kin as the operator that they apply first.
pub fn assignment_operator(symbol: &str) -> Option<Option<Prim>> {
    match symbol.strip_suffix('=')? {
        "" => Some(None),
        operator => match Binary::from_symbol(operator)? {
            Binary::Prim(prim) if !prim.is_comparison() => Some(Some(prim)),
            _ => None,
        },
    }
}
