//! The chunks of a dynamic loop that a thread has claimed but not started, where others can steal.

use super::primitive::AtomicU64;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// The most chunks that a loop may have. It leaves room for the owner to overshoot.
pub const MAX_CHUNKS: u64 = 1 << 31;

/// One word holds both ends, so every chunk in it leaves by exactly one atomic update: the owner
/// advances the start, and a thief lowers the end. Only the owner refills it, and only when it is
/// empty, which no thief updates. Chunk numbers publish no data, so nothing needs ordering.
#[derive(Default)]
pub struct StealableRange(AtomicU64);

fn pack(range: Range<u64>) -> u64 {
    range.end << 32 | range.start
}

fn unpack(word: u64) -> Range<u64> {
    word & u64::from(u32::MAX)..word >> 32
}

impl StealableRange {
    pub fn refill(&self, chunks: Range<u64>) {
        self.0.store(pack(chunks), Relaxed);
    }

    /// The owner's next chunk. After `None` it refills before it asks again.
    #[inline]
    pub fn take(&self) -> Option<u64> {
        unpack(self.0.fetch_add(1, Relaxed)).next()
    }

    /// Takes the upper half, or the only chunk.
    pub fn steal(&self) -> Option<Range<u64>> {
        let middle = |range: &Range<u64>| range.start.midpoint(range.end);
        let before = self.0.fetch_update(Relaxed, Relaxed, |word| {
            let range = unpack(word);
            (!range.is_empty()).then(|| pack(range.start..middle(&range)))
        });
        before
            .ok()
            .map(unpack)
            .map(|range| middle(&range)..range.end)
    }
}
