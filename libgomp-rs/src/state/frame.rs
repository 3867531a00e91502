//! What a task has of its own while it runs.

use super::environment::Environment;
use super::task::Family;
use std::cell::Cell;
use std::ptr;

/// A frame never moves, so its address names the task.
///
/// While the task has children in its thread's [`Slots`](super::slots::Slots), the frame belongs
/// to their lock, since whoever publishes them gives it a family. Otherwise it is the thread's.
#[repr(C)]
pub struct Frame {
    /// Null until a child is published.
    pub family: Cell<*const Family>,
    /// Null while the task shares its creator's.
    pub environment: Cell<*const Environment>,
    /// The task that this one has suspended. Null for an implicit task.
    pub below: *const Frame,
}

impl Frame {
    #[inline(always)]
    pub fn above(below: *const Self) -> Self {
        Self {
            family: Cell::new(ptr::null()),
            environment: Cell::new(ptr::null()),
            below,
        }
    }

    /// Whether it has nothing to give back when the task ends.
    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        self.family.get().addr() | self.environment.get().addr() == 0
    }

    #[inline(always)]
    pub fn family(&self) -> Option<&Family> {
        // SAFETY: a family lives at least until its parent lets go of it.
        unsafe { self.family.get().as_ref() }
    }

    #[inline]
    pub fn own_environment(&self) -> Option<&Environment> {
        // SAFETY: an environment lives until its task ends.
        unsafe { self.environment.get().as_ref() }
    }

    #[inline]
    pub fn adopts_orphans(&self) -> bool {
        (self.own_environment()).is_some_and(|own| own.adopts_orphans.get())
    }

    /// The environment that the task sees. Its own thread finds that quicker in its record.
    pub fn visible_environment(&self) -> &Environment {
        let mut frame = self;
        // SAFETY: the tasks below outlive this one, and the lowest has an environment.
        unsafe {
            loop {
                if let Some(own) = frame.environment.get().as_ref() {
                    return own;
                }
                if let Some(family) = frame.family() {
                    return &*family.environment;
                }
                frame = &*frame.below;
            }
        }
    }
}
