//! What the models share. Loom fails a model on a deadlock, and on a race for a [`Data`].

use crate::parker::Parker;
use loom::cell::UnsafeCell;
use loom::thread::JoinHandle;
use std::sync::Arc;

pub fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

/// Plain memory, such as a task writes and its waiter reads.
#[derive(Default)]
pub struct Data(UnsafeCell<u32>);

// SAFETY: loom checks each access.
unsafe impl Sync for Data {}

impl Data {
    pub fn add(&self, amount: u32) {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { *value += amount });
    }

    pub fn get(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|value| unsafe { *value })
    }
}

pub fn parker() -> &'static Parker {
    Box::leak(Box::default())
}

/// Waits as the runtime does, but never spins.
pub fn sleep_until(parker: &Parker, holds: impl Fn() -> bool) {
    while !holds() {
        parker.park_unless(&holds);
    }
}

/// Runs `body` on `threads` threads, this one being number 0, and returns the shared value.
pub fn team<T: 'static>(threads: u32, shared: T, body: fn(&T, u32)) -> Arc<T> {
    let shared = Arc::new(shared);
    let spawn = |number| {
        let shared = shared.clone();
        loom::thread::spawn(move || body(&shared, number))
    };
    let others: Vec<JoinHandle<()>> = (1..threads).map(spawn).collect();
    body(&shared, 0);
    others.into_iter().for_each(|other| other.join().unwrap());
    shared
}

/// The models do not compare the ages of tasks.
impl<T> crate::queue::Timed for T {
    fn queued_at(&self) -> Option<std::num::NonZeroU32> {
        None
    }
}
