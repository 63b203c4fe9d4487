//! Random tensor programs over random formats, against their meaning on dense arrays.

mod random;

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use foehn_driver::run::Compiler;
use foehn_middle::scalar::Scalar;
use foehn_tensor::run::{Content, Data, Library};
use foehn_tensor::{Function, Passing, Plan, Role, TensorId, TensorSource, build};
use random::Case;

/// Programs in one run of a compiler.
const BATCH: usize = 60;
const DATA_SETS: u64 = 12;

/// A result that a later statement reads is a temporary. Half of those choose their own format.
fn plan(seed: u64, case: &Case, element: Scalar) -> Plan {
    let mut source =
        TensorSource::inline(&case.text(), element).unwrap_or_else(|it| panic!("{it}"));
    for tensor in &case.tensors {
        let id = source.program.find(&tensor.name).unwrap();
        if source.program[id].role != Role::Temporary || seed.is_multiple_of(2) {
            source.set_format(&tensor.name, &tensor.format).unwrap();
        }
    }
    source.program.name = format!("random_{seed}");
    source.plan().unwrap()
}

fn check(seed: u64, case: &Case, plan: &Plan, library: &Library, index: usize) {
    let (mut instance, program) = (library.create(index), &plan.program);
    for round in 0..DATA_SETS {
        let values = case.values(&mut Rng::with_seed(seed << 8 | round));
        let with_role = |role| {
            let ids = case.tensors.iter().map(|it| program.find(&it.name).unwrap());
            ids.zip(&values).filter(move |(id, _)| program[*id].role == role)
        };
        for (id, dense) in with_role(Role::Input) {
            let (order, values) = ((0..dense.shape.len()).collect(), dense.values.clone());
            instance
                .give(id, &Data::new(dense.shape.clone(), Content::Dense { order, values }))
                .unwrap();
        }
        library.set_threads(1 + usize::from(round % 6 == 5));
        instance.run().unwrap();
        for (id, expected) in with_role(Role::Output) {
            let (found, order) =
                (instance.output(id).unwrap(), Vec::from_iter(0..expected.shape.len()));
            let steps: Vec<_> = plan.steps.iter().map(|it| &it.summary).collect();
            let context = format!("seed {seed}, round {round}:\n{}{steps:#?}", case.text());
            assert_eq!(
                (&found.shape, found.dense(&order).as_ref()),
                (&expected.shape, Some(&expected.values)),
                "{context}"
            );
            let modes: Vec<_> = program[id].format.modes().collect();
            let mut stored = Vec::new();
            found.for_each(|at, _| stored.push(Vec::from_iter(modes.iter().map(|&mode| at[mode]))));
            assert!(stored.is_sorted_by(|a, b| a < b), "entries are out of order in {context}");
        }
    }
}

#[test]
fn the_c_matches_a_dense_reference() {
    let seeds: Vec<_> = foehn_fuzz::seeds(180).collect();
    for (number, seeds) in seeds.chunks(BATCH).enumerate() {
        let (command, element) =
            [("gcc", Scalar::F64), ("clang", Scalar::F64), ("g++", Scalar::F32)][number % 3];
        let flags =
            "-O1 -Wall -Wextra -Werror -DFOEHN_SERIAL_ENTRIES=0".split(' ').map(str::to_owned);
        let compiler = Compiler { command: vec![command.into()], flags: flags.collect() };
        // Results must be exact in the element type.
        let is_exact = |(seed, case): &(u64, Case)| {
            let sets = (0..DATA_SETS)
                .flat_map(|round| case.values(&mut Rng::with_seed(seed << 8 | round)));
            element == Scalar::F64 || sets.flat_map(|it| it.values).all(|value| value.abs() < 1e4)
        };
        let cases = seeds.iter().map(|&seed| (seed, Case::new(&mut Rng::with_seed(seed))));
        let cases: Vec<_> = cases.filter(is_exact).collect();
        let plans: Vec<_> = cases.iter().map(|(seed, case)| plan(*seed, case, element)).collect();
        let library = Library::build(plans.clone(), &compiler).unwrap_or_else(|it| panic!("{it}"));
        assert!(library.has_openmp);
        for (index, ((seed, case), plan)) in cases.iter().zip(&plans).enumerate() {
            check(*seed, case, plan, &library, index);
        }
    }
}

