//! Runs the current task's private children.

use super::in_place::{clear_frame, return_to};
use super::publish::with_slots;
use crate::state::slots::{Occupied, Slots};
use crate::state::stack::TaskStack;
use crate::thread::Thread;
use crate::trace::Tracer;

#[inline(always)]
pub fn call(slot: Occupied) {
    // SAFETY: the task's creator gave this body for this data, and the task has just started.
    unsafe { slot.body()(slot.data()) }
}

/// Gives `run` each private child of the current task, newest first.
#[inline(always)]
pub fn run_private_children(stack: &TaskStack, run: impl Fn(Occupied)) {
    let parent = stack.current.get();
    // SAFETY: the stack is this thread's.
    let first = unsafe { stack.slots.try_with(|slots| slots.start_child(parent)) };
    let mut next = first.unwrap_or_else(|| start_child_slowly(None));
    while let Some(slot) = next {
        stack.current.set(slot.frame());
        run(slot);
        // SAFETY: as above.
        let quickly = unsafe {
            (stack.slots).try_with(|slots| slots.try_free(slot).then(|| slots.start_child(parent)))
        };
        next = quickly
            .flatten()
            .unwrap_or_else(|| start_child_slowly(Some(slot)));
    }
    stack.current.set(parent);
}

/// Ends the current task if it has `ended`, and starts the next private child of its parent.
#[cold]
#[inline(never)]
pub extern "C" fn start_child_slowly(ended: Option<Occupied>) -> Option<Occupied> {
    let thread = Thread::current();
    let Some(ended) = ended else {
        return with_slots(thread, |slots| slots.start_child(thread.frame()));
    };
    let parent = ended.parent();
    let adopt = |slots: &mut Slots| {
        (slots.try_free_with_children(ended)).then(|| slots.start_child(parent))
    };
    if parent.adopts_orphans()
        && let Some(next) = with_slots(thread, adopt)
    {
        return next;
    }
    // SAFETY: the task has just ended.
    unsafe { clear_frame(ended.frame()) };
    with_slots(thread, |slots| {
        slots.free(ended);
        slots.start_child(parent)
    })
}

/// `has_event` says that the wait has one.
#[inline(always)]
pub fn run_recorded_children(thread: &Thread, tracer: &Tracer, has_event: bool) {
    run_private_children(thread.stack(), |slot| {
        tracer.enter_private(slot.creation(), has_event);
        call(slot);
        // SAFETY: the task has just ended.
        unsafe { return_to(thread, slot.frame()) };
        tracer.leave();
    });
}

/// Runs those that the current task, which came from a queue, has not waited for. Only the end of
/// its taskgroup waits for it, and so for them too.
#[inline(never)]
pub fn run_orphans(thread: &Thread) {
    with_slots(thread, |_| thread.environment().adopts_orphans.set(true));
    match thread.tracer() {
        Some(tracer) => run_recorded_children(thread, tracer, false),
        None => run_private_children(thread.stack(), call),
    }
}
