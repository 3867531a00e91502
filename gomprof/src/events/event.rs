//! An event as users see it: in listings, exports and the timeline.

use crate::report::SiteId;
use instr::event::{InPlace, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum EventKind {
    Parallel,
    ImplicitTask,
    TaskEnqueue,
    TaskExecution,
    TaskImmediate,
    TaskInTaskwait,
    QueueAccess,
    Barrier,
    InsufficientTasks,
    BarrierWait,
    Taskwait,
    TaskwaitPending,
    LockWait,
    /// Does not nest, and takes nothing from the exclusive time of the events around it.
    LockHold,
    Loop,
    LoopChunk,
    /// As [`EventKind::LockHold`].
    User,
    RingFull,
    Mpi,
    TargetWait,
    /// This and the following occur only on a device's lanes, which are in no team.
    DeviceAllocate,
    CopyToDevice,
    CopyFromDevice,
    CopyOnDevice,
    Launch,
    Kernel,
}

impl EventKind {
    /// That of the event which a record begins or ends, if it can.
    #[inline(always)]
    pub fn of(kind: Kind) -> Option<Self> {
        Some(match kind {
            Kind::Parallel => Self::Parallel,
            Kind::ImplicitTask => Self::ImplicitTask,
            Kind::TaskEnqueue => Self::TaskEnqueue,
            Kind::TaskExecution => Self::TaskExecution,
            Kind::TaskImmediate => Self::TaskImmediate,
            Kind::TaskInTaskwait => Self::TaskInTaskwait,
            Kind::QueueAccess => Self::QueueAccess,
            Kind::Barrier => Self::Barrier,
            Kind::BarrierIdle => Self::BarrierWait,
            Kind::Taskwait => Self::Taskwait,
            Kind::TaskwaitPending => Self::TaskwaitPending,
            Kind::LockWait => Self::LockWait,
            Kind::Loop => Self::Loop,
            Kind::LoopChunk => Self::LoopChunk,
            Kind::RingFull => Self::RingFull,
            Kind::Mpi => Self::Mpi,
            Kind::Target => Self::TargetWait,
            Kind::DeviceAllocate => Self::DeviceAllocate,
            Kind::CopyToDevice => Self::CopyToDevice,
            Kind::CopyFromDevice => Self::CopyFromDevice,
            Kind::CopyOnDevice => Self::CopyOnDevice,
            Kind::Launch => Self::Launch,
            Kind::Kernel => Self::Kernel,
            _ => return None,
        })
    }

    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Parallel => "PARALLEL",
            Self::ImplicitTask => "IMPLICIT_TASK",
            Self::TaskEnqueue => "TASK_ENQUE",
            Self::TaskExecution => "TASK_EXECUTION",
            Self::TaskImmediate => "TASK_EXE_IMMI",
            Self::TaskInTaskwait => "TASK_EXE_TASKWAIT",
            Self::QueueAccess => "ACCESS_GQUEUE",
            Self::Barrier => "BARRIER",
            Self::InsufficientTasks => "INSUF_TASK",
            Self::BarrierWait => "BARRIER_WAIT",
            Self::Taskwait => "TASKWAIT",
            Self::TaskwaitPending => "TASKWAIT_PENDING",
            Self::LockWait => "LOCK_WAIT",
            Self::LockHold => "LOCK_HOLD",
            Self::Loop => "LOOP",
            Self::LoopChunk => "LOOP_CHUNK",
            Self::User => "USER",
            Self::RingFull => "RING_FULL",
            Self::Mpi => "MPI",
            Self::TargetWait => "TARGET_WAIT",
            Self::DeviceAllocate => "DEVICE_ALLOCATE",
            Self::CopyToDevice => "COPY_TO_DEVICE",
            Self::CopyFromDevice => "COPY_FROM_DEVICE",
            Self::CopyOnDevice => "COPY_ON_DEVICE",
            Self::Launch => "LAUNCH",
            Self::Kernel => "KERNEL",
        }
    }

    /// Whether it lies on its lane's stack, and so takes exclusive time from the events around it.
    #[inline]
    pub fn nests(self) -> bool {
        !matches!(self, Self::LockHold | Self::User)
    }

    /// Whether it is a device's, or a wait for one.
    #[inline]
    pub fn concerns_device(self) -> bool {
        (Self::TargetWait..=Self::Kernel).contains(&self)
    }

    /// Whether it is the execution of an explicit task.
    #[inline]
    pub fn runs_task(self) -> bool {
        matches!(
            self,
            Self::TaskExecution | Self::TaskImmediate | Self::TaskInTaskwait
        )
    }
}

/// An interval on one lane, with times in nanoseconds since the start of the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventKind,
    pub lane: usize,
    /// The task that it runs or creates, and otherwise the one that it lies in; 0 for none.
    pub task: u64,
    pub parent: u64,
    pub start: u64,
    pub end: u64,
    /// Elapsed time, less that of the events nested in it.
    pub exclusive: u64,
    /// Its own, or that of the event around it.
    pub site: SiteId,
    /// How many events enclose it on its lane.
    pub nesting: u32,
    /// The tasks with no event of their own that ran within its exclusive time.
    pub folded: u64,
    pub in_place: Option<InPlace>,
    /// For an MPI call: the rank at its other end or its root, if it has one, and its bytes.
    pub peer: Option<u32>,
    pub bytes: u64,
}

impl Event {
    pub fn elapsed(&self) -> u64 {
        self.end - self.start
    }
}
