//! What the compiler makes of cosmo-kernels. Fixed text that every output shares is left out.

use foehn_backends::c;
use foehn_driver::outputs::{self, Wrapper};
use foehn_driver::{Program, Source, SourceOptions};
use foehn_middle::pipeline::Pass;
use foehn_middle::schedule::Schedule;
use foehn_middle::stencil::FunctionKind;
use foehn_snapshots::{own_part, path};

/// One that works on planes, and one that sweeps down and up its columns.
const REPRESENTATIVES: [&str; 2] = ["diffusion4_limited", "hydrostatic_balance"];

fn kernels() -> Vec<String> {
    let files = path("cosmo-kernels/kernels").read_dir().unwrap().map(|it| it.unwrap().file_name());
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".cpp")?.to_owned())).collect();
    assert!(names.len() >= 37);
    names.sort();
    names
}

/// A kernel without the others that its file includes.
fn source(kernel: &str) -> Source {
    let file = path(&format!("cosmo-kernels/kernels/{kernel}.cpp"));
    let mut source = Source::load(&file, &SourceOptions::default()).unwrap();
    for function in &mut source.module.functions {
        if function.kind == FunctionKind::Entry && function.name != kernel {
            function.kind = FunctionKind::Stencil;
        }
    }
    source
}

fn program(kernel: &str, schedule: Schedule) -> Program {
    let mut source = source(kernel);
    source.default_schedule = schedule;
    let program = source.check().unwrap();
    assert_eq!(program.source.warnings, []);
    program
}

fn output(program: &Program, wrappers: &[Wrapper], suffix: &str) -> String {
    let files = outputs::generate(program, wrappers, c::Options::default()).unwrap();
    let name = format!("{}{suffix}", program.source.stem);
    let file = files.into_iter().find(|it| it.path.as_os_str() == name.as_str());
    String::from_utf8(file.unwrap().content).unwrap()
}

/// Where the first line that holds `marker` starts.
fn line_with(text: &str, marker: &str) -> usize {
    let found = text.find(marker).unwrap_or_else(|| panic!("there is no `{marker}`"));
    text[..found].rfind('\n').map_or(0, |end| end + 1)
}

fn snapshot(folder: &str, name: &str, text: &str) {
    insta::with_settings!({
        snapshot_path => format!("cosmo/{folder}"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!(name, text) });
}

/// The outline shows a reviewer what has changed, and the checksum holds the rest of the C.
#[test]
fn the_nests_and_the_c_of_every_kernel() {
    let mut outline = String::new();
    for kernel in kernels() {
        let program = program(&kernel, Schedule::default());
        let c = output(&program, &[], ".c");
        let (lines, checksum) =
            (own_part(&c).lines().count(), crc32fast::hash(own_part(&c).as_bytes()));
        outline += &format!("\n{kernel}: {lines} lines of C, checksum {checksum:08x}\n");
        let scheduled = program.checked.entry_after(Pass::Schedule, 0, &Schedule::default());
        for plan in scheduled.to_string().split("\n  plan ").skip(1) {
            let head = |text: &str| text.split(" {").next().unwrap().to_owned();
            let nest =
                |text: &str| format!("{}, {} loops", head(text), text.matches(" loop ").count());
            let nests = plan.split_once("\n    ").unwrap().1.split("\n    }\n    ").map(nest);
            outline += &format!("  {}: {}\n", head(plan), Vec::from_iter(nests).join("; "));
        }
    }
    snapshot("tuned", "outline", &outline);
}

#[test]
fn tuned_c() {
    for kernel in REPRESENTATIVES {
        let c = output(&program(kernel, Schedule::default()), &[], ".c");
        snapshot("tuned", kernel, own_part(&c));
    }
}

#[test]
fn every_wrapper() {
    let program = program("lateral_relaxation", Schedule::default());
    for (wrappers, suffix, start, end) in [
        (&[][..], ".h", "extern \"C\"", None),
        (&[Wrapper::GridTools], ".hpp", "namespace foehn_generated", None),
        (&[Wrapper::Fortran], "_mod.f90", "module lateral_relaxation_mod", None),
        (&[Wrapper::Mpi], "_mpi.h", "extern \"C\"", None),
        (&[Wrapper::Mpi], "_mpi.c", "/* ---- lateral_relaxation", None),
        (&[Wrapper::Python], ".py", "class lateral_relaxation", None),
        (&[Wrapper::Rust], ".rs", "pub use", Some("const C_HEADER")),
    ] {
        let text = output(&program, wrappers, suffix);
        let own = line_with(&text, start)..end.map_or(text.len(), |end| line_with(&text, end));
        snapshot("wrappers", &format!("lateral_relaxation{suffix}"), &text[own]);
    }
}

#[test]
fn the_manual_lists_every_kernel_with_its_halo() {
    let page = std::fs::read_to_string(path("docs/cosmo-kernels.md")).unwrap();
    for kernel in kernels() {
        let halo = program(&kernel, Schedule::default()).checked.signatures[0].halo(None);
        let widths = [0, 1, 2].map(|axis| match (-halo.low.0[axis], halo.high.0[axis]) {
            (low, high) if low == high => low.to_string(),
            (low, high) => format!("{low}/{high}"),
        });
        let row = page.lines().find(|line| line.starts_with(&format!("| `{kernel}` |")));
        assert_eq!(
            row.and_then(|it| it.split(" | ").nth(2)),
            Some(&*widths.join(", ")),
            "{kernel}"
        );
    }
}
