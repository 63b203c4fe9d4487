//! Each stencil is run on a grid of 4 x 3 x 5 points and compared with a closure.

use foehn_middle::domain::Domain;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::{self, Array, Scalars};
use foehn_middle::scalar::Constant;

const POINTS: [i32; 3] = [4, 3, 5];
const HALO: i32 = 3;

/// What each field but `out` holds at the start.
pub fn f(i: i32, j: i32, k: i32) -> f64 {
    f64::from((i * 7 + j * 13 + k * 29 + i * j * k).rem_euclid(23)) * 0.37 - 3.0
}

/// The same for an element of a field with data dimensions, or with a point of zeros for a table.
pub fn element(i: i32, j: i32, k: i32, number: i32) -> f64 {
    f(i, j, k) + 1.25 * f64::from(number)
}

/// The length of each data dimension that a stencil leaves open.
pub const OPEN: i32 = 7;

/// Runs the last entry with `dt = 0.5` and `top = 2`, also as members. Gives each field by name.
pub fn run(source: &str) -> Vec<(String, Array)> {
    let (stencils, _) = super::read(source);
    assert_eq!(stencils.diagnostics, []);
    let (module, size) = (&stencils.module, POINTS.map(|n| n + 2 * HALO));
    let entry = module.entries().last().unwrap();
    let array = |&param| {
        let shape = Axis::ALL.map(|a| if entry.axes(param).has(a) { size[a] as usize } else { 1 });
        let dims: Vec<_> =
            entry.dims(param).iter().map(|it| it.unwrap_or(OPEN as u32) as usize).collect();
        Array::from_elements(entry.element(param), shape, &dims, |at, number| {
            let [i, j, k] = Axis::ALL.map(|a| if shape[a] > 1 { at[a] as i32 - HALO } else { 0 });
            let value =
                if entry.name_of(param) == "out" { 0.0 } else { element(i, j, k, number as i32) };
            Constant::float(entry.element(param), value)
        })
    };
    let mut fields: Vec<_> = entry.params.iter().map(array).collect();
    let mut scalars: Scalars = (module.contexts.iter())
        .map(|it| {
            (
                it.name.clone(),
                Constant::float(it.ty, if it.name.ends_with("top") { 2.0 } else { 0.5 }),
            )
        })
        .collect();
    let domain = Domain::new(size.map(i64::from), [HALO.into(); 3]);
    interp::run(module, entry, &domain, &mut fields, &mut scalars).unwrap();
    entry.params.iter().map(|&param| entry.name_of(param).to_owned()).zip(fields).collect()
}

pub fn points() -> impl Iterator<Item = [i32; 3]> {
    Array::indices(POINTS.map(|n| n as usize)).map(|at| at.map(|index| index as i32))
}

#[track_caller]
pub fn check(source: &str, expected: impl Fn(i32, i32, i32) -> f64) {
    check_elements(source, |i, j, k, _| expected(i, j, k));
}

/// Elements are numbered with the last index running fastest.
#[track_caller]
pub fn check_elements(source: &str, expected: impl Fn(i32, i32, i32, i32) -> f64) {
    let (_, out) = run(source).into_iter().find(|(name, _)| name == "out").unwrap();
    for at @ [i, j, k] in points() {
        for number in 0..out.elements() {
            let found = out.get_element(at.map(|index| (index + HALO) as usize), number).as_f64();
            assert_eq!(found, expected(i, j, k, number as i32), "at {at:?}, element {number}");
        }
    }
}

/// Checks the body of a sweep over all levels.
#[track_caller]
pub fn check_sweep(items: &str, body: &str, expected: impl Fn(i32, i32, i32) -> f64) {
    let head = "pub fn s(f: &Field<f64>, out: &mut Field<f64>, dt: f64)";
    check(&format!("{items} {head} {{ for k in k_start..=k_end {{ {body} }} }}"), expected);
}

/// The same text is compiled by rustc and by foehn. Items in brackets may come before the body.
macro_rules! as_in_rust {
    ($($test:ident($x:ident, $n:ident) $([$($item:item)*])? $body:block)*) => {$(
        #[test]
        #[allow(clippy::all)]
        fn $test() {
            $($($item)*)?
            fn g($x: f64, $n: i32) -> f64 $body
            let items = stringify!($($($item)*)? fn g($x: f64, $n: i32) -> f64 $body);
            check_sweep(items, "out = g(f, i + k);", |i, j, k| g(f(i, j, k), i + k));
        }
    )*};
}
pub(super) use as_in_rust;
