//! The pure operations in C, with the results that the IR defines and no undefined behaviour.

use foehn_middle::scalar::{Library, Prim, Scalar};

use super::helpers::{Helpers, Lanes};
use super::scalars::scalar_type;
use super::{cuda, maths};
use crate::code::commas;

/// An expression, and how tightly it binds.
#[derive(Clone)]
pub struct Expr {
    pub text: String,
    pub binding: Binding,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Binding {
    /// Needs parentheses inside any other operator.
    Loose,
    Sum,
    Product,
    Prefix,
    Atom,
}

impl Expr {
    pub fn atom(text: impl Into<String>) -> Expr {
        let text = text.into();
        Expr {
            binding: if text.starts_with(['-', '(']) { Binding::Prefix } else { Binding::Atom },
            text,
        }
    }

    pub fn call(function: &str, arguments: &[Expr]) -> Expr {
        Expr::atom(format!("{function}({})", commas(arguments.iter().map(|it| &it.text))))
    }

    pub fn at_least(&self, binding: Binding) -> String {
        if self.binding < binding { format!("({})", self.text) } else { self.text.clone() }
    }

    pub fn prefix(operator: &str, x: &Expr) -> Expr {
        Expr { text: format!("{operator}{}", x.at_least(Binding::Atom)), binding: Binding::Prefix }
    }

    /// Keeps the grouping of its operands, since floating point is not associative.
    pub fn infix(x: &Expr, operator: &str, y: &Expr) -> Expr {
        let (binding, left, right) = match operator {
            "+" | "-" => (Binding::Sum, Binding::Sum, Binding::Product),
            "*" | "/" => (Binding::Product, Binding::Product, Binding::Prefix),
            _ => (Binding::Loose, Binding::Sum, Binding::Sum),
        };
        Expr { text: format!("{} {operator} {}", x.at_least(left), y.at_least(right)), binding }
    }
}

/// The C operator, if there is one that means the same for floats or for comparisons.
fn operator(prim: Prim) -> Option<&'static str> {
    use Prim::*;
    let all = [
        (Add, "+"),
        (Sub, "-"),
        (Mul, "*"),
        (Div, "/"),
        (Eq, "=="),
        (Ne, "!="),
        (Lt, "<"),
        (Le, "<="),
        (Gt, ">"),
        (Ge, ">="),
    ];
    all.into_iter()
        .chain([(And, "&"), (Or, "|"), (Xor, "^")])
        .find(|it| it.0 == prim)
        .map(|it| it.1)
}

/// Whether one operand of the vector operation may be a scalar, which C then broadcasts.
pub fn broadcasts(prim: Prim, ty: Scalar) -> bool {
    matches!(prim, Prim::Add | Prim::Sub | Prim::Mul | Prim::Div) && ty.is_float()
}

/// `types` are those of the operands.
pub fn scalar(
    helpers: &mut Helpers,
    prim: Prim,
    types: &[Scalar],
    ty: Scalar,
    operands: &[Expr],
) -> Expr {
    let (from, x, y) = (types[0], &operands[0], &operands[operands.len().min(2) - 1]);
    let library = |name: &str| Expr::call(&in_library(name, ty), operands);
    match (prim, operator(prim)) {
        (Prim::Cast, _) => cast(helpers, from, ty, x),
        (Prim::Select, _) => {
            let [condition, yes, no] = [0, 1, 2].map(|n| operands[n].at_least(Binding::Sum));
            // A compiler may warn about operands of mixed width or sign.
            let select =
                Expr { text: format!("{condition} ? {yes} : {no}"), binding: Binding::Loose };
            if ty.bytes() <= 2 && ty != Scalar::I1 {
                Expr::prefix(&format!("({})", scalar_type(ty)), &select)
            } else {
                select
            }
        }
        (Prim::Not, _) if ty == Scalar::I1 => Expr::prefix("!", x),
        (Prim::And, _) if ty == Scalar::I1 => Expr::infix(x, "&&", y),
        (Prim::Or, _) if ty == Scalar::I1 => Expr::infix(x, "||", y),
        (Prim::Neg, _) if ty.is_float() => Expr::prefix("-", x),
        _ if from.is_float() && cuda::has_function_for(prim, helpers.options) => {
            Expr::call(&format!("foehn_{}", prim.name()), operands)
        }
        (_, Some(operator)) if from.is_float() => Expr::infix(x, operator, y),
        (Prim::Abs, _) if ty.is_float() => library("fabs"),
        (Prim::Rem, _) if ty.is_float() => {
            helpers.calls_library = true;
            library("fmod")
        }
        (Prim::Elementary(function), _) => {
            Expr::call(&maths::on_scalars(helpers, function, ty), operands)
        }
        (Prim::Library(function), _) => {
            Expr::call(&library_function(helpers, function, ty), operands)
        }
        (Prim::Sqrt | Prim::Floor | Prim::Ceil | Prim::Trunc | Prim::Round, _) => {
            library(prim.name())
        }
        // Integers go through functions, where a constant operand draws no warning.
        _ => Expr::call(&scalar_function(helpers, prim, from, ty), operands),
    }
}

