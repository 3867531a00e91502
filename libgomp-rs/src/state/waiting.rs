//! Who waits for a task, directly or through the waits of its ancestors.
//!
//! A wait may run any task that it cannot end without. Such a task cannot want a lock that the
//! waiter holds, or the program would hang on every runtime.

use super::task::Task;
use crate::sync::primitive::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A waiter further away than this merely cannot help.
const MOST_LINKS: usize = 32;

/// A task's wait for its children, or for one of its taskgroups.
///
/// Once it has begun, it ends only after every task that it covers. So from an unfinished task,
/// each link to a wait that has begun, and on to that wait's `holds_up`, stays valid.
pub struct Wait {
    holds_up: *const Task,
    pub thread_num: u32,
    has_begun: AtomicBool,
}

impl Wait {
    /// `holds_up` is the waiter's [`awaited`](super::environment::Environment::awaited).
    #[inline]
    pub fn new(thread_num: u32, holds_up: *const Task) -> Self {
        Self {
            holds_up,
            thread_num,
            has_begun: AtomicBool::new(false),
        }
    }

    #[inline]
    pub fn begin(&self) {
        self.has_begun.store(true, Relaxed);
    }

    #[inline]
    pub fn has_begun(&self) -> bool {
        self.has_begun.load(Relaxed)
    }
}

impl Task {
    /// The waits that will cover the task if they begin: its parent's, and its group's.
    #[inline]
    pub fn waits(&self) -> [&Wait; 2] {
        [&self.parent().wait, &self.group().wait]
    }

    /// This unfinished task, and then the running ones that cannot go on before it is complete.
    #[inline]
    pub fn and_held_up(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |task| {
            let wait = task.waits().into_iter().find(|wait| wait.has_begun())?;
            // SAFETY: the invariant of `Wait`.
            unsafe { wait.holds_up.as_ref() }
        })
        .take(MOST_LINKS)
    }
}
