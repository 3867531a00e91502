//! Threads that see `nowait` work through on a device, so that no OpenMP thread waits for it.
//!
//! A copy from ordinary memory occupies the thread that asks for it, so streams alone would not do.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use host_process::{lock, sanitizer, signals};

use crate::settings;

/// An idle thread ends after this long, so that it never keeps the process alive.
const LINGER: Duration = Duration::from_secs(1);

pub type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct HelperThreads {
    state: Mutex<State>,
    posted: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
}

/// Work passes between these threads and the team's in many ways. ThreadSanitizer hears only that
/// each piece follows all that have been handed over so far, which can only hide a race.
static HANDOVERS: AtomicU64 = AtomicU64::new(0);

pub fn note_handover() {
    sanitizer::release(HANDOVERS.as_ptr().addr());
}

pub fn follow_handovers() {
    sanitizer::acquire(HANDOVERS.as_ptr().addr());
}

impl HelperThreads {
    /// Jobs start in order, on at most `most` threads.
    pub fn post(&'static self, most: usize, job: Job) {
        note_handover();
        let mut state = lock(&self.state);
        state.jobs.push_back(job);
        if state.idle > 0 {
            self.posted.notify_one();
        }
        if state.jobs.len() <= state.idle || state.threads == most {
            return;
        }
        state.threads += 1;
        drop(state);
        // The program's own code may run there.
        let stack = settings::stack_size();
        let builder = thread::Builder::new().name("gomp-rs device".into());
        let serve = || {
            // The program does not know this thread, and may block a signal in all that it knows.
            signals::block_all_but_faults();
            self.serve(LINGER);
        };
        if builder.stack_size(stack).spawn(serve).is_err() {
            self.serve(Duration::ZERO);
        }
    }

    fn serve(&self, linger: Duration) {
        loop {
            let mut state = lock(&self.state);
            state.idle += 1;
            let waited = (self.posted).wait_timeout_while(state, linger, |it| it.jobs.is_empty());
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            state.idle -= 1;
            let Some(job) = state.jobs.pop_front() else {
                state.threads -= 1;
                return;
            };
            drop(state);
            follow_handovers();
            job();
        }
    }
}
