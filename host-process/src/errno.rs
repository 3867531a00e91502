//! Keeps the library's system calls from changing the program's `errno`.

use std::ffi::c_int;

/// Puts this thread's `errno` back when it is dropped.
pub struct SavedErrno {
    place: *mut c_int,
    value: c_int,
}

impl SavedErrno {
    #[inline]
    pub fn new() -> Self {
        // SAFETY: the place is this thread's own.
        unsafe {
            let place = libc::__errno_location();
            let value = *place;
            Self { place, value }
        }
    }
}

impl Drop for SavedErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the pointer keeps `self` on the thread whose place it is.
        unsafe { *self.place = self.value };
    }
}
