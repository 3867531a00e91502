//! Turns what a thread does into the records of `instr`, within a budget.
//!
//! A [`Tracer`] subscribes to the events of [`crate::tool`] in `events.rs`. Recording is switched only
//! outside every pair of them, so no interval is left in half.

mod barriers;
pub mod blocks;
mod budget;
mod child_waits;
mod cost;
mod events;
mod exec;
pub mod libc_calls;
mod locks;
mod loops;
mod process;
mod running;
mod spans;
mod tally;
mod tasks;
mod waits;

pub use process::{finish, flush, is_on, start_for_good, start_named, switch};

use barriers::NextBarrier;
use budget::Budget;
use instr::Lane;
use instr::event::{Kind, Mark};
use locks::LockCallers;
use running::RunningTasks;
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};
use std::ffi::c_char;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// One thread's side of the recording.
pub struct Tracer {
    lane: ManuallyDrop<Option<Lane>>,
    /// The lane belongs to the process that this one was forked from.
    is_inherited: Cell<bool>,
    /// That of the trace which the lane is in.
    trace_number: u32,
    /// Code that may call the program has had a reference to the lane.
    is_lent: Cell<bool>,
    last_id: Cell<u64>,
    running: RunningTasks,
    /// The tasks folded into the innermost recorded one, and the last of their sites.
    folded: Cell<[u64; 2]>,
    budget: Budget,
    /// When the thread last began to search the queues.
    searched_at: Cell<u64>,
    /// The id of the dependences that a wait has just begun for.
    awaited_id: Cell<u64>,
    /// The held locks whose acquisition was recorded.
    held: RefCell<Vec<usize>>,
    /// The addresses whose source positions it has passed on, with those.
    positions: RefCell<FxHashSet<(usize, *const c_char)>>,
    lock_callers: LockCallers,
    /// The last fields of the next region's record.
    next_team: Cell<[u64; 2]>,
    next_barrier: RefCell<NextBarrier>,
    /// Set from a region's last barrier until its last record, which the primary thread does not wait for.
    is_closing: Arc<AtomicBool>,
    /// The task and parent with which the program labels its own events.
    pub user_task: Cell<[u64; 2]>,
}

impl Tracer {
    pub fn open(has_initial_task: bool) -> Self {
        let trace_number = instr::recorder::trace_number();
        let mut tracer = Self::new(Lane::open_for_this_thread());
        tracer.trace_number = trace_number;
        if has_initial_task {
            tracer.instant(Kind::InitialTask, [tracer.running.get().id]);
            tracer.lane().inspect(|lane| lane.force_usage());
        }
        tracer
    }

    fn new(lane: Option<Lane>) -> Self {
        /// Leaves each thread enough ids for years.
        const ID_BITS: u32 = 44;
        static THREADS: AtomicU64 = AtomicU64::new(0);
        let number = THREADS.fetch_add(lane.is_some().into(), Ordering::Relaxed);
        let tracer = Self {
            lane: ManuallyDrop::new(lane),
            is_inherited: Cell::new(false),
            trace_number: 0,
            is_lent: Cell::new(false),
            last_id: Cell::new(number << ID_BITS),
            running: RunningTasks::new(),
            folded: Cell::default(),
            budget: Budget::new(),
            searched_at: Cell::new(0),
            awaited_id: Cell::new(0),
            held: RefCell::new(Vec::with_capacity(locks::MOST_HELD)),
            positions: RefCell::default(),
            lock_callers: LockCallers::default(),
            next_team: Cell::default(),
            next_barrier: RefCell::default(),
            is_closing: process::register(),
            user_task: Cell::default(),
        };
        let id = tracer.next_id();
        tracer.change(|initial| initial.id = id);
        tracer
    }

    /// `None` if there is nowhere to record to.
    #[inline]
    pub fn lane(&self) -> Option<&Lane> {
        self.lane.as_ref().filter(|_| !self.is_inherited.get())
    }

