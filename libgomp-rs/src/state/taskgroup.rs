//! A taskgroup, or the group that stands for all of an implicit task's descendants.

use super::reduction::{Descriptor, Storage};
use super::waiting::Wait;
use crate::sync::join::Join;
use crate::sync::parker::Parker;
use crate::sync::primitive::AtomicBool;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    ImplicitTask,
    Construct,
    /// Opened by each thread of a worksharing construct that has task reductions.
    Workshare,
}

/// The task that opens a group waits for it, so it outlives every task that points to it.
///
/// `unfinished` holds a unit for each child that the opener defers inside a construct's group,
/// and one for each [`Family`](super::task::Family) whose parent ended before its children did.
/// Any other task is covered by its running parent, and costs the group nothing.
pub struct Taskgroup {
    pub unfinished: Join,
    /// Null for an implicit task's group.
    pub outer: *const Taskgroup,
    pub origin: Origin,
    pub wait: Wait,
    /// Whether the opener had children with dependences before the group, and whether one in it
    /// has been blocked. Only the opener touches these.
    pub had_dependences: Cell<bool>,
    pub has_blocked_child: Cell<bool>,
    /// Set by the opener, before the group has a task.
    pub reductions: Cell<Option<Descriptor>>,
    /// Keeps a worksharing construct's private copies alive. Only the opener touches it.
    pub shared_storage: Cell<Option<Arc<Storage>>>,
    cancelled: AtomicBool,
}

impl Taskgroup {
    #[inline]
    pub fn new(origin: Origin, outer: *const Self, wait: Wait, at: &'static Parker) -> Self {
        Self {
            unfinished: Join::new(at),
            outer,
            origin,
            wait,
            had_dependences: Cell::new(false),
            has_blocked_child: Cell::new(false),
            reductions: Cell::new(None),
            shared_storage: Cell::new(None),
            cancelled: AtomicBool::new(false),
        }
    }

    /// Whether a task in it may be blocked behind one that is not.
    pub fn follows_earlier_children(&self) -> bool {
        self.had_dependences.get() && self.has_blocked_child.get()
    }

    /// This group and those around it.
    pub fn outwards(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: a group is opened inside its outer one, which therefore ends later.
        std::iter::successors(Some(self), |group| unsafe { group.outer.as_ref() })
    }

    /// The group that `cancel taskgroup` means, if any: the program cannot see the other kinds,
    /// unless reductions made them.
    fn cancellable(&self) -> Option<&Self> {
        let written = |group: &&Self| group.origin == Origin::Construct;
        let for_reductions = || self.reductions.get().map(|_| self);
        self.outwards().find(written).or_else(for_reductions)
    }

    pub fn cancel(&self) {
        if let Some(group) = self.cancellable() {
            group.cancelled.store(true, Relaxed);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        (self.cancellable()).is_some_and(|group| group.cancelled.load(Relaxed))
    }
}
