//! Which queued tasks a waiting thread may run.
//!
//! Programs hold locks that the runtime cannot see over their waits, and leave tasks queued that
//! would never end if their creator ran them. So a wait runs what libgomp's would, and beyond that
//! only what it cannot end without.

use crate::settings::Scheduler;
use crate::state::task::{Family, Task};
use crate::state::taskgroup::Taskgroup;
use crate::state::waiting::Wait;
use crate::thread::Thread;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub enum Reach {
    /// At a barrier.
    Any,
    /// Either pointer may be null.
    Own {
        family: *const Family,
        group: *const Taskgroup,
        children: Children,
        /// It also takes the tasks that those wait for in their turn.
        follows_waits: bool,
    },
}

/// Which of its own children a waiter may run.
#[derive(Clone, Copy, PartialEq)]
pub enum Children {
    All,
    /// All, but for preference the awaited, and then those with dependences.
    AwaitedFirst,
    WithDependences,
    /// Those that others are blocked behind, and those that no cut-off bounds.
    Unbounded,
    Awaited,
    None,
}

impl Children {
    #[inline]
    fn include(self, child: &Task) -> bool {
        let node = child.node.as_deref();
        match self {
            Self::All | Self::AwaitedFirst => true,
            Self::WithDependences => node.is_some(),
            Self::Unbounded => {
                child.event != 0 || child.is_piece || node.is_some_and(|node| node.has_successors())
            }
            Self::Awaited => node.is_some_and(|node| node.is_awaited.load(Relaxed)),
            Self::None => false,
        }
    }
}

/// These are for the current task, which has no private children.
impl Reach {
    #[inline]
    fn own(
        thread: &Thread,
        group: *const Taskgroup,
        children: Children,
        follows_waits: bool,
    ) -> Self {
        Self::Own {
            family: thread.frame().family.get(),
            group,
            children,
            follows_waits,
        }
    }

    #[inline]
    pub fn children(thread: &Thread, children: Children) -> Self {
        Self::own(thread, ptr::null(), children, false)
    }

    #[inline]
    pub fn of_taskwait(thread: &Thread) -> Self {
        Self::own(thread, ptr::null(), Children::All, !is_classic(thread))
    }

    #[inline]
    pub fn of_group(thread: &Thread, group: &Taskgroup) -> Self {
        match (is_classic(thread), group.follows_earlier_children()) {
            (true, _) => Self::own(thread, group, Children::All, false),
            // libgomp runs any child while those of the group are blocked.
            (false, true) => Self::own(thread, group, Children::AwaitedFirst, true),
            (false, false) => Self::own(thread, group, Children::None, true),
        }
    }

    /// For the creator of an undeferred task that has yet to be fulfilled.
    pub fn of_event(thread: &Thread) -> Self {
        Self::children(
            thread,
            if is_classic(thread) {
                Children::All
            } else {
                Children::None
            },
        )
    }
}

impl Reach {
    #[inline]
    pub fn admits(&self, task: &Task) -> bool {
        let Self::Own {
            family,
            group,
            children,
            follows_waits,
            ..
        } = *self
        else {
            return true;
        };
        let is_awaited =
            |task: &Task| task.group == group || task.parent == family && children == Children::All;
        task.parent == family && children.include(task)
            || task.group == group
            || follows_waits && task.and_held_up().skip(1).any(is_awaited)
    }

    #[inline]
    pub fn prefers(&self, task: &Task) -> bool {
        (self.preferences().next().unwrap_or(*self)).admits(task)
    }

    /// The narrower reaches that a search tries first.
    #[inline]
    pub fn preferences(&self) -> impl Iterator<Item = Self> {
        let has_any = matches!(
            self,
            Self::Own {
                children: Children::AwaitedFirst,
                ..
            }
        );
        let kinds = has_any.then_some([Children::Awaited, Children::WithDependences]);
        kinds.into_iter().flatten().map(|kind| {
            let mut narrower = *self;
            if let Self::Own { children, .. } = &mut narrower {
                *children = kind;
            }
            narrower
        })
    }

    /// The waits that the waiter is in, as in [`Task::waits`].
    pub fn waits(&self) -> [Option<&Wait>; 2] {
        let Self::Own {
            family,
            group,
            children,
            ..
        } = *self
        else {
            return [None; 2];
        };
        // SAFETY: both belong to the waiter, which this does not outlast.
        let (family, group) = unsafe { (family.as_ref(), group.as_ref()) };
        let family = family.filter(|_| children != Children::None);
        [
            family.map(|family| &family.wait),
            group.map(|group| &group.wait),
        ]
    }
}

#[inline]
fn is_classic(thread: &Thread) -> bool {
    thread.context().team().scheduler == Scheduler::Global
}
