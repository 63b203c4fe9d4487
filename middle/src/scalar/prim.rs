//! The pure operations, their names and their typing rules.

use super::{Library, Scalar};
use crate::maths::Elementary;

macro_rules! prims {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// A pure operation on scalars. Each is defined for every operand.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Prim {
            $($(#[$doc])* $variant,)*
            /// One of foehn's own maths functions.
            Elementary(Elementary),
            /// A call into the system's maths library, whose last bits may differ between libraries.
            Library(Library),
        }

        impl Prim {
            /// Every operation but the maths functions.
            pub const EXACT: &[Prim] = &[$(Prim::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Prim::$variant => $name,)*
                    Prim::Elementary(function) => function.name(),
                    Prim::Library(function) if Elementary::of(function).is_some() => {
                        function.qualified_name()
                    }
                    Prim::Library(function) => function.name(),
                }
            }
        }
    };
}

prims! {
    /// Integers wrap, as in all their arithmetic.
    Neg "neg",
    Add "add",
    Sub "sub",
    Mul "mul",
    /// Integers truncate toward zero, and `x / 0` is 0.
    Div "div",
    /// Takes the sign of `x`. For integers `x % 0` is `x`; for floats this is `fmod`.
    Rem "rem",
    /// `x < y ? x : y`
    Min "min",
    /// `x > y ? x : y`
    Max "max",
    Abs "abs",
    Sqrt "sqrt",
    Floor "floor",
    Ceil "ceil",
    Trunc "trunc",
    /// Halves go away from zero.
    Round "round",
    Not "not",
    And "and",
    Or "or",
    Xor "xor",
    /// The count is taken modulo the width.
    Shl "shl",
    /// Keeps the sign. The count is taken modulo the width.
    Shr "shr",
    Eq "eq",
    Ne "ne",
    Lt "lt",
    Le "le",
    Gt "gt",
    Ge "ge",
    /// `condition ? x : y`
    Select "select",
    /// Converts to the type of the result; see [`Constant::int`](super::Constant::int) and
    /// [`Constant::float`](super::Constant::float).
    Cast "cast",
}

impl Prim {
    pub fn from_name(name: &str) -> Option<Prim> {
        let functions = Library::ALL.iter().flat_map(|&it| [Prim::maths(it), Prim::system(it)]);
        Prim::EXACT.iter().copied().chain(functions).find(|prim| prim.name() == name)
    }

    /// foehn's own version of a function if it has one, and else the system's.
    pub fn maths(function: Library) -> Prim {
        Elementary::of(function).map_or(Prim::Library(function), Prim::Elementary)
    }

    /// The system's version of a function. Rust links a `cbrt` of its own in place of the system's,
    /// so there the interpreter and the C would differ.
    pub fn system(function: Library) -> Prim {
        if function == Library::Cbrt { Prim::maths(function) } else { Prim::Library(function) }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Prim::Eq | Prim::Ne | Prim::Lt | Prim::Le | Prim::Gt | Prim::Ge)
    }

    pub fn arity(self) -> usize {
        use Prim::*;
        match self {
            Neg | Abs | Sqrt | Floor | Ceil | Trunc | Round | Not | Cast => 1,
            Select => 3,
            Elementary(function) => function.arity(),
            Library(function) => function.arity(),
            _ => 2,
        }
    }

    /// Whether the operation takes these operands to this result. Nothing converts implicitly.
    pub fn accepts(self, operands: &[Scalar], result: Scalar) -> bool {
        use Prim::*;
        if operands.len() != self.arity() {
            return false;
        }
        let closed = operands.iter().all(|&ty| ty == result);
        match self {
            Neg | Add | Sub | Mul | Div | Rem | Min | Max | Abs => closed && result != Scalar::I1,
            Sqrt | Floor | Ceil | Trunc | Round | Elementary(_) | Library(_) => {
                closed && result.is_float()
            }
            Not | And | Or | Xor => closed && !result.is_float(),
            Shl | Shr => closed && result.is_integer(),
            Eq | Ne | Lt | Le | Gt | Ge => {
                operands[0] == operands[1] && operands[0] != Scalar::I1 && result == Scalar::I1
            }
            Select => operands == [Scalar::I1, result, result],
            Cast => true,
        }
    }
}
