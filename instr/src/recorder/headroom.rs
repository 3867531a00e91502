//! Keeps threads and rings from using up capped memory, since a failed allocation ends the program.

use std::ffi::c_void;
use std::io;

/// Enough for the flusher's buffers and a good many tasks.
const BYTES: usize = 4 << 20;

/// Address space that is never touched. Whatever is allocated while it lives leaves this much over.
pub struct Headroom(*mut c_void);

impl Headroom {
    pub fn set_aside() -> io::Result<Self> {
        let (access, flags) = (libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping disturbs nothing, whereas `malloc` would tune itself to its size.
        match unsafe { libc::mmap(std::ptr::null_mut(), BYTES, access, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self(start)),
        }
    }
}

impl Drop for Headroom {
    fn drop(&mut self) {
        // SAFETY: nothing else knows of the mapping.
        unsafe { libc::munmap(self.0, BYTES) };
    }
}
