//! Keeps the recorder's system calls from disturbing the program that it lives in.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}

/// While it lives, the thread takes no signal and is not cancelled; afterwards `errno` is as it
/// was. A handler that calls `exit` or `fork` thus never finds its own thread holding our locks.
pub struct Undisturbed {
    mask: libc::sigset_t,
    cancel_state: c_int,
    errno: c_int,
}

impl Undisturbed {
    pub fn enter() -> Self {
        // SAFETY: zeroes are a valid signal set, and all pointers are to live locals.
        unsafe {
            let errno = *libc::__errno_location();
            let mut saved = Self {
                mask: std::mem::zeroed(),
                cancel_state: 0,
                errno,
            };
            let mut all = saved.mask;
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut saved.mask);
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut saved.cancel_state);
            saved
        }
    }
}

impl Drop for Undisturbed {
    fn drop(&mut self) {
        // SAFETY: this restores the state that `enter` read.
        unsafe {
            pthread_setcancelstate(self.cancel_state, &mut 0);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, null_mut());
            *libc::__errno_location() = self.errno;
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn write_quietly(descriptor: RawFd, bytes: &[u8]) -> io::Result<usize> {
    quietly(|| {
        // SAFETY: `bytes` is valid for reading.
        let written = unsafe { libc::write(descriptor, bytes.as_ptr().cast(), bytes.len()) };
        usize::try_from(written).map_err(|_| io::Error::last_os_error())
    })
}

/// Writes, and swallows the signal that comes with a closed pipe or the limit on file size.
pub fn quietly<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let _undisturbed = Undisturbed::enter();
    let error = match write() {
        Err(error) => error,
        written => return written,
    };
    let signal = match error.raw_os_error() {
        Some(libc::EPIPE) => libc::SIGPIPE,
        Some(libc::EFBIG) => libc::SIGXFSZ,
        _ => return Err(error),
    };
    // SAFETY: zeroes are an empty signal set and no time; the pointers are to live values.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigaddset(&mut set, signal);
        libc::sigtimedwait(&set, null_mut(), &std::mem::zeroed());
    }
    Err(error)
}

pub fn warn(message: std::fmt::Arguments) {
    let _ = write_quietly(
        libc::STDERR_FILENO,
        format!("gomp-rs: {message}\n").as_bytes(),
    );
}

/// Moves a descriptor off the standard three, which the program may have closed and yet write to.
pub fn above_standard_streams(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    if descriptor.as_raw_fd() > libc::STDERR_FILENO {
        return Ok(descriptor);
    }
    // SAFETY: the descriptor is open, and its copy has no other owner.
    unsafe {
        match libc::fcntl(
            descriptor.as_raw_fd(),
            libc::F_DUPFD_CLOEXEC,
            libc::STDERR_FILENO + 1,
        ) {
            -1 => Err(io::Error::last_os_error()),
            copy => Ok(OwnedFd::from_raw_fd(copy)),
        }
    }
}
