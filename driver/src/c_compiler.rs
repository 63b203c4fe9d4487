//! What the command line and build scripts both need to know about a C compiler.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};

use foehn_middle::diagnostic::Code;

use crate::{Error, Result};

/// A program that builds only with OpenMP.
pub const OPENMP_PROBE: &str =
    "#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n";

/// Compilers that need different flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// gcc, clang and any other, whose arithmetic is precise unless they are told otherwise.
    Other,
    Intel,
    Nvidia,
}

impl Vendor {
    /// Goes by the command's name, or else by what it says of itself, since `mpicc` or a cluster's
    /// `cc` may stand for any compiler.
    pub fn of(mut command: Command) -> Result<Vendor> {
        let is_named = |names: &[&str]| {
            let mut words = command.get_args().chain([command.get_program()]);
            words.any(|word| {
                names.iter().any(|it| Path::new(word).file_stem() == Some(OsStr::new(it)))
            })
        };
        if is_named(&["icx", "icpx", "icc", "icpc"]) {
            return Ok(Vendor::Intel);
        }
        if is_named(&["nvc", "nvc++", "pgcc", "pgc++"]) {
            return Ok(Vendor::Nvidia);
        }
        let version = run(command.arg("--version"))?.stdout;
        let says = |words| String::from_utf8_lossy(&version).contains(words);
        Ok(if says("Intel(R)") || says("(ICC)") {
            Vendor::Intel
        } else if says("NVIDIA Compilers") || says("PGI Compilers") {
            Vendor::Nvidia
        } else {
            Vendor::Other
        })
    }

    /// Intel's and NVIDIA's compilers reorder, fuse and flush to zero unless they get these.
    /// `Foehn.cmake` has the same lists.
    pub fn precise_arithmetic(self) -> &'static [&'static str] {
        match self {
            Vendor::Other => &[],
            Vendor::Intel => &["-fp-model=precise", "-no-fma", "-no-ftz"],
            Vendor::Nvidia => &["-Kieee", "-Mnofma", "-Mnoflushz", "-Mnodaz"],
        }
    }
}

/// Runs a compiler to its end. One that was killed has said nothing of the code or of its own
/// abilities, so that is an error here and not a status for the caller to interpret.
pub fn run(command: &mut Command) -> Result<Output> {
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| {
        Error::new(Code::CCompiler, format!("cannot run the C compiler `{name}`: {cause}"))
            .help("install gcc or clang, or name a compiler in CC")
    })?;
    // A shell reports a signal as 128 and its number. gcc and clang outlive their back ends.
    let has_signal = output.status.code().is_none_or(|code| (129..160).contains(&code));
    let said = String::from_utf8_lossy(&output.stderr);
    let reports_signal = ["signal terminated program", "failed due to signal", "Killed (program"]
        .iter()
        .any(|words| said.contains(words));
    if has_signal || reports_signal {
        return Err(failure(command, "was killed", &output)
            .help("it may have run out of memory, or of the time that this machine allows"));
    }
    Ok(output)
}

/// `how` is a predicate, such as "failed".
pub fn failure(command: &Command, how: &str, output: &Output) -> Error {
    let (name, status) = (command.get_program().display(), output.status);
    let error = Error::new(Code::CCompiler, format!("the C compiler `{name}` {how} ({status})"));
    let said = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = said.lines().take(40).collect();
    if lines.is_empty() { error } else { error.help(format!("it said:\n{}", lines.join("\n"))) }
}