fn in_library(name: &str, ty: Scalar) -> String {
    format!("{name}{}", if ty == Scalar::F32 { "f" } else { "" })
}

/// Where a C compiler sees the call, it computes `exp(1.5)` itself and rewrites `pow(x, 0.5)`, and
/// does not always get the library's last bit. So it sees only a pointer.
fn library_function(helpers: &mut Helpers, function: Library, ty: Scalar) -> String {
    helpers.calls_library = true;
    let (own, float) = (in_library(function.name(), ty), scalar_type(ty));
    if matches!(function, Library::Copysign | Library::Fma | Library::Rint) {
        return own;
    }
    let pointer = helpers.require(format!("foehn_library_{own}"), |helpers, name| {
        let types = commas(vec![float; function.arity()]);
        let pointer = |name: &str| format!("{float} (*const volatile {name})({types}) = {own};");
        if !helpers.options.cuda {
            return format!("static {}\n", pointer(name));
        }
        // A GPU has a library of its own.
        let names = &["x", "y"][..function.arity()];
        let (params, call) =
            (commas(names.iter().map(|it| format!("{float} {it}"))), commas(names));
        format!(
            "FOEHN_INLINE {float} {name}({params}) {{\n  FOEHN_ON(, {})\n  \
             return FOEHN_ON({own}, own)({call});\n}}\n",
            pointer("own")
        )
    });
    if function != Library::Pow {
        return pointer;
    }
    helpers.require(format!("foehn_{own}"), |helpers, name| {
        let inverse = if helpers.options.cuda { "foehn_div(-y, x)" } else { "1 / x" };
        let value = format!("y == 2 ? x * x : y == -1 ? {inverse} : {pointer}(x, y)");
        format!("FOEHN_INLINE {float} {name}({float} x, {float} y) {{ return {value}; }}\n")
    })
}

fn scalar_function(helpers: &mut Helpers, prim: Prim, from: Scalar, ty: Scalar) -> String {
    let (unsigned, mask) =
        (if ty == Scalar::I64 { "uint64_t" } else { "uint32_t" }, 8 * ty.bytes() - 1);
    let negated = format!("0 - ({unsigned})x");
    let value = match (prim, operator(prim)) {
        (Prim::Neg, _) => negated,
        (Prim::Abs, _) => format!("x < 0 ? {negated} : ({unsigned})x"),
        (Prim::Div, _) => format!("y == 0 ? 0 : y == -1 ? {negated} : ({unsigned})(x / y)"),
        (Prim::Rem, _) => "y == 0 ? x : y == -1 ? 0 : x % y".into(),
        (Prim::Min, _) if ty.is_float() && helpers.options.cuda => "foehn_lt(x, y) ? x : y".into(),
        (Prim::Max, _) if ty.is_float() && helpers.options.cuda => "foehn_gt(x, y) ? x : y".into(),
        (Prim::Min, _) => "x < y ? x : y".into(),
        (Prim::Max, _) => "x > y ? x : y".into(),
        (Prim::Not, _) => "~x".into(),
        (Prim::Shl, _) => format!("({unsigned})x << (y & {mask})"),
        (Prim::Shr, _) => format!("x >> (y & {mask})"),
        (Prim::Add | Prim::Sub | Prim::Mul, Some(operator)) => {
            format!("({unsigned})x {operator} ({unsigned})y")
        }
        (_, Some(operator)) => format!("x {operator} y"),
        (_, None) => unreachable!("`{}` is spelled without a helper", prim.name()),
    };
    let (operand, result) = (scalar_type(from), scalar_type(ty));
    let params = commas(["x", "y"][..prim.arity()].iter().map(|name| format!("{operand} {name}")));
    helpers.require(format!("foehn_{}_{from}", prim.name()), |_, name| {
        format!("FOEHN_INLINE {result} {name}({params}) {{ return ({result})({value}); }}\n")
    })
}

