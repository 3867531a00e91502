//! Tells a worker that crashed between regions from one that was stopped there.
//!
//! Only its parent learns how it died, and says so by renaming its journal.

use crate::Launch;
use crate::journal::{self, CRASHED_ENDING, ENDING};
use crate::naming::Pattern;
use host_process::errno::SavedErrno;
use host_process::fork::Inherited;
use std::ffi::c_int;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

/// By these one process ends another on purpose.
const STOPPING_SIGNALS: [c_int; 4] = [libc::SIGTERM, libc::SIGKILL, libc::SIGINT, libc::SIGHUP];

static PREFIXES: Inherited<[PathBuf; 3]> = Inherited::new();

/// From now on, this process's children write the traces of `run` under `pattern`.
pub fn expect_workers(pattern: &Pattern, run: u64) {
    let trace = pattern.expand(0, Launch::current().rank);
    PREFIXES.set(Box::leak(Box::new(journal::prefixes(&trace, run))));
}

/// A signal handler may call this, on a stack too small for a path.
#[cold]
#[inline(never)]
pub fn note_child_killed(pid: libc::pid_t, signal: c_int) {
    const PATH_BYTES: usize = libc::PATH_MAX as usize;
    let Some(prefixes) = PREFIXES
        .get()
        .filter(|_| !STOPPING_SIGNALS.contains(&signal))
    else {
        return;
    };
    let _errno = SavedErrno::new();
    let (access, kind) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
    );
    // SAFETY: the mapping is new, and has room for both paths until it is removed.
    unsafe {
        let room = libc::mmap(null_mut(), 2 * PATH_BYTES, access, kind, -1, 0);
        if room != libc::MAP_FAILED {
            let [old, new] = &mut *room.cast::<[[u8; PATH_BYTES]; 2]>();
            (prefixes.iter()).for_each(|prefix| rename_journal(prefix, pid, old, new));
            libc::munmap(room, 2 * PATH_BYTES);
        }
    }
}

/// `old` and `new` are room for the paths.
fn rename_journal(prefix: &Path, pid: libc::pid_t, old: &mut [u8], new: &mut [u8]) {
    let spell = |mut room: &mut [u8], ending: &str| {
        room.write_all(prefix.as_os_str().as_bytes())?;
        write!(room, "{pid}{ending}\0")
    };
    if spell(old, ENDING).and(spell(new, CRASHED_ENDING)).is_ok() {
        // SAFETY: both are C strings.
        unsafe { libc::rename(old.as_ptr().cast(), new.as_ptr().cast()) };
    }
}
