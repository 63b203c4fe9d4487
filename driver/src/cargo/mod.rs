//! What a build script does: transpiles files, compiles their C, and writes Rust bindings.

mod toolchain;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use foehn_backends::rust::{Engine, Unit};
use foehn_middle::diagnostic::{Code, Diagnostic};
pub use foehn_middle::maths::Maths;
pub use foehn_middle::scalar::Scalar;
use foehn_middle::schedule::Schedules;
use foehn_middle::target::Target;

use crate::outputs::{File, Guard};
use crate::report::{Format, render};
use crate::{Error, Program, Result, Source, SourceOptions};

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub files: Vec<PathBuf>,
    /// For the files that are not Rust.
    pub options: SourceOptions,
    pub schedules: Vec<PathBuf>,
    pub target: Target,
    /// For the C compiler.
    pub flags: Vec<String>,
    pub is_serial: bool,
    pub is_checked: bool,
}

impl Job {
    /// Writes `OUT_DIR/foehn/NAME.rs`, which starts with `bindings`, and tells cargo what to link
    /// and to watch.
    pub fn run(&self, name: &str, mut bindings: String) -> Result<()> {
        let misuse = |message: &str| Error::new(Code::Usage, message);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return Err(misuse(&format!("`{name}` must consist of letters, digits, `_` and `-`")));
        }
        if self.files.is_empty() && bindings.is_empty() {
            return Err(misuse("there is nothing to compile").help("add a file with `.file(path)`"));
        }
        let out = std::env::var_os("OUT_DIR")
            .ok_or_else(|| misuse("`OUT_DIR` is not set").help("this belongs in build.rs"))?;
        let folder = Path::new(&out).join("foehn").join(name);

        let (levels, mut files) = (toolchain::levels(), Vec::new());
        let mut builds: Vec<_> =
            BTreeSet::from(levels).into_iter().map(|level| (level, Vec::new())).collect();
        for (number, program) in self.programs()?.iter().enumerate() {
            let (Source { stem, sources, .. }, interfaces) =
                (&program.source, &program.interfaces());
            let unit = Unit { stem, interfaces, kernels: &program.kernels(), sources };
            directives(&program.source).iter().for_each(|line| println!("{line}"));
            if interfaces.is_empty() {
                continue;
            }
            let c = unit.c_source();
            // Two versions of a crate may meet in one program.
            let mut hasher = DefaultHasher::new();
            (&folder, number, &c).hash(&mut hasher);
            let prefix = |level: toolchain::Level| {
                format!("foehn_{:016x}_{}", hasher.finish(), level.name())
            };
            files.push(File::new(format!("{number}.c"), c));
            for (level, paths) in &mut builds {
                let text = format!(
                    "#define FOEHN_TABLE(n) {}_##n\n#include \"{number}.c\"\n",
                    prefix(*level)
                );
                let file = File::new(format!("{number}_{}.c", level.name()), text);
                paths.push(folder.join(&file.path));
                files.push(file);
            }
            bindings += &unit.file(Engine::C(levels.map(prefix).each_ref().map(String::as_str)));
        }
        if !files.is_empty() {
            Guard::OWN_FOLDER.write(&folder, &files)?;
            toolchain::compile(self, name, &folder, &builds)?;
        }
        Guard::OWN_FOLDER.write_file(File::new(folder.with_extension("rs"), bindings))
    }

    fn programs(&self) -> Result<Vec<Program>> {
        let mut sources =
            self.files.iter().map(|path| self.load(path)).collect::<Result<Vec<_>>>()?;
        self.schedules.iter().try_for_each(|path| add_schedules(&mut sources, path))?;
        let programs = sources.into_iter().map(Source::check).collect::<Result<Vec<_>>>()?;
        let mut names = BTreeSet::new();
        for program @ Program { source, checked } in &programs {
            program.require_self_contained(0..checked.signatures.len())?;
            if let Some(twin) =
                program.interfaces().iter().find(|it| !names.insert(it.name.clone()))
            {
                let message = format!("another file also has a stencil `{}`", twin.name);
                let error = Diagnostic::error(Code::DuplicateName, twin.span, message);
                return Err(
                    source.refuse(vec![error.help("compile the two under different names")])
                );
            }
        }
        Ok(programs)
    }

    fn load(&self, path: &Path) -> Result<Source> {
        let is_rust = crate::program::extension_of(path) == "rs";
        let options = if is_rust { SourceOptions::default() } else { self.options.clone() };
        let mut source = Source::load(path, &options)?;
        source.target = self.target;
        source.module.is_checked |= self.is_checked;
        Ok(source)
    }
}

