//! Writes a command's outputs, all or none, and refuses those that would cost the user a file.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foehn_backends::cmake;
use foehn_middle::diagnostic::Code;
use tempfile::{NamedTempFile, TempPath};

use super::{File, Naming, origin};
use crate::{Error, Result};

/// What the outputs of a command must leave alone.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    /// The files that the command reads. Nothing replaces them, even by force.
    pub inputs: &'a [PathBuf],
    /// Whether a [derived](Naming::Derived) name may replace a file that foehn did not generate.
    pub force: bool,
}

impl Guard<'_> {
    /// For a folder that holds nothing of the user's, such as a temporary one or cargo's `OUT_DIR`.
    pub const OWN_FOLDER: Guard<'static> = Guard { inputs: &[], force: true };

    /// Refuses every path that [`Guard::write`] would, and changes nothing. A command calls this
    /// before any long work, so that the work is not wasted.
    pub fn check(
        self,
        outputs: impl IntoIterator<Item = (impl AsRef<Path>, Naming)>,
    ) -> Result<()> {
        let (mut taken, mut refusals) = (Vec::new(), Vec::new());
        for (path, naming) in outputs {
            if let Err(error) = self.check_one(path.as_ref(), naming, &mut taken) {
                refusals.extend(error.diagnostics);
            }
        }
        if refusals.is_empty() {
            Ok(())
        } else {
            Err(Error::located(refusals, &Default::default()))
        }
    }

    fn check_one(self, path: &Path, naming: Naming, taken: &mut Vec<PathBuf>) -> Result<()> {
        let refuse = |cause: &dyn std::fmt::Display| Error::io("write", path, cause);
        if is_stream(path) {
            return Ok(());
        }
        let (existing, target) = resolve(path).map_err(|it| refuse(&it))?;
        if target.is_dir() {
            return Err(refuse(&"it is a folder"));
        }
        if self.inputs.iter().any(|input| input.canonicalize().is_ok_and(|it| it == target)) {
            return Err(refuse(&"it is one of the inputs"));
        }
        if taken.contains(&target) {
            return Err(refuse(&"it is one of the outputs already"));
        }
        let is_replaced = existing == target;
        if is_replaced && naming == Naming::Derived && !self.force {
            let content = fs::read(&target).map_err(|it| refuse(&it))?;
            if !content.is_empty() && !origin::is_generated(&content) {
                return Err(refuse(&"it exists, and foehn did not generate it")
                    .help("move it, write somewhere else, or replace it with --force"));
            }
        }
        // Only an attempt tells, since permissions say nothing of a read-only mount.
        let folder = if is_replaced { folder_of(&target) } else { &existing };
        temporary_in(folder).map_err(|it| refuse(&it.kind()))?;
        taken.push(target);
        Ok(())
    }

    /// Writes files whose paths are relative to a folder, which is made if need be. Each is written
    /// under another name first, and none takes its place until all are complete. One that has not
    /// changed keeps its time stamp.
    pub fn write(self, folder: &Path, files: &[File]) -> Result<()> {
        let paths: Vec<_> = files.iter().map(|file| folder.join(&file.path)).collect();
        self.check(paths.iter().zip(files.iter().map(|file| file.naming)))?;
        let mut staged = Vec::new();
        for (path, file) in paths.iter().zip(files) {
            let ready = stage(path, &file.content).map_err(|it| Error::io("write", path, it))?;
            staged.extend(ready.map(|it| (path, it)));
        }
        staged.into_iter().try_for_each(|(path, (temporary, target))| {
            temporary.persist(target).map_err(|it| Error::io("write", path, it.error))
        })
    }

    /// Writes one file in the same way.
    pub fn write_file(self, file: File) -> Result<()> {
        self.write(Path::new(""), &[file])
    }

    /// Writes files for a build system: with a rule that makes them depend on the inputs, and with
    /// new time stamps, or the rule would fire for ever.
    pub fn write_with_depfile(self, folder: &Path, files: &[File], depfile: &Path) -> Result<()> {
        let spell = |path: &PathBuf| match path.to_str() {
            Some(text) if !text.contains(['\n', '\r']) => Ok(text.to_owned()),
            _ => Err(Error::new(
                Code::Usage,
                format!("a dependency file cannot name `{}`", path.display()),
            )),
        };
        let outputs: Vec<_> = files.iter().map(|file| folder.join(&file.path)).collect();
        // The build system may read the rule in another folder. It knows the outputs as it spelled them.
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|it| Error::io("find", path, it));
        let rule = cmake::depfile(
            &outputs.iter().map(spell).collect::<Result<Vec<_>>>()?,
            &self.inputs.iter().map(|path| spell(&absolute(path)?)).collect::<Result<Vec<_>>>()?,
        );
        self.write(folder, &[files, &[File::named(absolute(depfile)?, rule)]].concat())?;
        outputs.iter().try_for_each(|path| {
            let touched = fs::File::open(path).and_then(|it| it.set_modified(SystemTime::now()));
            touched.map_err(|it| Error::io("write", path, it))
        })
    }
}

/// A device, a pipe or an open descriptor, which is written to and never replaced.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|it| path.starts_with(it))
        || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// The longest start of a path that exists, and the whole path, both with their links followed.
fn resolve(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let path = std::path::absolute(path)?;
    let mut existing = PathBuf::new();
    let mut target = PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::ParentDir if existing != target => _ = target.pop(),
            _ => target.push(part),
        }
        match target.canonicalize() {
            Ok(real) => (existing, target) = (real.clone(), real),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok((existing, target))
}

fn folder_of(target: &Path) -> &Path {
    target.parent().expect("a resolved path that is no folder lies in one")
}

/// Unlike a usual temporary file, it gets the permissions of any new file.
fn temporary_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".foehn").make_in(folder, |path| fs::File::create_new(path))
}

/// A complete temporary file and the one that it is to replace, unless nothing is left to do.
fn stage(path: &Path, content: &[u8]) -> io::Result<Option<(TempPath, PathBuf)>> {
    if is_stream(path) {
        return fs::File::options().append(true).open(path)?.write_all(content).map(|()| None);
    }
    let (_, target) = resolve(path)?;
    let old = target.metadata().ok();
    if old.as_ref().is_some_and(|it| it.len() == content.len() as u64)
        && fs::read(&target).is_ok_and(|it| it == content)
    {
        return Ok(None);
    }
    fs::create_dir_all(folder_of(&target))?;
    let mut temporary = temporary_in(folder_of(&target))?;
    let file = temporary.as_file_mut();
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
    file.write_all(content)?;
    // A network file system may report a full disk only now.
    file.sync_data()?;
    Ok(Some((temporary.into_temp_path(), target)))
}
