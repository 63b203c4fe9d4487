//! The Rust of random stencils, with random schedules, agrees with the interpreter bit for bit.
//!
//! Cargo builds the generated code into a library, as a crate that depends on `foehn`.

mod abi;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use foehn_backends::rust::{Engine, Unit};
use foehn_driver::run::{Arrangement, Memory, Trial, verify};
use foehn_driver::{Program, SourceOptions};
use foehn_middle::interface::{Parameter, Passing};
use foehn_middle::interp::Scalars;
use foehn_middle::loops::Kernel;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::schedule::Schedule;
use foehn_middle::signature::FieldParam;

/// Programs that share one run of cargo.
const BATCH: usize = 8;

struct Subject {
    seed: u64,
    program: Program,
    kernel: Kernel,
}

impl Subject {
    fn new(seed: u64) -> Subject {
        let program = foehn_fuzz::program(seed);
        let schedule = match seed % 13 {
            0 => Schedule::plain(),
            1..=4 => Schedule::default(),
            _ => foehn_fuzz::schedule(&program, seed),
        };
        Subject { seed, kernel: program.checked.kernel(0, &schedule), program }
    }

    /// Random stencils seldom give a maths function an argument of an extreme size.
    fn maths(seed: u64, precision: Scalar, reach: u32) -> Subject {
        let defines = vec![format!("NAME=maths_{precision}"), format!("REACH={reach}")];
        let options = SourceOptions { precision, defines, ..SourceOptions::default() };
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rust/maths.cpp");
        let program = Program::load(&path, &options).unwrap();
        Subject { seed, kernel: program.kernel(0), program }
    }

    /// The parameters after the fields.
    fn scalars(&self) -> Vec<Parameter> {
        self.program.interfaces().remove(0).parameters.split_off(self.kernel.signature.fields.len())
    }

    /// A closure that calls it.
    fn adapter(&self) -> String {
        let (interface, fields) =
            (&self.program.interfaces()[0], self.kernel.signature.fields.len());
        let argument = |(index, parameter): (usize, &Parameter)| match parameter.passing {
            Passing::Read(_) => format!("it.field({index}).view()"),
            Passing::Write(_) => format!("it.field({index})"),
            Passing::Scalar => format!("*it.scalar({})", index - fields),
            Passing::Update => format!("it.scalar({})", index - fields),
            Passing::Table | Passing::Struct { .. } => unreachable!("only `stencil!` has these"),
        };
        let arguments: Vec<_> = interface.parameters.iter().enumerate().map(argument).collect();
        format!("|domain, it| {}(domain, {})", interface.name, arguments.join(", "))
    }
}

fn build(subjects: &[Subject]) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random-rust");
    let mut stencils = String::new();
    for Subject { program, kernel, .. } in subjects {
        let (interfaces, kernels) = (&program.interfaces(), std::slice::from_ref(kernel));
        stencils += &Unit { stem: "random", interfaces, kernels, sources: &program.source.sources }
            .file(Engine::Rust);
    }
    let adapters: Vec<_> = subjects.iter().map(Subject::adapter).collect();
    let ty = "&[fn(&Domain, &Arguments) -> Result<(), foehn::Error>]";
    writeln!(stencils, "const STENCILS: {ty} = &[{}];", adapters.join(",\n")).unwrap();
    // The profile is the workspace's, whose builds it reuses, but without debug assertions to get vectors.
    let manifest = format!(
        "[package]\nname = 'random'\nedition = '2024'\n[workspace]\n\
         [lib]\npath = 'harness.rs'\ncrate-type = ['cdylib']\n\
         [dependencies]\nfoehn = {{ path = {root:?}, features = ['half'] }}\nrayon-core = '1'\n\
         [profile.dev]\nopt-level = 1\ndebug = 'line-tables-only'\n\
         [profile.dev.package.random]\ndebug = false\ndebug-assertions = false\nincremental = false\n\
         [lints.rust]\nwarnings = 'deny'\n"
    );
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    for (name, text) in [
        ("Cargo.toml", &*manifest),
        ("stencils.rs", &stencils),
        ("abi.rs", include_str!("abi.rs")),
        ("harness.rs", include_str!("harness.rs")),
    ] {
        std::fs::write(folder.join(name), text).unwrap();
    }
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--target-dir"]).arg(target).current_dir(&folder);
    assert!(cargo.status().unwrap().success(), "see {}", folder.display());
    // The loader would take a new library at the same path for the old one.
    let library = folder.join(libloading::library_filename(format!("from_{}", subjects[0].seed)));
    std::fs::copy(target.join("debug").join(libloading::library_filename("random")), &library)
        .unwrap();
    library
}

type Entry = unsafe extern "C" fn(usize, &abi::Call) -> bool;

