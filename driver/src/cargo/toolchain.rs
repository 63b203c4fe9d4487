//! Compiles C for cargo's target, once for each instruction set, and links OpenMP.

use std::env;
use std::path::{Path, PathBuf};

use foehn_middle::diagnostic::Code;

use super::Job;
use crate::c_compiler::{self, Vendor};
use crate::outputs::{File, Guard};
use crate::{Error, Result};

/// What the run time chooses between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Baseline,
    Avx2,
    Avx512,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["baseline", "avx2", "avx512"][self as usize]
    }

    /// As both rustc and the C compilers name them.
    fn features(self) -> &'static [&'static str] {
        match self {
            Level::Baseline => &[],
            Level::Avx2 => &["avx2", "fma"],
            Level::Avx512 => &["avx2", "fma", "avx512f", "avx512dq", "avx512bw", "avx512vl"],
        }
    }
}

/// The build that serves each level. A level that the target rules out needs none of its own.
pub fn levels() -> [Level; 3] {
    let all = [Level::Baseline, Level::Avx2, Level::Avx512];
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    // The C has vectors only for compilers in gcc's tradition.
    if setting("ARCH") != "x86_64" || setting("ENV") == "msvc" {
        return [Level::Baseline; 3];
    }
    let given = setting("FEATURE");
    let is_given =
        |level: &Level| level.features().iter().all(|it| given.split(',').any(|own| own == *it));
    let least = all.into_iter().rfind(is_given).unwrap_or(Level::Baseline);
    all.map(|level| level.max(least))
}

/// Makes one static library of the files of every level.
pub fn compile(
    job: &Job,
    name: &str,
    folder: &Path,
    builds: &[(Level, Vec<PathBuf>)],
) -> Result<()> {
    let mut base = cc::Build::new();
    base.out_dir(folder)
        .opt_level(2)
        .debug(false)
        .warnings(false)
        .flag_if_supported("-fno-math-errno");
    let vendor = Vendor::of(base.try_get_compiler().map_err(failure)?.to_command())?;
    base.flags(vendor.precise_arithmetic()).flags(&job.flags);
    let openmp = if job.is_serial { None } else { OpenMp::find(&base, folder)? };
    if openmp.is_some() {
        base.flag("-fopenmp");
    } else if !job.is_serial {
        println!("cargo::warning=the C compiler has no OpenMP, so `{name}` runs on one thread");
    }
    let mut objects = Vec::new();
    for (level, files) in builds {
        let mut build = base.clone();
        level.features().iter().for_each(|feature| _ = build.flag(format!("-m{feature}")));
        objects.extend(build.files(files).try_compile_intermediates().map_err(failure)?);
    }
    base.objects(objects).try_compile(&format!("foehn_{name}")).map_err(failure)?;
    if let Some(OpenMp { library, folder }) = openmp {
        folder.inspect(|folder| println!("cargo::rustc-link-search=native={}", folder.display()));
        println!("cargo::rustc-link-lib={library}");
    }
    Ok(())
}

fn failure(cause: cc::Error) -> Error {
    Error::new(Code::CCompiler, cause.to_string())
}

/// rustc does the linking, so it must be told what `-fopenmp` would have added.
struct OpenMp {
    library: String,
    folder: Option<PathBuf>,
}

impl OpenMp {
    fn find(build: &cc::Build, folder: &Path) -> Result<Option<OpenMp>> {
        let compiler = build.try_get_compiler().map_err(failure)?;
        let probe = folder.join("openmp.c");
        Guard::OWN_FOLDER.write_file(File::new(&probe, c_compiler::OPENMP_PROBE))?;
        let link = |extra: &[&str]| {
            let mut command = compiler.to_command();
            command
                .arg("-fopenmp")
                .args(extra)
                .arg(&probe)
                .arg("-o")
                .arg(probe.with_extension("out"));
            c_compiler::run(&mut command)
        };
        if compiler.is_like_msvc() || !link(&[])?.status.success() {
            return Ok(None);
        }
        let plan = String::from_utf8_lossy(&link(&["-###"])?.stderr).into_owned();
        let words: Vec<_> = plan.split_whitespace().map(|word| word.trim_matches('"')).collect();
        // gcc names its library in a spec file, and clang on the command line.
        let named = words
            .iter()
            .filter_map(|word| word.strip_prefix("-l"))
            .find(|it| ["omp", "iomp5"].contains(it));
        let library = named.unwrap_or("gomp").to_owned();
        let holds_it = |folder: &PathBuf| {
            ["so", "dylib", "a"].iter().any(|it| folder.join(format!("lib{library}.{it}")).exists())
        };
        let folder = words
            .iter()
            .filter_map(|word| word.strip_prefix("-L"))
            .map(PathBuf::from)
            .find(holds_it);
        Ok(Some(OpenMp { library, folder }))
    }
}
