//! Times each kernel as `stencil!` compiles it against the C of its gtclang source, in turns on
//! the same fields, after checking that both give the same bits.
//!
//!     cargo run --release -p foehn-bench [KERNEL]...

mod kernels;

mod c {
    foehn::include_stencils!("kernels");
}

use std::time::{Duration, Instant};

use foehn::axes::J;
use foehn::{Domain, Field};

const SIZES: [[usize; 3]; 2] = [[256, 256, 80], [64, 64, 40]];
const ROUNDS: usize = 21;
const TURN: Duration = Duration::from_millis(40);

/// More fields than any kernel takes.
#[derive(Clone, PartialEq)]
struct Fields {
    inputs: [Field<f64>; 8],
    rows: [Field<f64, J>; 5],
    outputs: [Field<f64>; 2],
}

impl Fields {
    fn new(domain: &Domain) -> Fields {
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 11) as f64 / (1u64 << 53) as f64 - 0.25
        };
        Fields {
            inputs: std::array::from_fn(|_| Field::from_fn(domain, |_| random())),
            rows: std::array::from_fn(|_| Field::from_fn(domain, |_| random())),
            outputs: std::array::from_fn(|_| Field::from_fn(domain, |_| random())),
        }
    }
}

type Runner = Box<dyn FnMut(&mut Fields)>;

/// For each kernel, its name and a runner of the Rust and of the C.
fn contestants(domain: &Domain) -> [(&'static str, [Runner; 2]); 6] {
    macro_rules! both {
        ($name:literal, $object:ident, |$x:ident, $row:ident, $a:ident, $b:ident| $arguments:tt) => {
            ($name, [both!(kernels::$object, $x $row $a $b $arguments), both!(c::$object, $x $row $a $b $arguments)])
        };
        ($object:ty, $x:ident $row:ident $a:ident $b:ident ($($argument:expr),*)) => {{
            let mut object = <$object>::new(domain).unwrap();
            Box::new(move |Fields { inputs, rows, outputs: [$a, $b] }: &mut Fields| {
                let ($x, $row) = (|n: usize| inputs[n].view(), |n: usize| rows[n].view());
                let ($a, $b) = ($a.view_mut(), $b.view_mut());
                object.run($($argument),*).unwrap();
            }) as Runner
        }};
    }
    [
        both!("laplacian", Laplacian, |x, _row, a, _b| (x(0), a)),
        both!("hdiff", Hdiff, |x, _row, a, _b| (x(0), x(1), a)),
        both!("smagorinsky", Smagorinsky, |x, row, a, b| (
            x(0),
            x(1),
            x(2),
            row(0),
            row(1),
            row(2),
            row(3),
            row(4),
            a,
            b,
            1.5,
            6e6,
            0.3,
            0.1
        )),
        both!("vadv", Vadv, |x, _row, a, _b| (a, x(0), x(1), x(2), x(3), 3.0)),
        both!("hadv5", Hadv5, |x, row, a, b| (
            x(0),
            x(1),
            row(0),
            row(1),
            row(2),
            row(3),
            a,
            b,
            1.5,
            6e6
        )),
        both!("fastwaves_uv", FastwavesUv, |x, row, a, b| (
            x(0),
            x(1),
            x(2),
            x(3),
            x(4),
            x(5),
            x(6),
            x(7),
            row(0),
            a,
            b,
            0.1,
            1.5
        )),
    ]
}

fn domain([ni, nj, nk]: [usize; 3]) -> Domain {
    Domain::new([ni + 6, nj + 6, nk]).with_halo([3, 3, 0])
}

fn agree([rust, c]: &mut [Runner; 2], fields: &mut Fields) -> bool {
    let before = fields.outputs.clone();
    rust(fields);
    let from_rust = std::mem::replace(&mut fields.outputs, before.clone());
    c(fields);
    from_rust == fields.outputs && from_rust != before
}

/// The median seconds of a call. The first half of the turn lets the other side's threads go idle.
fn turn(runner: &mut Runner, fields: &mut Fields) -> f64 {
    let mut half = || {
        let (start, mut calls) = (Instant::now(), Vec::new());
        while calls.is_empty() || start.elapsed() < TURN / 2 {
            let call = Instant::now();
            runner(fields);
            calls.push(call.elapsed().as_secs_f64());
        }
        median(calls.into_iter())
    };
    half();
    half()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    println!("| kernel | size | Rust (µs) | C (µs) | Rust / C |\n|---|---|--:|--:|--:|");
    for size @ [ni, nj, nk] in SIZES {
        let mut fields = Fields::new(&domain(size));
        for (name, mut runners) in contestants(&domain(size)) {
            if !chosen.is_empty() && !chosen.iter().any(|it| it == name) {
                continue;
            }
            assert!(agree(&mut runners, &mut fields), "the Rust and the C of {name} differ");
            let round = |_| runners.each_mut().map(|runner| turn(runner, &mut fields));
            let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
            let [rust, c] = [0, 1].map(|side| 1e6 * median(rounds.iter().map(|it| it[side])));
            let ratio = median(rounds.iter().map(|[rust, c]| rust / c));
            println!("| {name} | {ni}x{nj}x{nk} | {rust:.1} | {c:.1} | {ratio:.2} |");
        }
    }
}

#[test]
fn the_rust_and_the_c_give_the_same_bits() {
    let domain = domain([37, 9, 14]);
    for (name, mut runners) in contestants(&domain) {
        assert!(agree(&mut runners, &mut Fields::new(&domain)), "{name}");
    }
}
