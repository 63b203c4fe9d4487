//! `exp`, `log` and `pow` on whole vectors, for `--fast-math`. A vector that holds an unusual
//! argument, such as a NaN or one that would overflow, goes to the maths library instead.

use foehn_middle::scalar::{Constant, Library, Prim, Scalar};

use super::helpers::{Helpers, Lanes};
use super::prims;
use super::scalars::literal;

/// The name of the function, if there is a fast one.
pub fn function(
    helpers: &mut Helpers,
    lanes: Lanes,
    function: Library,
    ty: Scalar,
) -> Option<String> {
    let is_double = lanes.packed(ty)? == "pd";
    let terms = |double: u32, single: u32| if is_double { double } else { single };
    let factorial = |n: u32| (1..=n).map(f64::from).product::<f64>();
    let (template, series): (_, Vec<_>) = match function {
        Library::Exp => (
            include_str!("text/fast_exp.c"),
            (2..=terms(13, 7)).map(|n| 1.0 / factorial(n)).collect(),
        ),
        Library::Log => (
            include_str!("text/fast_log.c"),
            (1..=terms(10, 4)).map(|n| 2.0 / f64::from(2 * n + 1)).collect(),
        ),
        Library::Pow => (include_str!("text/fast_pow.c"), Vec::new()),
        _ => return None,
    };
    Some(helpers.on_vectors(&format!("fast_{}", function.name()), ty, lanes, |helpers| {
        // Adding ROUND leaves an integer in the low bits. LN2_HIGH times any exponent is exact.
        let facts = [
            ("$LARGEST_EXPONENT", ["708", "87"]),
            ("$ROUND", ["6755399441055744.0", "12582912.0f"]),
            ("$LN2_HIGH", ["0.6931471803691238", "0.693359375"]),
            ("$LN2_LOW", ["1.9082149292705877e-10", "-2.1219444005469057e-4"]),
            ("$BIAS", ["1023", "127"]),
            ("$MANTISSA", ["52", "23"]),
            ("$LIMITS", ["DBL", "FLT"]),
            ("$LANE", ["int64_t", "int32_t"]),
        ];
        let mut text = facts.iter().fold(template.to_owned(), |text, (name, values)| {
            text.replace(name, values[usize::from(!is_double)])
        });
        let exact = prims::vector_function(
            helpers,
            lanes,
            Prim::Library(function),
            &vec![ty; function.arity()],
            ty,
        );
        text = text
            .replace("$EXACT", &exact)
            .replace("$SERIES", &polynomial(&series, ty))
            .replace("$ALL", &all_lanes(helpers, lanes));
        for (name, part) in [("$EXP", Library::Exp), ("$LOG", Library::Log)]
            .into_iter()
            .filter(|_| function == Library::Pow)
        {
            text = text.replace(
                name,
                &self::function(helpers, lanes, part, ty).expect("both have fast versions"),
            );
        }
        text.replace("$M", &helpers.bits_type(lanes))
    }))
}

/// A polynomial in `r`, by pairs in `r2` so that its chain of dependences is half as long.
fn polynomial(coefficients: &[f64], ty: Scalar) -> String {
    let number = |value: f64| literal(Constant::float(ty, value));
    let pair = |pair: &[f64]| match *pair {
        [constant, linear] => format!("{} + r * {}", number(constant), number(linear)),
        _ => number(pair[0]),
    };
    coefficients
        .chunks(2)
        .map(pair)
        .rev()
        .reduce(|higher, lower| format!("{lower} + r2 * ({higher})"))
        .unwrap_or_default()
}

fn all_lanes(helpers: &mut Helpers, lanes: Lanes) -> String {
    helpers.on_vectors("all", lanes.integer(), lanes, |_| {
        "FOEHN_INLINE bool $NAME($V m) {\n#if FOEHN_X86 == 512\n  \
         return _mm512_test_epi32_mask((__m512i)m, (__m512i)m) == 0xffff;\n#elif FOEHN_X86 == 256\n  \
         return _mm256_movemask_ps((__m256)m) == 0xff;\n#else\n  bool r = true;\n  \
         for (int l = 0; l < $N; l++) r &= FOEHN_LANE(m, l) != 0;\n  return r;\n#endif\n}\n"
            .into()
    })
}
