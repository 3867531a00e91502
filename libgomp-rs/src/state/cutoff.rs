//! One thread's means of deciding, without a look at any other, whether to run a task in place.

use super::task::Ready;
use crate::sync::queue::Queue;
use instr::clock;
use std::cell::Cell;

/// Tasks that may run in place between two looks at the clock.
const CREDIT: u32 = 256;
/// A thread earns one deferral in this time, which is some 50 times what a deferral costs.
const MICROSECONDS_PER_TOKEN: u64 = 4;
/// Tasks that come faster than this are not worth moving, and earn nothing.
const TINY_TASKS_PER_MICROSECOND: u64 = 4;

/// When a task whose creator runs in place may do so too, with no further thought.
#[derive(Clone, Copy)]
pub struct Terms {
    /// The thread's own deque.
    pub queue: *const Queue<Ready>,
    /// The tasks that it must hold.
    pub enough: u32,
    /// Whether the creator is final, so that a `final` clause changes nothing.
    pub in_final: bool,
    /// The stack must not have grown below this address.
    pub stack_floor: usize,
}

pub struct Cutoff {
    /// Above zero only while `terms` hold for the thread's team.
    credit: Cell<u32>,
    pub terms: Cell<Terms>,
    /// Tasks that have run in place since `refilled_at`, counting `credit` as spent.
    run_in_place: Cell<u64>,
    tokens: Cell<u32>,
    refilled_at: Cell<u64>,
    microsecond: u64,
}

impl Cutoff {
    pub fn new() -> Self {
        Self {
            credit: Cell::new(0),
            terms: Cell::new(Terms {
                queue: std::ptr::null(),
                enough: 0,
                in_final: false,
                stack_floor: 0,
            }),
            run_in_place: Cell::new(0),
            tokens: Cell::new(0),
            refilled_at: Cell::new(0),
            microsecond: clock::ticks_per_microsecond(),
        }
    }

    /// Whether a task may run in place under the terms. An undeferrable one needs only credit.
    #[inline(always)]
    pub fn admits(&self, deferrable: bool, stack: usize) -> bool {
        let (credit, terms) = (self.credit.get(), self.terms.get());
        // SAFETY: while there is credit, `queue` belongs to the thread's current team.
        let has_enough = || unsafe { &*terms.queue }.len() >= terms.enough;
        let admitted = credit != 0 && (!deferrable || has_enough() && stack > terms.stack_floor);
        if admitted {
            self.credit.set(credit - 1);
        }
        admitted
    }

    /// Notes a task that runs in place after a full decision, and lets the terms decide for some.
    ///
    /// # Safety
    /// The terms' queue stays alive until [`Cutoff::close`].
    #[inline]
    pub unsafe fn open(&self) {
        let granted = CREDIT - self.credit.replace(CREDIT);
        (self.run_in_place).set(self.run_in_place.get() + 1 + u64::from(granted));
    }

    /// Sends the next task to the full decision.
    #[inline]
    pub fn close(&self) {
        let unspent = u64::from(self.credit.replace(0));
        (self.run_in_place).set(self.run_in_place.get().saturating_sub(unspent));
    }

    /// Starts a region with a full bucket: its first tasks may wait for what their creator does
    /// next.
    #[inline]
    pub fn fill(&self, capacity: u32) {
        self.tokens.set(capacity);
    }

    /// Takes a token if there is one. While there are tokens, every task gets the full decision.
    #[inline]
    pub fn take_token(&self, capacity: u32) -> bool {
        if self.tokens.get() == 0 && self.credit.get() == 0 {
            self.refill(capacity);
        }
        let tokens = self.tokens.get();
        self.tokens.set(tokens.saturating_sub(1));
        tokens != 0
    }

    /// Adds the tokens earned since the last time.
    pub fn refill(&self, capacity: u32) {
        let now = clock::now();
        let microseconds = now.saturating_sub(self.refilled_at.get()) / self.microsecond;
        if microseconds < MICROSECONDS_PER_TOKEN {
            return;
        }
        self.close();
        self.refilled_at.set(now);
        if self.run_in_place.replace(0) <= microseconds.saturating_mul(TINY_TASKS_PER_MICROSECOND) {
            let tokens = u64::from(self.tokens.get()) + microseconds / MICROSECONDS_PER_TOKEN;
            self.tokens.set(tokens.min(capacity.into()) as u32);
        }
    }

    #[inline]
    pub fn has_tokens(&self) -> bool {
        self.tokens.get() != 0
    }
}
