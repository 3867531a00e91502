//! Records the ends of Python's blocks, and its spans: user events whose caller is a line of Python.
//!
//! A reading of the thread's usage follows each record, and so counts for the code that it ends.

use super::Tracer;
use host_process::private_heap::Scope;
use instr::event::{Kind, Mark};
use instr::{clock, recorder, stacks};

impl Tracer {
    pub fn begin_span(&self, name: u32, position: &str) {
        let (_heap, line) = (Scope::enter(), stacks::line_address(position.as_bytes()));
        recorder::note_position(line, position);
        self.instant(Kind::UserBegin, [name.into(), 0, 0, line]);
        self.lane().inspect(|lane| lane.sample_usage(clock::now()));
    }

    pub fn end_span(&self, name: u32) {
        self.instant(Kind::UserEnd, [name.into()]);
        self.lane().inspect(|lane| lane.sample_usage(clock::now()));
    }

    pub fn end_block(&self) {
        self.flush_counts();
        self.instant(Kind::Mark, [Mark::ParallelEnd as u64]);
        self.lane().inspect(|lane| lane.force_usage());
    }
}
