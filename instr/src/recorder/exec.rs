//! Has the trace complete while a thread calls `exec`, and goes on with it if that fails.
//!
//! The thread may be in a signal handler and hold any lock, so it only changes a word, and the
//! flusher does the rest. The word orders no memory, and every wait for it has a limit.

use host_process::futex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The thread sets `WANTED` and `FAILED`, and the flusher answers each with the next.
const RECORDING: u32 = 0;
const WANTED: u32 = 1;
const COMPLETE: u32 = 2;
const FAILED: u32 = 3;

const LONGEST_ANSWER: Duration = Duration::from_secs(1);
/// The thread may never come back, if a handler jumps out of the call.
const LONGEST_EXEC: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Exec(AtomicU32);

impl Exec {
    /// For the thread, before the call.
    pub fn begin(&self, wake_flusher: impl FnOnce()) {
        // Another thread may be in `exec` too, or just back from it.
        self.wait_while(FAILED, LONGEST_ANSWER);
        self.change(RECORDING, WANTED);
        wake_flusher();
        self.wait_while(WANTED, LONGEST_ANSWER);
    }

    /// For the thread, if the call returns. It may abort next, which must not pass for an `exec`.
    pub fn fail(&self) {
        if self.change(COMPLETE, FAILED) {
            self.wait_while(FAILED, LONGEST_ANSWER);
        } else {
            self.change(WANTED, RECORDING);
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.0.load(Relaxed) == WANTED
    }

    /// For the flusher, once the trace is complete. If this returns, there was no `exec`.
    pub fn allow(&self, resume: impl FnOnce()) {
        self.change(WANTED, COMPLETE);
        self.wait_while(COMPLETE, LONGEST_EXEC);
        resume();
        let _ = self.change(FAILED, RECORDING) || self.change(COMPLETE, RECORDING);
    }

    fn change(&self, from: u32, to: u32) -> bool {
        let is_changed = self.0.compare_exchange(from, to, Relaxed, Relaxed).is_ok();
        futex::wake(&self.0, u32::MAX);
        is_changed
    }

    fn wait_while(&self, state: u32, limit: Duration) {
        let end = Instant::now() + limit;
        while self.0.load(Relaxed) == state
            && let Some(left) = end.checked_duration_since(Instant::now())
        {
            futex::wait_for(&self.0, state, left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_thread_finds_the_trace_complete_and_a_failure_resumes_it() {
        let (exec, resumed) = (Exec::default(), AtomicU32::new(0));
        let await_state = |state| {
            while exec.0.load(Relaxed) != state {
                std::thread::yield_now();
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                await_state(WANTED);
                exec.allow(|| _ = resumed.fetch_add(1, Relaxed));
            });
            exec.begin(|| await_state(COMPLETE));
            exec.begin(|| {});
            assert_eq!((exec.0.load(Relaxed), resumed.load(Relaxed)), (COMPLETE, 0));
            exec.fail();
        });
        assert_eq!((exec.0.into_inner(), resumed.into_inner()), (RECORDING, 1));
    }

    #[test]
    fn a_call_that_fails_before_the_flusher_answers_is_forgotten() {
        let exec = Exec(WANTED.into());
        exec.fail();
        assert!(!exec.is_wanted());
    }
}
