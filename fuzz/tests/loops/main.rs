//! Whatever the polyhedral optimiser accepts keeps the results.

mod nests;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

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

const PRELUDE: &str =
    "#include <stdio.h>\n#include <string.h>\nunsigned A[64][64], B[64][64], V[64], s;\n";

/// Runs two kernels on the same numbers, at several sizes.
const HARNESS: &str = r#"
static void fill(void) {
  unsigned x = 1;
  for (int i = 0; i < 64; i++) {
    for (int j = 0; j < 64; j++) A[i][j] = x = x * 1664525 + 1013904223, B[i][j] = x >> 7;
    V[i] = x >> 3;
  }
  s = 11;
}

static int differ(const char *name, void (*old)(int, int), void (*new)(int, int)) {
  static const int sizes[][2] = {{0, 3}, {1, 1}, {2, 5}, {7, 4}, {9, 10}, {19, 17}};
  static unsigned a[64][64], b[64][64], v[64];
  for (int at = 0; at < 6; at++) {
    fill(), old(sizes[at][0], sizes[at][1]);
    const unsigned scalar = s;
    memcpy(a, A, sizeof a), memcpy(b, B, sizeof b), memcpy(v, V, sizeof v);
    fill(), new(sizes[at][0], sizes[at][1]);
    if (memcmp(a, A, sizeof a) || memcmp(b, B, sizeof b) || memcmp(v, V, sizeof v) || scalar != s)
      return printf("%s\n", name);
  }
  return 0;
}
"#;

/// The new C, or the code of the refusal. Without a script it uses `--auto`.
fn rewrite(folder: &Path, nest: &Nest, script: Option<&str>) -> Result<String, &'static str> {
    let (source, commands) = (folder.join("nest.c"), folder.join("script"));
    std::fs::write(
        &source,
        format!("extern unsigned A[64][64], B[64][64], V[64], s;\n{}", nest.text),
    )
    .unwrap();
    std::fs::write(&commands, format!("foehn_script 1\n{}", script.unwrap_or(""))).unwrap();
    let request = Request {
        script: script.map(|_| &*commands),
        is_auto: true,
        operations: OPERATIONS,
        shows: true,
    };
    match poly::rewrite(&source, &Default::default(), &[], request) {
        Ok(product) => Ok(String::from_utf8(product.code).unwrap()),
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

#[test]
fn random_scripts_are_refused_or_keep_the_results() {
    let folder = tempfile::tempdir().unwrap();
    let (mut program, mut calls, mut cases) =
        (format!("{PRELUDE}{HARNESS}"), String::new(), Vec::new());
    let (mut accepted, mut illegal) = (BTreeSet::new(), BTreeSet::new());
    let seeds = foehn_fuzz::seeds(36);
    for seed in seeds.clone() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (nest, mut script, mut results) = (Nest::random(&mut rng), String::new(), Vec::new());
        results.extend(rewrite(folder.path(), &nest, None).map(|code| ("--auto".to_owned(), code)));
        for attempt in 0..12 {
            let command = COMMANDS[(seed as usize * 5 + attempt * 7) % COMMANDS.len()];
            let longer = script.clone() + &nest.line(&mut rng, command);
            match rewrite(folder.path(), &nest, Some(&longer)) {
                Ok(code) => {
                    accepted.insert(command);
                    results.push((longer.clone(), code));
                    script = if longer.lines().count() < 3 { longer } else { String::new() };
                }
                Err("illegal-script") => _ = illegal.insert(command),
                Err(_) => {}
            }
        }
        write!(program, "#define KERNEL old_{seed}\n{}#undef KERNEL\n", nest.text).unwrap();
        for (script, code) in results {
            let number = cases.len();
            write!(program, "#define KERNEL new_{number}\n{code}#undef KERNEL\n").unwrap();
            writeln!(calls, "differ(\"{number}\", old_{seed}, new_{number});").unwrap();
            cases.push(format!("seed {seed}\n{}\n{script}\n{code}", nest.text));
        }
    }
    std::fs::write(
        folder.path().join("all.c"),
        format!("{program}\nint main(void) {{\n{calls}}}\n"),
    )
    .unwrap();
    let run = |command: &mut Command| {
        let output = command.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run(Command::new("gcc").args(["-fopenmp", "-fsanitize=address", "all.c", "-o", "all"]));
    let settings = [
        ("OMP_NUM_THREADS", "3"),
        ("OMP_WAIT_POLICY", "passive"),
        ("ASAN_OPTIONS", "detect_leaks=0"),
    ];
    let wrong = run(Command::new(folder.path().join("all")).envs(settings));
    if let Some(first) = wrong.lines().next() {
        panic!(
            "{} differ, the first being {}",
            wrong.lines().count(),
            cases[first.parse::<usize>().unwrap()]
        );
    }
    println!("{} rewritten nests kept their results", cases.len());
    if seeds.start == 0 {
        assert_eq!(accepted, COMMANDS.into(), "some command was never accepted");
        assert!(illegal.len() >= 10, "only {illegal:?} were ever illegal");
    }
}

#[test]
fn rescheduled_stencils_match_the_interpreter() {
    let (mut programs, mut kernels) = (Vec::new(), Vec::new());
    let seeds = foehn_fuzz::seeds(10);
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