/// One way to run: the layouts, the threads, the instruction set and whether to stream.
type Setting = (&'static [Arrangement], usize, usize, bool);

fn execute(
    entry: Entry,
    index: usize,
    subject: &Subject,
    trial: &Trial,
    setting: Setting,
) -> Option<Trial> {
    let (arrangements, threads, level, is_large) = setting;
    let (mut memories, mut found, parameters) =
        (trial.lay_out(arrangements).unwrap(), trial.clone(), subject.scalars());
    let dimensions = |(it, field): (&Memory, &FieldParam)| -> Vec<_> {
        let axes = field.axes.iter().map(|axis| (it.shape[axis], it.strides[axis]));
        axes.chain(it.dims.iter().copied())
            .map(|(length, stride)| [length as isize, stride])
            .collect()
    };
    let dimensions: Vec<_> =
        memories.iter().zip(&subject.kernel.signature.fields).map(dimensions).collect();
    let field = |(it, own): (&mut Memory, &Vec<_>)| abi::Field {
        data: it.data(),
        dimensions: own.as_ptr(),
        rank: own.len(),
    };
    let fields: Vec<_> = memories.iter_mut().zip(&dimensions).map(field).collect();
    let mut scalars: Vec<_> =
        parameters.iter().map(|it| trial.scalars[&it.name].to_bits().to_le()).collect();
    let counts = |counts: [i64; 3]| counts.map(|count| count as usize);
    let (size, halo) =
        (counts(trial.domain.size), [trial.domain.halo_low, trial.domain.halo_high].map(counts));
    let call = abi::Call {
        size,
        halo,
        fields: fields.as_ptr(),
        scalars: scalars.as_mut_ptr(),
        threads,
        level,
        is_large,
    };
    // SAFETY: The fields and the scalars are those of this stencil.
    let is_accepted = unsafe { entry(index, &call) };
    for (parameter, bits) in parameters.into_iter().zip(scalars) {
        let scalar = found.scalars.get_mut(&parameter.name).unwrap();
        *scalar = Constant::from_bits(scalar.ty(), u64::from_le(bits));
    }
    found.fields = memories.iter().map(Memory::to_array).collect();
    assert!(
        memories.into_iter().all(Memory::is_intact),
        "seed {} wrote outside its fields",
        subject.seed
    );
    is_accepted.then_some(found)
}

fn check(entry: Entry, index: usize, subject @ Subject { seed, program, kernel }: &Subject) {
    for (points, n) in verify::awkward_sizes(kernel).into_iter().zip(0..) {
        let trial =
            Trial::random(&kernel.signature, points, &Scalars::new(), seed * 8 + n).unwrap();
        let mut expected = trial.clone();
        expected.interpret(program, 0).unwrap();
        // Only the first three arrangements are contiguous, and so reach the vectors.
        let layouts = verify::arrangements().enumerate();
        let settings = layouts.flat_map(|(at, layout)| {
            (0..if at < 3 { 3 } else { 1 }).map(move |level| (layout, level))
        });
        for ((layout, level), turn) in settings.zip(n as usize..) {
            let setting = (layout, 1 + (turn + turn / 3) % 3, level, turn % 2 == 0);
            let found = execute(entry, index, subject, &trial, setting);
            let fault = found.map_or(Some("it is refused".into()), |it| {
                it.difference(&expected, &kernel.signature, verify::EXACT)
            });
            if let Some(fault) = fault {
                panic!(
                    "seed {seed} on {points:?} with {setting:?}: {fault}\n{}",
                    program.source.module
                );
            }
        }

        // With a point less of halo, what the interpreter refuses must be refused.
        let (mut domain, axis) = (trial.domain, (seed + n) as usize % 3);
        let halo =
            if n % 2 == 0 { &mut domain.halo_low[axis] } else { &mut domain.halo_high[axis] };
        if *halo > 0 && points.iter().product::<i64>() < 1_000 {
            *halo -= 1;
            domain.size[axis] -= 1;
            let mut rng = fastrand::Rng::with_seed(*seed);
            let cramped =
                Trial::filled(&kernel.signature, domain, trial.scalars, false, &mut rng).unwrap();
            let is_accepted =
                execute(entry, index, subject, &cramped, (&Arrangement::ALL, 1, 0, false))
                    .is_some();
            assert!(
                !is_accepted || cramped.clone().interpret(program, 0).is_ok(),
                "seed {seed} on {domain:?}"
            );
        }
    }
}

#[test]
fn generated_rust_matches_the_interpreter() {
    let seeds: Vec<_> = foehn_fuzz::seeds(BATCH as u64).collect();
    for batch in seeds.chunks(BATCH) {
        let mut subjects: Vec<_> = batch.iter().copied().map(Subject::new).collect();
        if batch[0] == 0 {
            subjects
                .extend([Subject::maths(0, Scalar::F64, 440), Subject::maths(1, Scalar::F32, 62)]);
        }
        let path = build(&subjects);
        // SAFETY: It is the library that was just built. It stays loaded, since threads outlive a call.
        let entry = unsafe {
            *Box::leak(Box::new(libloading::Library::new(&path).unwrap())).get(b"run").unwrap()
        };
        subjects.iter().enumerate().for_each(|(index, subject)| check(entry, index, subject));
        drop(std::fs::remove_file(path));
    }
}
