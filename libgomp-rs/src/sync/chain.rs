//! A list that every thread of a team walks at its own pace, and that the first to reach its end
//! extends. Nobody waits, however far apart they are.

use super::primitive::{AtomicPtr, AtomicU32};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

pub trait Allocator<T> {
    fn create(&self, value: T) -> NonNull<T>;

    /// # Safety
    /// `record` came from `create` on any allocator of this type, and is no longer used.
    unsafe fn destroy(&self, record: NonNull<T>);
}

/// 1. A link is published by an exchange from null (Release) and read with Acquire. A thread that
///    loses the exchange destroys its own.
/// 2. A thread counts itself out of a link (AcqRel) only when it has the next. The last one
///    destroys it, so links go in order, and `oldest` is the first that is left.
pub struct Chain<T> {
    first: AtomicPtr<Link<T>>,
    /// Null until a link has been destroyed.
    oldest: AtomicPtr<Link<T>>,
}

#[repr(C)]
pub struct Link<T> {
    next: AtomicPtr<Link<T>>,
    departed: AtomicU32,
    pub value: T,
}

impl<T> Chain<T> {
    pub fn new() -> Self {
        Self {
            first: AtomicPtr::new(ptr::null_mut()),
            oldest: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// Moves a thread on from the link `at`. Returns the next, and whether this thread made it.
    ///
    /// # Safety
    /// `at` is what this thread last got from the chain since it was cleared, or else `None`. The
    /// thread no longer uses it, and no more than `threads` walk the chain.
    #[inline]
    pub unsafe fn advance(
        &self,
        at: Option<NonNull<Link<T>>>,
        threads: u32,
        allocator: &impl Allocator<Link<T>>,
        make: impl FnOnce() -> T,
    ) -> (NonNull<Link<T>>, bool) {
        // SAFETY: this thread has not yet departed from `at` (2).
        let slot = at.map_or(&self.first, |at| unsafe { &at.as_ref().next });
        let (next, made) = match NonNull::new(slot.load(Acquire)) {
            Some(next) => (next, false),
            None => Self::extend(slot, allocator, make()),
        };
        if let Some(at) = at {
            // SAFETY: as above; and the last to depart is the link's only user.
            unsafe {
                if at.as_ref().departed.fetch_add(1, AcqRel) + 1 == threads {
                    self.oldest.store(next.as_ptr(), Relaxed);
                    allocator.destroy(at);
                }
            }
        }
        (next, made)
    }

    #[inline]
    fn extend(
        slot: &AtomicPtr<Link<T>>,
        allocator: &impl Allocator<Link<T>>,
        value: T,
    ) -> (NonNull<Link<T>>, bool) {
        let own = allocator.create(Link {
            next: AtomicPtr::new(ptr::null_mut()),
            departed: AtomicU32::new(0),
            value,
        });
        match slot.compare_exchange(ptr::null_mut(), own.as_ptr(), AcqRel, Acquire) {
            Ok(_) => (own, true),
            // SAFETY: `own` was never published, and what was there instead is not null.
            Err(other) => unsafe {
                allocator.destroy(own);
                (NonNull::new_unchecked(other), false)
            },
        }
    }

    /// Destroys what is left, wherever each thread stopped.
    ///
    /// # Safety
    /// Every thread's use of the chain happens before this call.
    #[inline]
    pub unsafe fn clear(&self, allocator: &impl Allocator<Link<T>>) {
        let Some(first) = NonNull::new(self.first.load(Relaxed)) else {
            return;
        };
        let mut next = NonNull::new(self.oldest.load(Relaxed)).or(Some(first));
        while let Some(link) = next {
            // SAFETY: the links from the oldest on are alive (2), and nobody else uses them.
            unsafe {
                next = NonNull::new(link.as_ref().next.load(Relaxed));
                allocator.destroy(link);
            }
        }
        self.first.store(ptr::null_mut(), Relaxed);
        self.oldest.store(ptr::null_mut(), Relaxed);
    }
}
