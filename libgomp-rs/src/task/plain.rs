//! Creates a task that has no clause but `if`, and whose data is just bytes. It needs no record
//! unless it is queued.

use super::cutoff;
use super::defer::defer;
use super::in_place::required_in_place;
use super::private::{has_slot, push};
use super::run::is_cancelled;
use super::submit::{Submitted, submit};
use super::undeferred::begin_undeferred;
use crate::state::slots::fits_slot;
use crate::state::task::{Body, Clauses, NewTask, data_layout};
use crate::thread::Thread;
use crate::tool::InPlace;
use std::ffi::c_void;

/// The caller may have tried a push onto [`Thread::plain_stack`] first.
///
/// # Safety
/// `body` may be called with `data`, or with a copy of its `size` bytes.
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
        if thread.context().team().can_be_cancelled() {
            return spawn_copy(body, data, size, alignment, deferrable);
        }
        let why = match required_in_place(thread, deferrable) {
            Some(why) => why,
            None => match cutoff::room(thread) {
                0 => InPlace::CutOff,
                room => return defer_plain(body, data, size, alignment, room),
            },
        };
        let task = begin_undeferred(thread, body as usize, why, false, None);
        body(data);
        task.end(thread);
    }
}

/// # Safety
/// As for [`spawn_plain`]. Tasks cannot be cancelled.
#[inline(never)]
unsafe fn defer_plain(body: Body, data: *mut c_void, size: usize, alignment: usize, room: u32) {
    let thread = Thread::current();
    // SAFETY: the caller's contract.
    unsafe {
        if !fits_slot(size, alignment) {
            spawn_copy(body, data, size, alignment, true);
        } else if !(has_slot(thread, room) && push(thread, body, body as usize, data, size)) {
            defer(thread, copy(thread, body, data, size, alignment), None);
        }
    }
}

/// # Safety
/// As for [`spawn_plain`].
#[inline(never)]
unsafe fn spawn_copy(
    body: Body,
    data: *mut c_void,
    size: usize,
    alignment: usize,
    deferrable: bool,
) {
    // SAFETY: the caller's contract.
    if let Some(task) = unsafe { submit_copy(body, data, size, alignment, deferrable) } {
        task.run();
    }
}

/// # Safety
/// As for [`spawn_plain`].
#[inline(never)]
unsafe fn submit_copy(
    body: Body,
    data: *mut c_void,
    size: usize,
    alignment: usize,
    deferrable: bool,
) -> Option<Submitted> {
    let thread = Some(Thread::current()).filter(|thread| !is_cancelled(thread))?;
    // SAFETY: the caller's contract.
    unsafe {
        submit(
            thread,
            copy(thread, body, data, size, alignment),
            deferrable,
            None,
        )
    }
}

/// # Safety
/// As for [`spawn_plain`].
#[inline]
unsafe fn copy(
    thread: &Thread,
    body: Body,
    data: *mut c_void,
    size: usize,
    alignment: usize,
) -> NewTask {
    let layout = data_layout(size, alignment);
    // SAFETY: the caller's contract.
    unsafe {
        let task = NewTask::allocate(
            &thread.blocks,
            body,
            body as usize,
            layout,
            Clauses::default(),
        );
        task.copy_data(data, size);
        task
    }
}
