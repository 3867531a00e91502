//! `gomprof complete`, with which the Python package ends a block.

use super::complete::store_names;
use crate::symbols::CELLS_TAG;
use crate::tree::ProcessTree;
use anyhow::Result;
use std::io::Read;
use std::path::Path;

/// Does for a block's traces what `run` does for a program's. Stdin has the names of any cells.
pub fn complete(trace: &Path) -> Result<()> {
    let mut cells = Vec::new();
    std::io::stdin().read_to_end(&mut cells)?;
    // Opening the run first ends the traces of workers that were terminated.
    for member in ProcessTree::open(trace, None)?.members {
        instr::append_attachment(&member.path, CELLS_TAG, &cells)?;
    }
    store_names(&mut ProcessTree::open(trace, None)?).map(drop)
}
