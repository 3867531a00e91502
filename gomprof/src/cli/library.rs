//! Where the runtime is, and how a program comes to use it.

use super::{output, say};
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARY: &str = "libgomp_rs.so";
const MPI_LAYER: &str = "libgomp_rs_mpi.so";
const HEADER: &str = include_str!("../../../include/gomp_profiler.h");

/// The folder that holds the library: that of this executable.
fn folder() -> Result<PathBuf> {
    let executable = std::env::current_exe().context("cannot find gomprof's own path")?;
    let folder = executable.with_file_name("");
    let library = folder.join(LIBRARY);
    ensure!(
        library.is_file(),
        "{} is missing: `cargo build --release` builds it beside gomprof",
        library.display()
    );
    ensure!(
        !folder.as_os_str().as_encoded_bytes().contains(&b':'),
        "the loader cannot use {}, since the path has a colon",
        library.display()
    );
    Ok(folder)
}

pub fn path() -> Result<PathBuf> {
    Ok(folder()?.join(LIBRARY))
}

pub fn preload(command: &mut Command) -> Result<()> {
    let folder = folder()?;
    let mut library = folder.join(LIBRARY);
    // LD_PRELOAD is split at spaces, but LD_LIBRARY_PATH is not.
    if folder.as_os_str().as_encoded_bytes().contains(&b' ') {
        command.env(
            "LD_LIBRARY_PATH",
            appended("LD_LIBRARY_PATH", folder.as_ref()),
        );
        library = LIBRARY.into();
    }
    let mut list = appended("LD_PRELOAD", library.as_ref());
    // Only a rank gets MPI's names, and only what a launcher starts is one.
    if instr::Launch::current().is_job {
        match folder.join(MPI_LAYER).is_file() {
            true => list.extend([":".as_ref(), library.with_file_name(MPI_LAYER).as_os_str()]),
            false => say(format!(
                "MPI calls are not recorded: {MPI_LAYER} is not beside {LIBRARY}"
            )),
        }
    }
    command.env("LD_PRELOAD", list);
    Ok(())
}

/// The user's entries stay first, as a sanitizer's must.
fn appended(variable: &str, entry: &OsStr) -> OsString {
    let mut list = std::env::var_os(variable).unwrap_or_default();
    if !list.is_empty() {
        list.push(":");
    }
    list.push(entry);
    list
}

/// Makes a folder in which the linker and the loader find the library under libgomp's names.
fn lay_out_for_linking(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for name in ["libgomp.so", "libgomp.so.1"] {
        match std::os::unix::fs::symlink(Path::new("..").join(LIBRARY), folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked?,
        }
    }
    let header = folder.join("gomp_profiler.h");
    if std::fs::read_to_string(&header).ok().as_deref() != Some(HEADER) {
        // A compiler in a parallel build must never see half of it.
        let draft = header.with_extension(std::process::id().to_string());
        std::fs::write(&draft, HEADER)?;
        std::fs::rename(draft, header)?;
    }
    Ok(())
}

pub fn print_flags() -> Result<()> {
    let folder = folder()?.join("gomp-rs");
    lay_out_for_linking(&folder).with_context(|| format!("cannot set up {}", folder.display()))?;
    let folder = folder.to_string_lossy();
    let folder = match folder.contains(char::is_whitespace) {
        true => {
            say("the path has a space, so use these flags through `eval` or in a makefile");
            shlex::try_quote(&folder)?
        }
        false => folder.clone(),
    };
    output::print(&format!(
        "-I{folder} -L{folder} -Xlinker -rpath -Xlinker {folder} -lgomp -ldl\n"
    ))
}
