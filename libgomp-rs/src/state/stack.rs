//! The tasks that are running on one thread of a team, and their private children.

use super::frame::Frame;
use super::slots::Slots;
use crate::sync::biased::BiasedLock;
use std::cell::Cell;
use std::ptr::{self, NonNull};

/// But for `slots`, only the thread itself touches it.
#[repr(C, align(128))]
pub struct TaskStack {
    pub slots: BiasedLock<Slots>,
    /// The innermost frame.
    pub current: Cell<*const Frame>,
    /// Bare frames for tasks that run in place, linked through `below`. They lie off the stack,
    /// which a `longjmp` may unwind.
    spare: Cell<*mut Frame>,
    /// How many of the running tasks were cut off.
    pub cut_off: Cell<u32>,
}

impl Default for TaskStack {
    fn default() -> Self {
        Self {
            slots: BiasedLock::new(Slots::new()),
            current: Cell::new(ptr::null()),
            spare: Cell::new(ptr::null_mut()),
            cut_off: Cell::new(0),
        }
    }
}

impl TaskStack {
    /// Makes a new frame current.
    #[inline(always)]
    pub fn push_frame(&self) -> NonNull<Frame> {
        let frame = NonNull::new(self.spare.get()).unwrap_or_else(new_frame);
        // SAFETY: nothing else points to a spare frame.
        let next = unsafe { (&raw mut (*frame.as_ptr()).below).replace(self.current.get()) };
        self.spare.set(next.cast_mut());
        self.current.set(frame.as_ptr());
        frame
    }

    /// # Safety
    /// `frame` came from [`TaskStack::push_frame`], is current and bare, and is not used again.
    #[inline(always)]
    pub unsafe fn pop_frame(&self, frame: NonNull<Frame>) {
        // SAFETY: the caller's contract.
        let below = unsafe { (&raw mut (*frame.as_ptr()).below).replace(self.spare.get()) };
        self.spare.set(frame.as_ptr());
        self.current.set(below);
    }
}

#[cold]
#[inline(never)]
fn new_frame() -> NonNull<Frame> {
    Box::leak(Box::new(Frame::above(ptr::null()))).into()
}

impl Drop for TaskStack {
    fn drop(&mut self) {
        while !self.spare.get().is_null() {
            // SAFETY: `new_frame` made it.
            let frame = unsafe { Box::from_raw(self.spare.get()) };
            self.spare.set(frame.below.cast_mut());
        }
    }
}
