//! The threads of a team that sleep at a barrier, and would run any task.

use super::primitive::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A sleeper enters and then searches, both inside [`park_unless`](super::parker::Parker) and
/// with a `SeqCst` fence between. A producer queues its task, fences, claims a sleeper and unparks
/// it. So the sleeper finds the task or the producer finds a sleeper. A claimed thread that does
/// not go on to search passes the claim on.
pub struct IdleSet(Box<[AtomicU64]>);

impl IdleSet {
    pub fn new(threads: u32) -> Self {
        let words = 0..threads.div_ceil(u64::BITS);
        Self(words.map(|_| AtomicU64::new(0)).collect())
    }

    pub fn enter(&self, thread_num: u32) {
        let (word, bit) = self.place(thread_num);
        word.fetch_or(bit, Relaxed);
    }

    /// Returns whether a producer had claimed the thread.
    pub fn leave(&self, thread_num: u32) -> bool {
        let (word, bit) = self.place(thread_num);
        word.load(Relaxed) & bit == 0 || word.fetch_and(!bit, Relaxed) & bit == 0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|word| word.load(Relaxed) == 0)
    }

    /// Takes a sleeper out of the set, for the caller to wake.
    #[inline]
    pub fn claim(&self) -> Option<u32> {
        for (index, word) in (0..).zip(&self.0) {
            let mut sleepers = word.load(Relaxed);
            while sleepers != 0 {
                let lowest = sleepers.trailing_zeros();
                sleepers = word.fetch_and(!(1 << lowest), Relaxed);
                if sleepers & (1 << lowest) != 0 {
                    return Some(index * u64::BITS + lowest);
                }
            }
        }
        None
    }

    fn place(&self, thread_num: u32) -> (&AtomicU64, u64) {
        let word = &self.0[(thread_num / u64::BITS) as usize];
        (word, 1 << (thread_num % u64::BITS))
    }
}
