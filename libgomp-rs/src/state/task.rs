//! The records of deferred tasks.
//!
//! A [`Task`] is written once by its creator. It then belongs to whoever holds its [`Ready`]
//! handle: a dependence node, a queue, and at last the thread that runs it. A detached task passes
//! on to its event. Whoever completes it frees it.
//!
//! A task holds a unit of its parent's [`Family`]. Through that, the family, the task's group and
//! the team all stay alive until the task is complete.

use super::dependences::Table;
use super::environment::Environment;
use super::lineage::Lineage;
use super::taskgroup::Taskgroup;
use super::waiting::Wait;
use crate::settings::Controls;
use crate::sync::join::Join;
use crate::sync::node::Node;
use crate::sync::parker::Parker;
use crate::sync::queue::Timed;
use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::num::NonZeroU32;
use std::ptr::NonNull;
use std::sync::Arc;

/// The outlined function of a task or region.
pub type Body = unsafe extern "C" fn(data: *mut c_void);

/// What waits for a dependence node to become ready.
pub enum Waiter {
    Task(NonNull<Task>),
    Thread(&'static Parker),
}

// SAFETY: the task is touched only by the one thread that finds its node ready.
unsafe impl Send for Waiter {}
// SAFETY: as above.
unsafe impl Sync for Waiter {}

/// What the deferred children of one task share. The parent makes it at the first of them. If the
/// parent ends first, the last child frees it.
#[repr(C)]
pub struct Family {
    pub lineage: Lineage,
    /// The group that the parent was created in.
    pub group: *const Taskgroup,
    pub wait: Wait,
    pub unfinished: Join,
    /// The rest belongs to the parent's frame. This is the environment that it had at first.
    pub environment: *const Environment,
    pub table: RefCell<Option<Box<Table<Waiter>>>>,
    pub deferred: Cell<u32>,
    /// The throttle has given up waiting, and allows this many unfinished children.
    pub unthrottled: Cell<u64>,
    /// It counts among its team's `large_families`.
    pub is_large: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// Its body runs even after cancellation, since it has objects to destroy.
    Constructed,
    /// Its data is a range of a taskloop's pieces, which it splits when it runs.
    Pieces,
}

/// What a trace knows of a deferred task.
#[derive(Clone, Copy, Default)]
pub struct Creation {
    pub site: usize,
    /// Both are 0 if the creation was folded.
    pub id: u64,
    pub parent: u64,
    pub depth: u32,
}

/// The task's data follows this, at `data_offset`.
#[repr(C)]
pub struct Task {
    pub parent: *const Family,
    pub group: *const Taskgroup,
    pub body: Body,
    pub node: Option<Arc<Node<Waiter>>>,
    pub controls: Controls,
    /// The event of a detached task, as the program knows it, or 0.
    pub event: usize,
    pub site: usize,
    /// Its id in the trace and its parent's, or 0 if its creation was folded.
    pub trace_ids: [u64; 2],
    pub bytes: usize,
    pub priority: u32,
    /// For the trace.
    pub depth: u32,
    pub data_offset: u32,
    /// See [`queue_time`]. Only a task that has been made by another task has it.
    pub queued_at: Option<NonZeroU32>,
    pub alignment_log2: u8,
    pub shape: Shape,
    pub is_final: bool,
    /// It counts among its team's `queued_pieces` until it starts.
    pub is_piece: bool,
    /// How often a `taskyield` has left it in its queue.
    pub passed_over: u8,
    /// Whether it also holds a unit of `group`.
    pub counted_in_group: bool,
}

impl Task {
    #[inline]
    pub fn creation(&self) -> Creation {
        let ([id, parent], depth) = (self.trace_ids, self.depth);
        Creation {
            site: self.site,
            id,
            parent,
            depth,
        }
    }

    #[inline]
    pub fn parent(&self) -> &Family {
        // SAFETY: the task holds a unit of the family.
        unsafe { &*self.parent }
    }

    #[inline]
    pub fn group(&self) -> &Taskgroup {
        // SAFETY: a group outlives its tasks.
        unsafe { &*self.group }
    }

    #[inline]
    pub fn layout(&self) -> Layout {
        // SAFETY: both values were taken from the layout that the task was allocated with.
        unsafe { Layout::from_size_align_unchecked(self.bytes, 1 << self.alignment_log2) }
    }
}

/// The sole right to queue, run or complete a task.
pub struct Ready(NonNull<Task>);

// SAFETY: the handle is the task's only user, and OpenMP lets any thread of the team run it.
unsafe impl Send for Ready {}

impl Ready {
    /// # Safety
    /// `task` is whole, and no other handle to it exists.
    #[inline]
    pub unsafe fn new(task: NonNull<Task>) -> Self {
        Self(task)
    }

    #[inline]
    pub fn into_raw(self) -> NonNull<Task> {
        self.0
    }

    #[inline]
    pub fn data(&self) -> *mut c_void {
        // SAFETY: the data lies in the task's block.
        unsafe { self.0.byte_add(self.data_offset as usize) }
            .as_ptr()
            .cast()
    }
}

impl Timed for Ready {
    #[inline]
    fn queued_at(&self) -> Option<NonZeroU32> {
        self.queued_at
    }
}

/// Now, in steps of some tens of nanoseconds. It wraps after a minute or so.
#[inline]
pub fn queue_time() -> NonZeroU32 {
    NonZeroU32::MIN | (instr::clock::now() >> 5) as u32
}

impl std::ops::Deref for Ready {
    type Target = Task;

    #[inline]
    fn deref(&self) -> &Task {
        // SAFETY: the contract of `new`.
        unsafe { self.0.as_ref() }
    }
}

impl std::ops::DerefMut for Ready {
    #[inline]
    fn deref_mut(&mut self) -> &mut Task {
        // SAFETY: the contract of `new`.
        unsafe { self.0.as_mut() }
    }
}
