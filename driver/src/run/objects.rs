//! Keeps the object files of long code between builds.
//!
//! The cache only saves time, so a folder that cannot be read or written is no error.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use twox_hash::XxHash3_128;

/// An object that no build has asked for in this time is deleted.
const LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);

pub(super) struct ObjectCache {
    folder: PathBuf,
}

impl ObjectCache {
    /// It shares the folder of the Python package's cache.
    pub fn from_env() -> Option<ObjectCache> {
        let named = |variable| env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        let caches = || named("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let root = named("FOEHN_CACHE_DIR").or_else(|| Some(caches()?.join("foehn")))?;
        Some(ObjectCache { folder: root.join("objects") })
    }

    /// `inputs` must determine the object.
    pub fn entry(&self, inputs: &[&[u8]]) -> Entry<'_> {
        let mut hasher = XxHash3_128::new();
        for input in inputs {
            hasher.write(&input.len().to_le_bytes());
            hasher.write(input);
        }
        Entry { cache: self, path: self.folder.join(format!("{:032x}.o", hasher.finish_128())) }
    }

    fn prune(&self) -> io::Result<()> {
        for file in fs::read_dir(&self.folder)?.flatten() {
            let age = file.metadata().and_then(|it| it.modified()).map(|it| it.elapsed());
            if matches!(age, Ok(Ok(age)) if age > LIFETIME) {
                _ = fs::remove_file(file.path());
            }
        }
        Ok(())
    }
}

pub(super) struct Entry<'a> {
    cache: &'a ObjectCache,
    path: PathBuf,
}

impl Entry<'_> {
    /// Says whether the object was there.
    pub fn copy_to(&self, object: &Path) -> bool {
        _ = fs::File::open(&self.path).and_then(|it| it.set_modified(SystemTime::now()));
        fs::copy(&self.path, object).is_ok()
    }

    /// Other builds see all of the object or nothing, even after a crash.
    pub fn keep(&self, object: &Path) -> io::Result<()> {
        fs::create_dir_all(&self.cache.folder)?;
        let part = tempfile::NamedTempFile::new_in(&self.cache.folder)?;
        fs::copy(object, part.path())?;
        part.as_file().sync_all()?;
        part.persist(&self.path)?;
        self.cache.prune()
    }
}
