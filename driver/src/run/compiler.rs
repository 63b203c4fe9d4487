//! Runs the C compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::objects::ObjectCache;
use crate::c_compiler::{self, Vendor};
use crate::outputs::{File, LIBRARY_MARK};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Compiler {
    /// The program and its first arguments, as in `ccache gcc`.
    pub command: Vec<String>,
    /// They come after foehn's own, and so override them.
    pub flags: Vec<String>,
}

/// What the compiler says if it rejects the code. Any other trouble is an error.
fn failure_of(command: &mut Command) -> Result<Option<Error>> {
    let output = c_compiler::run(command)?;
    Ok((!output.status.success()).then(|| c_compiler::failure(command, "failed", &output)))
}

/// Compiles one of several sources, unless an earlier build has left its object.
fn compile_piece(
    compiler: &impl Fn() -> Command,
    source: &Path,
    object: &Path,
) -> Result<Option<Error>> {
    // With its macros, the preprocessed text tells the compiler's version and the processor too.
    let mut preprocessor = compiler();
    let command = format!("{preprocessor:?}");
    let expanded = c_compiler::run(preprocessor.args(["-E", "-P", "-dD"]).arg(source))?;
    // That text has lost the `#line` directives.
    let text = fs::read(source).map_err(|it| Error::io("read", source, it))?;
    let cache = ObjectCache::from_env().filter(|_| expanded.status.success());
    let entry = cache.as_ref().map(|it| it.entry(&[command.as_bytes(), &expanded.stdout, &text]));
    if entry.as_ref().is_some_and(|it| it.copy_to(object)) {
        return Ok(None);
    }
    let failure = failure_of(compiler().arg("-c").arg(source).arg("-o").arg(object))?;
    if let (None, Some(entry)) = (&failure, entry) {
        _ = entry.keep(object);
    }
    Ok(failure)
}

/// Those of an environment variable.
pub(super) fn words_in(variable: &str) -> Vec<String> {
    std::env::var(variable).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

/// C that shows who has built a library.
pub(super) fn origin_mark() -> String {
    format!(
        "const char *foehn_origin(void);\n\
         const char *foehn_origin(void) {{ return \"{LIBRARY_MARK}\"; }}\n"
    )
}

impl Compiler {
    /// Honours `CC` and `CFLAGS`.
    pub fn from_env() -> Compiler {
        let command =
            Some(words_in("CC")).filter(|it| !it.is_empty()).unwrap_or_else(|| vec!["cc".into()]);
        Compiler { command, flags: words_in("CFLAGS") }
    }

    /// Builds the `.c` files among `files` into a shared library for this processor.
    /// The second result says whether the compiler had OpenMP.
    pub fn shared_library(&self, files: &[File]) -> Result<(Vec<u8>, bool)> {
        self.shared_library_with(files, &|| ())
    }

    /// The same. If there are several sources, they compile at once and are cached, and each calls
    /// `on_compiled`.
    pub fn shared_library_with(
        &self,
        files: &[File],
        on_compiled: &(dyn Fn() + Sync),
    ) -> Result<(Vec<u8>, bool)> {
        let folder = tempfile::tempdir()
            .map_err(|it| Error::io("create a folder in", &std::env::temp_dir(), it))?;
        let put = |name: &Path, content: &[u8]| {
            let path = folder.path().join(name);
            fs::write(&path, content).map_err(|it| Error::io("write", &path, it)).map(|()| path)
        };
        let mut sources = vec![put(Path::new(".origin.c"), origin_mark().as_bytes())?];
        for file in files {
            sources.push(put(&file.path, &file.content)?);
        }
        sources.retain(|path| path.extension().is_some_and(|it| it == "c"));

        let (vendor, library) = (Vendor::of(self.bare_command())?, folder.path().join("library"));
        let link = |sources: &[PathBuf], with_openmp| {
            let compiler = || self.command_for(vendor, with_openmp);
            let mut inputs = sources.to_vec();
            // The first source is only the mark.
            if sources.len() > 2 {
                inputs.iter_mut().for_each(|it| _ = it.set_extension("o"));
                let compile = |source: &PathBuf, object: &PathBuf| {
                    compile_piece(&compiler, source, object).inspect(|_| on_compiled())
                };
                let failures: Vec<_> = std::thread::scope(|scope| {
                    let start = |(source, object)| scope.spawn(move || compile(source, object));
                    let jobs: Vec<_> = sources.iter().zip(&inputs).map(start).collect();
                    jobs.into_iter().map(|job| job.join().expect("it only waits")).collect()
                });
                if let Some(failure) = failures.into_iter().find(|it| !matches!(it, Ok(None))) {
                    return failure;
                }
            }
            failure_of(compiler().arg("-shared").args(inputs).arg("-lm").arg("-o").arg(&library))
        };
        let mut has_openmp = true;
        if let Some(failure) = link(&sources, true)? {
            // Some compilers, such as Apple's, come without OpenMP. Any other failure stands.
            let probe = put(Path::new(".openmp.c"), c_compiler::OPENMP_PROBE.as_bytes())?;
            has_openmp = link(&[probe], true)?.is_none();
            if has_openmp || link(&sources, false)?.is_some() {
                return Err(failure);
            }
        }
        Ok((fs::read(&library).map_err(|it| Error::io("read", &library, it))?, has_openmp))
    }

    fn bare_command(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }

    fn command_for(&self, vendor: Vendor, with_openmp: bool) -> Command {
        let mut command = self.bare_command();
        command.args(["-O2", "-fPIC"]).args(vendor.precise_arithmetic());
        // NVIDIA's compilers build for this processor anyway, and refuse flags that they do not know.
        if vendor != Vendor::Nvidia {
            let is_x86 = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
            let native = if is_x86 { "-march=native" } else { "-mcpu=native" };
            let is_target =
                |flag: &String| flag.starts_with("-march=") || flag.starts_with("-mcpu=");
            command
                .arg("-fno-math-errno")
                .args((!self.flags.iter().any(is_target)).then_some(native));
        }
        command.args(with_openmp.then_some("-fopenmp")).args(&self.flags);
        command
    }
}