const KEEP_ROUNDING: &str = include_str!("text/keep_rounding.c");

fn cast(helpers: &mut Helpers, from: Scalar, to: Scalar, x: &Expr) -> Expr {
    let body = match (from, to) {
        (Scalar::F16, _) => include_str!("text/f16_to_f32.c").to_owned(),
        (_, Scalar::F16) => include_str!("text/f32_to_f16.c").to_owned(),
        (Scalar::F64, Scalar::F32) => format!("  float r = (float)x;\n{KEEP_ROUNDING}"),
        (_, Scalar::I1) => "  return x != 0;\n".to_owned(),
        _ if from.is_float() && to.is_integer() => {
            let (bits, ty) = (8 * to.bytes(), scalar_type(to));
            let limit = format!("{}.0", 1u64 << (bits - 1));
            format!(
                "  return x != x ? 0 : x >= {limit} ? INT{bits}_MAX : x <= -{limit} ? INT{bits}_MIN : ({ty})x;\n"
            )
        }
        _ => return Expr::prefix(&format!("({})", scalar_type(to)), x),
    };
    let function = helpers.require(format!("foehn_{to}_from_{from}"), |_, name| {
        format!("FOEHN_INLINE {} {name}({} x) {{\n{body}}}\n", scalar_type(to), scalar_type(from))
    });
    Expr::call(&function, std::slice::from_ref(x))
}

pub fn vector(
    helpers: &mut Helpers,
    lanes: Lanes,
    prim: Prim,
    types: &[Scalar],
    ty: Scalar,
    operands: &[Expr],
) -> Expr {
    match (prim, operator(prim)) {
        (Prim::Neg, _) if ty.is_float() => Expr::prefix("-", &operands[0]),
        (Prim::Elementary(function), _) => {
            Expr::call(&maths::on_vectors(helpers, function, ty, lanes), operands)
        }
        // A mask register is promoted to `int`, and must be cut back.
        (Prim::Not, _) => {
            Expr::prefix(&format!("({})~", helpers.vector_type(ty, lanes)), &operands[0])
        }
        (_, Some(operator))
            if broadcasts(prim, ty) || matches!(prim, Prim::And | Prim::Or | Prim::Xor) =>
        {
            Expr::infix(&operands[0], operator, &operands[1])
        }
        _ => Expr::call(&vector_function(helpers, lanes, prim, types, ty), operands),
    }
}

