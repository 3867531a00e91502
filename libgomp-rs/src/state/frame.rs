//! What a task has of its own while it runs. Only its thread touches it.

use super::lineage::{Lineage, Stamp};
use super::task::Family;
use super::taskgroup::Taskgroup;
use crate::settings::Controls;
use std::cell::Cell;
use std::ptr;

/// A frame never moves, so its address names the task, as the owner of a nest lock.
///
/// A task that runs in place gets one only when it first changes something. Until then it reads
/// the frame below it, whose values it would have copied.
pub struct Frame {
    pub controls: Cell<Controls>,
    /// The innermost group: one that this task has opened, or else `inherited_group`.
    pub group: Cell<*const Taskgroup>,
    pub inherited_group: *const Taskgroup,
    /// Null until a child is deferred.
    pub family: Cell<*const Family>,
    /// That of the nearest task, this or one below it, that came from a queue.
    pub lineage: *const Lineage,
    pub stamp: Cell<Stamp>,
    pub is_final: bool,
    pub is_implicit: bool,
    /// The frame below, for a frame that was made late.
    pub below: *const Frame,
}

impl Frame {
    /// `group` and `lineage` must outlive the frame.
    #[inline]
    pub fn new(
        controls: Controls,
        group: *const Taskgroup,
        lineage: *const Lineage,
        stamp: Stamp,
    ) -> Self {
        Self {
            controls: Cell::new(controls),
            group: Cell::new(group),
            inherited_group: group,
            family: Cell::new(ptr::null()),
            lineage,
            stamp: Cell::new(stamp),
            is_final: false,
            is_implicit: false,
            below: ptr::null(),
        }
    }

    /// The frame of a task that runs in place above this one.
    #[inline]
    pub fn above(&self, stamp: Stamp) -> Self {
        Self {
            is_final: self.is_final,
            below: self,
            ..Self::new(self.controls.get(), self.group.get(), self.lineage, stamp)
        }
    }

    #[inline]
    pub fn group(&self) -> &Taskgroup {
        // SAFETY: a group outlives the tasks in it, and a task closes its own by replacing this.
        unsafe { &*self.group.get() }
    }

    #[inline]
    pub fn has_open_group(&self) -> bool {
        self.group.get() != self.inherited_group
    }

    #[inline]
    pub fn family(&self) -> Option<&Family> {
        // SAFETY: a family lives at least until its parent ends.
        unsafe { self.family.get().as_ref() }
    }

    #[inline]
    pub fn lineage(&self) -> &Lineage {
        // SAFETY: the contract of `new`.
        unsafe { &*self.lineage }
    }
}
