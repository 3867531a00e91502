//! What a task inherits from its creator, and passes on to its children.

use super::lineage::{Lineage, Stamp};
use super::task::Task;
use super::taskgroup::Taskgroup;
use crate::settings::Controls;
use std::cell::Cell;

/// A task that runs on its creator's thread shares that task's until it changes something. Its
/// private children share it too, so it changes only while there are none.
#[derive(Clone)]
pub struct Environment {
    pub controls: Cell<Controls>,
    /// The innermost group: one that this task has opened, or else `inherited_group`.
    pub group: Cell<*const Taskgroup>,
    pub inherited_group: *const Taskgroup,
    /// The nearest task, this or one below it, that another thread may be waiting for. Null if none.
    pub awaited: *const Task,
    /// That of the nearest task, this or one below it, that came from a queue.
    pub lineage: *const Lineage,
    pub stamp: Cell<Stamp>,
    pub is_final: Cell<bool>,
    /// It is running its private children for a taskgroup's end, and so their orphans too.
    pub adopts_orphans: Cell<bool>,
    /// The one that the task which this one has suspended sees.
    pub below: *const Environment,
}

impl Environment {
    /// `group` and `lineage` must outlive it.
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
            awaited: std::ptr::null(),
            lineage,
            stamp: Cell::new(stamp),
            is_final: Cell::new(false),
            adopts_orphans: Cell::new(false),
            below: std::ptr::null(),
        }
    }

    /// A copy for a task that has shared this one so far.
    #[inline]
    pub fn inherit(&self, stamp: Stamp) -> Self {
        Self {
            inherited_group: self.group.get(),
            stamp: Cell::new(stamp),
            adopts_orphans: Cell::new(false),
            below: self,
            ..self.clone()
        }
    }

    #[inline]
    pub fn group(&self) -> &Taskgroup {
        // SAFETY: a group outlives the tasks in it, and a task closes its own by replacing this.
        unsafe { &*self.group.get() }
    }

    /// The innermost group that the task has opened itself, if the environment is its own.
    #[inline]
    pub fn open_group(&self) -> Option<&Taskgroup> {
        (self.group.get() != self.inherited_group).then(|| self.group())
    }

    #[inline]
    pub fn awaited(&self) -> Option<&Task> {
        // SAFETY: that task is running, on this one's stack.
        unsafe { self.awaited.as_ref() }
    }

    #[inline]
    pub fn lineage(&self) -> &Lineage {
        // SAFETY: the contract of `new`.
        unsafe { &*self.lineage }
    }
}
