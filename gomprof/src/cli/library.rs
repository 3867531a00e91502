//! How a program comes to use the runtime.

use super::{output, say};
use crate::install::{self, LIBRARY, MPI_LAYER, Runtime};
use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn path() -> Result<PathBuf> {
    Ok(Runtime::find()?.folder().join(LIBRARY))
}

pub fn preload(command: &mut Command) -> Result<()> {
    let folder = Runtime::find()?.folder();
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
    command.env("ASAN_OPTIONS", asan_options());
    Ok(())
}

/// The runtime gives AddressSanitizer this option as a default, but a program's own defaults hide
/// ours. The user's options come last, and so win.
fn asan_options() -> OsString {
    let mut options = OsString::from("verify_asan_link_order=0");
    if let Some(users) = std::env::var_os("ASAN_OPTIONS") {
        options.extend([":".as_ref(), users.as_os_str()]);
    }
    options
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

pub fn print_flags() -> Result<()> {
    let folders = install::build_folders()?;
    let has_space = |path: &Path| path.to_string_lossy().contains(char::is_whitespace);
    if has_space(&folders.links) {
        say("the path has a space, so use these flags through `eval` or in a makefile");
    }
    let word = |path: &Path| match has_space(path) {
        true => shlex::try_quote(&path.to_string_lossy()).map(String::from),
        false => Ok(path.display().to_string()),
    };
    let (headers, links) = (word(&folders.headers)?, word(&folders.links)?);
    output::print(&format!(
        "-I{headers} -L{links} -Xlinker -rpath -Xlinker {links} \
         -Wl,--push-state,--no-as-needed,-lgomp_rs_link,--pop-state -lgomp -ldl\n"
    ))
}
