//! The threads that are still in the body of a cancelled region.
//!
//! A compiler may give no way out at a barrier in a called function, or within `copyprivate`. The code after
//! one runs whatever happens, so those threads must still wait for each other there.

use crate::sync::spin_lock::SpinLock;

pub struct CancellationBarrier {
    team_size: u32,
    counts: SpinLock<Counts>,
}

#[derive(Default)]
struct Counts {
    arrived: u32,
    gone: u32,
    rounds: u64,
}

impl CancellationBarrier {
    pub fn new(team_size: u32) -> Self {
        Self {
            team_size,
            counts: SpinLock::default(),
        }
    }

    /// The barriers that they have passed. No thread sees this grow before it has arrived.
    pub fn rounds(&self) -> u64 {
        self.counts.with(|counts| counts.rounds)
    }

    /// Returns whether that completed a round.
    pub fn arrive(&self) -> bool {
        self.count(|counts| counts.arrived += 1)
    }

    /// For a thread at the region's end. Returns whether that completed a round.
    pub fn leave(&self) -> bool {
        self.count(|counts| counts.gone += 1)
    }

    fn count(&self, change: impl FnOnce(&mut Counts)) -> bool {
        self.counts.with(|counts| {
            change(counts);
            let is_complete = counts.arrived != 0 && counts.arrived + counts.gone == self.team_size;
            if is_complete {
                counts.arrived = 0;
                counts.rounds += 1;
            }
            is_complete
        })
    }
}
