//! The terms of the time breakdown, and which kind of event goes to which.

use crate::event::Kind;

/// What a thread's time counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Work,
    Runtime,
    GlobalQueue,
    Barrier,
    InsufficientTasks,
    TaskwaitPending,
    Locks,
    Mpi,
}

impl Activity {
    pub const COUNT: usize = 8;

    /// That of an event's exclusive time. `None` for a kind that is only ever an instant.
    #[inline(always)]
    pub fn of(kind: Kind) -> Option<Self> {
        use Kind::*;
        Some(match kind {
            ImplicitTask | Loop | LoopChunk | Target | Kernel => Self::Work,
            TaskExecution | TaskImmediate | TaskInTaskwait => Self::Work,
            Parallel | TaskEnqueue | Barrier | Taskwait | RingFull => Self::Runtime,
            DeviceAllocate | CopyToDevice | CopyFromDevice | CopyOnDevice | Launch => Self::Runtime,
            QueueAccess => Self::GlobalQueue,
            BarrierIdle => Self::Barrier,
            TaskwaitPending => Self::TaskwaitPending,
            LockWait => Self::Locks,
            Mpi => Self::Mpi,
            _ => return None,
        })
    }

    /// Whether it is the runtime's own doing, and so neither work nor a wait.
    #[inline(always)]
    pub fn is_overhead(self) -> bool {
        matches!(self, Self::Runtime | Self::GlobalQueue)
    }
}
