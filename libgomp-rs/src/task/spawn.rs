//! Creates a task: decides whether it runs at once, waits in a slot or is queued, and does that.

use super::cutoff;
use super::defer::defer;
use super::event::{Event, Sequel};
use super::in_place::{required_in_place, run_in_place};
use super::private::{defer_privately, make_room, push};
use super::publish::{publish_children, with_slots};
use super::record::Request;
use super::undeferred::{Undeferred, is_discarded};
use crate::state::dependences::Dependences;
use crate::state::slots::{Slots, fits_slot};
use crate::state::stack::TaskStack;
use crate::state::task::Body;
use crate::thread::Thread;
use crate::trace::Tracer;
use instr::event::InPlace;
use std::ffi::c_void;

/// The shortest way to defer a task that has no clause. Returns whether it worked.
///
/// # Safety
/// `stack` is [`Thread::plain_stack`]. `body` may be called with a copy of the `size` bytes at
/// `data`, which fit a slot.
#[inline(always)]
pub unsafe fn try_push(stack: &TaskStack, body: Body, data: *mut c_void, size: usize) -> bool {
    let parent = stack.current.get();
    // SAFETY: the caller's contract.
    unsafe { (stack.slots).try_with(|slots| slots.push(parent, body, data, size)) }
        .flatten()
        .is_some()
}

/// As [`try_push`], for a recorded task that is folded.
///
/// # Safety
/// As for [`try_push`].
#[cfg_attr(not(has_shortcuts), allow(dead_code))]
#[inline(always)]
pub unsafe fn try_push_folded(body: Body, data: *mut c_void, size: usize) -> bool {
    let Some((stack, tracer)) = Thread::existing().and_then(Thread::recorded_stack) else {
        return false;
    };
    let push = |slots: &mut Slots| {
        // SAFETY: the caller's contract.
        let slot = unsafe { slots.push(stack.current.get(), body, data, size) };
        slot.inspect(|slot| slot.set_creation(tracer.fold_creation(body as usize)))
    };
    // SAFETY: the stack is this thread's.
    tracer.is_folded() && unsafe { stack.slots.try_with(push) }.flatten().is_some()
}

/// Creates a task that has no clause but `if`.
///
/// # Safety
/// `body` may be called with `data`, or with a copy of it.
#[inline(never)]
pub unsafe fn spawn_plain(
    body: Body,
    data: *mut c_void,
    size: usize,
    alignment: usize,
    deferrable: bool,
) {
    let thread = Thread::current();
    // SAFETY: the caller's contract.
    unsafe {
        if thread.context().team().cancellation {
            return spawn_cancellable(body, data, size, alignment, deferrable);
        }
        let why = match required_in_place(thread, deferrable) {
            Some(why) => why,
            // An unrecorded thread has tried this already.
            None if thread.tracer().is_some()
                && fits_slot(size, alignment)
                && push(thread, body, body as usize, data, size) =>
            {
                return;
            }
            None => match cutoff::room(thread) {
                0 => InPlace::CutOff,
                room => return defer_plain(body, data, size, alignment, room),
            },
        };
        match thread.tracer() {
            None => call_in_place(thread, body, data, why),
            Some(tracer) => call_recorded(thread, tracer, body, data, why),
        }
    }
}

#[inline(never)]
unsafe fn spawn_cancellable(
    body: Body,
    data: *mut c_void,
    size: usize,
    alignment: usize,
    deferrable: bool,
) {
    let request = Request {
        deferrable,
        ..Request::new(body, data, size, alignment)
    };
    // SAFETY: the contract of `spawn_plain`.
    unsafe { spawn(Thread::current(), &request) }
}

#[inline(never)]
unsafe fn defer_plain(body: Body, data: *mut c_void, size: usize, alignment: usize, room: u32) {
    // SAFETY: the contract of `spawn_plain`.
    unsafe {
        place(
            Thread::current(),
            &Request::new(body, data, size, alignment),
            room,
        )
    }
}

#[inline(always)]
unsafe fn call_in_place(thread: &Thread, body: Body, data: *mut c_void, why: InPlace) {
    let (cut_off, nested) = (&thread.stack().cut_off, thread.stack().cut_off.get());
    cut_off.set(nested + u32::from(why == InPlace::CutOff));
    // SAFETY: the contract of `spawn_plain`.
    run_in_place(thread.stack(), || unsafe { body(data) });
    cut_off.set(nested);
}

#[inline(never)]
unsafe fn call_recorded(
    thread: &Thread,
    tracer: &Tracer,
    body: Body,
    data: *mut c_void,
    why: InPlace,
) {
    tracer.enter_in_place(body as usize, why, None);
    // SAFETY: the contract of `spawn_plain`.
    unsafe { call_in_place(thread, body, data, why) };
    tracer.leave();
}

/// # Safety
/// The request's functions and pointers are as GCC passes them.
#[inline]
pub unsafe fn spawn(thread: &Thread, request: &Request) {
    // SAFETY: the caller's contract.
    unsafe {
        if let Some(task) = create(thread, request) {
            task.run();
        }
    }
}

/// Returns the task if the caller must run it.
///
/// # Safety
/// As for [`spawn`].
#[inline(never)]
pub unsafe fn create(thread: &Thread, request: &Request) -> Option<Undeferred> {
    if is_discarded(thread, request) {
        if let Some(handle) = request.detach {
            // SAFETY: the caller's contract. The program may yet fulfill it, to no effect.
            unsafe { handle.write(Event::pair(Sequel::Wake(thread.parker)).1.into_handle()) };
        }
        return None;
    }
    if request.detach.is_some() {
        thread.context().team().note_detached_task();
    }
    if let Some(why) = required_in_place(thread, request.deferrable) {
        return Some(Undeferred::new(thread, request, why));
    }
    let room = cutoff::room(thread);
    let is_ready = |dependences| are_met(thread, dependences);
    if room == 0 && request.detach.is_none() && request.dependences.is_none_or(is_ready) {
        return Some(Undeferred::new(thread, request, InPlace::CutOff));
    }
    // SAFETY: the caller's contract.
    unsafe { place(thread, request, room) };
    None
}

fn are_met(thread: &Thread, dependences: &Dependences) -> bool {
    publish_children(thread);
    let table = thread.frame().family().map(|family| family.table.borrow());
    table.is_none_or(|table| (table.as_ref()).is_none_or(|table| table.are_met(dependences)))
}

/// Defers a task, given the cut-off's `room`.
///
/// # Safety
/// As for [`spawn`].
#[inline(always)]
unsafe fn place(thread: &Thread, request: &Request, room: u32) {
    let is_independent =
        request.dependences.is_none() && request.detach.is_none() && request.priority == 0;
    let has_slot = || with_slots(thread, |slots| slots.has_room()) || make_room(thread, room);
    // SAFETY: the caller's contract.
    unsafe {
        match is_independent && has_slot() {
            true => defer_privately(thread, request),
            false => defer(thread, request),
        }
    }
}
