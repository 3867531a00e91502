//! Has the flusher look at the modules, so that no thread of the program waits long for the loader.
//!
//! The program may hold the loader's lock while it waits for another of its threads, as a Python
//! callback of `dl_iterate_phdr` waits for the GIL. So a look holds no lock that draining needs.

use super::modules::Seen;
use super::wake_up::WakeUp;
use crate::Module;
use crossbeam_queue::SegQueue;
use host_process::fork::LONGEST_WAIT;
use host_process::lock;
use std::sync::{Condvar, Mutex, PoisonError};

#[derive(Default)]
pub struct ModuleWatcher {
    seen: Mutex<Seen>,
    found: SegQueue<Module>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    requests: u64,
    /// The requests that came before the last whole look.
    answered: u64,
    has_flusher: bool,
    /// A request has timed out since the last look, and another would too.
    is_stalled: bool,
}

impl ModuleWatcher {
    pub fn set_has_flusher(&self, has_flusher: bool) {
        lock(&self.state).has_flusher = has_flusher;
        self.changed.notify_all();
    }

    pub fn has_request(&self) -> bool {
        let state = lock(&self.state);
        state.answered < state.requests
    }

    pub fn look(&self) {
        let mut seen = lock(&self.seen);
        let requests = lock(&self.state).requests;
        for module in seen.new_modules() {
            self.found.push(module);
        }
        let mut state = lock(&self.state);
        (state.answered, state.is_stalled) = (requests, false);
        self.changed.notify_all();
    }

    /// Waits a while for the flusher's next look, or looks if there is no flusher.
    pub fn request_look(&self, flusher: &WakeUp) {
        let mut state = lock(&self.state);
        state.requests += 1;
        let own = state.requests;
        flusher.send();
        let is_coming = |it: &mut State| it.answered < own && it.has_flusher && !it.is_stalled;
        let wait = (self.changed).wait_timeout_while(state, LONGEST_WAIT, is_coming);
        let (mut state, wait) = wait.unwrap_or_else(PoisonError::into_inner);
        state.is_stalled |= wait.timed_out();
        if !state.has_flusher {
            drop(state);
            self.look();
        }
    }

    /// Frees what it knows, once the trace has ended.
    pub fn forget(&self) {
        *lock(&self.seen) = Seen::default();
        self.take_found().for_each(drop);
    }

    pub fn take_found(&self) -> impl Iterator<Item = Module> {
        std::iter::from_fn(|| self.found.pop())
    }
}
