//! The cache: folders that appear whole or not at all, so that runs can share it or be stopped.

use anyhow::{Context, Result};
use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

/// A short name that changes when `inputs` do.
pub fn key(inputs: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A key that changes when the file is replaced.
pub fn file_key(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(key((metadata.len(), metadata.modified()?)))
}

/// The folder `parent/name`, which `fill` fills first unless it exists.
pub fn folder(
    parent: &Path,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = parent.join(name);
    if folder.exists() {
        return Ok(folder);
    }
    let draft = fs::create_dir_all(parent)
        .and_then(|()| tempfile::tempdir_in(parent))
        .with_context(|| format!("cannot write to the cache {}", parent.display()))?;
    fill(draft.path())?;
    match fs::rename(draft.path(), &folder) {
        // If it exists all the same, another run got there first.
        Err(error) if !folder.exists() => Err(error.into()),
        _ => Ok(folder),
    }
}
