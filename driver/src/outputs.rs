//! The files that `compile` and `build` make, and writing them all or none.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foehn_backends::{c, cmake, fortran, gridtools, mpi, python, rust};
use foehn_middle::columns;
use foehn_middle::diagnostic::Code;
use foehn_middle::exchange::Exchange;

use crate::{Error, Program, Result};

/// A wrapper around `STEM.c` and `STEM.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    GridTools,
    Fortran,
    /// With `GridTools` or `Fortran`, it gets those wrappers too.
    Mpi,
    Python,
    /// The same loops in Rust, which does not call the C.
    Rust,
}

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub content: Vec<u8>,
}

impl File {
    pub fn new(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> File {
        File { path: path.into(), content: content.into() }
    }
}

/// The name of the library that the Python module loads.
pub fn library_name(stem: &str) -> String {
    format!("lib{stem}.so")
}

/// `STEM.c`, `STEM.h` and the wrappers, with paths relative to the output folder.
pub fn generate(program: &Program, wrappers: &[Wrapper], options: c::Options) -> Result<Vec<File>> {
    let (stem, signatures) = (program.source.stem.as_str(), &program.checked.signatures);
    program.require_self_contained(0..signatures.len())?;
    if stem.contains(|c: char| c.is_control() || c == '"' || c == '\\') || stem.contains("??") {
        return Err(Error::new(
            Code::Usage,
            format!("C cannot include a header named {stem:?}; rename the source file"),
        ));
    }
    let exchanges = wrappers.contains(&Wrapper::Mpi).then(|| exchanges(program)).transpose()?;
    if options.columns {
        let entries = program.checked.module.functions.iter();
        let errors: Vec<_> =
            entries.filter_map(|it| Some(*columns::require_independent(it).err()?)).collect();
        if !errors.is_empty() {
            return Err(Error::located(errors, &program.source.sources));
        }
    }
    let (python, mpi) = (wrappers.contains(&Wrapper::Python), exchanges.is_some());
    let options = c::Options { python, mpi, ..options };
    let unit =
        c::Unit { stem, kernels: &program.kernels(), sources: &program.source.sources, options };
    let header = format!("{stem}.h");
    let mut files = vec![
        File::new(format!("{stem}.c"), unit.source(Some(&header))),
        File::new(&header, unit.header()),
    ];
    let (exchanges, mpi_header) = (exchanges.as_deref(), format!("{stem}_mpi.h"));
    let mut add =
        |ending: &str, text: String| files.push(File::new(format!("{stem}{ending}"), text));
    for wrapper in wrappers {
        match wrapper {
            Wrapper::GridTools => {
                add(".hpp", gridtools::wrapper(stem, &header, signatures, None));
                if mpi {
                    add("_mpi.hpp", gridtools::wrapper(stem, &mpi_header, signatures, exchanges));
                }
            }
            Wrapper::Fortran => {
                add("_mod.f90", fortran::module(stem, signatures, None));
                if mpi {
                    add("_mpi_mod.f90", fortran::module(stem, signatures, exchanges));
                }
            }
            Wrapper::Mpi => {
                let exchanges = exchanges.unwrap_or_default();
                add("_mpi.h", mpi::header(stem, &header, signatures, exchanges));
                add("_mpi.c", mpi::source(stem, &mpi_header, signatures, exchanges));
            }
            Wrapper::Python => add(".py", python::module(stem, &library_name(stem), signatures)),
            Wrapper::Rust => {
                let (c::Unit { kernels, sources, .. }, interfaces) = (unit, &program.interfaces());
                let unit = rust::Unit { stem, interfaces, kernels, sources };
                add(".rs", unit.file(rust::Engine::Rust) + &program.source.more_rust);
            }
        }
    }
    Ok(files)
}

fn exchanges(program: &Program) -> Result<Vec<Exchange>> {
    let mut errors = Vec::new();
    let entries = program.checked.module.functions.iter();
    let all =
        entries.filter_map(|it| Exchange::of(it).map_err(|it| errors.push(*it)).ok()).collect();
    if errors.is_empty() { Ok(all) } else { Err(Error::located(errors, &program.source.sources)) }
}

/// Writes files as [`write`] does, for a build system: with a rule that makes them depend on the
/// `inputs`, and with new time stamps, or the rule would fire for ever.
pub fn write_with_depfile(
    folder: &Path,
    files: &[File],
    inputs: &[PathBuf],
    depfile: &Path,
) -> Result<()> {
    let spell = |path: &PathBuf| match path.to_str() {
        Some(text) if !text.contains(['\n', '\r']) => Ok(text.to_owned()),
        _ => Err(Error::new(Code::Usage, format!("a dependency file cannot name {path:?}"))),
    };
    let outputs: Vec<_> = files.iter().map(|file| folder.join(&file.path)).collect();
    // The build system may read the rule in another folder. It knows the outputs as it spelled them.
    let absolute =
        |path: &Path| std::path::absolute(path).map_err(|it| Error::io("find", path, it));
    let rule = cmake::depfile(
        &outputs.iter().map(spell).collect::<Result<Vec<_>>>()?,
        &inputs.iter().map(|path| spell(&absolute(path)?)).collect::<Result<Vec<_>>>()?,
    );
    let rule = File::new(absolute(depfile)?, rule);
    if outputs.iter().any(|path| std::path::absolute(path).is_ok_and(|path| path == rule.path)) {
        return Err(Error::io("write", depfile, "it is one of the outputs"));
    }
    write(folder, &[files, &[rule]].concat(), inputs)?;
    outputs.iter().try_for_each(|path| {
        let touched = std::fs::File::open(path).and_then(|it| it.set_modified(SystemTime::now()));
        touched.map_err(|it| Error::io("write", path, it))
    })
}

/// Writes files into a folder, which is made if need be. Each is written under another name first,
/// and none takes its place until all are complete. One that has not changed keeps its time stamp.
/// None may replace one of the `inputs`.
pub fn write(folder: &Path, files: &[File], inputs: &[PathBuf]) -> Result<()> {
    let inputs: Vec<_> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
    for path in files.iter().map(|file| folder.join(&file.path)) {
        if path.canonicalize().is_ok_and(|path| inputs.contains(&path)) {
            return Err(Error::io("write", &path, "it is one of the inputs"));
        }
        if path.is_dir() {
            return Err(Error::io("write", &path, "it is a folder"));
        }
    }
    std::fs::create_dir_all(folder).map_err(|it| Error::io("create", folder, it))?;
    let mut staged = Vec::new();
    for file in files {
        let path = folder.join(&file.path);
        if path.exists() && !path.is_file() {
            // A device or a pipe, such as /dev/stdout, must not be replaced.
            std::fs::write(&path, &file.content).map_err(|it| Error::io("write", &path, it))?;
        } else if std::fs::read(&path).ok().as_ref() != Some(&file.content) {
            staged.push((
                stage(&path, &file.content).map_err(|it| Error::io("write", &path, it))?,
                path,
            ));
        }
    }
    staged.into_iter().try_for_each(|(file, path)| {
        file.persist(&path).map_err(|it| Error::io("write", &path, it.error))
    })
}

/// Writes one file in the same way.
pub fn write_file(path: &Path, content: impl Into<Vec<u8>>, inputs: &[PathBuf]) -> Result<()> {
    let name = path.file_name().ok_or_else(|| Error::io("write", path, "it is a folder"))?;
    write(path.parent().unwrap_or(Path::new("")), &[File::new(name, content)], inputs)
}

fn stage(path: &Path, content: &[u8]) -> std::io::Result<tempfile::TempPath> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Unlike a usual temporary file, it gets the permissions of any new file.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".foehn").make_in(folder, create)?;
    file.write_all(content)?;
    Ok(file.into_temp_path())
}
