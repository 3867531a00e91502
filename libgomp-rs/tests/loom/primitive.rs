//! `src/sync/primitive.rs`, on loom.

use loom::sync::{Condvar, Mutex};
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;

pub use loom::cell::UnsafeCell;
pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, fence};
pub use std::sync::Arc;

#[derive(Default)]
pub struct Line<T>(pub T);

impl<T> Deref for Line<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A word with the kernel's wait queue for it.
#[derive(Default)]
pub struct AtomicU32 {
    word: loom::sync::atomic::AtomicU32,
    kernel: Mutex<()>,
    sleepers: Condvar,
}

impl AtomicU32 {
    pub fn new(value: u32) -> Self {
        let word = loom::sync::atomic::AtomicU32::new(value);
        Self {
            word,
            ..Self::default()
        }
    }
}

impl Deref for AtomicU32 {
    type Target = loom::sync::atomic::AtomicU32;

    fn deref(&self) -> &Self::Target {
        &self.word
    }
}

pub fn futex_wait(word: &AtomicU32, expected: u32) {
    let kernel = word.kernel.lock().unwrap();
    if word.load(Relaxed) == expected {
        drop(word.sleepers.wait(kernel));
    }
}

pub fn futex_wake(word: &AtomicU32, threads: u32) {
    let _kernel = word.kernel.lock().unwrap();
    match threads {
        1 => word.sleepers.notify_one(),
        _ => word.sleepers.notify_all(),
    }
}

pub fn relax(_attempt: u32) {
    loom::thread::yield_now();
}