/// The statements that call a function on `values`, and check its results.
fn call(seed: u64, case: &Case, function: &Function) -> String {
    let (program, mut text, mut checks) = (&function.plan.program, String::new(), String::new());
    let argument = |&(id, passing): &(TensorId, Passing)| {
        let tensor = &program[id];
        let at = case.tensors.iter().position(|it| it.name == tensor.name).unwrap();
        let (name, rank, is_input) =
            (format!("t{at}"), tensor.shape.len(), tensor.role == Role::Input);
        let (maker, argument, dense) = match (passing, is_input) {
            (Passing::Scalar, true) => ("scalar".into(), name.clone(), ""),
            (Passing::Scalar, false) => {
                ("scalar".into(), format!("&mut {name}"), "arr0(_).into_dyn()")
            }
            (Passing::Array, true) => (format!("array::<Ix{rank}>"), format!("{name}.view()"), ""),
            (Passing::Array, false) => {
                (format!("array::<Ix{rank}>"), format!("{name}.view_mut()"), "_.into_dyn()")
            }
            (Passing::Sparse, _) => {
                (format!("sparse::<{rank}>"), format!("&mut {name}"), "_.to_dense()")
            }
        };
        let shift = if is_input { 0.0 } else { 0.125 };
        writeln!(text, "let mut {name} = {maker}(&values[{at}], {shift:?});").unwrap();
        if !is_input {
            let found = dense.replacen('_', &name, 1);
            writeln!(
                checks,
                "assert_eq!({found}, array::<IxDyn>(&values[{at}], 0.0), \"seed {seed}\");"
            )
            .unwrap();
        }
        argument
    };
    let arguments: Vec<_> = function.parameters.iter().map(argument).collect();
    format!(
        "for values in data({seed}) {{\n{text}random_{seed}({}).unwrap();\n{checks}}}\n",
        arguments.join(", ")
    )
}

#[test]
fn the_rust_matches_a_dense_reference() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random-tensors");
    // The profile is the workspace's, whose builds it reuses. Its assertions check every index.
    let manifest = format!(
        "[package]\nname = 'random-tensors'\nedition = '2024'\n[workspace]\n\
         [dependencies]\nfoehn = {{ path = {root:?}, features = ['half'] }}\nfastrand = '2'\n\
         [profile.dev]\nopt-level = 1\ndebug = 'line-tables-only'\n\
         [profile.dev.package.random-tensors]\nopt-level = 0\ndebug = false\nincremental = false\n"
    );
    std::fs::create_dir_all(folder.join("src")).unwrap();
    std::fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    for seeds in Vec::from_iter(foehn_fuzz::seeds(60)).chunks(4 * BATCH) {
        let (mut functions, mut calls) = (Vec::new(), String::new());
        for &seed in seeds {
            let case = Case::new(&mut Rng::with_seed(seed));
            functions.push(Function::of(plan(seed, &case, Scalar::F64)));
            calls += &call(seed, &case, &functions[functions.len() - 1]);
        }
        let main = format!(
            "{}{}\nfn main() {{\n{calls}}}\n",
            include_str!("harness.rs"),
            build::rust(&functions)
        );
        for (name, text) in [
            ("Cargo.toml", &*manifest),
            ("src/main.rs", &main),
            ("src/random.rs", include_str!("random.rs")),
        ] {
            std::fs::write(folder.join(name), text).unwrap();
        }
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--quiet", "--target-dir"]).arg(folder.join("../.."));
        assert!(cargo.current_dir(&folder).status().unwrap().success(), "see {}", folder.display());
    }
}
