//! Statics that make a `fork` wait until they are let go.
//!
//! Other libraries' fork handlers take locks before and after ours runs, and the thread that a
//! `fork` waits for, or holds up, may want or have one. So neither side waits for ever. A child then
//! runs the risk that it always does under libgomp, of finding a lock taken.

use crate::uncancellable::Uncancellable;
use libc::{c_int, pthread_rwlock_t, timespec};
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{self, PoisonError};

/// Read by each section that must not be forked, and written by a `fork`. glibc's default lets
/// readers pass a waiting writer, so sections may nest.
struct Gate(UnsafeCell<pthread_rwlock_t>);

// SAFETY: the lock is made to be shared.
unsafe impl Sync for Gate {}

static GATE: Gate = Gate(UnsafeCell::new(libc::PTHREAD_RWLOCK_INITIALIZER));

/// The thread that has closed the gate, or 0. Handlers that were registered before ours run on it
/// meanwhile, and may call the runtime.
static FORKER: AtomicUsize = AtomicUsize::new(0);

/// The number of forks that have ended.
static FORKS: AtomicUsize = AtomicUsize::new(0);
/// What `FORKS` was when a section last gave up on one. Later sections do not wait for that one.
static OVERDUE: AtomicUsize = AtomicUsize::new(usize::MAX);

const PATIENCE_SECONDS: libc::time_t = 1;

unsafe extern "C" {
    fn pthread_rwlock_timedrdlock(lock: *mut pthread_rwlock_t, deadline: &timespec) -> c_int;
    fn pthread_rwlock_timedwrlock(lock: *mut pthread_rwlock_t, deadline: &timespec) -> c_int;
}

fn deadline() -> timespec {
    let mut time = timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes only to the local.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &mut time) };
    time.tv_sec += PATIENCE_SECONDS;
    time
}

fn this_thread() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// Waits for every section to end, and keeps new ones from starting.
pub fn close() {
    // SAFETY: the lock is valid, and no section forks.
    if unsafe { pthread_rwlock_timedwrlock(GATE.0.get(), &deadline()) } == 0 {
        FORKER.store(this_thread(), Relaxed);
    }
}

/// # Safety
/// This thread has called [`close`].
pub unsafe fn open() {
    if FORKER.load(Relaxed) == this_thread() {
        FORKER.store(0, Relaxed);
        FORKS.fetch_add(1, Relaxed);
        // SAFETY: this thread has the lock.
        unsafe { libc::pthread_rwlock_unlock(GATE.0.get()) };
    }
}

/// # Safety
/// The caller is the only thread of a forked child.
pub unsafe fn renew() {
    // SAFETY: the caller's contract.
    unsafe { GATE.0.get().write(libc::PTHREAD_RWLOCK_INITIALIZER) };
    FORKER.store(0, Relaxed);
    FORKS.fetch_add(1, Relaxed);
}

/// Returns whether it has taken the lock.
fn begin_section() -> bool {
    // SAFETY: the lock is valid.
    if unsafe { libc::pthread_rwlock_tryrdlock(GATE.0.get()) } == 0 {
        return true;
    }
    let fork = FORKS.load(Relaxed);
    if FORKER.load(Relaxed) == this_thread() || OVERDUE.load(Relaxed) == fork {
        return false;
    }
    // SAFETY: the lock is valid.
    let has_lock = unsafe { pthread_rwlock_timedrdlock(GATE.0.get(), &deadline()) } == 0;
    if !has_lock {
        OVERDUE.store(fork, Relaxed);
    }
    has_lock
}

/// No thread forks while this exists, and its own is not cancelled.
pub struct Hold {
    has_lock: bool,
    _uncancellable: Uncancellable,
}

impl Hold {
    pub fn new() -> Self {
        Self {
            has_lock: begin_section(),
            _uncancellable: Uncancellable::new(),
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.has_lock {
            // SAFETY: `new` took the lock.
            unsafe { libc::pthread_rwlock_unlock(GATE.0.get()) };
        }
    }
}

pub struct Mutex<T>(sync::Mutex<T>);

pub struct Guard<'a, T> {
    value: sync::MutexGuard<'a, T>,
    _hold: Hold,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        let _hold = Hold::new();
        // A panic aborts, so nothing is ever poisoned.
        let value = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Guard { value, _hold }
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
