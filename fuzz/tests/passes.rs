//! Every pass keeps the meaning of random stencils, bit for bit, and its result prints and parses.

use std::cell::LazyCell;
use std::path::Path;

use foehn_driver::run::Trial;
use foehn_driver::{Program, Source, SourceOptions};
use foehn_middle::checks::Slot;
use foehn_middle::interp::{self, Array, Scalars};
use foehn_middle::loops::{self, Kernel};
use foehn_middle::pipeline::{Ir, Pass};
use foehn_middle::scalar::Scalar;
use foehn_middle::schedule::Schedule;
use foehn_middle::signature::Signature;
use foehn_middle::source::FileId;
use foehn_middle::stencil::{self, Module};

/// Inputs, and what the interpreter makes of them.
fn trials(program: &Program, sizes: &[[i64; 3]], seed: u64) -> Vec<(Trial, Trial)> {
    let trial = |(&points, n): (_, u64)| {
        let (mut signature, is_block) =
            (program.checked.signatures[0].clone(), (seed + n).is_multiple_of(4));
        // In one block of a larger grid, a part of the plane may lie anywhere.
        let parts = signature.footprints.iter_mut().filter_map(|it| it.part.as_mut());
        parts.filter(|_| is_block).for_each(|(_, within)| *within = Default::default());
        let mut trial = Trial::random(&signature, points, &Scalars::new(), seed * 8 + n).unwrap();
        if is_block {
            (trial.domain.before, trial.domain.after) = ([n as i64, 1], [2, 0]);
        }
        let mut expected = trial.clone();
        expected.interpret(program, 0).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        (trial, expected)
    };
    sizes.iter().zip(0..).map(trial).collect()
}

fn reparsed(module: &Module) -> Module {
    let text = module.to_string();
    let parsed =
        stencil::parse(FileId(0), &text).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
    assert_eq!(parsed.to_string(), text);
    parsed
}

#[test]
fn stencil_passes_keep_the_meaning() {
    use Pass::{Extents, Fold, Inline, Split, Version};
    for seed in foehn_fuzz::seeds(400) {
        let program = foehn_fuzz::program(seed);
        let (original, signature) = (&program.source.module, &program.checked.signatures[0]);
        let trials = trials(&program, &[[1, 2, 1], [2, 1, 2], [5, 4, 7]], seed);
        for passes in
            [&[][..], &[Inline], &[Extents], &[Version], &[Fold], &[Split], &[Fold, Split]]
        {
            let (ir, schedule) =
                (Ir::new(original.clone(), Default::default()), Schedule::default());
            let ir = ir.run(Pass::needed_for(passes), |_| &schedule, Ir::verify_after);
            let Ok(Ir::Stencil(checked)) = ir else { panic!("seed {seed}") };
            let module = reparsed(&checked.module);
            let entry = module.entries().next().unwrap();
            // A copy that is filled one level higher turns a count of levels into a level.
            let is_stricter = Signature::of(&module, entry).unwrap().counts != signature.counts;
            for (trial, expected) in &trials {
                let mut found = trial.clone();
                let Trial { domain, fields, scalars } = &mut found;
                let outcome = interp::run(&module, entry, domain, fields, scalars);
                if is_stricter && outcome.is_err() {
                    continue;
                }
                let fault = outcome
                    .err()
                    .map(|it| it.to_string())
                    .or_else(|| found.difference(expected, signature, 0.0));
                assert_eq!(
                    fault, None,
                    "seed {seed}, after {passes:?}, on {:?}\n{original}\n{module}",
                    trial.domain
                );
            }
        }
    }
}

fn reparsed_kernel(kernel: &Kernel) -> Kernel {
    let text = kernel.to_string();
    let parsed = loops::parse(FileId(0), &text)
        .unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"))
        .remove(0);
    assert_eq!(parsed.to_string(), text);
    parsed
}

/// A technique that no random stencil meets is not tested.
#[test]
fn random_stencils_meet_every_technique() {
    let kernel =
        |seed| foehn_fuzz::program(seed).checked.kernel(0, &Schedule::default()).to_string();
    let kernels: Vec<_> = (0..800).map(|seed| LazyCell::new(move || kernel(seed))).collect();
    for sign in [
        "= slide ",
        "[lane, ",
        " start {",
        " rows 2 {",
        " unswitched {",
        " with #",
        "vector k",
        " stream ",
        " prefetch ",
        " & 1]",
        "$common",
        "$invariant",
        "= any ",
        " while ",
        " < level_",
        ", k: %",
        ", 1: %",
        "[lane, 0, 0, 0: %",
        " times ",
        "highest_",
        " within ",
    ] {
        let count = kernels.iter().filter(|text| text.contains(sign)).take(5).count();
        assert!(count >= 5, "only {count} kernels have `{sign}`");
    }
}

#[test]
fn about_a_third_of_them_have_a_run_time_level() {
    let signatures: Vec<_> =
        (0..200).map(|seed| foehn_fuzz::program(seed).checked.signatures.remove(0)).collect();
    let with_level = signatures.iter().filter(|it| !it.levels.is_empty()).count();
    assert!((45..90).contains(&with_level), "{with_level} of 200");
    assert!(signatures.iter().filter(|it| !it.counts.is_empty()).count() >= 10);
}

