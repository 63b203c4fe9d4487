//! Methods and constants of numbers, under the names that Rust's standard library gives them.

use foehn_middle::diagnostic::Code;
use foehn_middle::interface::Element;
use foehn_middle::scalar::{Constant, Library, Prim, Scalar};
use proc_macro2::Ident;

use super::Checker;
use super::expression::NUMBERS;
use crate::rust::report::Checked;
use crate::rust::tree::{Expr, ExprKind};
use crate::rust::types::{Class, Ty};

impl Checker<'_, '_> {
    pub(super) fn method(&mut self, call: &syn::ExprMethodCall) -> Checked<Expr> {
        if let Some(types) = &call.turbofish {
            return self.report.refuse(Code::Unsupported, types, "this method takes no types");
        }
        if call.method == "len" {
            return self.len(call);
        }
        let receiver = self.expression(&call.receiver)?;
        self.apply(&call.method, receiver, &call.args.iter().collect::<Vec<_>>())
    }

    /// `f64::max(a, b)`.
    pub(super) fn associated_function(
        &mut self,
        path: &syn::ExprPath,
        call: &syn::ExprCall,
    ) -> Checked<Expr> {
        let segments: Vec<_> = path.path.segments.iter().map(|segment| &segment.ident).collect();
        if let [ty, method] = segments[..]
            && let Some(ty) = self.type_named(&ty.to_string())
            && let [receiver, arguments @ ..] = &call.args.iter().collect::<Vec<_>>()[..]
        {
            let receiver = self.expect(receiver, ty)?;
            return self.apply(method, receiver, arguments);
        }
        let help = "a stencil calls the functions of its own `stencil!`, and those of numbers";
        self.report.refuse_with_help(Code::UnknownName, path, "cannot find this function", help)
    }

    fn apply(&mut self, method: &Ident, receiver: Expr, arguments: &[&syn::Expr]) -> Checked<Expr> {
        let (name, ty, span) = (method.to_string(), receiver.ty, self.report.token(method.span()));
        let (arity, classes): (_, &[_]) = match (name.as_str(), prim_named(&name)) {
            (_, Some(prim @ (Prim::Min | Prim::Max | Prim::Abs))) => (prim.arity() - 1, NUMBERS),
            (_, Some(prim)) => (prim.arity() - 1, &[Class::Float]),
            ("clamp", _) => (2, NUMBERS),
            ("powi", _) => (1, &[Class::Float]),
            ("recip" | "is_nan" | "is_finite", _) => (0, &[Class::Float]),
            _ => {
                return self.report.refuse(
                    Code::UnknownName,
                    method,
                    format!("there is no method `{name}`"),
                );
            }
        };
        self.require_class(ty, classes, method)?;
        if arguments.len() != arity {
            let message =
                format!("`{name}` takes {arity} argument(s), but is given {}", arguments.len());
            return self.report.refuse(Code::ArgumentCount, method, message);
        }
        let operand = if name == "powi" { Ty::I32 } else { ty };
        let rest = arguments.iter().map(|argument| self.expect(argument, operand));
        let mut rest = rest.collect::<Checked<Vec<_>>>()?.into_iter();
        let mut next = || rest.next().expect("the arguments were counted");
        let prim = |prim, operands| Expr::prim(prim, operands, ty, span);
        let float = |single, double| Expr { kind: ExprKind::Float(single, double), ty, span };
        let compare = |prim, operands| Expr::prim(prim, operands, Ty::BOOL, span);
        let size = |x| vec![prim(Prim::Abs, vec![x]), float(f32::INFINITY, f64::INFINITY)];
        Ok(match name.as_str() {
            // With the value as second operand a NaN comes through, as it does in Rust.
            "clamp" => {
                let raised = prim(Prim::Max, vec![next(), receiver]);
                prim(Prim::Min, vec![next(), raised])
            }
            "powi" => {
                let exponent = next();
                self.require_static(&exponent, "this exponent", "use `powf` for any other")?;
                Expr { kind: ExprKind::Power(Box::new([receiver, exponent])), ty, span }
            }
            "recip" => prim(Prim::Div, vec![float(1.0, 1.0), receiver]),
            "is_nan" => compare(Prim::Not, vec![compare(Prim::Le, size(receiver))]),
            "is_finite" => compare(Prim::Lt, size(receiver)),
            _ => {
                let operands = std::iter::once(receiver).chain((0..arity).map(|_| next()));
                prim(prim_named(&name).expect("the method was found"), operands.collect())
            }
        })
    }

    /// `f64::MAX`, `T::EPSILON` or `std::f64::consts::PI`.
    pub(super) fn associated_constant(&mut self, path: &syn::ExprPath) -> Checked<Expr> {
        let words: Vec<_> =
            path.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let found = match words[..] {
            [ty, name] => self.type_named(ty).and_then(|ty| Some((ty, limit(ty, name)?))),
            ["std" | "core", ty @ ("f32" | "f64"), "consts", name] => {
                self.type_named(ty).zip(mathematical(name))
            }
            _ => None,
        };
        let Some((ty, kind)) = found else {
            let help = "a stencil sees the constants of its own `stencil!`, and those of numbers";
            return self.report.refuse_with_help(
                Code::UnknownName,
                path,
                "cannot find this constant",
                help,
            );
        };
        Ok(Expr { kind, ty, span: self.report.span(path) })
    }
}

fn prim_named(name: &str) -> Option<Prim> {
    let library = match name {
        "abs" | "min" | "max" | "sqrt" | "floor" | "ceil" | "trunc" | "round" => {
            return Prim::from_name(name);
        }
        "exp" | "exp2" | "log2" | "log10" | "cbrt" | "hypot" | "sin" | "cos" | "tan" | "asin"
        | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh"
        | "erf" | "erfc" | "copysign" => Library::from_name(name)?,
        "exp_m1" => Library::Expm1,
        "ln" => Library::Log,
        "ln_1p" => Library::Log1p,
        "powf" => Library::Pow,
        "gamma" => Library::Tgamma,
        "mul_add" => Library::Fma,
        "round_ties_even" => Library::Rint,
        _ => return None,
    };
    Some(Prim::maths(library))
}

fn limit(ty: Ty, name: &str) -> Option<ExprKind> {
    macro_rules! of_floats {
        ($($name:ident)*) => {
            match name {
                $(stringify!($name) => Some(ExprKind::Float(f32::$name, f64::$name)),)*
                _ => None,
            }
        };
    }
    match ty {
        Ty::Known(Element::Fixed(Scalar::I1)) => None,
        Ty::Known(Element::Fixed(ty)) if ty.is_integer() => {
            let end =
                [("MIN", f64::MIN), ("MAX", f64::MAX)].into_iter().find(|end| end.0 == name)?;
            Some(ExprKind::Constant(Constant::float(ty, end.1)))
        }
        _ => of_floats!(MIN MAX MIN_POSITIVE EPSILON INFINITY NEG_INFINITY NAN),
    }
}

fn mathematical(name: &str) -> Option<ExprKind> {
    macro_rules! of_floats {
        ($($name:ident)*) => {
            match name {
                $(stringify!($name) => Some(ExprKind::Float(std::f32::consts::$name, std::f64::consts::$name)),)*
                _ => None,
            }
        };
    }
    of_floats!(PI TAU E SQRT_2 LN_2 LN_10 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_1_PI FRAC_1_SQRT_2)
}
