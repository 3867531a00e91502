//! OMPT as a subscriber: which callbacks each event makes.

use super::dependences::{SINK, SOURCE};
use super::records::frame;
use super::tasks::{QUEUED, cancel};
use super::{BEGIN, END, Observer};
use crate::state::context::Context;
use crate::state::dependences::Dependences;
use crate::state::plan::Plan;
use crate::state::region::RegionToolData;
use crate::state::task::ToolData;
use crate::tool::{
    Awaited, BarrierKind, Cancellable, InPlace, LockKind, RegionDescription, TaskDescription, Tool,
    Work, address_of,
};
use std::ops::Range;

impl Observer {
    fn tell_iteration(&self, iteration: &[u64], kind: u32) {
        let items = iteration.iter().map(|&number| (number, kind));
        self.task().inspect(|task| task.tell_items(items));
    }
}

// SAFETY: a callback may call the runtime, but a thread that has this tool has no private tasks.
unsafe impl Tool for Observer {
    fn thread_begin(&self) {
        self.begin_thread();
    }

    fn thread_end(&self) {
        self.end_thread();
    }

    fn parallel_begin(&self, _: &mut RegionToolData, _: usize, _: u32, it: &RegionDescription) {
        self.begin_region(it.team.size(), it);
    }

    fn parallel_end(&self) {
        self.close();
    }

    fn implicit_task_begin(&self, _: RegionToolData, _: usize, context: &Context) {
        self.begin_implicit(context);
    }

    fn implicit_task_end(&self) {
        self.end_implicit();
    }

    fn league_begin(&self, teams: u32) {
        self.begin_league(teams);
    }

    fn league_end(&self) {
        self.close();
    }

    fn initial_task_begin(&self, context: &Context) {
        self.begin_initial_task(context);
    }

    fn initial_task_end(&self) {
        self.end_initial_task();
    }

    fn body_begin(&self, address: usize) {
        (self.task()).inspect(|task| task.frame.set_exit(address, frame::FRAME_POINTER));
    }

    fn barrier_describe(&self, kind: BarrierKind) {
        self.described_barrier.set(Some(kind));
    }

    fn barrier_begin(&self, _: usize) {
        self.begin_barrier();
    }

    fn serial_barrier_begin(&self) {
        self.begin_barrier();
    }

    fn join_begin(&self) {
        self.begin_join();
    }

    fn barrier_end(&self) {
        self.end_wait();
    }

    fn serial_barrier_end(&self) {
        self.end_wait();
    }

    fn reduction_begin(&self, _: bool) {
        self.tell_reduction(BEGIN);
    }

    fn reduction_end(&self, _: bool) {
        self.tell_reduction(END);
    }

    fn task_describe(&self, task: &TaskDescription) {
        self.described.set(Some(task.clone()));
    }

    fn task_describe_piece(&self, iterations: &Range<u64>) {
        self.described_chunk.set(Some(iterations.clone()));
    }

    fn task_create_begin(&self, task: &mut ToolData, dependences: Option<&Dependences>) {
        QUEUED.put(address_of(task), self.create(false, dependences).0);
    }

    fn task_create_end(&self) {
        self.leave_runtime();
    }

    fn task_begin_undeferred(&self, _: usize, _: InPlace, dependences: Option<&Dependences>) {
        let (task, call) = self.create(true, dependences);
        task.exit_at(call);
        self.begin_task(task);
    }

    fn task_begin_queued(&self, task: &ToolData) {
        self.begin_task(QUEUED.take(address_of(task)).unwrap_or_default());
    }

    fn task_pass_outside_team(&self, task: &ToolData) {
        self.task_begin_queued(task);
        self.end_task();
    }

    fn task_discard(&self, construct: Cancellable) {
        self.tell_cancellation(construct, cancel::DISCARDED_TASK);
    }

    fn task_end(&self) {
        self.end_task();
    }

    fn task_abandon(&self) {
        self.end_task();
    }

    fn event_fulfill(&self, event: usize) {
        self.fulfill(event);
    }

    fn taskgroup_begin(&self) {
        self.begin_taskgroup();
    }

    fn wait_begin(&self, awaited: Awaited, _: usize, dependences: Option<&Dependences>) {
        self.begin_task_wait(awaited, dependences);
    }

    fn wait_end(&self) {
        self.end_wait();
    }

    fn cancel(&self, construct: Cancellable) {
        self.tell_cancellation(construct, cancel::ACTIVATED);
    }

    fn cancel_detect(&self, construct: Cancellable) {
        self.tell_cancellation(construct, cancel::DETECTED);
    }

    fn lock_create(&self, lock: usize, kind: LockKind, hint: u32) {
        self.create_lock(lock, kind, hint);
    }

    fn lock_destroy(&self, lock: usize, kind: LockKind) {
        self.destroy_lock(lock, kind);
    }

    fn lock_test(&self, lock: usize, kind: LockKind, succeeds: bool) {
        self.test_lock(lock, kind, succeeds);
    }

    fn lock_wait_begin(&self, _: usize, lock: usize, kind: LockKind) {
        self.begin_lock_wait(lock, kind);
    }

    fn lock_wait_end(&self) {
        self.end_lock_wait();
    }

    fn lock_acquired(&self, _: usize, lock: usize, kind: LockKind, has_waited: bool) {
        self.acquire_lock(lock, kind, has_waited);
    }

    fn lock_released(&self, lock: usize) {
        self.release_lock(lock);
    }

    fn lock_nest(&self, lock: usize, is_test: bool) {
        self.nest_lock(lock, is_test);
    }

    fn lock_unnest(&self, lock: usize) {
        self.unnest_lock(lock);
    }

    fn ordered_request(&self, construct: usize) {
        self.request_lock(construct, LockKind::Ordered, false);
    }

    fn ordered_begin(&self, construct: usize) {
        self.acquire_lock(construct, LockKind::Ordered, true);
    }

    fn ordered_end(&self, construct: usize) {
        self.release_lock(construct);
    }

    fn doacross_wait_end(&self, _: usize, iteration: &[u64]) {
        self.tell_iteration(iteration, SINK);
    }

    fn doacross_post(&self, _: usize, iteration: &[u64]) {
        self.tell_iteration(iteration, SOURCE);
    }

    fn flush(&self) {
        dispatch!(flush(&self.data, self.caller()));
    }

    fn work_begin(&self, work: Work) {
        self.begin_work(work);
    }

    fn work_end(&self) {
        self.end_work();
    }

    fn unended_work_end(&self) {
        self.end_unended_work();
    }

    fn masked_begin(&self) {
        self.begin_masked();
    }

    fn masked_end(&self) {
        self.end_masked();
    }

    fn static_loop_begin(&self, plan: &Plan, is_distribute: bool, first_chunk: &Range<u64>) {
        self.begin_static_loop(plan, is_distribute, first_chunk);
    }

    fn static_chunk_begin(&self, iterations: &Range<u64>) {
        self.begin_static_chunk(iterations);
    }

    fn chunk_request(&self, _: usize, plan: &Plan) {
        self.request_chunk(plan);
    }

    fn chunk_begin(&self, iterations: &Range<u64>) {
        self.begin_chunk(iterations);
    }

    fn loop_end(&self, _: u64) {
        self.end_loop();
    }
}
