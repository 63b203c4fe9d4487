//! Whatever the polyhedral optimiser accepts keeps the results.

mod nests;
mod routines;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use foehn_backends::c;
use foehn_driver::poly::{self, Request};
use foehn_driver::run::verify::{self, Subject};
use foehn_driver::run::{Compiler, Library};
use foehn_middle::interp::Scalars;
use foehn_middle::schedule::Schedule;
use foehn_middle::source::Sources;
use foehn_poly::{Options, Strategy};

use crate::nests::{COMMANDS, Nest};

/// It keeps the rare hard case short.
const OPERATIONS: u64 = 1_500_000;

/// What the nests need. A probe defines the macros in another way.
const DECLARATIONS: &str = "extern unsigned A[64][64], B[64][64], V[64], s;\n\
    struct extra { int n; unsigned *v; };\n#define IN(element) element\n#define TICK\n";

/// The new C, or the code of the refusal. Without a script it uses `--auto`.
fn rewrite(folder: &Path, nest: &Nest, script: Option<&str>) -> Result<String, &'static str> {
    let (source, commands) = (folder.join("nest.c"), folder.join("script"));
    std::fs::write(&source, format!("{DECLARATIONS}{}", nest.text)).unwrap();
    std::fs::write(&commands, format!("foehn_script 1\n{}", script.unwrap_or(""))).unwrap();
    let request = Request {
        script: script.map(|_| &*commands),
        is_auto: true,
        operations: OPERATIONS,
        shows: true,
    };
    match poly::rewrite(&source, &Default::default(), &[], request) {
        Ok(product) if !product.warnings.is_empty() => {
            let it = &product.warnings[0];
            assert!(it.message.contains("operations"), "{it:?}\n{}", nest.text);
            Err(it.code.name())
        }
        Ok(product) => Ok(String::from_utf8(product.code[DECLARATIONS.len()..].into()).unwrap()),
        Err(error) => {
            let it = &error.diagnostics[0];
            let is_limit = it.code.name() == "too-hard" && it.message.contains("operations");
            let is_misuse = script.is_some()
                && ["illegal-script", "misfit", "unknown-name", "syntax"].contains(&it.code.name());
            let is_located = error.sources.locate(it.primary.span).is_some();
            assert!((is_limit || is_misuse) && is_located, "{error}\n{}\n{script:?}", nest.text);
            Err(it.code.name())
        }
    }
}

/// The commands that were ever accepted, and those that were ever illegal.
#[derive(Default)]
struct Tally {
    accepted: BTreeSet<&'static str>,
    illegal: BTreeSet<&'static str>,
}

