//! Wakes the flusher early.

use host_process::futex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

/// Only a hint, which orders no memory: the flusher also wakes by itself.
#[derive(Default)]
pub struct WakeUp(AtomicU32);

impl WakeUp {
    pub fn send(&self) {
        if self.0.swap(1, Relaxed) == 0 {
            futex::wake(&self.0, 1);
        }
    }

    /// Returns once one has been sent since the last return, or else false after `limit`.
    pub fn wait(&self, limit: Duration) -> bool {
        futex::wait_for(&self.0, 0, limit);
        self.0.swap(0, Relaxed) != 0
    }
}
