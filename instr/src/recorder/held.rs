//! The locks that a thread holds, where the flusher can see them.

use crate::Hold;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

const MOST_HELD: usize = 32;

/// Only the owner writes. A reader may see a change half made, but it reads again each flush, and
/// what matters is a thread that has stopped.
#[derive(Default)]
#[repr(align(128))]
pub struct Held {
    count: AtomicUsize,
    /// Each lock and the caller that took it, oldest first.
    locks: [[AtomicU64; 2]; MOST_HELD],
}

impl Held {
    #[inline]
    pub fn add(&self, lock: u64, caller: u64) {
        // It is still listed if another thread released it.
        self.remove(lock);
        if self.count.load(Relaxed) == MOST_HELD {
            self.remove(self.locks[0][0].load(Relaxed));
        }
        let count = self.count.load(Relaxed);
        self.set(count, [lock, caller]);
        self.count.store(count + 1, Relaxed);
    }

    #[inline]
    pub fn remove(&self, lock: u64) {
        let count = self.count.load(Relaxed);
        if let Some(at) = (0..count).rfind(|&at| self.get(at)[0] == lock) {
            (at + 1..count).for_each(|at| self.set(at - 1, self.get(at)));
            self.count.store(count - 1, Relaxed);
        }
    }

    pub fn list(&self, lane: usize) -> impl Iterator<Item = Hold> {
        let locks = (0..self.count.load(Relaxed)).map(|at| self.get(at));
        locks.map(move |[lock, caller]| Hold { lane, lock, caller })
    }

    #[inline]
    fn get(&self, at: usize) -> [u64; 2] {
        self.locks[at].each_ref().map(|word| word.load(Relaxed))
    }

    #[inline]
    fn set(&self, at: usize, [lock, caller]: [u64; 2]) {
        self.locks[at][0].store(lock, Relaxed);
        self.locks[at][1].store(caller, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locks_go_in_any_order_and_the_oldest_make_room() {
        let held = Held::default();
        (0..40).for_each(|lock| held.add(lock, lock + 100));
        (10..38).for_each(|lock| held.remove(lock));
        held.add(9, 7);
        let listed: Vec<_> = held.list(0).map(|it| (it.lock, it.caller)).collect();
        assert_eq!(listed, [(8, 108), (38, 138), (39, 139), (9, 7)]);
    }
}
