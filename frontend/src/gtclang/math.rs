//! The functions of `math::` and `<cmath>`, and their C++ types.

use foehn_middle::scalar::{Library, Prim, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Prim(Prim),
    /// Takes its operands in the other order, as `std::min` does compared with `math::min`.
    Swapped(Prim),
    IsNan,
    IsInfinite,
    IsFinite,
    SignBit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Typing {
    /// Integers are converted, and the result is real.
    Real,
    /// Like `sinf`: computes in single precision.
    Single,
    /// Computes on reals, but gives an `int` for integers.
    RealOrInt,
    /// Computes in the common type of the arguments.
    Common,
    /// Like `labs`: converts its argument to an integer.
    Integer,
    Int,
    Bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MathFunction {
    pub name: String,
    pub operation: Operation,
    typing: Typing,
}

impl MathFunction {
    fn new(name: &str, operation: Operation, typing: Typing) -> MathFunction {
        MathFunction { name: name.to_owned(), operation, typing }
    }

    pub fn arity(&self) -> usize {
        match self.operation {
            Operation::Prim(prim) | Operation::Swapped(prim) => prim.arity(),
            _ => 1,
        }
    }

    /// The type in which it computes, and that of its result.
    pub fn types(&self, common: Scalar, real: Scalar) -> (Scalar, Scalar) {
        match self.typing {
            Typing::Real => (real, real),
            Typing::Single => (Scalar::F32, real),
            Typing::RealOrInt => (real, common),
            Typing::Common => (common, common),
            Typing::Integer => (Scalar::I32, Scalar::I32),
            Typing::Int => (real, Scalar::I32),
            Typing::Bool => (real, Scalar::I1),
        }
    }
}

/// The members of `gtclang::dsl::math`.
pub fn dsl_functions() -> Vec<MathFunction> {
    let functions = [
        ("fabs", Prim::Abs, Typing::Common),
        ("min", Prim::Min, Typing::Common),
        ("max", Prim::Max, Typing::Common),
        ("floor", Prim::Floor, Typing::RealOrInt),
        ("ceil", Prim::Ceil, Typing::RealOrInt),
        ("sqrt", Prim::Sqrt, Typing::RealOrInt),
        ("fmod", Prim::Rem, Typing::RealOrInt),
        ("exp", Prim::maths(Library::Exp), Typing::RealOrInt),
        ("log", Prim::maths(Library::Log), Typing::RealOrInt),
        ("pow", Prim::maths(Library::Pow), Typing::RealOrInt),
        ("trunc", Prim::Trunc, Typing::Int),
    ];
    functions
        .map(|(name, prim, typing)| MathFunction::new(name, Operation::Prim(prim), typing))
        .into()
}

/// What `<cmath>` declares, both in `std` and outside it.
pub fn c_functions() -> Vec<MathFunction> {
    let exact = [
        ("fabs", Prim::Abs),
        ("sqrt", Prim::Sqrt),
        ("floor", Prim::Floor),
        ("ceil", Prim::Ceil),
        ("trunc", Prim::Trunc),
        ("round", Prim::Round),
        ("fmod", Prim::Rem),
        ("nearbyint", Prim::Library(Library::Rint)),
    ];
    let library = Library::ALL.iter().map(|&function| (function.name(), Prim::maths(function)));
    let real = exact.into_iter().chain(library).flat_map(|(name, prim)| {
        [(name.to_owned(), Typing::Real), (format!("{name}f"), Typing::Single)]
            .map(|(name, typing)| MathFunction { name, operation: Operation::Prim(prim), typing })
    });
    let others = [
        ("abs", Operation::Prim(Prim::Abs), Typing::Common),
        ("labs", Operation::Prim(Prim::Abs), Typing::Integer),
        ("llabs", Operation::Prim(Prim::Abs), Typing::Integer),
        ("llround", Operation::Prim(Prim::Round), Typing::Int),
        ("llrint", Operation::Prim(Prim::Library(Library::Rint)), Typing::Int),
        ("lround", Operation::Prim(Prim::Round), Typing::Int),
        ("lrint", Operation::Prim(Prim::Library(Library::Rint)), Typing::Int),
        ("isnan", Operation::IsNan, Typing::Bool),
        ("isinf", Operation::IsInfinite, Typing::Bool),
        ("isfinite", Operation::IsFinite, Typing::Bool),
        ("signbit", Operation::SignBit, Typing::Bool),
    ];
    real.chain(others.map(|(name, operation, typing)| MathFunction::new(name, operation, typing)))
        .collect()
}

/// `std::min` and `std::max`.
pub fn algorithms() -> Vec<MathFunction> {
    let swapped =
        |prim: Prim| MathFunction::new(prim.name(), Operation::Swapped(prim), Typing::Common);
    vec![swapped(Prim::Min), swapped(Prim::Max)]
}

/// Functions of `<cmath>` that the IR lacks, with their parameters: `r` is real and `i` integer.
/// They are called like the user's own.
pub const EXTERNS: [(&str, &str); 8] = [
    ("ldexp", "ri"),
    ("scalbn", "ri"),
    ("j0", "r"),
    ("j1", "r"),
    ("jn", "ir"),
    ("y0", "r"),
    ("y1", "r"),
    ("yn", "ir"),
];
