//! Counts the atomic writes to each cache line that more than one thread touches.
//!
//! The `count-shared-writes` feature lets a test on a small machine see what would make a large
//! one slow.

use std::sync::atomic::{self, AtomicUsize, Ordering::Relaxed};

const LINE: usize = 64;
const SLOTS: usize = 1 << 18;
const SHARED: usize = usize::MAX;

struct Tally {
    line: AtomicUsize,
    /// The one thread that has touched the line, or `SHARED`.
    user: AtomicUsize,
    writes: atomic::AtomicU64,
}

// SAFETY: all zeros is an unused tally.
static TALLIES: [Tally; SLOTS] = unsafe { std::mem::zeroed() };

pub fn note<T>(address: *const T, is_write: bool) {
    let line = address.addr() / LINE;
    let start = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SLOTS.ilog2());
    let holds = |word: &AtomicUsize, value| {
        word.load(Relaxed) == value || word.compare_exchange(0, value, Relaxed, Relaxed).is_ok()
    };
    let mut probes = TALLIES[start..].iter().chain(&TALLIES[..start]);
    let tally = probes.find(|tally| holds(&tally.line, line) || tally.line.load(Relaxed) == line);
    let tally = tally.expect("the table has room for every line");
    // SAFETY: the call has no preconditions.
    if !holds(&tally.user, unsafe { libc::pthread_self() } as usize) {
        tally.user.store(SHARED, Relaxed);
        tally.writes.fetch_add(is_write.into(), Relaxed);
    }
}

/// The writes since the last call: in all, and to the line that took the most.
pub fn take_counts() -> [u64; 2] {
    let writes = TALLIES.iter().map(|tally| tally.writes.swap(0, Relaxed));
    writes.fold([0, 0], |[total, most], writes| {
        [total + writes, most.max(writes)]
    })
}
