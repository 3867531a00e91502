//! What a trace needs to know of each task on a thread's stack.

use instr::event::{Awaited, InPlace, Kind};
use std::cell::{Cell, RefCell};

/// Padding between the fields would be copied with them, by loads that stall.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Running {
    pub site: usize,
    /// 0 while the task is folded.
    pub id: u64,
    /// The enclosing event's folded tasks, set aside while this task has an event.
    pub outer_folded: [u64; 2],
    /// Where its latest wait was called from.
    pub wait_caller: usize,
    pub children_depth: u32,
    /// Taskgroups that it has opened, and in which nothing has been recorded yet.
    pub folded_groups: u32,
    pub kind: Kind,
    /// An [`InPlace`], or [`FOLDED_DEFERRED`](instr::event::FOLDED_DEFERRED).
    pub why: u8,
    /// Whether a child has been recorded since its last taskwait.
    pub has_children: bool,
    pub in_loop: bool,
    pub in_chunk: bool,
    pub awaited: Awaited,
    pub wait: Wait,
    pub _padding: u8,
}

/// A wait gets an event only if it orders a recorded task, or has to go to the queues.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// There is none, or it has no event so far.
    Folded,
    /// It gets one as soon as it runs a child.
    Due,
    Open,
}

impl Default for Running {
    #[inline]
    fn default() -> Self {
        Self {
            site: 0,
            id: 0,
            children_depth: 0,
            folded_groups: 0,
            kind: Kind::TaskImmediate,
            why: InPlace::CutOff as u8,
            has_children: false,
            in_loop: false,
            in_chunk: false,
            outer_folded: [0; 2],
            wait_caller: 0,
            awaited: Awaited::Children,
            wait: Wait::Folded,
            _padding: 0,
        }
    }
}

/// It lies off the thread's stack, so that a recorded recursion needs no more of that. `top` points
/// into `tasks`, and `last` at its last element.
pub struct RunningTasks {
    top: Cell<*mut Running>,
    last: Cell<*mut Running>,
    tasks: RefCell<Vec<Running>>,
}

impl RunningTasks {
    pub fn new() -> Self {
        let mut tasks = vec![Running::default()];
        let only = tasks.as_mut_ptr();
        Self {
            top: Cell::new(only),
            last: Cell::new(only),
            tasks: RefCell::new(tasks),
        }
    }

    /// The innermost.
    #[inline(always)]
    pub fn get(&self) -> Running {
        // SAFETY: the type's invariant.
        unsafe { *self.top.get() }
    }

    /// # Safety
    /// `change` does not use this stack.
    #[inline(always)]
    pub unsafe fn change(&self, change: impl FnOnce(&mut Running)) {
        // SAFETY: the type's invariant, and the caller's contract.
        change(unsafe { &mut *self.top.get() });
    }

    #[inline(always)]
    pub fn push(&self, task: Running) {
        if self.top == self.last {
            self.grow();
        }
        self.top.set(self.top.get().wrapping_add(1));
        // SAFETY: the type's invariant.
        unsafe { *self.top.get() = task };
    }

    /// Each call has had its [`RunningTasks::push`].
    #[inline(always)]
    pub fn pop(&self) {
        debug_assert!(self.depth() != 0);
        self.top.set(self.top.get().wrapping_sub(1));
    }

    pub fn depth(&self) -> usize {
        (self.top.get().addr() - self.tasks.borrow().as_ptr().addr()) / size_of::<Running>()
    }

    #[cold]
    #[inline(never)]
    fn grow(&self) {
        let depth = self.depth();
        let mut tasks = self.tasks.borrow_mut();
        tasks.resize(2 * (depth + 1), Running::default());
        let all = tasks.as_mut_ptr_range();
        self.top.set(all.start.wrapping_add(depth));
        self.last.set(all.end.wrapping_sub(1));
    }
}
