//! What the runtime and the recorder need to live in another's process.
//!
//! That process may fork, cancel a thread, take a signal, pin itself or load a library at any
//! moment. It must find its `errno`, its signals and its address space as it left them.

// A guard's `new` acts on the thread, which `default` would hide.
#![allow(clippy::new_without_default)]

pub mod affinity;
pub mod diagnostic;
pub mod dynamic;
pub mod errno;
mod float_state;
pub mod fork;
pub mod futex;
pub mod headroom;
pub mod modules;
pub mod private_heap;
pub mod sanitizer;
pub mod search_path;
pub mod seccomp;
pub mod signals;
pub mod symbol_table;
pub mod uncancellable;
mod weak;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic aborts, so no lock is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether the program is set-user-id or the like, so that its environment is not to be trusted.
pub fn is_privileged() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// Never 0, and the same in a child for the thread that forked.
fn this_thread() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() as usize }
}
