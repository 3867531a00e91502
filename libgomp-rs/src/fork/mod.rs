//! Statics that a `fork` never catches half changed.
//!
//! A child has only the thread that forked, so whatever another thread held would stay held for
//! ever. What a child can do without is [`PerProcess`], and what it can make again is [`Lazy`]. The
//! rest makes a `fork` wait, and waits for one in turn. That can stall both for a while, so threads,
//! regions and tasks take no [`Hold`].

mod gate;
mod lazy;
mod process;

pub use gate::{Guard, Hold, Mutex};
pub use lazy::Lazy;
pub use process::{PerProcess, Process};

pub fn before_fork() {
    gate::close();
    process::begin_fork();
}

/// # Safety
/// This thread has called [`before_fork`].
pub unsafe fn after_fork_in_parent() {
    process::end_fork(false);
    // SAFETY: the caller's contract.
    unsafe { gate::open() };
}

/// # Safety
/// The caller is the only thread of a forked child.
pub unsafe fn after_fork_in_child() {
    process::end_fork(true);
    // SAFETY: the caller's contract.
    unsafe { gate::renew() };
}
