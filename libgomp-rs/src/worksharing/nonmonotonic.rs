//! `schedule(dynamic)` where order is free. Chunks start in order from one counter. A thread whose
//! chunks prove tiny claims them in batches, and keeps each batch where others can steal from it.

use crate::state::cursor::Cursor;
use crate::state::workshare::Workshare;
use crate::sync::primitive::Line;
use crate::thread::Thread;
use instr::clock;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

/// A batch should last this long. In a large team it lasts longer, to spare the counter.
const BATCH_MICROSECONDS: u64 = 8;
const THREADS_PER_MICROSECOND: u64 = 4;
/// Chunks of which fewer would fill a batch are not tiny.
const SMALLEST_BATCH: u64 = 8;
/// A batch may be this many times the one before.
const GROWTH: u64 = 8;

#[inline(always)]
pub fn from_own_range(cursor: &Cursor) -> Option<u64> {
    // SAFETY: the range lies in the construct that the cursor keeps alive.
    let index = unsafe { cursor.range.get()?.as_ref() }.take();
    if index.is_none() {
        cursor.range.set(None);
    }
    index
}

/// The index of the thread's next chunk, out of `chunks`.
pub fn take(thread: &Thread, workshare: &Workshare, chunks: u64) -> Option<u64> {
    let cursor = &thread.context().cursor;
    if let Some(index) = from_own_range(cursor) {
        return Some(index);
    }
    // GCC's `lastprivate` takes its value from the thread that ran the last chunk last of all.
    let last = chunks - 1;
    if let Some(batch) = claim(thread, workshare, last).or_else(|| steal(thread, workshare)) {
        return Some(start(thread, workshare, batch));
    }
    cursor.is_done.set(true);
    let is_taken = &workshare.progress.last_is_taken;
    (!is_taken.load(Relaxed) && !is_taken.swap(true, Relaxed)).then_some(last)
}

fn claim(thread: &Thread, workshare: &Workshare, end: u64) -> Option<Range<u64>> {
    let context = thread.context();
    let threads = u64::from(context.team_size);
    let (previous, claimed_at) = context.cursor.batch.get();
    let mut size = 1;
    if end >= 2 * threads * SMALLEST_BATCH {
        let now = clock::now();
        let goal = BATCH_MICROSECONDS.max(threads / THREADS_PER_MICROSECOND);
        let fitting =
            previous * thread.patience.ticks(goal) / now.saturating_sub(claimed_at).max(1);
        if fitting >= SMALLEST_BATCH {
            let left = end.saturating_sub(workshare.progress.next.load(Relaxed));
            let share = (left / threads).max(SMALLEST_BATCH);
            size = fitting.min(GROWTH * previous).min(share);
        }
        context.cursor.batch.set((size, now));
    }
    let first = workshare.progress.next.fetch_add(size, Relaxed);
    (first < end).then(|| first..end.min(first + size))
}

fn steal(thread: &Thread, workshare: &Workshare) -> Option<Range<u64>> {
    let (before, after) = (workshare.ranges.get()?).split_at(thread.context().thread_num as usize);
    after[1..]
        .iter()
        .chain(before)
        .find_map(|range| range.steal())
}

/// Returns the first chunk of `batch`, and keeps the rest in the thread's range.
fn start(thread: &Thread, workshare: &Workshare, batch: Range<u64>) -> u64 {
    let context = thread.context();
    if batch.end - batch.start > 1 {
        let empty_ranges = || (0..context.team_size).map(|_| Line::default()).collect();
        let range = &workshare.ranges.get_or_init(empty_ranges)[context.thread_num as usize].0;
        range.refill(batch.start + 1..batch.end);
        context.cursor.range.set(Some(NonNull::from(range)));
    }
    batch.start
}
