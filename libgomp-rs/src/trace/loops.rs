//! Records the loops and sections whose chunks the runtime hands out.

use super::Tracer;
use crate::state::plan::{Plan, Sharing};
use instr::event::{Kind, LoopSchedule};
use std::ops::Range;

impl Tracer {
    /// Notes that the thread asks for a chunk, which ends the one before.
    pub(super) fn request_chunk(&self, caller: usize, plan: &Plan) {
        if self.running.get().in_loop {
            return self.end_chunk();
        }
        self.next_barrier.borrow_mut().note_other_work();
        let (schedule, chunk) = match plan.sharing {
            Sharing::Blocks => (LoopSchedule::Static, 0),
            Sharing::Cyclic => (LoopSchedule::Static, plan.chunk),
            Sharing::Dynamic | Sharing::Stealing => (LoopSchedule::Dynamic, plan.chunk),
            Sharing::Guided(_) => (LoopSchedule::Guided, plan.chunk),
            Sharing::Sections => (LoopSchedule::Sections, plan.chunk),
        };
        let fields = [caller as u64, schedule as u64, plan.iterations.count, chunk];
        self.begin(Kind::Loop, fields);
        self.change(|running| running.in_loop = true);
    }

    pub(super) fn begin_chunk(&self, iterations: &Range<u64>) {
        if self.admits() {
            let fields = [iterations.start, iterations.end - iterations.start];
            self.begin(Kind::LoopChunk, fields);
            self.change(|running| running.in_chunk = true);
        }
    }

    fn end_chunk(&self) {
        if self.running.get().in_chunk {
            self.end(Kind::LoopChunk, []);
            self.change(|running| running.in_chunk = false);
        }
    }

    /// Does nothing outside a loop.
    pub(super) fn end_loop(&self, chunks: u64) {
        if self.running.get().in_loop {
            self.end_chunk();
            self.end(Kind::Loop, [chunks]);
            self.change(|running| running.in_loop = false);
        }
    }
}