    /// The lane, for a caller that may keep it while the program runs and starts another trace.
    #[inline]
    pub fn lend_lane(&self) -> Option<&Lane> {
        self.is_lent.set(true);
        self.lane()
    }

    /// Such a tracer must last as long as its thread.
    pub fn is_lent(&self) -> bool {
        self.is_lent.get()
    }

    /// Whether its trace has been stopped.
    #[inline]
    pub fn is_outdated(&self) -> bool {
        self.trace_number != instr::recorder::trace_number()
    }

    /// Whether the budget allows an event for something that could also be folded.
    #[inline(always)]
    fn admits(&self) -> bool {
        self.budget.admits(|| self.lane())
    }

    #[inline]
    fn callers(&self, kind: Kind, address: usize) -> u64 {
        (self.lane()).map_or(0, |lane| lane.callers(kind, address as u64))
    }

    pub fn disable_after_fork(&self) {
        self.is_inherited.set(true);
    }

    #[inline]
    fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    /// Opens an interval inside the current task, which thereby needs an event of its own.
    #[inline]
    fn begin<const N: usize>(&self, kind: Kind, fields: [u64; N]) {
        self.unfold();
        self.open_interval(kind, fields);
    }

    #[inline]
    fn open_interval<const N: usize>(&self, kind: Kind, fields: [u64; N]) {
        if let Some(lane) = self.lane() {
            lane.begin(kind, fields);
        }
    }

    #[inline]
    fn end<const N: usize>(&self, kind: Kind, fields: [u64; N]) {
        if let Some(lane) = self.lane() {
            lane.end(kind, fields);
        }
    }

    #[inline]
    pub fn instant<const N: usize>(&self, kind: Kind, fields: [u64; N]) {
        if let Some(lane) = self.lane() {
            lane.instant(kind, fields);
        }
    }

    /// Notes the thread's CPU time, if that has not been done lately.
    #[inline]
    fn sample_usage(&self) {
        if let Some(lane) = self.lane() {
            lane.sample_usage(instr::clock::now());
        }
    }

    /// As [`Tracer::begin`], for a wait that ends a stretch of work. It notes the CPU time too.
    fn begin_after_work<const N: usize>(&self, kind: Kind, fields: [u64; N]) {
        self.unfold();
        if let Some(lane) = self.lane() {
            lane.sample_usage(lane.begin(kind, fields));
        }
    }

    /// Opens an interval in which the thread has nothing to do. Its CPU time is no work.
    fn begin_idle(&self, kind: Kind) {
        // The wait may never end.
        self.flush_counts();
        if let Some(lane) = self.lane() {
            lane.sample_usage(lane.begin(kind, []));
        }
    }

    /// Closes that interval as of `ticks`.
    fn end_idle(&self, kind: Kind, ticks: u64) {
        if let Some(lane) = self.lane() {
            lane.sample_usage(ticks);
            lane.end_at(ticks, kind, []);
        }
    }

    /// Records that the thread has been at a shared queue since `ticks`.
    fn queue_access(&self, ticks: u64) {
        if let Some(lane) = self.lane() {
            lane.begin_at(ticks, Kind::QueueAccess, []);
            lane.end(Kind::QueueAccess, []);
        }
    }

    /// Writes the counts of what has been folded.
    pub fn flush_counts(&self) {
        if let Some(lane) = self.lane() {
            self.budget.tally.flush(lane);
        }
    }

    pub fn mark(&self, mark: Mark) {
        self.flush_counts();
        self.lane().inspect(|lane| lane.force_usage());
        self.instant(Kind::Mark, [mark as u64]);
    }

    fn set_closing(&self, is_closing: bool) {
        self.is_closing.store(is_closing, Ordering::Release);
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.flush_counts();
        self.lane().inspect(|lane| lane.force_usage());
        if !self.is_inherited.get() {
            // SAFETY: the lane is not used again.
            unsafe { ManuallyDrop::drop(&mut self.lane) }
        }
    }
}
