//! A lower bound on a team's queued tasks, which costs a shared write only now and then.

use super::primitive::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A queue reports its length in steps of this many tasks.
const STEP: u32 = 32;

/// The sum of what the team's queues have reported. None reports more than it holds.
#[derive(Default)]
pub struct Backlog(AtomicU32);

impl Backlog {
    #[inline]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    /// Brings up to date what a queue that holds `len` tasks has `reported`.
    #[inline]
    pub fn report(&self, reported: &mut u32, len: u32) {
        // The slack keeps a queue that hovers around a step from writing each time.
        if len < *reported || len >= *reported + 2 * STEP {
            let now = len.saturating_sub(STEP / 2) / STEP * STEP;
            self.0.fetch_add(now.wrapping_sub(*reported), Relaxed);
            *reported = now;
        }
    }
}
