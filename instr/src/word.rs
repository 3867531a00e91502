//! Lets the ring run on real atomics, and on loom's in its tests.

use std::sync::atomic::{AtomicU64, Ordering};

pub trait Word {
    fn new(value: u64) -> Self;
    fn load(&self, ordering: Ordering) -> u64;
    fn store(&self, value: u64, ordering: Ordering);
}

impl Word for AtomicU64 {
    fn new(value: u64) -> Self {
        Self::new(value)
    }
    #[inline(always)]
    fn load(&self, ordering: Ordering) -> u64 {
        self.load(ordering)
    }
    #[inline(always)]
    fn store(&self, value: u64, ordering: Ordering) {
        self.store(value, ordering);
    }
}

#[cfg(test)]
impl Word for loom::sync::atomic::AtomicU64 {
    fn new(value: u64) -> Self {
        Self::new(value)
    }
    #[track_caller]
    fn load(&self, ordering: Ordering) -> u64 {
        self.load(weaken::ordering(ordering))
    }
    #[track_caller]
    fn store(&self, value: u64, ordering: Ordering) {
        self.store(value, weaken::ordering(ordering));
    }
}
