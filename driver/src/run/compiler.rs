//! Runs the C compiler.

use std::path::Path;
use std::process::Command;

use foehn_middle::diagnostic::Code;

use crate::outputs::File;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Compiler {
    /// The program and its first arguments, as in `ccache gcc`.
    pub command: Vec<String>,
    /// They come after foehn's own, and so override them.
    pub flags: Vec<String>,
}

impl Compiler {
    /// Honours `CC` and `CFLAGS`.
    pub fn from_env() -> Compiler {
        let words = |name| {
            std::env::var(name)
                .unwrap_or_default()
                .split_whitespace()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let command =
            Some(words("CC")).filter(|it| !it.is_empty()).unwrap_or_else(|| vec!["cc".into()]);
        Compiler { command, flags: words("CFLAGS") }
    }

    /// Builds the `.c` files among `files` into a shared library for this processor.
    /// The second result says whether the compiler had OpenMP.
    pub fn shared_library(&self, files: &[File]) -> Result<(Vec<u8>, bool)> {
        let folder = tempfile::tempdir()
            .map_err(|it| Error::io("create a folder in", &std::env::temp_dir(), it))?;
        crate::outputs::write(folder.path(), files, &[])?;
        let library = folder.path().join("library");
        let sources = files.iter().map(|file| folder.path().join(&file.path));
        let sources: Vec<_> =
            sources.filter(|path| path.extension().is_some_and(|it| it == "c")).collect();
        let mut has_openmp = true;
        if let Err(error) = self.compile(&sources, &library, true) {
            // Some compilers, such as Apple's, come without it.
            has_openmp = false;
            self.compile(&sources, &library, false).map_err(|_| error)?;
        }
        Ok((std::fs::read(&library).map_err(|it| Error::io("read", &library, it))?, has_openmp))
    }

    fn compile(
        &self,
        sources: &[impl AsRef<Path>],
        library: &Path,
        with_openmp: bool,
    ) -> Result<()> {
        let native = if cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
            "-march=native"
        } else {
            "-mcpu=native"
        };
        let is_target_given =
            self.flags.iter().any(|flag| flag.starts_with("-march=") || flag.starts_with("-mcpu="));
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).args(["-O2", "-fno-math-errno", "-fPIC", "-shared"]);
        command
            .args((!is_target_given).then_some(native))
            .args(with_openmp.then_some("-fopenmp"))
            .args(&self.flags);
        command.args(sources.iter().map(AsRef::as_ref)).arg("-lm").arg("-o").arg(library);
        let name = &self.command[0];
        let output = command.output().map_err(|cause| {
            Error::new(Code::CCompiler, format!("cannot run the C compiler `{name}`: {cause}"))
                .help("install gcc or clang, or name a compiler in CC")
        })?;
        if output.status.success() {
            return Ok(());
        }
        let said: Vec<_> =
            String::from_utf8_lossy(&output.stderr).lines().take(40).map(str::to_owned).collect();
        Err(Error::new(
            Code::CCompiler,
            format!("the C compiler `{name}` failed ({})", output.status),
        )
        .help(format!("it said:\n{}", said.join("\n"))))
    }
}
