//! Limits the events that a thread records for things that it can also just count.

use crate::settings;
use instr::event::{InPlace, Kind, LockKind};
use instr::{Detail, Lane, clock};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

/// Events that may come at once.
const BURST: u64 = 4096;
/// An event costs about a hundredth of this.
const MICROSECONDS_PER_EVENT: u64 = 4;
const REFUSALS_PER_CLOCK_READ: u32 = 64;
/// Counts reach the trace this often, so that a killed program loses few.
const FLUSH_MICROSECONDS: u64 = 50_000;
const MOST_COUNTERS: usize = 4096;

/// What is counted, in one word so that it hashes quickly.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Folded(u64);

impl Folded {
    const IS_LOCK: u64 = 1 << 63;

    #[inline]
    pub fn task(depth: u32, why: InPlace) -> Self {
        Self(u64::from(depth) << 8 | why as u64)
    }

    #[inline]
    pub fn lock(kind: LockKind) -> Self {
        Self(Self::IS_LOCK | kind as u64)
    }
}

pub struct Budget {
    allowance: Cell<u64>,
    refusals: Cell<u32>,
    refilled_at: Cell<u64>,
    flushed_at: Cell<u64>,
    microsecond: u64,
    /// By site or caller.
    counts: RefCell<FxHashMap<(usize, Folded), u64>>,
}

impl Budget {
    pub fn new() -> Self {
        let allowance = match settings::get().trace_detail {
            Detail::Auto => BURST,
            Detail::Full => u64::MAX,
        };
        Self {
            allowance: Cell::new(allowance),
            refusals: Cell::new(0),
            refilled_at: Cell::new(clock::now()),
            flushed_at: Cell::new(clock::now()),
            microsecond: clock::ticks_per_microsecond(),
            counts: RefCell::default(),
        }
    }

    #[inline]
    pub fn admits(&self, lane: Option<&Lane>) -> bool {
        if self.allowance.get() == 0 {
            let refusals = self.refusals.get();
            self.refusals.set((refusals + 1) % REFUSALS_PER_CLOCK_READ);
            if refusals != 0 || !self.refill(lane) {
                return false;
            }
        }
        self.allowance.update(|allowance| allowance - 1);
        true
    }

    #[cold]
    fn refill(&self, lane: Option<&Lane>) -> bool {
        let now = clock::now();
        let since = |then: &Cell<u64>| now.saturating_sub(then.get()) / self.microsecond;
        if since(&self.flushed_at) >= FLUSH_MICROSECONDS {
            self.flushed_at.set(now);
            lane.inspect(|lane| self.flush(lane));
        }
        let earned = BURST.min(since(&self.refilled_at) / MICROSECONDS_PER_EVENT);
        if earned != 0 {
            self.refilled_at.set(now);
            self.allowance.set(earned);
        }
        // Events that come slowly enough to earn several are never refused.
        if earned > 1 {
            self.refusals.set(0);
        }
        earned != 0
    }

    #[inline]
    pub fn count(&self, lane: Option<&Lane>, address: usize, what: Folded) {
        let mut counts = self.counts.borrow_mut();
        if let Some(count) = counts.get_mut(&(address, what)) {
            *count += 1;
            return;
        }
        drop(counts);
        self.start_counting(lane, address, what);
    }

    #[cold]
    fn start_counting(&self, lane: Option<&Lane>, address: usize, what: Folded) {
        let mut counts = self.counts.borrow_mut();
        counts.insert((address, what), 1);
        if counts.len() >= MOST_COUNTERS {
            drop(counts);
            match lane {
                Some(lane) => self.flush(lane),
                None => self.counts.borrow_mut().clear(),
            }
        }
    }

    pub fn flush(&self, lane: &Lane) {
        let mut counts = self.counts.borrow_mut();
        if counts.is_empty() {
            return;
        }
        let now = clock::now();
        for ((address, what), count) in counts.drain() {
            let (address, code) = (address as u64, what.0 & 0xff);
            if what.0 & Folded::IS_LOCK != 0 {
                lane.instant_at(now, Kind::FoldedLocks, [address, code, count]);
            } else {
                lane.instant_at(now, Kind::FoldedTasks, [address, what.0 >> 8, code, count]);
            }
        }
    }
}
