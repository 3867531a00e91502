//! How long a waiting thread stays awake, and how: it spins, then yields, then sleeps.

use crate::settings::{self, WaitPolicy};
use instr::clock;
use std::cell::Cell;

/// Regions that follow within this time find their workers awake.
const AWAKE_MICROSECONDS: u64 = 1000;
/// Spinning without a system call, on a core that nobody else wants.
const SPIN_MICROSECONDS: u64 = 20;
/// A yield that takes this long let another thread run.
const SHARED_YIELD_MICROSECONDS: u64 = 3;
/// A yield that takes this long gave away a whole time slice.
const LOST_SLICE_MICROSECONDS: u64 = 700;
/// After a lost slice the thread sleeps in place of yielding for this many times as long.
const SHUN_FACTOR: u64 = 20;
/// How many quick yields it takes to believe that the core is free again.
const YIELDS_TO_TRUST: u8 = 8;
/// Reading the clock costs as much as a few polls.
const POLLS_PER_CLOCK_READ: u32 = 16;

/// One thread's wait policy, and what it has learnt about the core that it runs on.
pub struct Patience {
    microsecond: u64,
    awake_ticks: u64,
    /// Above zero while other threads want this core, so that spinning would delay them.
    distrust: Cell<u8>,
    /// Until then yielding loses a time slice, whereas a thread woken from sleep preempts.
    shuns_yield_until: Cell<u64>,
}

impl Patience {
    pub fn from_settings() -> Self {
        /// About what one turn of libgomp's spin loop takes.
        const SPINS_PER_MICROSECOND: u64 = 50;
        let settings = settings::get();
        let awake_microseconds = match (settings.spin_count, settings.wait_policy) {
            (Some(spins), _) => spins.div_ceil(SPINS_PER_MICROSECOND),
            (None, Some(WaitPolicy::Active)) => u64::MAX,
            (None, Some(WaitPolicy::Passive)) => 0,
            (None, None) => AWAKE_MICROSECONDS,
        };
        let microsecond = clock::ticks_per_microsecond();
        Self {
            microsecond,
            awake_ticks: awake_microseconds.saturating_mul(microsecond),
            distrust: Cell::new(0),
            shuns_yield_until: Cell::new(0),
        }
    }

    /// Starts a wait.
    #[inline]
    pub fn spinner(&self) -> Spinner<'_> {
        Spinner {
            patience: self,
            polls: 0,
            started: 0,
        }
    }

    #[inline]
    pub fn ticks(&self, microseconds: u64) -> u64 {
        microseconds * self.microsecond
    }

    fn yield_core(&self, before: u64) {
        std::thread::yield_now();
        let after = clock::now();
        let taken = after.saturating_sub(before);
        if taken < self.ticks(SHARED_YIELD_MICROSECONDS) {
            self.distrust.set(self.distrust.get().saturating_sub(1));
            return;
        }
        // A single long yield may be an interrupt, or the host of a virtual machine.
        let was_shared = self.distrust.replace(YIELDS_TO_TRUST) > 0;
        if was_shared && taken > self.ticks(LOST_SLICE_MICROSECONDS) {
            let slice = taken.min(self.ticks(10 * LOST_SLICE_MICROSECONDS));
            self.shuns_yield_until.set(after + SHUN_FACTOR * slice);
        }
    }
}

/// The state of one wait.
pub struct Spinner<'a> {
    patience: &'a Patience,
    polls: u32,
    /// 0 until the clock is first read, which short waits never do.
    started: u64,
}

impl Spinner<'_> {
    /// Passes a moment. Returns false when the thread should sleep instead.
    #[inline]
    pub fn spin(&mut self) -> bool {
        self.polls += 1;
        if self.polls < POLLS_PER_CLOCK_READ && self.patience.awake_ticks != 0 {
            std::hint::spin_loop();
            return true;
        }
        self.spin_by_the_clock()
    }

    /// Whether moments now take a system call each.
    #[inline]
    pub fn is_yielding(&self) -> bool {
        self.polls >= POLLS_PER_CLOCK_READ
    }

    /// Passes `moments` without looking at anything, so as to leave a contended line alone.
    #[inline]
    pub fn back_off(&mut self, moments: u32) -> bool {
        for _ in 1..moments {
            if !self.spin() {
                return false;
            }
            if self.is_yielding() {
                return true;
            }
        }
        self.spin()
    }

    fn spin_by_the_clock(&mut self) -> bool {
        let patience = self.patience;
        let now = clock::now();
        if self.started == 0 {
            self.started = now;
        }
        let waited = now.saturating_sub(self.started);
        // Whatever follows, the next call looks at the clock again unless it is told otherwise.
        self.polls = POLLS_PER_CLOCK_READ;
        if waited >= patience.awake_ticks {
            return false;
        }
        let may_spin = waited < patience.ticks(SPIN_MICROSECONDS);
        if now < patience.shuns_yield_until.get() {
            self.polls = 0;
            return may_spin;
        }
        if may_spin && patience.distrust.get() == 0 {
            self.polls = 0;
        } else {
            patience.yield_core(now);
        }
        true
    }
}
