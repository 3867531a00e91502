//! A reference that is set in one step, so that a `fork` finds it whole and nobody waits for it.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// Null, or a value that is never freed. Stores release the value, and loads acquire it.
pub struct Inherited<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Inherited<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()), PhantomData)
    }

    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: the type's invariant.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// Never waits. Racing threads each make a value, and all get the first.
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &'static T {
        self.get().unwrap_or_else(|| {
            let mine = Box::into_raw(Box::new(make()));
            let first = self
                .0
                .compare_exchange(null_mut(), mine, AcqRel, Acquire)
                .err();
            // SAFETY: neither pointer is null, and neither is ever freed.
            unsafe { &*first.unwrap_or(mine) }
        })
    }

    pub fn set(&self, value: &'static T) {
        self.0.store(std::ptr::from_ref(value).cast_mut(), Release);
    }
}
