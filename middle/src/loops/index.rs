//! Integer expressions for loop bounds and array indices, computed in 64 bits.

use std::ops::{Add, Div, Mul, Rem, Sub};

use crate::dims::Dimension;
use crate::geometry::Axis;
use crate::signature::{FieldIndex, ScalarIndex};

/// A loop variable or a named index: an index into its nest's `vars`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub u32);

/// A number that is fixed for a run, and for a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Param {
    /// The length of the compute domain, at least 1.
    Points(Axis),
    /// The compute points of other blocks on the low side, along i or j.
    Before(Axis),
    /// And on the high side.
    After(Axis),
    /// How many threads share a parallel loop.
    Threads,
    /// The bytes of the largest cache as the system reports them, or any larger number.
    Cache,
    /// One of the signature's scalars, an `i32`.
    Level(ScalarIndex),
    /// The first index that a field's array has along a dimension.
    Lowest(FieldIndex, Dimension),
    /// And the last. It fits an `i32`.
    Highest(FieldIndex, Dimension),
    /// The whole index along i of a private buffer in which each lane of a vector loop has a cell,
    /// for one iteration. It is 0 for the first lane.
    Lane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexOp {
    Add,
    Sub,
    Mul,
    /// Rounds toward zero. The divisor is positive.
    Div,
    Rem,
    And,
    Min,
    Max,
    /// A product of numbers that are not negative, but at most [`IndexOp::CAP`].
    CappedMul,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    Constant(i64),
    Param(Param),
    Var(Var),
    Binary(IndexOp, Box<[Index; 2]>),
}

impl IndexOp {
    /// No memory has this many bytes, and no sum of such sizes overflows.
    pub const CAP: i64 = 1 << 44;

    /// An operator that C and Rust share, or the name of a function.
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "min", "max", "capped_mul"][self as usize]
    }

    pub fn eval(self, x: i64, y: i64) -> i64 {
        match self {
            IndexOp::Add => x + y,
            IndexOp::Sub => x - y,
            IndexOp::Mul => x * y,
            IndexOp::Div => x / y,
            IndexOp::Rem => x % y,
            IndexOp::And => x & y,
            IndexOp::Min => x.min(y),
            IndexOp::Max => x.max(y),
            IndexOp::CappedMul => x.saturating_mul(y).min(IndexOp::CAP),
        }
    }
}

impl Index {
    pub const ZERO: Index = Index::Constant(0);

    /// Applies an operation. Constants are folded, and gathered at the end of a sum.
    pub fn binary(op: IndexOp, x: Index, y: Index) -> Index {
        let raw = |op, x, y| Index::Binary(op, Box::new([x, y]));
        let ((a, m), (b, n)) = (x.clone().split(), y.clone().split());
        let with = |base: Index, constant: i64| match (base, constant) {
            (Index::ZERO, _) => Index::Constant(constant),
            (base, 0) => base,
            (base, 1..) => raw(IndexOp::Add, base, constant.into()),
            (base, _) => raw(IndexOp::Sub, base, (-constant).into()),
        };
        match op {
            _ if a == Index::ZERO && b == Index::ZERO => Index::Constant(op.eval(m, n)),
            IndexOp::Add | IndexOp::Sub if b == Index::ZERO => with(a, op.eval(m, n)),
            IndexOp::Add if a == Index::ZERO => with(b, m + n),
            IndexOp::Sub if a == b => Index::Constant(m - n),
            IndexOp::Add | IndexOp::Sub if a != Index::ZERO => with(raw(op, a, b), op.eval(m, n)),
            IndexOp::Min | IndexOp::Max if a == b => with(a, op.eval(m, n)),
            IndexOp::Mul | IndexOp::CappedMul | IndexOp::Div if y == Index::Constant(1) => x,
            IndexOp::Mul | IndexOp::CappedMul if x == Index::Constant(1) => y,
            IndexOp::CappedMul if y == Index::ZERO => Index::ZERO,
            IndexOp::Rem if y == Index::Constant(1) => Index::ZERO,
            IndexOp::And if y == Index::ZERO => Index::ZERO,
            _ => raw(op, x, y),
        }
    }

