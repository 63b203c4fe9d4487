//! The C of random stencils, with random schedules, agrees with the interpreter bit for bit.

use foehn_backends::c;
use foehn_driver::run::verify::{self, Subject};
use foehn_driver::run::{Compiler, Library};
use foehn_middle::interp::Scalars;
use foehn_middle::schedule::Schedule;
use foehn_middle::source::Sources;

/// Programs that share one run of the C compiler.
const BATCH: usize = 12;

/// Batches take these in turn. No warning is allowed, and no flag may change a result.
const SETTINGS: &[&str] = &[
    "gcc -std=c99 -pedantic -DFOEHN_CACHE_BYTES=0",
    "clang -std=c99 -pedantic -DFOEHN_CACHE_BYTES=0",
    "gcc -O1 -DFOEHN_VECTOR_BYTES=32 -DFOEHN_CACHE_BYTES=0",
    "g++ -xc++ -O1 -DFOEHN_VECTOR_BYTES=16",
    "gcc -O3 -ffp-contract=fast",
    "clang++ -xc++ -O1 -DFOEHN_VECTOR_BYTES=32",
    "gcc -O1 -DFOEHN_VECTOR_BYTES=0",
];

fn check_batch(seeds: &[u64]) {
    let setting = SETTINGS[seeds[0] as usize / BATCH % SETTINGS.len()];
    let mut words = setting.split(' ').chain(["-Wall", "-Wextra", "-Werror"]).map(str::to_owned);
    let compiler = Compiler { command: words.next().into_iter().collect(), flags: words.collect() };
    let programs: Vec<_> = seeds.iter().map(|&seed| foehn_fuzz::program(seed)).collect();
    let kernel = |(program, &seed): (&foehn_driver::Program, &u64)| {
        let schedule = match seed % 13 {
            0 => Schedule::plain(),
            1..=4 => Schedule::default(),
            _ => foehn_fuzz::schedule(program, seed),
        };
        program.checked.kernel(0, &schedule)
    };
    let kernels: Vec<_> = programs.iter().zip(seeds).map(kernel).collect();
    let library = Library::build(&kernels, &Sources::default(), c::Options::default(), &compiler)
        .unwrap_or_else(|error| panic!("seeds {seeds:?} with `{setting}`: {error}"));
    assert!(library.has_openmp, "`{setting}` fails with OpenMP");
    for (kernel, (program, &seed)) in programs.iter().zip(seeds).enumerate() {
        let subject =
            Subject { program, stencil: 0, library: &library, kernel, tolerance: verify::EXACT };
        for (points, n) in verify::awkward_sizes(&kernels[kernel]).into_iter().zip(0..) {
            if let Err(error) = subject.on_size(points, &Scalars::new(), seed * 8 + n) {
                panic!("seed {seed} with `{setting}`: {error}\n{}", program.source.module);
            }
        }
    }
}

#[test]
fn compiled_code_matches_the_interpreter() {
    let seeds: Vec<_> = foehn_fuzz::seeds((BATCH * SETTINGS.len()) as u64).collect();
    let batches = std::sync::Mutex::new(seeds.chunks(BATCH));
    let next = || batches.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(check_batch));
        }
    });
}
