//! A value that is made at its first use, with no wait for a `fork` or by one.

use super::PerProcess;
use crate::uncancellable::Uncancellable;
use std::ops::Deref;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// A child keeps its parent's value if that was complete, and otherwise makes its own.
pub struct Lazy<T: Send + Sync> {
    /// Null, or the value in this process's or an ancestor's `attempt`.
    complete: AtomicPtr<T>,
    attempt: PerProcess<OnceLock<T>>,
    make: fn() -> T,
}

impl<T: Send + Sync> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self {
            complete: AtomicPtr::new(ptr::null_mut()),
            attempt: PerProcess::new(),
            make,
        }
    }

    #[cold]
    fn make(&self) -> &T {
        let _uncancellable = Uncancellable::new();
        let value = self.attempt.get().get_or_init(self.make);
        self.complete
            .store(ptr::from_ref(value).cast_mut(), Release);
        value
    }
}

impl<T: Send + Sync> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: an attempt's value never moves, and lasts as long as `self`.
        unsafe { self.complete.load(Acquire).as_ref() }.unwrap_or_else(|| self.make())
    }
}
