//! `gomprof complete`, with which the Python package ends a block.

use super::complete::store_names;
use super::output;
use crate::symbols::CELLS_TAG;
use crate::tree::ProcessTree;
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Complete {
    trace: PathBuf,
    /// For a recording that goes on: complete a copy in this folder
    #[arg(long)]
    copy_into: Option<PathBuf>,
}

impl Complete {
    /// Does for a block's traces what `run` does for a program's. Stdin has the names of any cells.
    /// Prints the nanosecond at which `trace` starts on its run's clock.
    pub fn run(self) -> Result<()> {
        let mut cells = Vec::new();
        std::io::stdin().read_to_end(&mut cells)?;
        let place = |path: &Path| match &self.copy_into {
            Some(folder) => folder.join(path.file_name().unwrap_or_default()),
            None => path.into(),
        };
        // Opening the run first ends the traces of workers that were terminated.
        for member in ProcessTree::open(&self.trace, None)?.members {
            let path = place(&member.path);
            if self.copy_into.is_some() {
                instr::copy_finished(&member.path, &path)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            instr::append_attachment(&path, CELLS_TAG, &cells)?;
        }
        let mut tree = ProcessTree::open(&place(&self.trace), None)?;
        store_names(&mut tree)?;
        output::print(&format!("{}\n", tree.main().time.start))
    }
}
