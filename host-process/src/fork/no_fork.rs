//! Guards that make a `fork` wait until they are dropped.

use super::gate::{Epoch, Gate};
use crate::uncancellable::Uncancellable;
use std::ops::{Deref, DerefMut};
use std::sync;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

static GATE: Gate<AtomicU32> = Gate::new(AtomicU32::new(0));

/// The thread that has closed the gate, or 0.
static FORKER: AtomicUsize = AtomicUsize::new(0);

fn is_forking() -> bool {
    FORKER.load(Relaxed) == crate::this_thread()
}

pub fn begin_fork() {
    if GATE.close() {
        FORKER.store(crate::this_thread(), Relaxed);
    }
}

pub fn end_fork(is_child: bool) {
    if is_child {
        FORKER.store(0, Relaxed);
        GATE.renew();
    } else if is_forking() {
        FORKER.store(0, Relaxed);
        GATE.open();
    }
}

/// No thread forks while this exists, and its own is not cancelled.
pub struct NoFork {
    epoch: Epoch,
    _uncancellable: Uncancellable,
}

impl NoFork {
    /// Waits for a `fork` that is under way.
    pub fn new() -> Self {
        Self::inside(GATE.enter(is_forking))
    }

    /// For work that can be left until after a `fork`.
    pub fn try_new() -> Option<Self> {
        GATE.try_enter().map(Self::inside)
    }

    fn inside(epoch: Epoch) -> Self {
        Self {
            epoch,
            _uncancellable: Uncancellable::new(),
        }
    }
}

impl Drop for NoFork {
    fn drop(&mut self) {
        GATE.leave(self.epoch);
    }
}

/// A lock that no child finds taken.
pub struct Mutex<T>(sync::Mutex<T>);

pub struct Guard<'a, T> {
    value: sync::MutexGuard<'a, T>,
    _no_fork: NoFork,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        let _no_fork = NoFork::new();
        let value = crate::lock(&self.0);
        Guard { value, _no_fork }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
