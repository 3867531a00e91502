//! Keeps `pthread_cancel` from ending a thread inside the library.
//!
//! No OpenMP call is a cancellation point of pthreads, but many calls that the library makes are:
//! reading a file, writing a message, joining a thread.

use std::ffi::c_int;

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// A request to cancel this thread stays pending while this exists.
pub struct Uncancellable(c_int);

impl Uncancellable {
    pub fn new() -> Self {
        let mut previous = 0;
        // SAFETY: the call writes only to the local.
        unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut previous) };
        Self(previous)
    }
}

impl Drop for Uncancellable {
    fn drop(&mut self) {
        // Only the outermost restores the state, so the others may end in any order.
        if self.0 != PTHREAD_CANCEL_DISABLE {
            // SAFETY: as in `new`.
            unsafe { pthread_setcancelstate(self.0, &mut 0) };
        }
    }
}
