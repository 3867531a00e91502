//! Runs the current task's private children.

use super::in_place::{clear_frame, return_to};
use crate::state::slots::Occupied;
use crate::state::stack::TaskStack;
use crate::thread::{Subscribers, Thread, announce};

/// For a thread that has no subscribers.
#[inline(always)]
pub fn run_children_quietly(stack: &TaskStack) {
    // SAFETY: each task's creator gave that body for that data.
    unsafe {
        stack.run_children(
            |slot| slot.body()(slot.data()),
            |ended| start_child_slowly(ended),
        )
    }
}

#[inline(always)]
pub fn run_children_for(thread: &Thread, subscribers: &Subscribers) {
    let run = |slot: Occupied| {
        announce!(to subscribers, task_begin_private(slot.tool_data()));
        // SAFETY: the task's creator gave this body for this data.
        unsafe {
            slot.body()(slot.data());
            return_to(thread, slot.frame());
        }
        announce!(to subscribers, task_end());
    };
    // SAFETY: both do as that asks.
    unsafe {
        thread
            .stack()
            .run_children(run, |ended| start_child_slowly(ended))
    }
}

/// Ends the current task if it has `ended`, and starts the next private child of its parent.
///
/// # Safety
/// For [`TaskStack::run_children`] alone.
#[cold]
#[inline(never)]
pub unsafe extern "C" fn start_child_slowly(ended: Option<Occupied>) -> Option<Occupied> {
    let thread = Thread::current();
    // SAFETY: the caller's contract.
    unsafe {
        if let Some(ended) = ended {
            return_to(thread, ended.frame());
            if let Some(next) = thread.stack().start_orphan(&thread.blocks, ended) {
                return next;
            }
            clear_frame(ended.frame());
        }
        thread.stack().start_child(&thread.blocks, ended)
    }
}

/// Runs those that the current task has not waited for.
///
/// # Safety
/// It came from a queue, and its body has returned. Only the end of its taskgroup waits for it.
#[inline(never)]
pub unsafe fn run_orphans(thread: &Thread) {
    // SAFETY: the caller's contract.
    unsafe { thread.stack().adopt_orphans(&thread.blocks) };
    match thread.subscribers() {
        Some(subscribers) => run_children_for(thread, subscribers),
        None => run_children_quietly(thread.stack()),
    }
}
