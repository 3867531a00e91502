//! A task that its creator runs at once, between two calls.

use super::in_place::{clear_frame, make_final};
use crate::state::dependences::Dependences;
use crate::state::frame::Frame;
use crate::thread::{Thread, announce};
use crate::tool::InPlace;
use std::ptr::NonNull;

#[must_use]
pub struct Undeferred {
    frame: NonNull<Frame>,
    /// From before it began.
    nested_cut_offs: u32,
}

/// Makes a new child of the current task current. Its `dependences` are met.
#[inline(always)]
pub fn begin_undeferred(
    thread: &Thread,
    site: usize,
    why: InPlace,
    is_final: bool,
    dependences: Option<&Dependences>,
) -> Undeferred {
    announce!(thread, task_begin_undeferred(site, why, dependences));
    let stack = thread.stack();
    let nested_cut_offs = stack.nested_cut_offs();
    stack.set_nested_cut_offs(nested_cut_offs + u32::from(why == InPlace::CutOff));
    let frame = stack.push_frame();
    if is_final {
        make_final(thread);
    }
    Undeferred {
        frame,
        nested_cut_offs,
    }
}

impl Undeferred {
    /// # Safety
    /// The task's body has just returned, on `thread`.
    #[inline(always)]
    pub unsafe fn end(self, thread: &Thread) {
        // SAFETY: the caller's contract. The frame is this handle's until it is popped.
        unsafe {
            if !thread.stack().is_clear(self.frame.as_ref()) {
                clear_frame(self.frame.as_ref());
            }
            thread.stack().pop_frame(self.frame);
        }
        thread.stack().set_nested_cut_offs(self.nested_cut_offs);
        announce!(thread, task_end());
    }
}
