//! One streaming pass that turns a trace's records into finished events.

pub mod dependences;
pub mod devices;
mod pair;
mod state;
mod walk;

pub use state::{Activity, Frame, NO_TEAM, Scope, State};
pub use walk::{Observer, interval_kind, walk};

use crate::input::Input;
use crate::report::SiteId;
use crate::sites::Sites;
use instr::event::InPlace;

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

    /// The term of the books that its exclusive time goes to, if it nests.
    #[inline]
    pub fn activity(self) -> Option<Activity> {
        Some(match self {
            Self::ImplicitTask | Self::Loop | Self::LoopChunk => Activity::Work,
            Self::TaskExecution | Self::TaskImmediate | Self::TaskInTaskwait => Activity::Work,
            Self::Parallel | Self::TaskEnqueue | Self::RingFull => Activity::Runtime,
            Self::Barrier | Self::Taskwait => Activity::Runtime,
            Self::TargetWait | Self::Kernel => Activity::Work,
            Self::CopyToDevice | Self::CopyFromDevice | Self::CopyOnDevice => Activity::Runtime,
            Self::DeviceAllocate | Self::Launch => Activity::Runtime,
            Self::QueueAccess => Activity::GlobalQueue,
            Self::BarrierWait => Activity::Barrier,
            Self::InsufficientTasks => Activity::InsufficientTasks,
            Self::TaskwaitPending => Activity::TaskwaitPending,
            Self::LockWait => Activity::Locks,
            Self::Mpi => Activity::Mpi,
            Self::LockHold | Self::User => return None,
        })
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

/// Calls `visit` with each event as it ends, so that inner events come before outer ones.
pub fn try_for_each_event<E>(
    input: &mut Input,
    visit: impl FnMut(&Sites, &Event) -> Result<(), E>,
) -> Result<(), E> {
    struct Visitor<F, E>(F, Result<(), E>);
    impl<E, F: FnMut(&Sites, &Event) -> Result<(), E>> Observer for Visitor<F, E> {
        fn event(&mut self, state: &State, event: &Event) {
            if self.1.is_ok() {
                self.1 = (self.0)(state.sites, event);
            }
        }

        fn is_done(&self) -> bool {
            self.1.is_err()
        }
    }
    let mut visitor = Visitor(visit, Ok(()));
    walk(input, &mut visitor);
    visitor.1
}
