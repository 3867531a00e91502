//! The recorder as a subscriber: which records each event makes.

use super::Tracer;
use super::running::Wait;
use crate::state::context::Context;
use crate::state::dependences::Dependences;
use crate::state::plan::Plan;
use crate::state::region::RegionToolData;
use crate::state::task::ToolData;
use crate::tool::{
    Awaited, BarrierKind, InPlace, LockKind, RegionDescription, SourcePosition, Tool, Work,
};
use host_process::private_heap::Scope;
use instr::clock;
use instr::event::Kind;
use std::ops::Range;

// SAFETY: the recorder lies below every layer that could touch a thread's stack.
unsafe impl Tool for Tracer {
    #[inline(never)]
    fn source_position(&self, address: usize, position: SourcePosition) {
        let key = (address, position.as_ptr());
        let is_new = !key.1.is_null() && !self.positions.borrow().contains(&key);
        if let Some(text) = is_new.then(|| position.text()).flatten() {
            let _scope = Scope::enter();
            self.positions.borrow_mut().insert(key);
            instr::recorder::note_position(address as u64, &text.to_string_lossy());
        }
    }

    fn team_size_chosen(&self, requested: u32, is_measured: bool) {
        self.next_team.set([requested.into(), is_measured.into()]);
    }

    fn parallel_begin(
        &self,
        region: &mut RegionToolData,
        site: usize,
        level: u32,
        description: &RegionDescription,
    ) {
        *region = self.begin_parallel(site, description.team.size(), level);
    }

    fn parallel_end(&self) {
        if let Some(lane) = self.lane() {
            lane.prepare_for_kill(lane.end(Kind::Parallel, []));
        }
    }

    fn implicit_task_begin(&self, region: RegionToolData, site: usize, context: &Context) {
        self.next_barrier.take();
        self.enter_implicit(site, region, [context.thread_num(), context.team_size()]);
    }

    fn implicit_task_end(&self) {
        self.leave_implicit();
        self.set_closing(false);
    }

    fn barrier_describe(&self, kind: BarrierKind) {
        self.next_barrier.borrow_mut().kind = Some(kind);
    }

    #[inline(never)]
    fn barrier_begin(&self, caller: usize) {
        let [kind, static_loop] = self.next_barrier.borrow_mut().pass();
        self.begin_after_work(Kind::Barrier, [caller as u64, 0, kind, static_loop]);
    }

    #[inline(never)]
    fn join_begin(&self) {
        let [_, static_loop] = self.next_barrier.take().pass();
        self.begin_after_work(Kind::Barrier, [0, 1, 0, static_loop]);
    }

    fn worker_join_arrive(&self) {
        // The process may end before this thread runs again.
        self.flush_counts();
        self.set_closing(true);
    }

    #[inline(never)]
    fn barrier_end(&self) {
        self.end(Kind::Barrier, []);
    }

    #[inline(always)]
    fn task_create_private(&self, task: &mut ToolData, site: usize) {
        self.create_private(task, site);
    }

    fn task_create_begin(&self, task: &mut ToolData, dependences: Option<&Dependences>) {
        self.begin_creation(task, dependences.map(|items| self.dependences(items)));
    }

    fn task_split_begin(&self, sibling: &mut ToolData) {
        sibling.id = self.next_id();
        self.begin_enqueue(sibling);
    }

    fn task_create_end(&self) {
        self.end(Kind::TaskEnqueue, []);
    }

    #[inline(always)]
    fn task_begin_undeferred(&self, site: usize, why: InPlace, dependences: Option<&Dependences>) {
        self.enter_in_place(site, why, dependences.map(|items| self.dependences(items)));
    }

    #[inline(always)]
    fn task_begin_private(&self, task: &ToolData) {
        self.enter_private(task);
    }

    fn task_begin_queued(&self, task: &ToolData) {
        self.enter_deferred(self.kind_of_queued_task(), task);
    }

    fn task_begin_piece(&self, range: &ToolData) {
        self.enter_folded(range);
    }

    #[inline(always)]
    fn task_end(&self) {
        self.leave();
    }

    fn taskgroup_begin(&self) {
        self.change(|task| task.folded_groups += 1);
    }

    #[inline(always)]
    fn wait_begin(&self, awaited: Awaited, caller: usize, dependences: Option<&Dependences>) {
        dependences.inspect(|items| self.awaited_id.set(self.dependences(items)));
        self.begin_wait(awaited, caller);
    }

    fn wait_block(&self) {
        if self.running.get().wait != Wait::Open {
            self.open_wait();
        }
    }

    #[inline(always)]
    fn wait_end(&self) {
        self.end_wait();
    }

    fn idle_begin(&self) {
        self.begin_idle(self.kind_of_idleness());
    }

    fn idle_end(&self, took_shared: bool) {
        let ticks = if took_shared {
            self.searched_at.get()
        } else {
            clock::now()
        };
        self.end_idle(self.kind_of_idleness(), ticks);
        if took_shared {
            self.queue_access(ticks);
        }
    }

    fn queue_search(&self) {
        self.searched_at.set(clock::now());
    }

    fn shared_queue_used(&self) {
        self.queue_access(self.searched_at.get());
    }

    fn lock_wait_begin(&self, caller: usize, lock: usize, kind: LockKind) {
        self.begin_lock_wait(caller, lock, kind);
    }

    fn lock_wait_end(&self) {
        self.end_lock_wait();
    }

    #[inline(never)]
    fn lock_acquired(&self, caller: usize, lock: usize, kind: LockKind, has_waited: bool) {
        self.note_acquired(caller, lock, kind, has_waited);
    }

    #[inline(never)]
    fn lock_released(&self, lock: usize) {
        self.note_released(lock);
    }

    fn work_begin(&self, work: Work) {
        let mut next = self.next_barrier.borrow_mut();
        match work {
            Work::UnendedLoop(iterations) => next.note_static_loop(iterations),
            Work::UnendedDistribute(_) | Work::Taskloop(_) => {}
            _ => next.note_other_work(),
        }
    }

    #[inline(never)]
    fn chunk_request(&self, caller: usize, plan: &Plan) {
        self.request_chunk(caller, plan);
    }

    #[inline(never)]
    fn chunk_begin(&self, iterations: &Range<u64>) {
        self.begin_chunk(iterations);
    }

    #[inline(never)]
    fn loop_end(&self, chunks: u64) {
        self.end_loop(chunks);
    }
}