/// That of a library function also takes the number of lanes to compute.
fn vector_function(
    helpers: &mut Helpers,
    lanes: Lanes,
    prim: Prim,
    types: &[Scalar],
    ty: Scalar,
) -> String {
    let from = types[types.len() - 1];
    let verb =
        if prim == Prim::Cast { format!("{ty}_from") } else { prim.name().replace('.', "_") };
    helpers.on_vectors(&verb, from, lanes, |helpers| {
        let names = if prim == Prim::Select { ["m", "x", "y"] } else { ["x", "y", "z"] };
        let result = helpers.vector_type(ty, lanes);
        let mut params = commas(
            types
                .iter()
                .zip(names)
                .map(|(&it, name)| format!("{} {name}", helpers.vector_type(it, lanes))),
        );
        let by_lane: Vec<_> = types
            .iter()
            .zip(names)
            .map(|(&it, name)| Expr::atom(helpers.lane(name, it, lanes)))
            .collect();
        let one_lane = scalar(helpers, prim, types, ty, &by_lane);
        let mut ways = whole_vector(helpers, lanes, prim, from);
        let general = if let Prim::Library(_) = prim {
            params += ", int count";
            helpers.fill_first(ty, lanes, "for (int l = 0; l < count; l++)", &one_lane.text)
        } else if (prim, from, ty) == (Prim::Cast, Scalar::F64, Scalar::F32) {
            let rounded = format!("(float){}", by_lane[0].text);
            helpers.fill(ty, lanes, &rounded).replace("  return r;\n", KEEP_ROUNDING)
        } else if prim == Prim::Cast && from.is_float() && ty.is_integer() {
            saturating(helpers, lanes, from, ty)
        } else if (prim, ty) == (Prim::Select, Scalar::I1) {
            "  return ($V)((m & x) | (~m & y));\n".into()
        } else if let (Prim::Add | Prim::Sub | Prim::Mul, Scalar::I32 | Scalar::I64) = (prim, ty) {
            let (unsigned, symbol) =
                (helpers.unsigned_type(ty, lanes), operator(prim).unwrap_or_default());
            format!("  return ($V)(({unsigned})x {symbol} ({unsigned})y);\n")
        } else if let Some((_, portable)) = ways.pop_if(|it| it.0 == VECTORS) {
            let sign = if ty == Scalar::I1 { "-" } else { "" };
            let alone = names.map(Expr::atom);
            let alone = scalar(helpers, prim, types, ty, &alone[..types.len()]);
            let mut value =
                format!("FOEHN_IF_VECTORS({portable}, {sign}{})", alone.at_least(Binding::Atom));
            if let Some((_, best)) = ways.pop() {
                value = format!("FOEHN_IF_AVX512({best},\n                         {value})");
            }
            format!("  return {value};\n")
        } else {
            helpers.fill(ty, lanes, &one_lane.text)
        };
        let branch = |(at, (condition, code)): (usize, &(&str, String))| {
            format!("#{} {condition}\n  return {code};\n", if at == 0 { "if" } else { "elif" })
        };
        let body: String = ways.iter().enumerate().map(branch).collect();
        let body =
            if body.is_empty() { general } else { format!("{body}#else\n{general}#endif\n") };
        // A loop of calls gains nothing from being inlined.
        let storage = if matches!(prim, Prim::Library(_) | Prim::Div | Prim::Rem | Prim::Round) {
            "STATIC"
        } else {
            "INLINE"
        };
        format!("FOEHN_{storage} {result} $NAME({params}) {{\n{body}}}\n")
    })
}

/// The body of a conversion to integers, without the three branches that each lane would have alone.
fn saturating(helpers: &mut Helpers, lanes: Lanes, from: Scalar, to: Scalar) -> String {
    let bits = 8 * to.bytes();
    let (floats, integers) = (helpers.splat(from, lanes), helpers.splat(to, lanes));
    let mut call = |prim, types: &[Scalar], ty| vector_function(helpers, lanes, prim, types, ty);
    let [less, at_most] = [Prim::Lt, Prim::Le].map(|prim| call(prim, &[from; 2], Scalar::I1));
    let [keep, choose] = [from, to].map(|ty| call(Prim::Select, &[Scalar::I1, ty, ty], ty));
    let (abs, limit) = (call(Prim::Abs, &[from], from), 1u64 << (bits - 1));
    let converted = helpers.fill(to, lanes, &format!("({})FOEHN_LANE(fits, l)", scalar_type(to)));
    let ends = format!(
        "  r = {choose}({at_most}(limit, x), {integers}(INT{bits}_MAX), r);\n  \
         return {choose}({at_most}(x, -limit), {integers}(INT{bits}_MIN), r);\n"
    );
    format!(
        "  const $V limit = {floats}({limit}.0), fits = {keep}({less}({abs}(x), limit), x, {floats}(0));\n{}",
        converted.replace("  return r;\n", &ends)
    )
}

const VECTORS: &str = "FOEHN_VECTOR_BYTES";