/// Runs every plan that a domain allows, whatever layout it is meant for.
fn check_plans(program: &Program, schedule: &Schedule, seed: u64) {
    let (original, signature) = (&program.source.module, &program.checked.signatures[0]);
    let kernel = reparsed_kernel(&program.checked.kernel(0, schedule));
    let deep = kernel.plans[0].min_levels;
    for (trial, expected) in trials(program, &[[1, 2, 1], [2, 1, deep], [10, 6, deep + 4]], seed) {
        for (index, plan) in kernel.plans.iter().enumerate() {
            let (mut found, threads) = (trial.clone(), [1, 2, 5, 64][(seed as usize + index) % 4]);
            let Trial { domain, fields, scalars } = &mut found;
            let outcome = loops::eval::run(&kernel, plan, domain, threads, fields, scalars);
            if outcome == Ok(false) {
                continue;
            }
            let fault = outcome.err().or_else(|| found.difference(&expected, signature, 0.0));
            let (choices, domain) = (schedule.choices(), trial.domain);
            assert_eq!(
                fault, None,
                "seed {seed}, plan {index}, {choices:?}, {domain:?}\n{original}"
            );
        }
    }
}

#[test]
fn schedules_keep_the_meaning_and_have_no_races() {
    for seed in foehn_fuzz::seeds(400) {
        let program = foehn_fuzz::program(seed);
        for schedule in
            [Schedule::default(), foehn_fuzz::schedule(&program, seed), Schedule::plain()]
        {
            check_plans(&program, &schedule, seed);
        }
    }
}

#[test]
fn so_they_do_on_a_gpu() {
    for seed in foehn_fuzz::seeds(300) {
        let mut program = foehn_fuzz::program(seed);
        program.checked = program.checked.on_gpu();
        let other =
            if seed % 8 == 0 { Schedule::plain() } else { foehn_fuzz::schedule(&program, seed) };
        [Schedule::default(), other].iter().for_each(|it| check_plans(&program, it, seed));
    }
}

#[test]
fn random_stencils_meet_every_technique_of_a_gpu() {
    let kernel = |seed| {
        foehn_fuzz::program(seed).checked.on_gpu().kernel(0, &Schedule::default()).to_string()
    };
    let kernels: Vec<_> = (0..800).map(|seed| LazyCell::new(move || kernel(seed))).collect();
    for sign in
        ["threads j step 2", "threads k step 4", "_lag1", " start {", " hot {", "until 1 threads i"]
    {
        let count = kernels.iter().filter(|text| text.contains(sign)).take(5).count();
        assert!(count >= 5, "only {count} kernels have `{sign}`");
    }
}

/// The fields and the report that a checked program leaves.
fn checked_run(
    program: &Program,
    schedule: &Schedule,
    trial: &Trial,
    threads: i64,
) -> (Trial, Array) {
    let (kernel, mut found) = (program.checked.kernel(0, schedule), trial.clone());
    found.fields.extend(Array::zeros_with_dims(Scalar::F64, [1; 3], &[Slot::ALL.len()]));
    let Trial { domain, fields, scalars } = &mut found;
    let mut runs = kernel
        .plans
        .iter()
        .map(|it| loops::eval::run(&kernel, it, domain, threads, fields, scalars));
    assert_eq!(
        runs.find(|outcome| *outcome != Ok(false)),
        Some(Ok(true)),
        "{}",
        program.source.module
    );
    let report = found.fields.pop().unwrap();
    (found, report)
}

#[test]
fn checks_change_no_result_and_no_schedule_changes_their_report() {
    let mut counts = [0; 2];
    for seed in foehn_fuzz::seeds(100) {
        let plain = foehn_fuzz::program(seed);
        let module = Module { is_checked: true, ..plain.source.module.clone() };
        let program = Source::new("random", module, Default::default()).check().unwrap();
        let (trial, expected) = trials(&plain, &[[5, 3, 6]], seed).remove(0);
        let (found, report) = checked_run(&program, &Schedule::plain(), &trial, 1);
        let other = checked_run(&program, &foehn_fuzz::schedule(&plain, seed), &trial, 5).1;
        assert_eq!(report, other, "seed {seed}");
        let is_sound = !report.get([0; 3]).is_true();
        let fault = found.difference(&expected, &plain.checked.signatures[0], 0.0);
        assert_eq!(fault.filter(|_| is_sound), None, "seed {seed}");
        counts[usize::from(is_sound)] += 1;
    }
    assert!(
        counts[0].min(counts[1]) * 10 > counts[0].max(counts[1]),
        "{counts:?} faulty and sound"
    );
}

/// Programs that long runs have found, some with a schedule of the same name.
#[test]
fn so_they_do_for_rare_programs() {
    for name in [
        "row_without_levels.cpp",
        "load_from_a_cut_stage.ir",
        "read_back_in_a_loop.ir",
        "neighbour_of_an_updated_column.ir",
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/found").join(name);
        let mut source = Source::load(&path, &SourceOptions::default()).unwrap();
        if path.with_extension("schedule").exists() {
            source.load_schedules(&path.with_extension("schedule")).unwrap();
        }
        let program = source.check().unwrap();
        let schedule = program.source.schedule_of(&program.checked.signatures[0].name);
        (0..8).for_each(|seed| check_plans(&program, schedule, seed));
    }
}