/// Rewrites a nest for each seed, by `--auto` and by `attempts` scripts, and has a harness compare
/// each result with the original.
fn compare(
    harness: &str,
    seeds: Range<u64>,
    generate: fn(&mut Rng) -> Nest,
    (commands, attempts): (&[&'static str], usize),
) -> Tally {
    let (folder, mut tally) = (tempfile::tempdir().unwrap(), Tally::default());
    let (mut originals, mut rewritten, mut calls) = <(String, String, String)>::default();
    let mut cases = Vec::new();
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let (nest, mut script, mut results) = (generate(&mut rng), String::new(), Vec::new());
        results.extend(rewrite(folder.path(), &nest, None).map(|code| ("--auto".to_owned(), code)));
        for attempt in 0..attempts {
            let command = commands[(seed as usize * 5 + attempt * 7) % commands.len()];
            let longer = script.clone() + &nest.line(&mut rng, command);
            match rewrite(folder.path(), &nest, Some(&longer)) {
                Ok(code) => {
                    tally.accepted.insert(command);
                    results.push((longer.clone(), code));
                    script = if longer.lines().count() < 3 { longer } else { String::new() };
                }
                Err("illegal-script") => _ = tally.illegal.insert(command),
                Err(_) => {}
            }
        }
        write!(originals, "#define KERNEL old_{seed}\n{}#undef KERNEL\n", nest.text).unwrap();
        for (script, code) in results {
            let (number, counted) = (cases.len(), code.replace("_1:;", "_1: fallbacks++;"));
            write!(rewritten, "#define KERNEL new_{number}\n{counted}#undef KERNEL\n").unwrap();
            writeln!(calls, "differ(\"{number}\", old_{seed}, new_{number});").unwrap();
            cases.push(format!("seed {seed}\n{}\n{script}\n{code}", nest.text));
        }
    }
    let probes = "#undef IN\n#undef TICK\n#define IN PROBED\n#define TICK PROBED_TICK\n";
    let main = format!("int main(void) {{\n{calls}return finish();\n}}\n");
    let program = [DECLARATIONS, harness, &rewritten, probes, &originals, &main].concat();
    let wrong = compile_and_run(folder.path(), &program);
    if let Some(first) = wrong.lines().next() {
        let (count, first) = (wrong.lines().count(), &cases[first.parse::<usize>().unwrap()]);
        panic!("{count} differ, the first being {first}");
    }
    println!("{} rewritten nests kept their results", cases.len());
    tally
}

fn compile_and_run(folder: &Path, program: &str) -> String {
    std::fs::write(folder.join("all.c"), program).unwrap();
    let run = |command: &mut Command| {
        let output = command.current_dir(folder).output().unwrap();
        print!("{}", String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{command:?} failed");
        String::from_utf8(output.stdout).unwrap()
    };
    run(Command::new("gcc").args(["-fopenmp", "-fsanitize=address", "all.c", "-o", "all"]));
    let settings = [
        ("OMP_NUM_THREADS", "3"),
        ("OMP_WAIT_POLICY", "passive"),
        ("ASAN_OPTIONS", "detect_leaks=0"),
    ];
    run(Command::new(folder.join("all")).envs(settings))
}

#[test]
fn random_scripts_are_refused_or_keep_the_results() {
    let seeds = foehn_fuzz::seeds(36);
    let Tally { accepted, illegal } =
        compare(include_str!("nests.c"), seeds.clone(), Nest::random, (&COMMANDS, 12));
    if seeds.start == 0 {
        assert_eq!(accepted, COMMANDS.into(), "some command was never accepted");
        assert!(illegal.len() >= 10, "only {illegal:?} were ever illegal");
    }
}

#[test]
fn guards_keep_the_results_for_any_pointers_and_integers() {
    let (seeds, commands) = (foehn_fuzz::seeds(12), ["reverse", "interchange", "fission"]);
    let tally = compare(include_str!("routines.c"), seeds, routines::random, (&commands, 3));
    assert_eq!(tally.accepted, commands.into(), "some command was never accepted");
}

#[test]
fn rescheduled_stencils_match_the_interpreter() {
    let (mut programs, mut kernels) = (Vec::new(), Vec::new());
    let is_affine = |&seed: &u64| {
        let checked = foehn_fuzz::program(seed).checked;
        foehn_poly::stencil::require_affine(&checked.module.functions[0]).is_ok()
    };
    let seeds = foehn_fuzz::seeds(14).filter(is_affine);
    for seed in seeds.clone() {
        let program = foehn_fuzz::program(seed);
        let plain = program.checked.kernel(0, &Schedule::plain());
        let kernel = [Strategy::Auto, Strategy::Keep].into_iter().find_map(|strategy| {
            match foehn_poly::stencil::reschedule(
                &plain,
                None,
                Options { strategy, operations: OPERATIONS, shows: false },
            ) {
                Ok(outcome) => Some(outcome.result),
                Err(error) if error.message.contains("operations") => None,
                Err(error) => panic!("seed {seed}: {error:?}"),
            }
        });
        programs.extend(kernel.is_some().then_some((seed, program)));
        kernels.extend(kernel);
    }
    // `--auto` makes two plans.
    let found = kernels.iter().filter(|it| it.plans.len() == 2).count();
    println!("{found} of {} by --auto, {} in all", seeds.clone().count(), kernels.len());
    assert!(3 * found >= seeds.count(), "--auto solved only {found}");
    let compiler = Compiler {
        command: vec!["gcc".into()],
        flags: vec!["-O0".into(), "-DFOEHN_VECTOR_BYTES=32".into()],
    };
    let library =
        Library::build(&kernels, &Sources::default(), c::Options::default(), &compiler).unwrap();
    for (kernel, (seed, program)) in programs.iter().enumerate() {
        let subject =
            Subject { program, stencil: 0, library: &library, kernel, tolerance: verify::EXACT };
        for (points, n) in verify::awkward_sizes(&kernels[kernel]).into_iter().zip(0..) {
            if let Err(error) = subject.on_size(points, &Scalars::new(), seed * 8 + n) {
                panic!("seed {seed}: {error}\n{}", program.source.module);
            }
        }
    }
}
