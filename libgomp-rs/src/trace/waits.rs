//! Records the waits for tasks.

use super::Tracer;
use super::running::Wait;
use instr::event::{Awaited, Kind};

impl Tracer {
    #[inline(always)]
    pub(super) fn begin_wait(&self, awaited: Awaited, caller: usize) {
        self.change(|task| {
            (task.awaited, task.wait_caller) = (awaited, caller);
            task.wait = if task.has_children {
                Wait::Due
            } else {
                Wait::Folded
            };
        });
    }

    #[inline(never)]
    pub(super) fn open_wait(&self) {
        self.begin(Kind::Taskwait, self.wait_fields());
        self.change(|task| task.wait = Wait::Open);
    }

    fn wait_fields(&self) -> [u64; 3] {
        let task = self.running.get();
        [
            task.wait_caller as u64,
            task.awaited as u64,
            self.awaited_id.take(),
        ]
    }

    #[inline(always)]
    pub(super) fn end_wait(&self) {
        let task = self.running.get();
        if task.wait != Wait::Folded || task.awaited != Awaited::Children {
            self.end_ordering_wait();
        }
    }

    /// A wait that had nothing to wait for is an instant, if it orders anything that was recorded.
    #[inline(never)]
    fn end_ordering_wait(&self) {
        let task = self.running.get();
        if task.wait == Wait::Open {
            self.end(Kind::Taskwait, []);
        } else if task.awaited == Awaited::Taskgroup && task.folded_groups != 0 {
            self.change(|task| task.folded_groups -= 1);
        } else {
            self.instant(Kind::Taskwait, self.wait_fields());
        }
        self.change(|task| {
            task.has_children &= task.awaited != Awaited::Children;
            task.wait = Wait::Folded;
        });
    }

    /// The event of a queued task that starts now.
    pub(super) fn kind_of_queued_task(&self) -> Kind {
        let task = self.running.get();
        let is_awaited = !matches!(task.awaited, Awaited::Yield | Awaited::Throttle);
        match task.wait == Wait::Open && is_awaited {
            true => Kind::TaskInTaskwait,
            false => Kind::TaskExecution,
        }
    }

    pub(super) fn kind_of_idleness(&self) -> Kind {
        match self.running.get().wait {
            Wait::Open => Kind::TaskwaitPending,
            _ => Kind::BarrierIdle,
        }
    }
}
