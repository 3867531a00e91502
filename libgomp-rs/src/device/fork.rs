//! What a child of `fork` keeps of the devices.
//!
//! 1. It keeps an emulated device's data, which a `fork` never catches half changed.
//! 2. It has none of its parent's threads, so it starts with new locks and with no queued work.
//! 3. It cannot use its parent's GPUs, and touches nothing of theirs. So no `fork` waits for a call
//!    into NVIDIA's driver, which may take seconds or start a process itself.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use host_process::fork::{NoFork, PerProcess};
use host_process::lock;

/// A device's data behind a lock, with a condition to wait for.
///
/// Threads queue for their turn before they put off a `fork`, so a crowd cannot starve one.
pub struct Monitor<T> {
    turn: PerProcess<(Mutex<()>, Condvar)>,
    /// Never contended, since it is locked only in a turn.
    value: Mutex<T>,
    survives_fork: bool,
}

/// The fields are let go of in this order.
pub struct Guard<'a, T> {
    value: MutexGuard<'a, T>,
    no_fork: Option<NoFork>,
    turn: MutexGuard<'a, ()>,
}

impl<T> Monitor<T> {
    pub const fn new(value: T, survives_fork: bool) -> Self {
        Self {
            turn: PerProcess::new(),
            value: Mutex::new(value),
            survives_fork,
        }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        self.enter(lock(&self.turn.get().0))
    }

    fn enter<'a>(&'a self, turn: MutexGuard<'a, ()>) -> Guard<'a, T> {
        let no_fork = self.survives_fork.then(NoFork::new);
        let value = lock(&self.value);
        Guard {
            value,
            no_fork,
            turn,
        }
    }

    /// Unlocks until [`Self::notify_all`], or a spurious wake-up.
    pub fn wait<'a>(
        &'a self,
        Guard {
            value,
            no_fork,
            turn,
        }: Guard<'a, T>,
    ) -> Guard<'a, T> {
        drop((value, no_fork));
        let woken = self.turn.get().1.wait(turn);
        self.enter(woken.unwrap_or_else(PoisonError::into_inner))
    }

    pub fn notify_all(&self) {
        self.turn.get().1.notify_all();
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
