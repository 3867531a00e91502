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

/// A futex, or the model of one.
pub trait State {
    fn get(&self) -> u32;
    fn change(&self, from: u32, to: u32) -> bool;
    fn wait_while(&self, state: u32, limit: Duration);
}

#[derive(Default)]
pub struct Exec<S = AtomicU32>(S);

impl<S: State> Exec<S> {
    /// For the thread, before the call.
    pub fn begin(&self, wake_flusher: impl FnOnce()) {
        // Another thread may be in `exec` too, or just back from it.
        self.0.wait_while(FAILED, LONGEST_ANSWER);
        self.0.change(RECORDING, WANTED);
        wake_flusher();
        self.0.wait_while(WANTED, LONGEST_ANSWER);
    }

    /// For the thread, if the call returns. It may abort next, which must not pass for an `exec`.
    pub fn fail(&self) {
        // In this order, an answer that comes between the two is not missed.
        if !self.0.change(WANTED, RECORDING) && self.0.change(COMPLETE, FAILED) {
            self.0.wait_while(FAILED, LONGEST_ANSWER);
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.0.get() == WANTED
    }

    /// For the flusher, once the trace is complete. If this returns, there was no `exec`.
    pub fn allow(&self, resume: impl FnOnce()) {
        self.0.change(WANTED, COMPLETE);
        self.0.wait_while(COMPLETE, LONGEST_EXEC);
        resume();
        let _ = self.0.change(FAILED, RECORDING) || self.0.change(COMPLETE, RECORDING);
    }
}

impl State for AtomicU32 {
    fn get(&self) -> u32 {
        self.load(Relaxed)
    }

    fn change(&self, from: u32, to: u32) -> bool {
        let is_changed = self.compare_exchange(from, to, Relaxed, Relaxed).is_ok();
        futex::wake(self, u32::MAX);
        is_changed
    }

    fn wait_while(&self, state: u32, limit: Duration) {
        let end = Instant::now() + limit;
        while self.load(Relaxed) == state
            && let Some(left) = end.checked_duration_since(Instant::now())
        {
            futex::wait_for(self, state, left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use loom::sync::{Arc, Condvar, Mutex};
    use loom::thread;

    #[derive(Default)]
    struct Model {
        state: Mutex<u32>,
        changed: Condvar,
        /// Whether the thread's waits run out at once. The flusher's never do, so loom finds a hang.
        is_impatient: bool,
    }

    impl State for Model {
        fn get(&self) -> u32 {
            *self.state.lock().unwrap()
        }

        fn change(&self, from: u32, to: u32) -> bool {
            let mut state = self.state.lock().unwrap();
            let is_changed = *state == from;
            *state = if is_changed { to } else { *state };
            self.changed.notify_all();
            is_changed
        }

        fn wait_while(&self, old: u32, limit: Duration) {
            let mut state = self.state.lock().unwrap();
            while *state == old && !(self.is_impatient && limit == LONGEST_ANSWER) {
                state = self.changed.wait(state).unwrap();
            }
        }
    }

    fn check_a_failed_exec(is_impatient: bool) {
        loom::model(move || {
            let exec = Arc::new(Exec(Model {
                is_impatient,
                ..Model::default()
            }));
            let is_complete = Arc::new(Mutex::new(false));
            let mut flusher = None;
            exec.begin(|| {
                let (exec, is_complete) = (exec.clone(), is_complete.clone());
                flusher = Some(thread::spawn(move || {
                    if exec.is_wanted() {
                        *is_complete.lock().unwrap() = true;
                        exec.allow(|| *is_complete.lock().unwrap() = false);
                    }
                }));
            });
            if !is_impatient {
                // As a second thread would.
                exec.begin(|| {});
                assert!(*is_complete.lock().unwrap());
            }
            exec.fail();
            assert!(is_impatient || !*is_complete.lock().unwrap());
            flusher.unwrap().join().unwrap();
            assert!(exec.0.get() == RECORDING && !*is_complete.lock().unwrap());
        });
    }

    #[test]
    fn the_trace_is_complete_during_the_call_and_goes_on_after_a_failure() {
        check_a_failed_exec(false);
    }

    #[test]
    fn a_late_flusher_does_not_wait_for_a_call_that_has_failed() {
        check_a_failed_exec(true);
    }
}
