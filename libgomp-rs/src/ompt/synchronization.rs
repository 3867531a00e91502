//! Barriers, waits for tasks, and reductions.

use super::records::{Task, Wait, state};
use super::regions::LEAGUE;
use super::{BEGIN, END, Observer};
use crate::state::dependences::Dependences;
use crate::tool::{Awaited, BarrierKind};

// `ompt_sync_region_t`
const BARRIER_EXPLICIT: u32 = 3;
const BARRIER_IMPLEMENTATION: u32 = 4;
const TASKWAIT: u32 = 5;
const TASKGROUP: u32 = 6;
const REDUCTION: u32 = 7;
const BARRIER_IMPLICIT_WORKSHARE: u32 = 8;
const BARRIER_IMPLICIT_PARALLEL: u32 = 9;

impl Task {
    /// A taskgroup has been a region since its start.
    fn begin_wait(&self, kind: u32, state: u32, caller: usize) {
        let region = Some(&self.region.data);
        if kind != TASKGROUP {
            dispatch!(sync_region(kind, BEGIN, region, &self.data, caller));
        }
        self.wait.set(Some(Wait { kind, caller }));
        self.state.set(Some(state));
        dispatch!(sync_region_wait(kind, BEGIN, region, &self.data, caller));
    }
}

impl Observer {
    pub(super) fn begin_barrier(&self) {
        self.end_unended_work();
        // GCC makes one call for the directive, and for the end of a static loop or a `single`.
        let (kind, state) = match self.described_barrier.take() {
            Some(BarrierKind::Explicit) => (BARRIER_EXPLICIT, state::WAIT_BARRIER_EXPLICIT),
            Some(BarrierKind::Workshare) => (
                BARRIER_IMPLICIT_WORKSHARE,
                state::WAIT_BARRIER_IMPLICIT_WORKSHARE,
            ),
            None => (BARRIER_IMPLEMENTATION, state::WAIT_BARRIER_IMPLEMENTATION),
        };
        let caller = self.enter_runtime().return_address;
        self.task()
            .inspect(|task| task.begin_wait(kind, state, caller));
    }

    pub(super) fn begin_join(&self) {
        self.end_all_work();
        let Some(task) = self.task() else { return };
        task.frame.set_exit(0, 0);
        if task.region.flags & LEAGUE != 0 {
            return task.state.set(Some(state::WAIT_BARRIER_TEAMS));
        }
        let caller = (task.thread_num.get() == 0).then_some(task.region.caller);
        let state = state::WAIT_BARRIER_IMPLICIT_PARALLEL;
        task.begin_wait(BARRIER_IMPLICIT_PARALLEL, state, caller.unwrap_or(0));
    }

    pub(super) fn begin_taskgroup(&self) {
        if let Some(task) = self.task() {
            let region = Some(&task.region.data);
            dispatch!(sync_region(
                TASKGROUP,
                BEGIN,
                region,
                &task.data,
                self.caller()
            ));
        }
    }

    pub(super) fn begin_task_wait(&self, awaited: Awaited, dependences: Option<&Dependences>) {
        let Some(task) = self.task() else { return };
        let caller = self.enter_runtime().return_address;
        match awaited {
            Awaited::Children => task.begin_wait(TASKWAIT, state::WAIT_TASKWAIT, caller),
            Awaited::Taskgroup => task.begin_wait(TASKGROUP, state::WAIT_TASKGROUP, caller),
            Awaited::Dependences => {
                self.begin_dependence_wait(task, dependences);
                task.state.set(Some(state::WAIT_TASKWAIT));
            }
            Awaited::Event | Awaited::Yield | Awaited::Throttle => {
                task.is_yielding.set(awaited == Awaited::Yield);
                task.state.set(Some(state::OVERHEAD));
            }
        }
    }

    /// Ends a barrier too.
    pub(super) fn end_wait(&self) {
        let Some(task) = self.task() else { return };
        self.end_dependence_wait(task);
        if let Some(Wait { kind, caller }) = task.wait.take() {
            // The region may have ended, on another thread.
            let region = Some(&task.region.data).filter(|_| kind != BARRIER_IMPLICIT_PARALLEL);
            dispatch!(sync_region_wait(kind, END, region, &task.data, caller));
            dispatch!(sync_region(kind, END, region, &task.data, caller));
        }
        task.state.set(None);
        task.is_yielding.set(false);
        self.leave_runtime();
    }

    pub(super) fn tell_reduction(&self, endpoint: u32) {
        let Some(task) = self.task() else { return };
        let afterwards = (task.wait.get()).map(|_| state::WAIT_BARRIER_IMPLEMENTATION);
        (task.state).set(
            (endpoint == BEGIN)
                .then_some(state::WORK_REDUCTION)
                .or(afterwards),
        );
        let region = &task.region.data;
        dispatch!(reduction(
            REDUCTION,
            endpoint,
            region,
            &task.data,
            self.caller()
        ));
    }

    pub(super) fn begin_masked(&self) {
        if let Some(task) = self.task() {
            task.masked_depth.update(|depth| depth + 1);
            self.tell_masked(BEGIN);
        }
    }

    pub(super) fn end_masked(&self) {
        let Some(task) = self.task() else { return };
        if task.masked_depth.get() == 0 {
            self.begin_masked();
        }
        task.masked_depth.update(|depth| depth - 1);
        self.tell_masked(END);
    }

    fn tell_masked(&self, endpoint: u32) {
        if let Some(task) = self.task() {
            dispatch!(masked(
                endpoint,
                &task.region.data,
                &task.data,
                self.caller()
            ));
        }
    }
}
