//! foehn's own maths functions, which are within one unit in the last place of the true value.
//!
//! Each is a [`Routine`] of exact operations. The interpreter runs it and the back ends print it,
//! once for all its calls, so all give the same bits. A routine for `f32` also computes in `f64`,
//! with shorter polynomials and no second words.

mod choice;
#[rustfmt::skip]
mod coefficients;
mod error_function;
mod exponential;
mod logarithm;
mod pair;
mod polynomial;
mod routine;
mod trigonometric;
mod word;

use std::sync::OnceLock;

pub use choice::Maths;
pub use coefficients::TWO_OVER_PI;
pub use routine::{BitOp, Choice, Op, Operand, Routine, Stmt};

use crate::scalar::{Library, Scalar};

macro_rules! elementary {
    ($($variant:ident $definition:path,)*) => {
        /// A function of the maths library that has a routine.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Elementary {
            $($variant,)*
        }

        impl Elementary {
            pub const ALL: &[Elementary] = &[$(Elementary::$variant),*];

            /// The system's function of the same name.
            pub fn library(self) -> Library {
                [$(Library::$variant),*][self as usize]
            }

            fn record(self, is_single: bool) -> Routine {
                match self {
                    $(Elementary::$variant => word::record(is_single, $definition),)*
                }
            }
        }
    };
}

elementary! {
    Exp exponential::exp,
    Exp2 exponential::exp2,
    Expm1 exponential::expm1,
    Sinh exponential::sinh,
    Cosh exponential::cosh,
    Tanh exponential::tanh,
    Log logarithm::log,
    Log2 logarithm::log2,
    Log10 logarithm::log10,
    Log1p logarithm::log1p,
    Pow logarithm::pow,
    Cbrt logarithm::cbrt,
    Sin trigonometric::sin,
    Cos trigonometric::cos,
    Tan trigonometric::tan,
    Erf error_function::erf,
    Erfc error_function::erfc,
}

impl Elementary {
    pub fn of(function: Library) -> Option<Elementary> {
        Elementary::ALL.iter().copied().find(|it| it.library() == function)
    }

    pub fn name(self) -> &'static str {
        self.library().name()
    }

    pub fn arity(self) -> usize {
        self.library().arity()
    }

    /// The routine for a float type. Its result is still to be rounded to that type.
    pub fn routine(self, ty: Scalar) -> &'static Routine {
        const COUNT: usize = Elementary::ALL.len();
        static ROUTINES: [[OnceLock<Routine>; 2]; COUNT] =
            [const { [const { OnceLock::new() }; 2] }; COUNT];
        let is_single = ty != Scalar::F64;
        ROUTINES[self as usize][usize::from(is_single)].get_or_init(|| self.record(is_single))
    }
}
