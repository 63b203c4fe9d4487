//! What each pass makes of a small program, and the plans and the C of real kernels.

use foehn_backends::c;
use foehn_driver::{Program, Source, SourceOptions};
use foehn_middle::loops;
use foehn_middle::pipeline::{Ir, Pass};
use foehn_middle::schedule::Schedule;
use foehn_middle::source::FileId;
use foehn_middle::target::{Layout, Target};
use foehn_snapshots::{own_part, path};

/// Each pass has a file of its name, whose first line lists the passes to run.
fn after(pass: Pass) -> Ir {
    let file = path(&format!("snapshots/tests/passes/{}.ir", pass.name()));
    let text = std::fs::read_to_string(&file).unwrap();
    let listed = text.lines().next().unwrap().strip_prefix("// passes: ").unwrap().split(',');
    let passes: Vec<_> =
        listed.map(|name| *Pass::ALL.iter().find(|it| it.name() == name).unwrap()).collect();
    let layout = (pass > Pass::Schedule).then_some(Layout::IContiguous);
    let source = Source::load(&file, &SourceOptions::default()).unwrap();
    let ir = Ir::new(source.module.clone(), Target { layout, ..source.target });
    ir.run(Pass::needed_for(&passes), |name| source.schedule_of(name), Ir::verify_after).unwrap()
}

#[test]
fn each_pass() {
    for &pass in Pass::ALL {
        insta::assert_snapshot!(pass.name(), after(pass));
    }
}

#[test]
fn vectorising_the_text_of_the_loop_ir_gives_the_same() {
    let mut kernels = loops::parse(FileId(0), &after(Pass::Lower).to_string()).unwrap();
    kernels.iter_mut().for_each(loops::tidy);
    kernels.iter_mut().for_each(loops::vectorise);
    assert_eq!(Ir::Loops(kernels).to_string(), after(Pass::Vectorise).to_string());
}

fn kernel(name: &str) -> Program {
    Program::load(&path(&format!("bench/kernels/{name}.cpp")), &SourceOptions::default()).unwrap()
}

#[test]
fn plans_of_the_race() {
    for name in ["laplacian", "hdiff", "hdiff_smag", "vadv", "hadv5", "fastwaves_uv"] {
        insta::assert_snapshot!(
            format!("plans_{name}"),
            kernel(name).checked.entry_after(Pass::Schedule, 0, &Schedule::default())
        );
    }
}

#[test]
fn generated_c() {
    let cases = [
        ("hdiff", "plain", Schedule::plain()),
        ("laplacian", "tuned", Schedule::default()),
        ("laplacian", "blocks", Schedule { blocks: true, ..Schedule::default() }),
    ];
    for (stem, kind, schedule) in cases {
        let program = kernel(stem);
        let (kernels, sources) = (&program.checked.kernels(&schedule), &program.source.sources);
        let unit = c::Unit { stem, kernels, sources, options: c::Options::default() };
        insta::assert_snapshot!(format!("{stem}_{kind}_c"), own_part(&unit.source(None)));
        if schedule.plain {
            insta::assert_snapshot!(format!("{stem}_h"), unit.header());
        }
    }
}
