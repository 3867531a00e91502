//! The device memory in which GCC's code keeps its stacks.
//!
//! There is one block for all kernels, no larger than the largest of them needs. A kernel that fills
//! the GPU therefore runs alone, and small ones share the block.

use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};

use host_process::lock;

use crate::device::driver::{Block, Result};

/// For each warp.
pub const STACK_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct Stacks {
    /// Held while waiting for room, so that small kernels cannot keep a large one out.
    turn: Mutex<()>,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    block: Option<Block>,
    /// In order.
    lent: Vec<Range<usize>>,
}

pub struct Loan<'a> {
    stacks: &'a Stacks,
    pub start: usize,
}

impl State {
    /// The place in `lent` and the address of the first gap of `size` bytes.
    fn gap(&self, size: usize) -> Option<(usize, usize)> {
        let block = self.block.as_ref()?;
        let starts = [block.start()].into_iter();
        let starts = starts.chain(self.lent.iter().map(|it| it.end));
        let ends = self.lent.iter().map(|it| it.start).chain([block.end()]);
        let mut gaps = starts.zip(ends).enumerate();
        gaps.find_map(|(index, (start, end))| (end - start >= size).then_some((index, start)))
    }
}

impl Stacks {
    /// `allocate` gives a block of at least `size` bytes.
    pub fn borrow(&self, size: usize, allocate: impl Fn() -> Result<Block>) -> Result<Loan<'_>> {
        let _turn = lock(&self.turn);
        let mut state = lock(&self.state);
        loop {
            if let Some((index, start)) = state.gap(size) {
                state.lent.insert(index, start..start + size);
                let stacks = self;
                return Ok(Loan { stacks, start });
            }
            if state.lent.is_empty() {
                state.block = None;
                state.block = Some(allocate().map_err(|it| format!("{it} of stack"))?);
            } else {
                state = (self.returned.wait(state)).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.stacks.state);
        state.lent.retain(|it| it.start != self.start);
        self.stacks.returned.notify_one();
    }
}
