//! Every operation, at every width, against the interpreter's arithmetic on awkward values.

use foehn_middle::scalar::{Constant, Prim, Scalar};

use super::*;

trait Value: Lane {
    const TYPE: Scalar;
    fn constant(self) -> Constant;
    fn of(constant: Constant) -> Self;
}

macro_rules! values {
    ($($ty:ident $scalar:ident $wrap:ident $unwrap:ident),*) => {$(
        impl Value for $ty {
            const TYPE: Scalar = Scalar::$scalar;

            fn constant(self) -> Constant {
                Constant::$wrap(Self::TYPE, self.into())
            }

            fn of(constant: Constant) -> Self {
                constant.cast(Self::TYPE).$unwrap() as $ty
            }
        }
    )*};
}

values!(u8 I1 int as_i64, i16 I16 int as_i64, i32 I32 int as_i64, i64 I64 int as_i64);
values!(f32 F32 float as_f64, f64 F64 float as_f64);

const SAMPLES: [f64; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.5,
    -0.5,
    33.0,
    70_000.7,
    1e-40,
    1e300,
    f64::MAX,
    f64::NEG_INFINITY,
    f64::NAN,
    -7.0,
];

type Operation<T, U, S> = fn(Vector<T, S>, Vector<T, S>) -> Vector<U, S>;

/// Tries every pair of samples, which moves each through all lanes.
#[inline(never)]
fn check<T: Value, U: Value, S: Isa>(name: &str, operation: Operation<T, U, S>) {
    let sample = |index: usize| T::of(Constant::float(Scalar::F64, SAMPLES[index % SAMPLES.len()]));
    for first in 0..SAMPLES.len().pow(2) {
        let x = Vector::<T, S>::from_fn(|lane| sample(first + lane));
        let y = Vector::<T, S>::from_fn(|lane| sample((first + lane) / SAMPLES.len()));
        let found = operation(x, y);
        for lane in 0..S::LANES {
            let pair = [x.lane(lane).constant(), y.lane(lane).constant()];
            let expected = match Prim::from_name(name) {
                Some(prim) => prim.eval(&pair[..prim.arity()], U::TYPE),
                None if Prim::Lt.eval(&pair, Scalar::I1).is_true() => pair[1],
                None => pair[0],
            };
            assert_eq!(
                found.lane(lane).constant(),
                expected,
                "{name} {pair:?} in {} lanes",
                S::LANES
            );
        }
    }
}

fn check_all<S: Isa>() {
    macro_rules! each {
        ($($ty:ty),+; $list:tt) => { $(each!(@ $ty; $list);)+ };
        (@ $ty:ty; [$($name:literal $result:ty = $operation:expr,)*]) => { $(check::<$ty, $result, S>($name, $operation);)* };
    }
    each!(i16, i32, i64, f32, f64; [
        "add" _ = |x, y| x + y,
        "sub" _ = |x, y| x - y,
        "mul" _ = |x, y| x * y,
        "div" _ = |x, y| x / y,
        "rem" _ = |x, y| x % y,
        "neg" _ = |x, _| -x,
        "abs" _ = |x, _| x.abs(),
        "min" _ = |x, y| x.min(y),
        "max" _ = |x, y| x.max(y),
        "eq" u8 = |x, y| x.eq(y).cast(),
        "ne" u8 = |x, y| x.ne(y).cast(),
        "lt" u8 = |x, y| (x.le(y) & x.ne(y)).cast(),
        "le" u8 = |x, y| (x.lt(y) | x.eq(y)).cast(),
        "gt" u8 = |x, y| x.eq(y).select_mask(x.ne(y), x.gt(y)).cast(),
        "ge" u8 = |x, y| x.ge(y).cast(),
        "the larger, or else the first" _ = |x, y| x.lt(y).select(y, x),
        "cast" u8 = |x, _| x.is_nonzero().cast(),
        "cast" i16 = |x, _| x.cast(),
        "cast" i64 = |x, _| x.cast(),
        "cast" f32 = |x, _| x.cast(),
    ]);
    each!(f32, f64; [
        "sqrt" _ = |x, _| x.sqrt(),
        "floor" _ = |x, _| x.floor(),
        "ceil" _ = |x, _| x.ceil(),
        "trunc" _ = |x, _| x.trunc(),
        "round" _ = |x, _| x.round(),
    ]);
    each!(i16, i64; [
        "shl" _ = |x, y| x << y,
        "shr" _ = |x, y| x >> y,
        "xor" _ = |x, y| (x | y) & !(x & y),
    ]);
    check_memory::<f32, S>();
    check_memory::<f64, S>();
    check_memory::<i16, S>();
}

/// Copies each range of a row, from each alignment.
fn check_memory<T: Value, S: Isa>() {
    let source: Vec<_> = (1..=70).map(|n| T::of(Constant::int(T::TYPE, n))).collect();
    for (from, to, is_large) in
        (0..20).flat_map(|from| (0..70).map(move |to| (from, to, to % 2 == 0)))
    {
        // Only a row that starts a cache line streams.
        let mut room = vec![T::default(); source.len() + 65];
        let start = room.as_ptr().align_offset(64) + usize::from(to % 4 == 2);
        let target = &mut room[start..][..source.len()];
        let [input, out] = [source.as_ptr().cast_mut(), target.as_mut_ptr()]
            .map(|origin| Grid { origin, strides: std::array::from_fn(|axis| (axis == 0).into()) });
        // SAFETY: The range lies within both rows, and the caller has checked the processor.
        unsafe {
            strips::<S, 0>((from, to), 0, is_large, |lanes| {
                for at in lanes.starts().map(|i| [i, 0, 0]) {
                    match out.may_stream(lanes, 0) {
                        true => out.stream(lanes, at, input.load(lanes, at)),
                        false => out.store(lanes, at, input.load(lanes, at)),
                    }
                }
            });
        }
        drain();
        let expected = (0..70)
            .map(|i| if (from..to).contains(&i) { source[i as usize] } else { T::default() });
        assert!(target.iter().copied().eq(expected), "{from}..{to} in {} lanes", S::LANES);
    }
}

#[test]
fn vectors_compute_what_the_interpreter_does() {
    fn at_each_level<W: Widths>() {
        check_all::<W::Baseline>();
        if best_level() >= Level::Avx2 {
            check_all::<W::Avx2>();
        }
        if best_level() >= Level::Avx512 {
            check_all::<W::Avx512>();
        }
    }
    check_all::<One>();
    at_each_level::<i32>();
    at_each_level::<i64>();
}
