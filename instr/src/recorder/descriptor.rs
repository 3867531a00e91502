//! Keeps the recorder's descriptors out of the program's way.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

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