    /// Separates the constant that is added last.
    pub fn split(self) -> (Index, i64) {
        match self {
            Index::Constant(constant) => (Index::ZERO, constant),
            Index::Binary(op @ (IndexOp::Add | IndexOp::Sub), operands) => match *operands {
                [base, Index::Constant(constant)] => (base, op.eval(0, constant)),
                operands => (Index::Binary(op, Box::new(operands)), 0),
            },
            other => (other, 0),
        }
    }

    pub fn min(self, other: impl Into<Index>) -> Index {
        Index::binary(IndexOp::Min, self, other.into())
    }

    pub fn max(self, other: impl Into<Index>) -> Index {
        Index::binary(IndexOp::Max, self, other.into())
    }

    pub fn capped_mul(self, other: impl Into<Index>) -> Index {
        Index::binary(IndexOp::CappedMul, self, other.into())
    }

    pub fn eval(&self, leaf: &impl Fn(&Index) -> i64) -> i64 {
        match self {
            Index::Constant(constant) => *constant,
            Index::Binary(op, operands) => op.eval(operands[0].eval(leaf), operands[1].eval(leaf)),
            _ => leaf(self),
        }
    }

    pub fn div_ceil(self, divisor: impl Into<Index>) -> Index {
        let divisor = divisor.into();
        (self + divisor.clone() - 1) / divisor
    }

    /// Visits its parameters, variables and constants.
    pub fn leaves(&self, visit: &mut impl FnMut(&Index)) {
        match self {
            Index::Binary(_, operands) => operands.iter().for_each(|it| it.leaves(visit)),
            leaf => visit(leaf),
        }
    }

    pub fn mentions(&self, var: Var) -> bool {
        let mut found = false;
        self.leaves(&mut |leaf| found |= *leaf == Index::Var(var));
        found
    }

    /// Puts an index in the place of a variable.
    pub fn with(&self, var: Var, value: &Index) -> Index {
        match self {
            Index::Var(found) if *found == var => value.clone(),
            Index::Binary(op, operands) => {
                Index::binary(*op, operands[0].with(var, value), operands[1].with(var, value))
            }
            leaf => leaf.clone(),
        }
    }

    /// Spells it with few parentheses, in the syntax that C and Rust share. `leaf` spells
    /// parameters and variables, and `call` the prefix of a function such as `min(x, y)`.
    pub fn spell(&self, leaf: &impl Fn(&Index) -> String, call: &str) -> String {
        let Index::Binary(op, operands) = self else {
            return if let Index::Constant(constant) = self {
                constant.to_string()
            } else {
                leaf(self)
            };
        };
        let [x, y] = &**operands;
        let side = |index: &Index, least: u8| match index.spell(leaf, call) {
            text if index.precedence() < least => format!("({text})"),
            text => text,
        };
        match self.precedence() {
            3 => format!("{call}{}({}, {})", op.symbol(), side(x, 0), side(y, 0)),
            0 => format!("{} & {}", side(x, 3), side(y, 3)),
            own => format!("{} {} {}", side(x, own), op.symbol(), side(y, own + 1)),
        }
    }

    /// 0 for `&`, 1 for a sum, 2 for a product and 3 for what never needs parentheses.
    pub fn precedence(&self) -> u8 {
        match self {
            Index::Binary(IndexOp::And, _) => 0,
            Index::Binary(IndexOp::Add | IndexOp::Sub, _) => 1,
            Index::Binary(IndexOp::Mul | IndexOp::Div | IndexOp::Rem, _) => 2,
            _ => 3,
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Into<Index>> $name<T> for Index {
            type Output = Index;

            fn $method(self, other: T) -> Index {
                Index::binary(IndexOp::$name, self, other.into())
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);

impl From<i64> for Index {
    fn from(constant: i64) -> Index {
        Index::Constant(constant)
    }
}

impl From<i32> for Index {
    fn from(constant: i32) -> Index {
        Index::Constant(constant.into())
    }
}

impl From<Var> for Index {
    fn from(var: Var) -> Index {
        Index::Var(var)
    }
}

impl From<Param> for Index {
    fn from(param: Param) -> Index {
        Index::Param(param)
    }
}
