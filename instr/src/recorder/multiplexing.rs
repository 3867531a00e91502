//! Makes up for the time in which a thread's hardware counters were not counting.
//!
//! When more counters are open than the processor has, as under `perf stat` or a cluster's
//! monitoring, the kernel gives them turns. As in `perf`, the counts are scaled up to the whole time.

use std::cell::Cell;

/// A shorter turn says too little of the time around it.
const LEAST_RUNNING_NANOSECONDS: u64 = 1_000_000;

pub struct Reading {
    pub counts: [u64; 3],
    /// The nanoseconds that the thread has run, and those in which the counters had their turn. Both
    /// may be as of the start or end of the latest turn.
    pub enabled: u64,
    pub running: u64,
}

pub struct Estimate {
    /// The thread's CPU clock when the counters were opened.
    start: u64,
    totals: Cell<[u64; 3]>,
}

impl Estimate {
    pub fn new(cpu_nanoseconds: u64) -> Self {
        Self {
            start: cpu_nanoseconds,
            totals: Cell::default(),
        }
    }

    /// The totals, which never fall.
    pub fn update(&self, reading: &Reading, cpu_nanoseconds: u64) -> [u64; 3] {
        let missed = reading.enabled.saturating_sub(reading.running);
        // The CPU clock has the turn that is under way too.
        let running = (cpu_nanoseconds.saturating_sub(self.start + missed))
            .max(reading.running)
            .max(LEAST_RUNNING_NANOSECONDS);
        let missed_share = missed as f64 / running as f64;
        let mut totals = self.totals.get();
        for (total, count) in totals.iter_mut().zip(reading.counts) {
            *total = (count.saturating_add((count as f64 * missed_share) as u64)).max(*total);
        }
        self.totals.set(totals);
        totals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: u64 = 1_000_000;
    const START: u64 = 77 * STEP;

    /// The estimates of a counter that gains 3 each nanosecond, after each of 1,000 steps.
    fn estimates(has_turn: impl Fn(u64) -> bool) -> Vec<u64> {
        let estimate = Estimate::new(START);
        let (mut running, mut published) = (0, [0; 2]);
        let take_step = |step: u64| {
            if step > 0 && has_turn(step) != has_turn(step - 1) {
                published = [step * STEP, running];
            }
            running += u64::from(has_turn(step)) * STEP;
            let reading = Reading {
                counts: [3 * running; 3],
                enabled: published[0],
                running: published[1],
            };
            estimate.update(&reading, START + (step + 1) * STEP)[0]
        };
        (0..1000).map(take_step).collect()
    }

    #[test]
    fn counters_that_always_run_are_exact() {
        let exact = (1..=1000).map(|steps| 3 * steps * STEP);
        assert_eq!(estimates(|_| true), Vec::from_iter(exact));
    }

    #[test]
    fn counters_that_take_turns_stand_for_the_whole_time() {
        let patterns: [fn(u64) -> bool; 3] = [
            |step| step / 4 % 3 == 2,
            |step| step < 500 || step / 4 % 2 == 1,
            |step| step >= 400,
        ];
        for has_turn in patterns {
            let estimates = estimates(has_turn);
            assert!(estimates.is_sorted());
            let exact = |steps: usize| 3 * steps as u64 * STEP;
            assert!((estimates.iter().enumerate()).all(|(step, &it)| it <= exact(step + 1)));
            assert!(estimates[999] >= exact(990), "{}", estimates[999]);
        }
    }
}
