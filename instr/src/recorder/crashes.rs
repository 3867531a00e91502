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
use std::path::PathBuf;

/// By these one process ends another on purpose.
const STOPPING_SIGNALS: [c_int; 4] = [libc::SIGTERM, libc::SIGKILL, libc::SIGINT, libc::SIGHUP];

static PREFIXES: Inherited<[PathBuf; 3]> = Inherited::new();

/// From now on, this process's children write the traces of `run` under `pattern`.
pub fn expect_workers(pattern: &Pattern, run: u64) {
    let trace = pattern.expand(0, Launch::current().rank);
    PREFIXES.set(Box::leak(Box::new(journal::prefixes(&trace, run))));
}

/// A signal handler may call this.
#[cold]
#[inline(never)]
pub fn note_child_killed(pid: libc::pid_t, signal: c_int) {
    if STOPPING_SIGNALS.contains(&signal) {
        return;
    }
    let _errno = SavedErrno::new();
    for prefix in PREFIXES.get().into_iter().flatten() {
        let mut paths = [[0_u8; libc::PATH_MAX as usize]; 2];
        let spell = |mut room: &mut [u8], ending: &str| {
            room.write_all(prefix.as_os_str().as_bytes())?;
            write!(room, "{pid}{ending}\0")
        };
        let [old, new] = &mut paths;
        if spell(old, ENDING).and(spell(new, CRASHED_ENDING)).is_ok() {
            // SAFETY: both are C strings.
            unsafe { libc::rename(old.as_ptr().cast(), new.as_ptr().cast()) };
        }
    }
}
