//! The copies that one construct needs, and the memory that they go to.

use std::ops::Range;
use std::sync::Arc;

use super::table::{Entry, Table};
use crate::device::driver::{Block, Result};
use crate::device::item::POINTER_SIZE;

/// Finds device memory of a size and an alignment.
pub type Allocate<'a> = &'a mut dyn FnMut(usize, usize) -> Result<Block>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Upload {
        host: Range<usize>,
        device: usize,
    },
    Download {
        host: Range<usize>,
        device: usize,
    },
    /// Writes one word.
    Store {
        device: usize,
        value: usize,
    },
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Device memory that is all this construct's, so that it may be written with one copy.
    pub frame: Range<usize>,
    /// The host bytes whose mapping no other construct may use until the steps are done.
    pub claimed: Vec<Range<usize>>,
    /// Keeps the steps' memory allocated, whatever becomes of its mapping.
    pub blocks: Vec<Arc<Block>>,
}

impl Plan {
    fn touch(&mut self, table: &Table, entry: &Entry, host: Range<usize>) {
        self.claimed.push(host);
        self.blocks.extend(table.block_of(entry));
    }

    pub(super) fn upload(&mut self, table: &Table, entry: &Entry, range: Range<usize>) {
        self.touch(table, entry, range.clone());
        self.steps
            .extend(entry.copyable(range).map(|host| Step::Upload {
                device: entry.device_address(host.start),
                host,
            }));
    }

    pub(super) fn download(&mut self, table: &Table, entry: &Entry, range: Range<usize>) {
        self.touch(table, entry, range.clone());
        self.steps
            .extend(entry.copyable(range).map(|host| Step::Download {
                device: entry.device_address(host.start),
                host,
            }));
    }

    /// Sets the device's copy of the pointer at `host`.
    pub(super) fn set_pointer(&mut self, table: &Table, entry: &Entry, host: usize, value: usize) {
        if !entry.is_shared() {
            self.touch(table, entry, host..host + POINTER_SIZE);
            let device = entry.device_address(host);
            self.steps.push(Step::Store { device, value });
        }
    }
}
