//! One thread's means of deciding, without a look at any other, whether to run a task in place.

use super::task::Ready;
use crate::sync::queue::Queue;
use instr::clock;
use std::cell::Cell;

/// Tasks between two looks at the clock.
const CREDIT: u32 = 256;
/// A thread earns one deferral in this time, which is some 50 times what a deferral costs.
const MICROSECONDS_PER_TOKEN: u64 = 4;
/// Tasks that come faster than this are not worth moving, and earn nothing.
const TINY_TASKS_PER_MICROSECOND: u64 = 4;

/// While the gate is open, the full decision has left terms under which the children of tasks that
/// run in place need no thought. Whatever would change those terms closes it.
pub struct Cutoff {
    is_open: Cell<bool>,
    /// The creator is final, so that a `final` clause changes nothing.
    in_final: Cell<bool>,
    credit: Cell<u32>,
    /// The thread's own deque must hold this many tasks.
    enough: Cell<u32>,
    queue: Cell<*const Queue<Ready>>,
    /// Tasks that run in place must not grow the stack below this address.
    pub stack_floor: Cell<usize>,
    tokens: Cell<u32>,
    refilled_at: Cell<u64>,
    /// Tasks since then, counting `credit` as spent.
    tasks: Cell<u64>,
    microsecond: u64,
}

impl Cutoff {
    pub fn new() -> Self {
        Self {
            is_open: Cell::new(false),
            in_final: Cell::new(false),
            credit: Cell::new(0),
            enough: Cell::new(0),
            queue: Cell::new(std::ptr::null()),
            stack_floor: Cell::new(0),
            tokens: Cell::new(0),
            refilled_at: Cell::new(0),
            tasks: Cell::new(0),
            microsecond: clock::ticks_per_microsecond(),
        }
    }

    /// Whether the terms let a task run in place.
    #[inline(always)]
    pub fn admits(&self, deferrable: bool, is_final: bool, stack: usize) -> bool {
        if !self.is_open.get() || is_final && !self.in_final.get() {
            return false;
        }
        if !deferrable {
            return true;
        }
        let credit = self.credit.get();
        // SAFETY: the contract of `open`.
        let queued = unsafe { &*self.queue.get() }.len();
        let admitted = credit != 0 && queued >= self.enough.get() && stack > self.stack_floor.get();
        if admitted {
            self.credit.set(credit - 1);
        }
        admitted
    }

    /// # Safety
    /// `queue` stays alive until [`Cutoff::close`].
    #[inline]
    pub unsafe fn open(&self, queue: &Queue<Ready>, enough: u32, in_final: bool) {
        self.queue.set(queue);
        self.enough.set(enough);
        self.in_final.set(in_final);
        self.is_open.set(true);
    }

    #[inline]
    pub fn close(&self) {
        self.is_open.set(false);
    }

    /// Counts a task that got the full decision, and now and then refills the bucket.
    #[inline]
    pub fn count_task(&self, capacity: u32) {
        if self.credit.get() == 0 {
            self.refill(capacity);
            self.credit.set(CREDIT);
            self.tasks.update(|tasks| tasks + u64::from(CREDIT));
        }
        self.credit.update(|credit| credit - 1);
    }

    /// Starts a region with a full bucket: its first tasks may wait for what their creator does
    /// next.
    #[inline]
    pub fn fill(&self, capacity: u32) {
        self.tokens.set(capacity);
    }

    #[inline]
    pub fn has_tokens(&self) -> bool {
        self.tokens.get() != 0
    }

    #[inline]
    pub fn take_token(&self) -> bool {
        let tokens = self.tokens.get();
        self.tokens.set(tokens.saturating_sub(1));
        tokens != 0
    }

    /// Adds the tokens earned since the last time.
    pub fn refill(&self, capacity: u32) {
        let now = clock::now();
        let ticks = now.saturating_sub(self.refilled_at.get());
        if ticks < MICROSECONDS_PER_TOKEN * self.microsecond {
            return;
        }
        self.refilled_at.set(now);
        let microseconds = ticks / self.microsecond;
        let unspent = u64::from(self.credit.get());
        let tasks = self.tasks.replace(unspent) - unspent;
        if tasks / TINY_TASKS_PER_MICROSECOND <= microseconds {
            let tokens = u64::from(self.tokens.get()) + microseconds / MICROSECONDS_PER_TOKEN;
            self.tokens.set(tokens.min(capacity.into()) as u32);
            self.close();
        }
    }
}