/// Ways to do all lanes at once, best first, each with the preprocessor condition for it.
fn whole_vector(
    helpers: &mut Helpers,
    lanes: Lanes,
    prim: Prim,
    from: Scalar,
) -> Vec<(&'static str, String)> {
    use Prim::*;
    const AVX512: &str = "FOEHN_X86 == 512";
    let (mut ways, all) = (Vec::new(), (1u32 << (64 / lanes.0)) - 1);
    let predicate =
        [(Eq, "EQ_OQ"), (Ne, "NEQ_UQ"), (Lt, "LT_OQ"), (Le, "LE_OQ"), (Gt, "GT_OQ"), (Ge, "GE_OQ")];
    let rounding = [(Floor, 9), (Ceil, 10), (Trunc, 11)];
    if let Some(packed) = lanes.packed(from) {
        if let Some((_, predicate)) = predicate.into_iter().find(|it| it.0 == prim) {
            ways.push((AVX512, format!("_mm512_cmp_{packed}_mask(x, y, _CMP_{predicate})")));
        } else if let Some((_, mode)) = rounding.into_iter().find(|it| it.0 == prim) {
            ways.push((AVX512, format!("_mm512_mask_roundscale_{packed}(x, {all}, x, {mode})")));
            ways.push(("FOEHN_X86 == 256", format!("_mm256_round_{packed}(x, {mode})")));
        } else if prim == Select {
            ways.push((AVX512, format!("_mm512_mask_blend_{packed}(m, y, x)")));
        } else if matches!(prim, Min | Max | Sqrt) {
            let (name, operands) = (prim.name(), commas(&["x", "y"][..prim.arity()]));
            // The unmasked forms draw a false warning from g++ 12.
            ways.push((AVX512, format!("_mm512_mask_{name}_{packed}(x, {all}, {operands})")));
            ways.push(("FOEHN_X86", format!("FOEHN_MM({name}_{packed})({operands})")));
        }
    }
    if from.bytes() == 4 && !lanes.is_full(from) {
        ways.extend(half_vector(helpers, lanes, prim));
    }
    if lanes.is_full(from)
        && (prim.is_comparison() || prim == Select || prim == Abs && from.is_float())
    {
        let (bits, mask) = (helpers.bits_type(lanes), helpers.vector_type(Scalar::I1, lanes));
        ways.push((
            VECTORS,
            match operator(prim) {
                Some(operator) => {
                    let general = format!("x {operator} y");
                    // Without SSE4, gcc combines the results of `<` and its kin one lane at a time.
                    let name = prim.name().replace("ne", "neq");
                    let on_sse2 =
                        |packed| format!("FOEHN_IF_SSE2(_mm_cmp{name}_{packed}(x, y), {general})");
                    format!(
                        "{mask}_of(({bits})({}))",
                        lanes.packed(from).map_or(general.clone(), on_sse2)
                    )
                }
                None if prim == Select => {
                    format!("($V)((({bits})x & {mask}_bits(m)) | (({bits})y & ~{mask}_bits(m)))")
                }
                None => format!("($V)(({bits})x & INT{}_MAX)", 8 * lanes.0),
            },
        ));
    }
    ways
}

/// The same for comparing and selecting elements that fill half a lane.
fn half_vector(helpers: &mut Helpers, lanes: Lanes, prim: Prim) -> Vec<(&'static str, String)> {
    const AVX512: &str = "FOEHN_X86 == 512 && defined(__AVX512VL__)";
    const AVX2: &str = "FOEHN_X86 == 256 && defined(__AVX2__)";
    let [on_avx512, on_avx2] = match operator(prim) {
        Some(symbol) if prim.is_comparison() => [
            format!("_mm256_test_epi32_mask((__m256i)(x {symbol} y), _mm256_set1_epi32(-1))"),
            format!("({})_mm256_cvtepi32_epi64((__m128i)(x {symbol} y))", helpers.bits_type(lanes)),
        ],
        None if prim == Prim::Select => {
            let halves = "_mm256_castps256_ps128((__m256)m), _mm256_extractf128_ps((__m256)m, 1)";
            [
                "($V)_mm256_mask_blend_epi32(m, (__m256i)y, (__m256i)x)".into(),
                format!("($V)_mm_blendv_ps((__m128)y, (__m128)x, _mm_shuffle_ps({halves}, 0x88))"),
            ]
        }
        _ => return Vec::new(),
    };
    vec![(AVX512, on_avx512), (AVX2, on_avx2)]
}
