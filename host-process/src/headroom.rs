//! Keeps threads and rings from using up capped memory, since a failed allocation ends the program.

use std::io::{self, Read};

/// Enough for the flusher's buffers, a good many tasks, and rings that are being made just now.
const SPARE_BYTES: u64 = 8 << 20;

/// Fails if `bytes` more would leave too little of a capped address space. It only looks: a trial
/// mapping would make other threads' allocations fail while it lasted.
pub fn ensure_headroom(bytes: usize) -> io::Result<()> {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` is valid for writing.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    let is_capped = limit.rlim_cur != libc::RLIM_INFINITY;
    match is_capped.then(mapped_bytes).flatten() {
        Some(mapped) if mapped + bytes as u64 + SPARE_BYTES > limit.rlim_cur => {
            Err(io::Error::from_raw_os_error(libc::ENOMEM))
        }
        _ => Ok(()),
    }
}

fn mapped_bytes() -> Option<u64> {
    let mut text = [0; 128];
    let length = std::fs::File::open("/proc/self/statm")
        .ok()?
        .read(&mut text)
        .ok()?;
    let pages: u64 = str::from_utf8(&text[..length])
        .ok()?
        .split(' ')
        .next()?
        .parse()
        .ok()?;
    Some(pages * crate::page_size() as u64)
}
