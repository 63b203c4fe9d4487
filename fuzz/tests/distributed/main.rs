//! Random stencils give the same bits on six MPI ranks as on one: on uneven blocks, with fixed and
//! periodic edges, and with noise in every halo cell that a rank does not own.

use std::process::Command;

use foehn_backends::{c, mpi};
use foehn_middle::exchange::Exchange;
use foehn_middle::geometry::{Axis, Extent};
use foehn_middle::loops::Kernel;
use foehn_middle::schedule::Schedule;
use foehn_middle::signature::{FieldParam, Signature};
use foehn_middle::source::Sources;

/// Programs that share one executable.
const BATCH: usize = 100;

#[derive(Clone)]
struct Case {
    seed: u64,
    kernel: Kernel,
    exchange: Exchange,
}

impl Case {
    fn of(seed: u64) -> Option<Case> {
        let program = foehn_fuzz::program(seed);
        let exchange = Exchange::of(&program.checked.module.functions[0]).ok()?;
        let schedule = if seed.is_multiple_of(8) { Schedule::default() } else { Schedule::plain() };
        Some(Case { seed, kernel: program.checked.kernel(0, &schedule), exchange })
    }

    /// The function that runs it, and its row in the driver's table.
    fn code(&self, c::Symbols { prefix, scalars }: &c::Symbols) -> (String, String) {
        let signature = &self.kernel.signature;
        let (mut set, mut same) = (String::new(), String::new());
        for (index, member) in signature.scalars.indices().zip(scalars) {
            let choices = match signature.levels.contains(&index) {
                true => format!("(uint64_t)(levels + {})", signature.highest_level(index)),
                false => "3".into(),
            };
            let value = format!("(int)(mix(dice + {index}) % {choices})");
            set += &format!(
                "{prefix}_set_{member}(one, {value}); {prefix}_mpi_set_{member}(many, {value}); "
            );
            same +=
                &format!("SAME({prefix}_get_{member}(one), {prefix}_mpi_get_{member}(many)) && ");
        }
        let depths = self.exchange.patches.iter().flat_map(|patch| patch.depth);
        let depth = depths.max().unwrap_or(0).max(1);
        let [hi, hj, hk] = Axis::ALL.map(|axis| self.halo(signature, axis));
        let fields = &signature.fields;
        let types: String =
            fields.iter().map(|it| format!("{},", it.element as usize + 1)).collect();
        let axes: String = fields.iter().map(|it| format!("{:?},", it.axes.0)).collect();
        let (axes, count) = (axes.replace('[', "{").replace(']', "}"), fields.len());
        let lengths = |field: &FieldParam| {
            let lengths =
                field.dims.iter().map(|it| format!("{},", it.unwrap_or(2 + self.seed as u32 % 2)));
            format!("{{{}0}},", String::from_iter(lengths))
        };
        let lengths: String = fields.iter().map(lengths).collect();
        let arrays = if signature.has_dims() { "WITH_DIMS" } else { "PLAIN" };
        (
            format!("DEFINE_RUN({prefix}, {arrays}, {set}, {same}true)\n"),
            format!(
                "{{{}, {{{hi}, {hj}, {hk}}}, {depth}, {count}, {{{types}}}, {{{axes}}}, {{{lengths}}}, run_{prefix}}},\n",
                self.seed
            ),
        )
    }

    /// What the manual asks for: the stencil's own reach, and the margin.
    fn halo(&self, signature: &Signature, axis: Axis) -> i32 {
        let beyond = |extent: Extent| extent.high.0[axis].max(-extent.low.0[axis]);
        let reach = signature.footprints.iter().map(|it| {
            let shallow = it.levels.first.offset.abs().max(it.levels.last.offset.abs());
            let grown = it.part.map_or(0, |(extent, _)| beyond(extent));
            grown + beyond(it.reach) + if axis == Axis::K { shallow } else { 0 }
        });
        reach.max().unwrap_or(0) + beyond(self.exchange.margin)
    }
}

fn check_batch(cases: &[Case]) {
    let kernels: Vec<_> = cases.iter().map(|case| case.kernel.clone()).collect();
    let signatures: Vec<_> = kernels.iter().map(|kernel| kernel.signature.clone()).collect();
    let exchanges: Vec<_> = cases.iter().map(|case| case.exchange.clone()).collect();
    let options = c::Options { mpi: true, ..c::Options::default() };
    let unit = c::Unit { stem: "random", kernels: &kernels, sources: &Sources::default(), options };
    let (functions, rows): (String, String) =
        cases.iter().zip(unit.symbols()).map(|(case, symbols)| case.code(&symbols)).unzip();
    let main = format!(
        "{}{}{functions}static const test_case cases[] = {{\n{rows}}};\nint main(void) {{ return check_all(cases, {}); }}\n",
        format_args!("#include <stdint.h>\n{}", c::prelude::DIMS),
        include_str!("driver.c"),
        cases.len()
    );
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("random.h", unit.header()),
        ("random.c", unit.source(Some("random.h"))),
        ("random_mpi.h", mpi::header("random", "random.h", &signatures, &exchanges)),
        ("random_mpi.c", mpi::source("random", "random_mpi.h", &signatures, &exchanges)),
        ("main.c", main),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let run = |line: &str| {
        let settings =
            include_str!("../../../tests/open_mpi.env").lines().filter_map(|it| it.split_once('='));
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).envs(settings).current_dir(&folder);
        let output = command.output().expect("tools/setup installs Open MPI");
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "`{line}` failed:\n{said}");
        said
    };
    run("mpicc -std=c99 -pedantic -Wall -Wextra -Werror -DFOEHN_MPI_RIM=2 -c random_mpi.c");
    run("mpicc -Og -c main.c");
    run("mpicc -DFOEHN_VECTOR_BYTES=0 random.c random_mpi.o main.o -lm -o random");
    let said = run("mpirun --timeout 600 -n 6 ./random");
    assert_eq!(said.matches(&format!("checked {}\n", cases.len())).count(), 6, "{said}");
}

#[test]
fn six_ranks_agree_with_one() {
    let seeds = foehn_fuzz::seeds(120);
    let cases: Vec<_> = seeds.clone().filter_map(Case::of).collect();
    let count = |test: fn(&Exchange) -> bool| cases.iter().filter(|it| test(&it.exchange)).count();
    let overlapped = count(|it| it.is_divisible && !it.patches.is_empty());
    let with_margin = count(|it| it.margin != Extent::ZERO);
    println!(
        "{} of {seeds:?} accepted, {overlapped} overlapped, {with_margin} with a margin",
        cases.len()
    );
    cases.chunks(BATCH).for_each(check_batch);
    if seeds.count() >= 100 {
        assert!(overlapped > 0 && with_margin > 0, "the programs miss a way of running");
    }
}
