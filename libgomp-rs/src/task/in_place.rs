//! Tasks that run on their creator's thread, and share its environment until they change it.

use super::completion::end_family;
use super::publish::publish_children;
use super::record::Request;
use crate::settings::Controls;
use crate::state::environment::Environment;
use crate::state::frame::Frame;
use crate::state::slots::Slots;
use crate::state::stack::TaskStack;
use crate::thread::Thread;
use instr::event::InPlace;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

/// Why OpenMP does not allow a new task to be deferred, if so.
#[inline]
pub fn required_in_place(thread: &Thread, deferrable: bool) -> Option<InPlace> {
    if !thread.context().is_in_region() {
        Some(InPlace::NoTeam)
    } else if thread.in_final() {
        Some(InPlace::Final)
    } else {
        (!deferrable).then_some(InPlace::IfClause)
    }
}

/// Runs `task` as a child of the current one, on the calling thread's `stack`.
#[inline(always)]
pub fn run_in_place(stack: &TaskStack, task: impl FnOnce()) {
    let frame = stack.push_frame();
    task();
    // SAFETY: the stack is this thread's, and the frame is its own until it is popped.
    unsafe {
        let is_bare =
            |slots: &mut Slots| !slots.has_child(frame.as_ptr()) && frame.as_ref().is_bare();
        if stack.slots.try_with(is_bare) != Some(true) {
            clear_frame(frame.as_ref());
        }
        stack.pop_frame(frame);
    }
}

/// Gives up the children and any environment of a task that did not come from a queue.
///
/// # Safety
/// The body of the task that has `frame` has just returned on this thread.
#[inline(never)]
pub unsafe fn clear_frame(frame: &Frame) {
    let thread = Thread::current();
    // SAFETY: the caller's contract.
    unsafe { return_to(thread, frame) };
    publish_children(thread);
    end_family(thread, frame);
    if let Some(own) = NonNull::new(frame.environment.take().cast_mut()) {
        // SAFETY: `own_environment` created it, above one that is still there.
        unsafe {
            thread.set_environment(own.as_ref().below);
            thread.blocks.destroy(own);
        }
    }
}

/// Gives up the regions and undeferred tasks that the program has left by a `longjmp` to the task
/// that has `frame`. Their records are never freed.
///
/// # Safety
/// That task has just ended on this thread.
#[inline]
pub unsafe fn return_to(thread: &Thread, frame: &Frame) {
    #[cold]
    unsafe fn give_up_innermost(thread: &Thread) {
        let left = thread.frame();
        // SAFETY: what has been left lies above a task that is still there.
        unsafe {
            if left.below.is_null() {
                return thread.give_up_region.get()(thread);
            }
            publish_children(thread);
            end_family(thread, left);
            (left.own_environment()).inspect(|own| thread.set_environment(own.below));
        }
        thread.stack().current.set(left.below);
    }
    while !ptr::eq(thread.frame(), frame) {
        // SAFETY: the caller's contract.
        unsafe { give_up_innermost(thread) };
    }
}

/// The current task's environment, ready to be changed.
#[inline]
pub fn own_environment(thread: &Thread) -> &Environment {
    publish_children(thread);
    let frame = thread.frame();
    if frame.own_environment().is_none() {
        let stamp = thread.context().member().next_stamp();
        let own = thread.blocks.create(thread.environment().inherit(stamp));
        frame.environment.set(own.as_ptr());
        // SAFETY: it stays until `clear_frame` has put back the one below.
        unsafe { thread.set_environment(own.as_ptr()) };
    }
    thread.environment()
}

pub fn update_controls(thread: &Thread, update: impl FnOnce(&mut Controls)) {
    let mut controls = thread.controls();
    update(&mut controls);
    own_environment(thread).controls.set(controls);
}

/// Makes the current task, which has just started, final.
#[inline]
pub fn make_final(thread: &Thread) {
    if !thread.in_final() {
        own_environment(thread);
        thread.set_final();
    }
}

/// Gives a new task its data.
///
/// # Safety
/// `to` has room for that, and the request is as GCC made it.
#[inline]
pub unsafe fn copy_data(thread: &Thread, request: &Request, to: *mut c_void) {
    // SAFETY: the caller's contract. A taskloop's data begins with its two bounds.
    unsafe {
        match request.copy {
            // As a task of its own, so that a constructor's taskwait does not wait for this one.
            Some(copy) => run_in_place(thread.stack(), || copy(to, request.data)),
            None if request.size == 0 => {}
            None => ptr::copy_nonoverlapping(request.data.cast::<u8>(), to.cast(), request.size),
        }
        if let Some(bounds) = request.bounds {
            to.cast::<[u64; 2]>().write_unaligned(bounds);
        }
    }
}
