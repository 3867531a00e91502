//! Puts files in place, such that no other process ever sees a part of one.
//!
//! A file that is right already is not written. So a finished folder may be read-only, and the
//! ranks of a job, which all unpack the same files at once, never replace a library that another
//! has loaded: over NFS that would crash it.

use anyhow::{Context, Result, ensure};
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

pub fn text(path: &Path, contents: &[u8]) -> Result<()> {
    write(path, contents, 0o644).with_context(|| cannot_write(path))
}

pub fn binary(path: &Path, contents: &[u8]) -> Result<()> {
    write(path, contents, 0o755).with_context(|| cannot_write(path))
}

/// Refuses to replace anything else of that name, which may be the real libgomp.
pub fn link(path: &Path, target: &Path) -> Result<()> {
    let made = make_folder_of(path).and_then(|_| symlink(target, path));
    unless_it_exists(made).with_context(|| cannot_write(path))?;
    ensure!(
        fs::read_link(path).is_ok_and(|found| found == target),
        "{} is in the way: it is not a link to {}",
        path.display(),
        target.display()
    );
    Ok(())
}

fn write(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    let is_new = path.symlink_metadata().is_err();
    if fs::read(path).is_ok_and(|found| found == contents) {
        return Ok(());
    }
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(make_folder_of(path)?)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    // This closes it: a file that is open for writing cannot be executed.
    let draft = draft.into_temp_path();
    match is_new {
        true => unless_it_exists(draft.persist_noclobber(path).map_err(Into::into)),
        false => Ok(draft.persist(path)?),
    }
}

fn make_folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().expect("the path of a file");
    fs::create_dir_all(folder).map(|()| folder)
}

fn unless_it_exists(made: io::Result<()>) -> io::Result<()> {
    match made {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
