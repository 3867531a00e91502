//! The tasks and regions that the tool has been told of.

use super::dependences::Table;
use super::work::OpenWork;
use crate::settings::Placement;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

/// `ompt_data_t`, which is the tool's to change.
#[derive(Default)]
#[repr(transparent)]
pub struct Data(pub AtomicU64);

/// `ompt_dependence_t`
#[repr(C)]
pub struct Dependence {
    pub variable: u64,
    pub kind: u32,
}

/// `ompt_task_flag_t`
pub mod flag {
    pub const INITIAL: u32 = 1;
    pub const IMPLICIT: u32 = 1 << 1;
    pub const EXPLICIT: u32 = 1 << 2;
    pub const TARGET: u32 = 1 << 3;
    pub const TASKWAIT: u32 = 1 << 4;
    pub const UNDEFERRED: u32 = 1 << 27;
    pub const UNTIED: u32 = 1 << 28;
    pub const FINAL: u32 = 1 << 29;
    pub const MERGEABLE: u32 = 1 << 30;
}

/// `ompt_frame_flag_t`
pub mod frame {
    pub const APPLICATION: u32 = 0x01;
    pub const FRAME_POINTER: u32 = 0x20;
    pub const STACK_ADDRESS: u32 = 0x30;
}

/// `ompt_state_t`
pub mod state {
    pub const WORK_SERIAL: u32 = 0x000;
    pub const WORK_PARALLEL: u32 = 0x001;
    pub const WORK_REDUCTION: u32 = 0x002;
    pub const WAIT_BARRIER_IMPLICIT_PARALLEL: u32 = 0x011;
    pub const WAIT_BARRIER_IMPLICIT_WORKSHARE: u32 = 0x012;
    pub const WAIT_BARRIER_EXPLICIT: u32 = 0x014;
    pub const WAIT_BARRIER_IMPLEMENTATION: u32 = 0x015;
    pub const WAIT_BARRIER_TEAMS: u32 = 0x016;
    pub const WAIT_TASKWAIT: u32 = 0x020;
    pub const WAIT_TASKGROUP: u32 = 0x021;
    pub const WAIT_LOCK: u32 = 0x041;
    pub const WAIT_CRITICAL: u32 = 0x042;
    pub const WAIT_ATOMIC: u32 = 0x043;
    pub const WAIT_ORDERED: u32 = 0x044;
    pub const WAIT_TARGET: u32 = 0x080;
    pub const WAIT_TARGET_MAP: u32 = 0x081;
    pub const WAIT_TARGET_UPDATE: u32 = 0x082;
    pub const IDLE: u32 = 0x100;
    pub const OVERHEAD: u32 = 0x101;
    pub const UNDEFINED: u32 = 0x102;
}

/// `ompt_frame_t`. Threads of a region read that of the task which opened it.
#[derive(Default)]
#[repr(C)]
pub struct Frame {
    exit: AtomicUsize,
    enter: AtomicUsize,
    exit_flags: AtomicU32,
    enter_flags: AtomicU32,
}

impl Frame {
    pub fn set_exit(&self, address: usize, flags: u32) {
        self.exit_flags.store(flags, Relaxed);
        self.exit.store(address, Relaxed);
    }

    pub fn set_enter(&self, address: usize, flags: u32) {
        self.enter_flags.store(flags, Relaxed);
        self.enter.store(address, Relaxed);
    }

    /// The frame from which the runtime has called the body, or 0.
    pub fn runtimes_exit(&self) -> usize {
        match self.exit_flags.load(Relaxed) & frame::APPLICATION {
            0 => self.exit.load(Relaxed),
            _ => 0,
        }
    }
}

#[derive(Default)]
pub struct Region {
    pub data: Data,
    /// `ompt_parallel_flag_t`. It is 0 for the implicit region around an initial task.
    pub flags: u32,
    pub size: u32,
    pub caller: usize,
    pub encountering: Option<Arc<Task>>,
    /// How its other threads find it.
    pub key: Option<usize>,
}

/// A wait that the tool has been told of.
#[derive(Clone, Copy)]
pub struct Wait {
    /// `ompt_sync_region_t`
    pub kind: u32,
    pub caller: usize,
}

/// Its cells belong to its creator, and then to the thread that runs it. The tool may ask other
/// threads for the rest, and for `host` and `thread_num`, which are set before it can.
#[derive(Default)]
pub struct Task {
    pub data: Data,
    pub frame: Frame,
    /// It is 0 for one that only stands for the runtime's own work, of which the tool is not told.
    pub flags: u32,
    pub region: Arc<Region>,
    /// The task that its thread suspended for it.
    pub host: OnceCell<Arc<Task>>,
    pub thread_num: Cell<u32>,
    /// For an initial task, the number of its team, or 1 if it is in no league.
    pub index: u32,
    pub placement: Cell<Option<Placement>>,
    pub memory: Range<usize>,
    /// The iterations of a taskloop's piece.
    pub chunk: Option<Range<u64>>,
    /// What LLVM's offloading library keeps for a target task.
    pub target_data: Data,
    /// Set unless it is at work.
    pub state: Cell<Option<u32>>,
    pub wait_id: Cell<usize>,
    pub wait: Cell<Option<Wait>>,
    /// What stands for its wait for dependences.
    pub dependence_wait: Cell<Option<Arc<Task>>>,
    pub is_yielding: Cell<bool>,
    pub is_cancelled: Cell<bool>,
    /// The `masked` constructs that it is in.
    pub masked_depth: Cell<u32>,
    pub work: RefCell<Vec<OpenWork>>,
    /// Of its children.
    pub dependences: Cell<Option<Box<Table>>>,
    /// How many of its body and any event have yet to end. It is held over a callback that another
    /// thread's could overtake.
    pub parts_left: Mutex<u8>,
}

// SAFETY: the type's invariant.
unsafe impl Send for Task {}
// SAFETY: as above.
unsafe impl Sync for Task {}

impl Task {
    pub fn is_hidden(&self) -> bool {
        self.flags == 0
    }

    pub fn is_explicit(&self) -> bool {
        self.flags & flag::EXPLICIT != 0
    }

    /// Itself and its ancestors: the tasks that its thread has suspended, and then the one that
    /// opened their region.
    pub fn and_ancestors(&self) -> impl Iterator<Item = &Self> {
        let all = std::iter::successors(Some(self), |task| {
            let encountering = task.region.encountering.as_ref();
            let encountering = encountering.filter(|_| !task.is_explicit() && !task.is_hidden());
            encountering.or(task.host.get()).map(Arc::as_ref)
        });
        all.filter(|task| !task.is_hidden())
    }
}
