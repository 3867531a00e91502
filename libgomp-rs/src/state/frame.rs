//! What a task has of its own while it runs.

use super::child_set::ChildSet;
use super::environment::Environment;
use super::taskgroup::Taskgroup;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// A frame never moves, so its address names the task.
///
/// While the task has private children, whoever publishes them may give it a child set, and that
/// belongs to the lock of its thread's slots. Otherwise all of it is the thread's.
#[repr(C)]
pub struct Frame {
    /// Null until a child is queued. The lock orders it.
    pub(super) child_set: AtomicPtr<ChildSet>,
    /// Null while the task shares its creator's.
    pub(super) environment: Cell<*const Environment>,
    /// The task that this one has suspended. Null for an implicit task.
    pub(super) below: *const Frame,
}

impl Frame {
    #[inline(always)]
    pub(super) fn above(below: *const Self) -> Self {
        Self {
            child_set: AtomicPtr::default(),
            environment: Cell::new(ptr::null()),
            below,
        }
    }

    #[inline(always)]
    pub fn is_implicit(&self) -> bool {
        self.below.is_null()
    }

    /// Whether it has had a child queued since its last taskwait.
    #[inline(always)]
    pub fn has_child_set(&self) -> bool {
        !self.child_set.load(Relaxed).is_null()
    }

    /// Whether it has nothing to give back when the task ends.
    #[inline(always)]
    pub(super) fn is_bare(&self) -> bool {
        self.child_set.load(Relaxed).addr() | self.environment.get().addr() == 0
    }

    #[inline(always)]
    pub(super) fn child_set(&self) -> Option<&ChildSet> {
        // SAFETY: a set lives at least until its parent lets go of it.
        unsafe { self.child_set.load(Relaxed).as_ref() }
    }

    #[inline]
    pub(super) fn set_child_set(&self, set: *mut ChildSet) {
        self.child_set.store(set, Relaxed);
    }

    #[inline]
    pub(super) fn own_environment(&self) -> Option<&Environment> {
        // SAFETY: an environment lives until its task ends.
        unsafe { self.environment.get().as_ref() }
    }

    /// The innermost group that the task has opened itself.
    #[inline]
    pub(super) fn open_group(&self) -> Option<&Taskgroup> {
        let own = self.own_environment()?;
        (own.group.get() != own.inherited_group).then(|| own.group())
    }

    #[inline]
    pub(super) fn adopts_orphans(&self) -> bool {
        (self.own_environment()).is_some_and(|own| own.adopts_orphans.get())
    }

    /// The environment that the task sees. Its own thread finds that quicker on its stack.
    pub(super) fn visible_environment(&self) -> &Environment {
        let mut frame = self;
        // SAFETY: the tasks below outlive this one, and the lowest has an environment.
        unsafe {
            loop {
                if let Some(own) = frame.environment.get().as_ref() {
                    return own;
                }
                if let Some(set) = frame.child_set() {
                    return &*set.environment;
                }
                frame = &*frame.below;
            }
        }
    }
}
