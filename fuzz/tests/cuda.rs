//! The CUDA of random stencils, with random schedules, agrees with the interpreter bit for bit when
//! the host runs its blocks and threads in shuffled order.

use std::path::Path;

use foehn_backends::c;
use foehn_driver::Program;
use foehn_driver::run::Engine;
use foehn_driver::run::cuda::CudaCompiler;
use foehn_driver::run::verify::{self, Subject};
use foehn_middle::interp::Scalars;
use foehn_middle::loops::Kernel;
use foehn_middle::schedule::Schedule;
use foehn_middle::source::Sources;

/// Programs that share one run of the compiler.
const BATCH: usize = 20;

/// Batches take these in turn. No warning is allowed, and no flag may change a result.
const SETTINGS: &[&str] = &[
    "g++ -O0 -std=c++14 -pedantic",
    "clang++ -O0",
    "clang++ -O0 -fsanitize=undefined -fsanitize-trap=undefined",
    // gcc cannot tell that a local array is cleared wherever it is used. The evaluator checks that.
    "g++ -O2 -march=native -ffp-contract=fast -Wno-maybe-uninitialized",
    "clang++ -O0 -std=c++20",
];

fn kernel(program: &Program, seed: u64) -> Kernel {
    let schedule = match seed % 13 {
        0 => Schedule::plain(),
        1..=6 => Schedule::default(),
        _ => foehn_fuzz::schedule(program, seed),
    };
    program.checked.on_gpu().kernel(0, &schedule)
}

fn check_batch(seeds: &[u64]) {
    let setting = SETTINGS[seeds[0] as usize / BATCH % SETTINGS.len()];
    let mut words = setting.split(' ').chain(["-Wall", "-Wextra", "-Werror"]).map(str::to_owned);
    let command = words.next().into_iter().collect();
    let engine = Engine::Cuda(CudaCompiler { is_for_host: true, command, flags: words.collect() });
    let programs: Vec<_> = seeds.iter().map(|&seed| foehn_fuzz::program(seed)).collect();
    let kernels: Vec<_> = programs.iter().zip(seeds).map(|(it, &seed)| kernel(it, seed)).collect();
    let library = engine
        .library(&kernels, &Sources::default(), c::Options::default())
        .unwrap_or_else(|error| panic!("seeds {seeds:?} with `{setting}`: {error}"));
    for (kernel, (program, &seed)) in programs.iter().zip(seeds).enumerate() {
        let subject =
            Subject { program, stencil: 0, library: &library, kernel, tolerance: verify::EXACT };
        // One block, several along i, several along j, and the plan for few levels.
        let deep = kernels[kernel].plans[0].min_levels;
        let sizes = [[1, 1, 1], [67, 2, deep], [3, 9, deep + 5], [2, 3, (deep - 1).max(2)]];
        for (points, n) in sizes.into_iter().zip(0..) {
            if let Err(error) = subject.on_size(points, &Scalars::new(), seed * 8 + n) {
                panic!("seed {seed} with `{setting}`: {error}\n{}", program.source.module);
            }
        }
    }
}

/// The nvcc that `tools/setup` has installed, or else the user's own.
fn nvcc() -> CudaCompiler {
    let lib = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/venv/lib");
    let pythons = lib.read_dir().into_iter().flatten().flatten();
    let mut installed = pythons.map(|it| it.path().join("site-packages/nvidia/cu13/bin/nvcc"));
    let command = match installed.find(|it| it.exists()) {
        Some(path) => vec![path.display().to_string()],
        None => CudaCompiler::nvcc().expect("there is no nvcc; run tools/setup").command,
    };
    let flags = ["-arch=sm_80", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"];
    CudaCompiler { is_for_host: false, command, flags: flags.map(String::from).into() }
}

#[test]
fn nvcc_builds_it_without_warnings() {
    let engine = Engine::Cuda(nvcc());
    for seeds in Vec::from_iter(foehn_fuzz::seeds(BATCH as u64)).chunks(BATCH) {
        let kernels: Vec<_> =
            seeds.iter().map(|&it| kernel(&foehn_fuzz::program(it), it)).collect();
        if let Err(error) = engine.library(&kernels, &Sources::default(), c::Options::default()) {
            panic!("seeds {seeds:?}: {error}");
        }
    }
}

#[test]
fn cuda_on_the_host_matches_the_interpreter() {
    let seeds: Vec<_> = foehn_fuzz::seeds((BATCH * SETTINGS.len()) as u64).collect();
    let batches = std::sync::Mutex::new(seeds.chunks(BATCH));
    let next = || batches.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(check_batch));
        }
    });
}
