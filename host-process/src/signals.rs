//! Keeps the program's signals from the library, and the library's from the program.

use crate::errno::SavedErrno;
use crate::float_state::SavedFloatState;
use crate::private_heap::Scope;
use crate::uncancellable::Uncancellable;
use libc::{c_int, sigset_t};
use std::io;
use std::ptr::null_mut;

/// While it lives, the thread takes no signal and is not cancelled; afterwards `errno` and the
/// floating-point flags are as they were. A handler that calls `exit` or `fork` thus never finds its own thread holding our locks.
/// What the thread allocates meanwhile stays out of the program's heap.
pub struct Undisturbed {
    // The fields are dropped in this order.
    _float_state: SavedFloatState,
    _heap: Scope,
    _uncancellable: Uncancellable,
    _blocked: Blocked,
    _errno: SavedErrno,
}

impl Undisturbed {
    pub fn enter() -> Self {
        let mut all = set_of(&[]);
        // SAFETY: the call writes only to the local.
        unsafe { libc::sigfillset(&mut all) };
        Self::blocking(&all)
    }

    fn blocking(signals: &sigset_t) -> Self {
        Self {
            _errno: SavedErrno::new(),
            _blocked: Blocked::new(signals),
            _uncancellable: Uncancellable::new(),
            _heap: Scope::enter(),
            _float_state: SavedFloatState::new(),
        }
    }
}

/// Has the thread's earlier mask.
struct Blocked(sigset_t);

impl Blocked {
    fn new(signals: &sigset_t) -> Self {
        let mut earlier = set_of(&[]);
        // SAFETY: both sets are valid.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut earlier) };
        Self(earlier)
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, null_mut()) };
    }
}

/// For a thread of ours that may run the program's code: from now on only its own faults reach it.
pub fn block_all_but_faults() {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    let mut others = set_of(&[]);
    // SAFETY: the calls write only to the local, and to the thread's mask.
    unsafe {
        libc::sigfillset(&mut others);
        for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(&mut others, fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &others, null_mut());
    }
}

fn set_of(signals: &[c_int]) -> sigset_t {
    // SAFETY: zeroes are an empty set, and the calls write only to it.
    unsafe {
        let mut set = std::mem::zeroed();
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Writes, and swallows the signal that comes with a closed pipe or the limit on file size. Other
/// signals still arrive, so that a write to a full pipe leaves the program open to Ctrl-C.
pub fn quietly<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let _undisturbed = Undisturbed::blocking(&set_of(&[libc::SIGPIPE, libc::SIGXFSZ]));
    write().inspect_err(|error| {
        let signal = match error.raw_os_error() {
            Some(libc::EPIPE) => libc::SIGPIPE,
            Some(libc::EFBIG) => libc::SIGXFSZ,
            _ => return,
        };
        // SAFETY: the set is valid, and zeroes are no time.
        unsafe { libc::sigtimedwait(&set_of(&[signal]), null_mut(), &std::mem::zeroed()) };
    })
}
