//! The task of a `nowait` construct whose work is done by another thread.
//!
//! Work with no dependences starts at once, rather than when a thread gets round to its task. The
//! task then only completes with the work, in whichever order the two happen.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use host_process::lock;

use super::helper_threads::{follow_handovers, note_handover};
use crate::task::{self, Dependences, Event, Work};
use crate::thread::Thread;

#[derive(Default)]
struct Progress {
    state: Mutex<State>,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    is_finished: bool,
    /// Once the task has begun.
    event: Option<Event>,
}

/// The work's side.
pub struct Completion(Arc<Progress>);

impl Completion {
    pub fn finish(self) {
        note_handover();
        let mut state = lock(&self.0.state);
        state.is_finished = true;
        let event = state.event.take();
        drop(state);
        match event {
            Some(event) => event.fulfill(),
            None => self.0.finished.notify_one(),
        }
    }
}

/// The task's side. If the task is cancelled, the work is still finished before the task goes,
/// since it uses the program's memory.
struct Started<F: FnOnce()> {
    progress: Arc<Progress>,
    take_turn: Option<F>,
}

impl<F: FnOnce()> Started<F> {
    fn new(start: impl FnOnce(Completion) -> F) -> Self {
        note_handover();
        let progress = Arc::<Progress>::default();
        let take_turn = Some(start(Completion(progress.clone())));
        Self {
            progress,
            take_turn,
        }
    }

    fn join(mut self, event: Event) {
        if let Some(take_turn) = self.take_turn.take() {
            follow_handovers();
            take_turn();
        }
        let mut state = lock(&self.progress.state);
        if state.is_finished {
            drop(state);
            follow_handovers();
            event.fulfill();
        } else {
            state.event = Some(event);
        }
    }
}

impl<F: FnOnce()> Drop for Started<F> {
    fn drop(&mut self) {
        if let Some(take_turn) = self.take_turn.take() {
            follow_handovers();
            take_turn();
            let state = lock(&self.progress.state);
            let waited = (self.progress.finished).wait_while(state, |it| !it.is_finished);
            drop(waited.unwrap_or_else(PoisonError::into_inner));
            follow_handovers();
        }
    }
}

/// Calls `start` once the dependences are met. What it returns is the task's own part of the work.
pub fn spawn<F: FnOnce() + 'static>(
    thread: &'static Thread,
    site: usize,
    dependences: &Dependences,
    work: Work,
    start: impl FnOnce(Completion) -> F + 'static,
) {
    if dependences.is_empty() && !task::is_cancelled(thread) {
        let started = Started::new(start);
        task::spawn_detached_closure(thread, site, dependences, work, |event| started.join(event));
    } else {
        let body = |event| Started::new(start).join(event);
        task::spawn_detached_closure(thread, site, dependences, work, body);
    }
}
