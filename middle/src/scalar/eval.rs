//! The result of every pure operation. This file defines the arithmetic that back ends must match.

use super::{Constant, Library, Prim, Scalar};

impl Prim {
    /// Applies the operation to operands that it [accepts](Prim::accepts).
    pub fn eval(self, operands: &[Constant], result: Scalar) -> Constant {
        let (x, y) = (operands[0], operands[operands.len().min(2) - 1]);
        match self {
            Prim::Cast => x.cast(result),
            Prim::Select => operands[if x.is_true() { 1 } else { 2 }],
            Prim::Not if result == Scalar::I1 => Constant::bool(!x.is_true()),
            Prim::Elementary(function) => {
                Constant::float(result, function.routine(result).eval([x.as_f64(), y.as_f64()]))
            }
            // Compilers make these two exact where they see the exponent, so they always are.
            Prim::Library(Library::Pow) if y.as_f64() == 2.0 => Prim::Mul.eval(&[x, x], result),
            Prim::Library(Library::Pow) if y.as_f64() == -1.0 => {
                Prim::Div.eval(&[Constant::float(result, 1.0), x], result)
            }
            Prim::Library(function) => {
                let arguments = [x, y, operands[operands.len() - 1]].map(Constant::as_f64);
                Constant::float(result, function.call(arguments, result != Scalar::F64))
            }
            _ if self.is_comparison() && x.ty().is_float() => self.compare(x.as_f64(), y.as_f64()),
            _ if self.is_comparison() => self.compare(x.as_i64(), y.as_i64()),
            // An f64 has more than twice the digits of an f32, so rounding twice does no harm.
            _ if result.is_float() => {
                Constant::float(result, self.on_floats(x.as_f64(), y.as_f64()))
            }
            _ => Constant::int(result, self.on_integers(x.as_i64(), y.as_i64(), result)),
        }
    }

    pub(crate) fn compare<T: PartialOrd>(self, x: T, y: T) -> Constant {
        Constant::bool(match self {
            Prim::Eq => x == y,
            Prim::Ne => x != y,
            Prim::Lt => x < y,
            Prim::Le => x <= y,
            Prim::Gt => x > y,
            Prim::Ge => x >= y,
            _ => unreachable!("`{}` is no comparison", self.name()),
        })
    }

    pub(crate) fn on_floats(self, x: f64, y: f64) -> f64 {
        match self {
            Prim::Neg => -x,
            Prim::Add => x + y,
            Prim::Sub => x - y,
            Prim::Mul => x * y,
            Prim::Div => x / y,
            Prim::Rem => x % y,
            Prim::Min if x < y => x,
            Prim::Max if x > y => x,
            Prim::Min | Prim::Max => y,
            Prim::Abs => x.abs(),
            Prim::Sqrt => x.sqrt(),
            Prim::Floor => x.floor(),
            Prim::Ceil => x.ceil(),
            Prim::Trunc => x.trunc(),
            Prim::Round => x.round(),
            _ => unreachable!("`{}` takes no floats", self.name()),
        }
    }

    fn on_integers(self, x: i64, y: i64, ty: Scalar) -> i64 {
        let count = y & (8 * ty.bytes() as i64 - 1);
        match self {
            Prim::Neg => x.wrapping_neg(),
            Prim::Add => x.wrapping_add(y),
            Prim::Sub => x.wrapping_sub(y),
            Prim::Mul => x.wrapping_mul(y),
            Prim::Div if y == 0 => 0,
            Prim::Div => x.wrapping_div(y),
            Prim::Rem if y == 0 => x,
            Prim::Rem => x.wrapping_rem(y),
            Prim::Min => x.min(y),
            Prim::Max => x.max(y),
            Prim::Abs => x.wrapping_abs(),
            Prim::Not => !x,
            Prim::And => x & y,
            Prim::Or => x | y,
            Prim::Xor => x ^ y,
            Prim::Shl => x << count,
            Prim::Shr => x >> count,
            _ => unreachable!("`{}` takes no integers", self.name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::*;

    fn check(prim: &str, from: Scalar, operands: &[&str], to: Scalar, expected: &str) {
        let operands: Vec<_> = operands.iter().map(|x| Constant::parse(from, x).unwrap()).collect();
        let result = Prim::from_name(prim).unwrap().eval(&operands, to);
        assert_eq!(result.to_string(), expected, "{prim} {operands:?}");
    }

    #[test]
    fn integer_faults_have_their_documented_results() {
        check("add", I8, &["127", "1"], I8, "-128");
        check("cast", F32, &["300.5"], I8, "127");
        check("add", I16, &["32767", "1"], I16, "-32768");
        check("div", I32, &["-7", "2"], I32, "-3");
        check("div", I32, &["7", "0"], I32, "0");
        check("rem", I32, &["7", "0"], I32, "7");
        check("div", I32, &["-2147483648", "-1"], I32, "-2147483648");
        check("rem", I64, &["-9223372036854775808", "-1"], I64, "0");
        check("shl", I32, &["1", "33"], I32, "2");
        check("shr", I16, &["-32768", "-1"], I16, "-1");
        check("cast", F64, &["1e300"], I32, "2147483647");
        check("cast", F64, &["NaN"], I64, "0");
    }

    #[test]
    fn min_and_max_give_the_second_operand_for_nan() {
        check("min", F64, &["NaN", "1"], F64, "1.0");
        check("max", F64, &["1", "NaN"], F64, "NaN");
        check("min", F64, &["0.0", "-0.0"], F64, "-0.0");
    }

    #[test]
    fn narrow_floats_round_after_every_operation() {
        check("add", F32, &["16777216", "1"], F32, "16777216.0");
        check("add", F16, &["2048", "3"], F16, "2052.0");
        check("mul", F16, &["256", "256"], F16, "inf");
    }
}
