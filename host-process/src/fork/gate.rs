//! The fork gate: any number of threads may be inside, or one may fork.
//!
//! Other libraries' fork handlers take locks before and after ours runs, and the thread that a
//! `fork` waits for, or keeps waiting, may want or have one. So neither side waits for ever. A
//! child then runs the risk that it always does under libgomp, of finding a lock taken.
//!
//! 1. A thread counts itself as soon as it arrives, and goes on once the gate is not `CLOSED`. So
//!    it gets in before the next fork.
//! 2. One fork at a time has `CLAIMED` the gate, which closes in the step that takes the count to
//!    zero. Until then threads still get in, so they may nest.
//! 3. A fork that gives up drops the count and starts a new epoch. Later forks do not wait for the
//!    threads of an earlier one.

use crate::futex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// A thread that takes this long is probably waiting for the one that waits for it.
pub const LONGEST_WAIT: Duration = Duration::from_secs(1);

const COUNT: u32 = (1 << 20) - 1;
const CLAIMED: u32 = 1 << 20;
const CLOSED: u32 = 1 << 21;
/// A thread has given up on this fork, and later ones need not wait for it.
const OVERDUE: u32 = 1 << 22;
const ONE_EPOCH: u32 = 1 << 23;
const EPOCH: u32 = !(ONE_EPOCH - 1);

/// The gate's atomic, which the model checker replaces.
pub trait Word {
    fn load(&self, order: Ordering) -> u32;
    /// As `fetch_update`.
    fn change(&self, order: Ordering, change: impl FnMut(u32) -> Option<u32>) -> Result<u32, u32>;
    /// Sleeps if the word is `seen`. False means that the deadline has passed.
    fn sleep(&self, seen: u32, deadline: Instant) -> bool;
    fn wake_all(&self);
}

impl Word for AtomicU32 {
    fn load(&self, order: Ordering) -> u32 {
        self.load(order)
    }

    fn change(&self, order: Ordering, change: impl FnMut(u32) -> Option<u32>) -> Result<u32, u32> {
        self.fetch_update(order, Relaxed, change)
    }

    fn sleep(&self, seen: u32, deadline: Instant) -> bool {
        let left = deadline.checked_duration_since(Instant::now());
        left.map(|left| futex::wait_for(self, seen, left)).is_some()
    }

    fn wake_all(&self) {
        futex::wake(self, u32::MAX);
    }
}

pub struct Gate<W>(W);

/// The epoch in which a thread was counted.
#[derive(Clone, Copy)]
#[must_use]
pub struct Epoch(u32);

impl<W: Word> Gate<W> {
    /// `word` is 0.
    pub const fn new(word: W) -> Self {
        Self(word)
    }

    /// The thread that forks gets in at once, since its other handlers may call the library.
    pub fn enter(&self, is_forking: impl Fn() -> bool) -> Epoch {
        let epoch = Epoch(self.update(Relaxed, |word| word + 1) & EPOCH);
        let is_shut = |word| word & (CLOSED | OVERDUE) == CLOSED;
        if !self.wait_while(|word| is_shut(word) && !is_forking()) {
            let give_up = |word| is_shut(word).then_some(word | OVERDUE);
            let _ = self.0.change(Relaxed, give_up);
        }
        epoch
    }

    /// Fails during a fork.
    pub fn try_enter(&self) -> Option<Epoch> {
        let enter = |word| (word & CLOSED == 0).then_some(word + 1);
        let entered = self.0.change(Acquire, enter);
        entered.ok().map(|word| Epoch(word & EPOCH))
    }

    pub fn leave(&self, Epoch(epoch): Epoch) {
        // Epochs wrap, so the count is checked too.
        let is_counted = |word| word & EPOCH == epoch && word & COUNT != 0;
        let leave = |word| is_counted(word).then(|| closed_if_empty(word - 1));
        let before = self.0.change(Release, leave);
        if before.is_ok_and(|word| word & (CLAIMED | COUNT) == CLAIMED | 1) {
            self.0.wake_all();
        }
    }

    /// Waits for every thread to leave, and keeps others out. It fails if another fork takes too
    /// long; otherwise call [`Self::open`].
    pub fn close(&self) -> bool {
        let claim = |word| (word & CLAIMED == 0).then(|| closed_if_empty(word | CLAIMED));
        while self.0.change(Relaxed, claim).is_err() {
            if !self.wait_while(|word| word & CLAIMED != 0) {
                return false;
            }
        }
        while !self.wait_while(|word| word & CLOSED == 0) {
            let give_up = |word| (word & CLOSED == 0).then(|| next_epoch(word) | CLAIMED | CLOSED);
            let _ = self.0.change(Relaxed, give_up);
        }
        true
    }

    pub fn open(&self) {
        self.update(Release, |word| word & (EPOCH | COUNT));
        self.0.wake_all();
    }

    /// Opens a child's gate, and forgets its parent's threads.
    pub fn renew(&self) {
        self.update(Relaxed, next_epoch);
        // An earlier handler may have started a thread, which is waiting.
        self.0.wake_all();
    }

    /// False means that it has given up.
    fn wait_while(&self, must_wait: impl Fn(u32) -> bool) -> bool {
        let mut deadline = None;
        loop {
            // Pairs with `leave` for a fork, and with `open` for both sides.
            let word = self.0.load(Acquire);
            if !must_wait(word) {
                return true;
            }
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + LONGEST_WAIT);
            if !self.0.sleep(word, deadline) {
                return false;
            }
        }
    }

    /// Returns the earlier value.
    #[track_caller]
    fn update(&self, order: Ordering, update: impl Fn(u32) -> u32) -> u32 {
        let (Ok(word) | Err(word)) = self.0.change(order, |word| Some(update(word)));
        word
    }
}

fn closed_if_empty(word: u32) -> u32 {
    match word & (CLAIMED | COUNT) {
        CLAIMED => word | CLOSED,
        _ => word,
    }
}

fn next_epoch(word: u32) -> u32 {
    (word & EPOCH).wrapping_add(ONE_EPOCH)
}

#[cfg(test)]
mod models;
