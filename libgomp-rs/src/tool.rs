//! What the runtime tells tools, in OpenMP's terms.
//!
//! To add an event, add a method here, a line `announce!(thread, event(...))` where it happens, and
//! an implementation to each subscriber that cares, as in `trace/events.rs`. Subscribers are listed
//! in `thread/subscribers.rs`.
//!
//! Each event is told on the thread that it happens on, and pairs nest. A tool observes: whether
//! there is one never changes which tasks may be deferred, or which a wait may run.

mod descriptions;
mod handover;
mod program_call;
mod subscribers;

pub use descriptions::{Cancellable, RegionDescription, SourcePosition, TaskDescription, Work};
pub use handover::{Handover, address_of};
pub use instr::event::{Awaited, BarrierKind, InPlace, LockKind};
pub use program_call::{CallFinder, ProgramCall};
pub use subscribers::{Several, Subscribers};

use crate::state::context::Context;
use crate::state::dependences::Dependences;
use crate::state::plan::Plan;
use crate::state::region::RegionToolData;
use crate::state::task::ToolData;
use std::ops::Range;

subscribers::events! {
/// `site` is the address of a construct's body. `caller` is where the program called the runtime.
///
/// # Safety
/// The recorder never calls back into the runtime, since [`Tool::task_create_private`] runs while
/// the thread has its private stack locked. A thread with attached tools has no private tasks.
pub unsafe trait Tool {
    /// Only attached tools hear these two.
    fn thread_begin(&self) {}
    fn thread_end(&self) {}

    /// The compiler says where the `site` or `caller` at `address` is in the source. This comes
    /// before each event that has the address.
    fn source_position(&self, address: usize, position: SourcePosition) {}

    /// `OMP_DYNAMIC` has set the size of the region that the thread is about to open. It is not
    /// measured if the region may need all of its threads.
    fn team_size_chosen(&self, requested: u32, is_measured: bool) {}

    /// The thread opens a region, whose other threads have yet to start.
    fn parallel_begin(
        &self,
        region: &mut RegionToolData,
        site: usize,
        level: u32,
        description: &RegionDescription,
    ) {}
    fn parallel_end(&self) {}

    fn implicit_task_begin(&self, region: RegionToolData, site: usize, context: &Context) {}
    /// Any task in it that a `longjmp` has left ends too.
    fn implicit_task_end(&self) {}

    fn league_begin(&self, teams: u32) {}
    fn league_end(&self) {}
    /// That of a league's team, or of a target region on the host.
    fn initial_task_begin(&self, context: &Context) {}
    fn initial_task_end(&self) {}

    /// The current task's body, or a part of it, is about to be called from `frame`. Only attached
    /// tools hear this, and not where the program calls the body itself.
    fn body_begin(&self, frame: usize) {}

    /// The compiler says what the next barrier is.
    fn barrier_describe(&self, kind: BarrierKind) {}
    fn barrier_begin(&self, caller: usize) {}
    /// The barrier at a region's end.
    fn join_begin(&self) {}
    /// A worker is about to arrive there. The program may go on, or exit, before it has left.
    fn worker_join_arrive(&self) {}
    fn barrier_end(&self) {}
    /// A barrier outside every region.
    fn serial_barrier_begin(&self) {}
    fn serial_barrier_end(&self) {}

    /// The thread merges parts of a reduction.
    fn reduction_begin(&self, is_in_barrier: bool) {}
    fn reduction_end(&self, is_in_barrier: bool) {}

    /// A new task's variables are about to be written there.
    fn task_allocate(&self, memory: &Range<usize>) {}
    /// These come just before the task's creation. One with no description is the runtime's own.
    fn task_describe(&self, task: &TaskDescription) {}
    fn task_describe_piece(&self, iterations: &Range<u64>) {}
    /// A child of the current task is deferred to a slot. No other thread can see it yet.
    fn task_create_private(&self, task: &mut ToolData, site: usize) {}
    /// A child of the current task is about to be queued.
    fn task_create_begin(&self, task: &mut ToolData, dependences: Option<&Dependences>) {}
    /// A running range of a taskloop's pieces is about to queue a sibling, with a copy of its data.
    fn task_split_begin(&self, sibling: &mut ToolData) {}
    /// Follows either.
    fn task_create_end(&self) {}

    /// A task starts at its creation.
    fn task_begin_undeferred(&self, site: usize, why: InPlace, dependences: Option<&Dependences>) {}
    /// A task starts from its slot.
    fn task_begin_private(&self, task: &ToolData) {}
    fn task_begin_queued(&self, task: &ToolData) {}
    /// The running `range` of a taskloop starts a piece other than its first.
    fn task_begin_piece(&self, range: &ToolData) {}
    /// A detached task's work goes to a thread outside its team, with no other event of its body.
    fn task_pass_outside_team(&self, task: &ToolData) {}
    /// The current task's body is not called, since `construct` has been cancelled.
    fn task_discard(&self, construct: Cancellable) {}
    /// The body of the current task has returned.
    fn task_end(&self) {}
    /// Instead, the program has left it by `longjmp`.
    fn task_abandon(&self) {}
    fn event_fulfill(&self, event: usize) {}
    /// The event of the current task's latest undeferred child has been fulfilled.
    fn undeferred_task_complete(&self) {}

    fn cancel(&self, construct: Cancellable) {}
    fn cancel_detect(&self, construct: Cancellable) {}

    fn taskgroup_begin(&self) {}
    /// The current task reaches a wait, which may turn out to have nothing to wait for.
    fn wait_begin(&self, awaited: Awaited, caller: usize, dependences: Option<&Dependences>) {}
    /// It has run its private children, and goes on to the queues.
    fn wait_block(&self) {}
    fn wait_end(&self) {}

    /// The thread has nothing to run, in a barrier or a wait.
    fn idle_begin(&self) {}
    /// `took_shared` says that its latest search has found a task outside its own deque.
    fn idle_end(&self, took_shared: bool) {}
    /// It is about to search the queues, or to push onto the global one.
    fn queue_search(&self) {}
    /// That has used a queue other than its own deque.
    fn shared_queue_used(&self) {}

    fn lock_create(&self, lock: usize, kind: LockKind, hint: u32) {}
    fn lock_destroy(&self, lock: usize, kind: LockKind) {}
    fn lock_test(&self, lock: usize, kind: LockKind, succeeds: bool) {}
    /// `lock` is the address of a lock, or of the construct whose turn it waits for.
    fn lock_wait_begin(&self, caller: usize, lock: usize, kind: LockKind) {}
    fn lock_wait_end(&self) {}
    fn lock_acquired(&self, caller: usize, lock: usize, kind: LockKind, has_waited: bool) {}
    fn lock_released(&self, lock: usize) {}
    /// The owner of a nest lock takes it again, or gives that up.
    fn lock_nest(&self, lock: usize, is_test: bool) {}
    fn lock_unnest(&self, lock: usize) {}

    /// `construct` is the address of what the team shares for the loop.
    fn ordered_request(&self, construct: usize) {}
    fn ordered_begin(&self, construct: usize) {}
    fn ordered_end(&self, construct: usize) {}
    fn doacross_wait_end(&self, construct: usize, iteration: &[u64]) {}
    fn doacross_post(&self, construct: usize, iteration: &[u64]) {}
    fn flush(&self) {}

    /// The current task has asked for its thread's number, or for other data of that thread's.
    fn thread_data_use(&self) {}
    /// It has asked for the number of a thread in an outer team.
    fn outer_thread_data_use(&self) {}
    /// It has asked for its thread's `copy` of a task reduction's variables, which the runtime made.
    fn reduction_copy_use(&self, copy: &Range<usize>) {}
    /// The runtime makes a thread's copy of a `threadprivate` variable.
    fn threadprivate_create(&self) {}

    fn work_begin(&self, work: Work) {}
    fn work_end(&self) {}
    /// The program is past a construct that was told as unended, and perhaps past its barrier.
    fn unended_work_end(&self) {}
    /// From GCC, an end may come without its beginning.
    fn masked_begin(&self) {}
    fn masked_end(&self) {}

    /// The program has its first chunk of a loop that it runs by itself.
    fn static_loop_begin(&self, plan: &Plan, is_distribute: bool, first_chunk: &Range<u64>) {}
    /// It begins a chunk of a [`Work::UnendedLoop`] or [`Work::UnendedDistribute`].
    fn static_chunk_begin(&self, iterations: &Range<u64>) {}
    /// The thread asks for a chunk of a loop or for a section, which ends the one before.
    fn chunk_request(&self, caller: usize, plan: &Plan) {}
    fn chunk_begin(&self, iterations: &Range<u64>) {}
    /// It has had `chunks`. This is also told outside any loop.
    fn loop_end(&self, chunks: u64) {}
}
}