/// A schedule file may serve several sources, so an entry is stale only if it is for all of them.
fn add_schedules(sources: &mut [Source], path: &Path) -> Result<()> {
    let mut stale = Vec::new();
    for source in sources.iter_mut() {
        let (Schedules(mut merged), warned) =
            (std::mem::take(&mut source.schedules), source.warnings.len());
        source.load_schedules(path)?;
        merged.append(&mut source.schedules.0);
        source.schedules = Schedules(merged);
        stale.push(source.warnings.split_off(warned));
    }
    let is_everywhere = |it: &&Diagnostic| {
        stale.iter().all(|found| {
            found.iter().any(|other| other.primary.span.start == it.primary.span.start)
        })
    };
    if let Some(first) = sources.first_mut() {
        first.warnings.extend(stale[0].iter().filter(is_everywhere).cloned());
    }
    Ok(())
}

/// What cargo must watch, and what it should show.
fn directives(source: &Source) -> Vec<String> {
    let watched =
        source.files.iter().map(|file| format!("cargo::rerun-if-changed={}", file.display()));
    let warnings = render(&source.warnings, &source.sources, Format::Human { color: false });
    watched.chain(warnings.lines().map(|line| format!("cargo::warning={line}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Loads the files that are no headers. Gives the directives, with `DIR` for the folder.
    fn load(files: &[(&str, &str)]) -> std::result::Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let mut job = Job::default();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::write(&path, text).unwrap();
            match name.rsplit('.').next() {
                Some("hpp") => {}
                Some("schedule") => job.schedules.push(path),
                _ => job.files.push(path),
            }
        }
        let tidy = |text: String| text.replace(folder.path().to_str().unwrap(), "DIR");
        let programs = job.programs().map_err(|error| tidy(error.to_string()))?;
        Ok(tidy(
            programs.iter().flat_map(|it| directives(&it.source)).collect::<Vec<_>>().join("\n"),
        ))
    }

    const HEADER: (&str, &str) =
        ("dsl.hpp", "#include \"gtclang_dsl_defs/gtclang_dsl.hpp\"\nusing namespace gtclang::dsl;");
    const FILL: (&str, &str) = (
        "fill.cpp",
        "#include \"dsl.hpp\"\nstencil fill { storage a; Do { vertical_region(k_start, k_end) a = 1; } };",
    );

    #[test]
    fn every_file_is_watched_and_a_schedule_is_stale_only_for_all_files() {
        let rust =
            ("zero.rs", "stencil! { fn zero(a: &mut Field<f64>) { for k in .. { a = 0.0; } } }");
        let schedule = (
            "a.schedule",
            "foehn_schedule 1\nstencil @fill {}\nstencil @zero {}\nstencil @gone {}",
        );
        let said = load(&[HEADER, FILL, rust, schedule]).unwrap();
        for file in ["dsl.hpp", "fill.cpp", "zero.rs", "a.schedule"] {
            assert!(said.contains(&format!("cargo::rerun-if-changed=DIR/{file}")), "{said}");
        }
        assert!(said.matches("has no stencil").count() == 1 && said.contains("`gone`"), "{said}");
    }

    #[test]
    fn errors_are_located() {
        let twin =
            ("twin.rs", "stencil! {\n fn fill(a: &mut Field<f64>) { for k in .. { a = 0.0; } } }");
        let said = load(&[HEADER, FILL, twin]).unwrap_err();
        assert!(
            said.contains("also has a stencil `fill`") && said.contains("DIR/twin.rs:2:5"),
            "{said}"
        );
        assert!(load(&[FILL]).unwrap_err().contains("DIR/fill.cpp:1:"));
    }
}
