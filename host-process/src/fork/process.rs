//! Tells a process from its ancestors, and keeps their values from it.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU64};

/// The number of ancestors in the high half. During a `fork`, the low half has the parent's id.
static DESCENT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    #[inline]
    pub fn current() -> Self {
        let descent = DESCENT.load(Relaxed);
        let (ancestors, parent) = ((descent >> u32::BITS) as u32, descent as u32);
        // In a child, handlers that were registered before ours run before `end_fork`.
        let is_newborn = parent != 0 && parent != std::process::id();
        Self(ancestors.wrapping_add(is_newborn.into()))
    }

    #[inline]
    pub fn is_current(self) -> bool {
        self == Self::current()
    }
}

pub fn begin_fork() {
    DESCENT.fetch_or(std::process::id().into(), Relaxed);
}

pub fn end_fork(is_child: bool) {
    let ancestors = (DESCENT.load(Relaxed) >> u32::BITS) + u64::from(is_child);
    DESCENT.store(ancestors << u32::BITS, Relaxed);
}

/// A value that each process makes anew at its first use. An ancestor's is never read or dropped.
pub struct PerProcess<T: Send + Sync>(AtomicPtr<(Process, T)>);

impl<T: Send + Sync + Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// The value, if this process has made it.
    pub fn existing(&self) -> Option<&T> {
        self.own(self.0.load(Acquire))
    }

    /// `found` was read from `self`.
    fn own(&self, found: *mut (Process, T)) -> Option<&T> {
        // SAFETY: it is null or a box, which only `drop` frees.
        let (owner, value) = unsafe { found.as_ref() }?;
        owner.is_current().then_some(value)
    }

    pub fn get(&self) -> &T {
        loop {
            let old = self.0.load(Acquire);
            if let Some(value) = self.own(old) {
                return value;
            }
            let new = Box::into_raw(Box::new((Process::current(), T::default())));
            if self.0.compare_exchange(old, new, AcqRel, Acquire).is_err() {
                // SAFETY: nobody else has seen this box.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

impl<T: Send + Sync> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let value = *self.0.get_mut();
        // SAFETY: it is null or a box, which nothing borrows any more.
        unsafe {
            if value.as_ref().is_some_and(|(owner, _)| owner.is_current()) {
                drop(Box::from_raw(value));
            }
        }
    }
}
