//! `ordered` regions. The turn passes from chunk to chunk: it is the first iteration of the chunk
//! that may go, stored with Release and read with Acquire.

use crate::state::workshare::Workshare;
use crate::thread::{self, Thread};
use instr::event::LockKind;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// A recorded wait for something that the construct's signal follows.
#[inline]
pub fn wait_until(
    thread: &Thread,
    workshare: &Workshare,
    kind: LockKind,
    holds: impl Fn() -> bool,
) {
    if holds() {
        return;
    }
    let (tracer, name) = (thread.tracer(), ptr::from_ref(workshare).addr());
    tracer.inspect(|tracer| tracer.begin_lock_wait(thread::caller(), name, kind));
    let mut spinner = thread.patience.spinner();
    workshare.turns.changed.wait_until(holds, || spinner.spin());
    tracer.inspect(|tracer| tracer.end_lock_wait());
}

fn wait_for_turn(thread: &Thread, workshare: &Workshare, first: u64) {
    let is_turn = || workshare.turns.next.load(Acquire) == first;
    wait_until(thread, workshare, LockKind::Ordered, is_turn);
}

/// Passes on the turn of the thread's chunk, if it has not yet.
pub fn pass_turn(thread: &Thread, workshare: &Workshare) {
    let cursor = &thread.context().cursor;
    if let Some((first, end)) = cursor.turn.take() {
        if cursor.ordered_run.get() == 0 {
            wait_for_turn(thread, workshare, first);
        }
        workshare.turns.next.store(end, Release);
        workshare.turns.changed.notify_all();
    }
}

pub fn begin_ordered(thread: &Thread) {
    let cursor = &thread.context().cursor;
    if let (Some(workshare), Some((first, _))) = (cursor.workshare(), cursor.turn.get())
        && cursor.ordered_run.get() == 0
    {
        wait_for_turn(thread, workshare, first);
    }
}

/// An iteration runs at most one ordered region, so the rest of a chunk's last one can overlap.
pub fn end_ordered(thread: &Thread) {
    let cursor = &thread.context().cursor;
    if let (Some(workshare), Some((first, end))) = (cursor.workshare(), cursor.turn.get()) {
        cursor.ordered_run.update(|run| run + 1);
        if cursor.ordered_run.get() == end - first {
            pass_turn(thread, workshare);
        }
    }
}
