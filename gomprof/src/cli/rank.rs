//! `gomprof run` as one rank of an MPI job.

use super::say;
use crate::job::EXIT_TAG;
use anyhow::{Context, Result};
use instr::Launch;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Where a rank's trace goes.
pub struct Rank {
    number: u32,
    pub pattern: PathBuf,
}

impl Rank {
    /// `output` is the job's folder, unless `%r` or `%p` makes it a name for each rank. Returns
    /// `None` outside a job.
    pub fn of(output: &Path) -> Option<Self> {
        let launch = Launch::current();
        let number = launch.rank.filter(|_| launch.is_job)?;
        let bytes = output.as_os_str().as_bytes();
        let is_pattern = |part: &[u8]| part.windows(2).any(|it| it == b"%r" || it == b"%p");
        let pattern = match is_pattern(bytes) {
            true => output.into(),
            false => output.join("rank-%r.gomptrace"),
        };
        if let Err(error) = make_folder(&pattern) {
            say(format!("rank {number}: {error:#}"));
        }
        Some(Self { number, pattern })
    }

    /// Notes in the trace how the rank ended, so that the report can say which one died.
    pub fn store_exit(trace: &Path, status: u8) {
        if let Err(error) = instr::append_attachment(trace, EXIT_TAG, &[status]) {
            say(format!("cannot add to {}: {error}", trace.display()));
        }
    }

    /// A report needs every rank's trace, so one rank says how to get it.
    pub fn say_what_next(&self, trace: &Path) {
        if let (0, Some(folder)) = (self.number, trace.parent()) {
            let folder = folder.to_string_lossy();
            let folder = shlex::try_quote(&folder).unwrap_or_default();
            say(format!(
                "once all ranks have ended, run: gomprof report {folder}"
            ));
        }
    }
}

fn make_folder(pattern: &Path) -> Result<()> {
    let folder = instr::Run::new(pattern)?.folder();
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))
}
