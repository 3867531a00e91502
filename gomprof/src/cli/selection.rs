//! The argument that picks one process of a run.

use super::say;
use crate::tree::ProcessTree;
use anyhow::{Result, ensure};
use std::path::Path;

#[derive(clap::Args)]
pub struct Selection {
    /// Take only this process of a run that has several
    #[arg(long, value_name = "PID")]
    pub process: Option<u32>,
}

impl Selection {
    pub fn open(&self, path: &Path) -> Result<ProcessTree> {
        ProcessTree::open(path, self.process)
    }

    /// For a command that prints no report, and so no notices.
    pub fn open_and_warn(&self, path: &Path) -> Result<ProcessTree> {
        let tree = self.open(path)?;
        tree.trace_notices().iter().for_each(say);
        Ok(tree)
    }

    /// Whether `path` is an MPI job's folder.
    pub fn is_job(&self, path: &Path) -> Result<bool> {
        ensure!(
            !(path.is_dir() && self.process.is_some()),
            "--process is for a trace: name a rank's in place of the folder"
        );
        Ok(path.is_dir())
    }
}
