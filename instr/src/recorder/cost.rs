//! Measures what recording costs a thread, so that reports can take that out.

use crate::clock;
use crate::event::{Kind, Phase};
use crate::format::records::Tag;
use crate::ring::Ring;

const CALLS: u64 = 64;
const ROUNDS: usize = 9;

/// The time of one call, in picoseconds. The median round is neither cold nor interrupted.
pub fn picoseconds_of(mut call: impl FnMut()) -> u64 {
    let mut rounds = [(); ROUNDS].map(|()| {
        let start = clock::now();
        (0..CALLS).for_each(|_| call());
        clock::now().saturating_sub(start)
    });
    rounds.sort_unstable();
    rounds[ROUNDS / 2].saturating_mul(1_000_000) / (CALLS * clock::ticks_per_microsecond())
}

/// That of reading the clock and putting a record of the usual size in a ring.
pub fn record_picoseconds() -> u64 {
    let tag = Tag::new(Kind::TaskEnqueue, Phase::Begin);
    Ring::<512>::new().map_or(0, |ring| {
        picoseconds_of(|| {
            std::hint::black_box(&ring).push(clock::now(), tag, [1, 2, 3]);
            ring.discard();
        })
    })
}
