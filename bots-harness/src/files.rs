//! Writes files, with errors that name them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Finds a mistyped path now, not minutes from now.
pub fn touch(path: &Path) -> Result<()> {
    let file = fs::File::options().append(true).create(true).open(path);
    file.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}
