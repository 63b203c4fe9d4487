//! The files that `compile` and `build` make, and writing them all or none.

use std::io::Write;
use std::path::{Path, PathBuf};

use foehn_backends::{c, gridtools, python, rust};

use crate::{Error, Program, Result};

/// A wrapper around `STEM.c` and `STEM.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    GridTools,
    Python,
    /// The same loops in Rust, which does not call the C.
    Rust,
}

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
            "usage",
            format!("C cannot include a header named {stem:?}; rename the source file"),
        ));
    }
    let options = c::Options { python: wrappers.contains(&Wrapper::Python), ..options };
    let unit =
        c::Unit { stem, kernels: &program.kernels(), sources: &program.source.sources, options };
    let header = format!("{stem}.h");
    let mut files = vec![
        File::new(format!("{stem}.c"), unit.source(Some(&header))),
        File::new(&header, unit.header()),
    ];
    files.extend(wrappers.iter().map(|wrapper| match wrapper {
        Wrapper::GridTools => {
            File::new(format!("{stem}.hpp"), gridtools::wrapper(stem, &header, signatures))
        }
        Wrapper::Python => {
            File::new(format!("{stem}.py"), python::module(stem, &library_name(stem), signatures))
        }
        Wrapper::Rust => {
            let (c::Unit { kernels, sources, .. }, interfaces) = (unit, &program.interfaces());
            let unit = rust::Unit { stem, interfaces, kernels, sources };
            File::new(format!("{stem}.rs"), unit.file(rust::Engine::Rust))
        }
    }));
    Ok(files)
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
