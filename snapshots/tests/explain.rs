//! The reports and drawings of `foehn explain`.

use foehn_driver::explain::{svg, text};
use foehn_driver::{Program, SourceOptions};
use foehn_middle::explain::{Explanation, Work};
use foehn_middle::schedule::Schedule;
use foehn_snapshots::path;

fn program(file: &str) -> Program {
    Program::load(&path(file), &SourceOptions::default()).unwrap()
}

fn explained(file: &str, stencil: &str, schedule: Schedule) -> Explanation {
    let program = program(file);
    program.checked.explain(program.select_one(Some(stencil)).unwrap(), &schedule)
}

#[test]
fn reports() {
    for (name, file) in [
        ("vadv", "bench/kernels/vadv.cpp"),
        ("obstacles", "snapshots/inputs/obstacles.cpp"),
        ("drift", "snapshots/inputs/drift.ir"),
    ] {
        let program = program(file);
        let report = |index| text(&program.explain(index), &program.source.sources);
        let reports: Vec<_> = program.select(None).unwrap().into_iter().map(report).collect();
        insta::assert_snapshot!(name, reports.join("\n\n"));
    }
}

#[test]
fn drawing() {
    insta::assert_snapshot!(svg(&[program("examples/hdiff.cpp").explain(0)]));
}

#[test]
fn work_is_as_counted_by_hand() {
    // Two operations for u and three for h. All three fields are read, and two are written.
    let found = explained("snapshots/inputs/obstacles.cpp", "neighbours", Schedule::default());
    assert_eq!(found.as_written, Work { flops: 5.0, divisions: 0.0, calls: 0.0, bytes: 40.0 });
    // h must wait for its neighbours, so h is read twice and u comes back from memory.
    assert_eq!((found.nests.len(), found.as_scheduled.bytes), (2, 56.0));
}

#[test]
fn a_wish_is_given_as_the_reason() {
    let lap = || ["lap".to_owned()].into();
    let out = ["out".to_owned()].into();
    let schedule = Schedule { store: lap(), cut: out, ..Schedule::default() };
    let found = explained("examples/hdiff.cpp", "hdiff", schedule);
    let lap = found.temporaries.iter().find(|it| it.name == "lap").unwrap();
    assert_eq!(
        (&*lap.fate.to_string(), lap.reason),
        ("full field", Some("the schedule stores it"))
    );
    assert_eq!(found.nests[1].boundary.as_deref(), Some("the schedule cuts at `out`"));
    assert_eq!(found.as_scheduled.bytes - found.as_written.bytes, 24.0);
}

#[test]
fn every_kernel_has_the_bytes_of_the_manual_and_a_flow_without_cycles() {
    let page = std::fs::read_to_string(path("docs/cosmo-kernels.md")).unwrap();
    let (_, tables) = page.split_once("## The kernels").unwrap();
    let rows: Vec<_> = tables.lines().filter_map(|line| line.strip_prefix("| `")).collect();
    assert!(rows.len() >= 37);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let file = format!("cosmo-kernels/kernels/{}.cpp", cells[0]);
        let Explanation { as_written, flow, .. } = explained(&file, cells[0], Schedule::default());
        // The manual counts whole fields, of which a kernel may leave out a level or two.
        let listed: f64 = cells[3].parse().unwrap();
        assert!((as_written.bytes - listed).abs() < 4.0, "{row}: {}", as_written.bytes);
        for life in &flow {
            assert!(life.sources.keys().all(|&source| flow[source].depth < life.depth), "{row}");
        }
    }
}
