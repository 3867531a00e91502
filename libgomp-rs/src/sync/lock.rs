//! The lock behind `omp_lock_t` and `critical`: four bytes of the program's, zero when free.

use super::primitive::{AtomicU32, futex_wait, futex_wake};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const FREE: u32 = 0;
const HELD: u32 = 1;
const HELD_WITH_SLEEPERS: u32 = 2;

/// A thread sleeps only on `HELD_WITH_SLEEPERS`, and whoever clears that value wakes one sleeper.
/// A woken thread cannot know that it was the last, so it restores the value.
#[derive(Default)]
#[repr(transparent)]
pub struct Lock(AtomicU32);

impl Lock {
    #[inline]
    pub fn try_acquire(&self) -> bool {
        (self.0.compare_exchange(FREE, HELD, Acquire, Relaxed)).is_ok()
    }

    /// Tries again each time that `spin` returns true, and then sleeps.
    pub fn acquire(&self, mut spin: impl FnMut() -> bool) {
        while spin() {
            if self.0.load(Relaxed) == FREE && self.try_acquire() {
                return;
            }
        }
        while self.0.swap(HELD_WITH_SLEEPERS, Acquire) != FREE {
            futex_wait(&self.0, HELD_WITH_SLEEPERS);
        }
    }

    #[inline]
    pub fn release(&self) {
        if self.0.swap(FREE, Release) == HELD_WITH_SLEEPERS {
            futex_wake(&self.0, 1);
        }
    }
}
