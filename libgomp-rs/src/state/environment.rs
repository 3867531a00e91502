//! What a task inherits from its creator, and passes on to its children.

use super::ancestry::{Ancestry, Stamp};
use super::task::Task;
use super::taskgroup::Taskgroup;
use crate::settings::Icvs;
use std::cell::Cell;

/// A task that runs on its creator's thread shares that task's until it changes something. Its
/// private children share it too, so it changes only while there are none.
pub struct Environment {
    pub(super) icvs: Cell<Icvs>,
    /// The innermost group: one that this task has opened, or else `inherited_group`.
    pub(super) group: Cell<*const Taskgroup>,
    pub(super) inherited_group: *const Taskgroup,
    /// The nearest task, this or one below it, that another thread may be waiting for. Null if none.
    pub(super) awaited: *const Task,
    /// That of the nearest task, this or one below it, that came from a queue.
    pub(super) ancestry: *const Ancestry,
    pub(super) stamp: Cell<Stamp>,
    pub(super) is_final: Cell<bool>,
    /// It is running its private children for a taskgroup's end, and so their orphans too.
    pub(super) adopts_orphans: Cell<bool>,
    /// The one that the task which this one has suspended sees.
    pub(super) below: *const Environment,
}

impl Environment {
    /// `group` and `ancestry` must outlive it.
    #[inline]
    pub(super) fn new(
        icvs: Icvs,
        group: *const Taskgroup,
        ancestry: *const Ancestry,
        stamp: Stamp,
    ) -> Self {
        Self {
            icvs: Cell::new(icvs),
            group: Cell::new(group),
            inherited_group: group,
            awaited: std::ptr::null(),
            ancestry,
            stamp: Cell::new(stamp),
            is_final: Cell::new(false),
            adopts_orphans: Cell::new(false),
            below: std::ptr::null(),
        }
    }

    /// A copy for a task that has shared this one so far.
    #[inline]
    pub(super) fn inherit(&self, stamp: Stamp) -> Self {
        Self {
            awaited: self.awaited,
            is_final: self.is_final.clone(),
            below: self,
            ..Self::new(self.icvs(), self.group.get(), self.ancestry, stamp)
        }
    }

    #[inline]
    pub fn group(&self) -> &Taskgroup {
        // SAFETY: a group outlives the tasks in it, and a task closes its own by replacing this.
        unsafe { &*self.group.get() }
    }

    #[inline]
    pub fn icvs(&self) -> Icvs {
        self.icvs.get()
    }

    #[inline]
    pub fn is_final(&self) -> bool {
        self.is_final.get()
    }

    #[inline]
    pub(super) fn awaited(&self) -> Option<&Task> {
        // SAFETY: that task is running, on this one's stack.
        unsafe { self.awaited.as_ref() }
    }

    #[inline]
    pub(super) fn ancestry(&self) -> &Ancestry {
        // SAFETY: the contract of `new`.
        unsafe { &*self.ancestry }
    }
}
