//! The functions of the C maths library that a stencil may call.

macro_rules! library {
    ($($variant:ident $double:ident $single:ident ($($argument:ident),+),)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Library {
            $($variant,)*
        }

        // The system's own library is called, so that the interpreter agrees with compiled code.
        // SAFETY: C99 gives these signatures, and defines each function for every argument.
        unsafe extern "C" {
            $(
                safe fn $double($($argument: f64),+) -> f64;
                safe fn $single($($argument: f32),+) -> f32;
            )*
        }

        impl Library {
            pub const ALL: &[Library] = &[$(Library::$variant),*];

            /// The C name of the `double` version.
            pub fn name(self) -> &'static str {
                match self {
                    $(Library::$variant => stringify!($double),)*
                }
            }

            /// Its name in the IR, where the plain one means foehn's own version.
            pub(super) fn qualified_name(self) -> &'static str {
                [$(concat!("system.", stringify!($double))),*][self as usize]
            }

            pub fn arity(self) -> usize {
                match self {
                    $(Library::$variant => [$(stringify!($argument)),+].len(),)*
                }
            }

            /// Ignores arguments beyond the function's arity.
            pub(super) fn call(self, arguments: [f64; 3], single: bool) -> f64 {
                match self {
                    $(Library::$variant => {
                        let [$($argument,)+ ..] = arguments;
                        if single { $single($($argument as f32),+).into() } else { $double($($argument),+) }
                    })*
                }
            }
        }
    };
}

library! {
    Exp exp expf (x),
    Exp2 exp2 exp2f (x),
    Expm1 expm1 expm1f (x),
    Log log logf (x),
    Log2 log2 log2f (x),
    Log10 log10 log10f (x),
    Log1p log1p log1pf (x),
    Logb logb logbf (x),
    Pow pow powf (x, y),
    Cbrt cbrt cbrtf (x),
    Hypot hypot hypotf (x, y),
    Sin sin sinf (x),
    Cos cos cosf (x),
    Tan tan tanf (x),
    Asin asin asinf (x),
    Acos acos acosf (x),
    Atan atan atanf (x),
    Atan2 atan2 atan2f (x, y),
    Sinh sinh sinhf (x),
    Cosh cosh coshf (x),
    Tanh tanh tanhf (x),
    Asinh asinh asinhf (x),
    Acosh acosh acoshf (x),
    Atanh atanh atanhf (x),
    Erf erf erff (x),
    Erfc erfc erfcf (x),
    Tgamma tgamma tgammaf (x),
    Lgamma lgamma lgammaf (x),
    Rint rint rintf (x),
    Remainder remainder remainderf (x, y),
    Copysign copysign copysignf (x, y),
    Nextafter nextafter nextafterf (x, y),
    Fdim fdim fdimf (x, y),
    Fmin fmin fminf (x, y),
    Fmax fmax fmaxf (x, y),
    Fma fma fmaf (x, y, z),
}

impl Library {
    /// Whether it has only one right result, which every library gives. `fmin` and `fmax` may give
    /// either of 0 and -0.
    pub fn is_exact(self) -> bool {
        use Library::*;
        matches!(self, Logb | Rint | Remainder | Copysign | Nextafter | Fdim | Fma)
    }

    pub fn from_name(name: &str) -> Option<Library> {
        Library::ALL.iter().copied().find(|function| function.name() == name)
    }
}
