//! Wakes the flusher early.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

/// Only a hint, which orders no memory: the flusher also wakes by itself.
#[derive(Default)]
pub struct Doorbell(AtomicU32);

impl Doorbell {
    pub fn ring(&self) {
        if self.0.swap(1, Relaxed) == 0 {
            self.futex(libc::FUTEX_WAKE, 1, None);
        }
    }

    /// Returns once it has rung since the last return, or after `limit`.
    pub fn wait(&self, limit: Duration) {
        let limit = libc::timespec {
            tv_sec: limit.as_secs() as _,
            tv_nsec: limit.subsec_nanos().into(),
        };
        self.futex(libc::FUTEX_WAIT, 0, Some(&limit));
        self.0.store(0, Relaxed);
    }

    fn futex(&self, operation: libc::c_int, value: u32, limit: Option<&libc::timespec>) {
        let limit = limit.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the word and the time limit outlive the call.
        unsafe {
            libc::syscall(
                libc::SYS_futex,
                self.0.as_ptr(),
                operation | libc::FUTEX_PRIVATE_FLAG,
                value,
                limit,
            )
        };
    }
}
