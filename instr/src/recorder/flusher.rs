//! The thread that writes the trace while the program runs.

use super::sampling::BlockedWatch;
use super::session::Session;
use crate::clock;
use host_process::affinity::CpuMask;
use host_process::private_heap::Scope;
use host_process::signals::Undisturbed;
use std::ffi::c_void;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(100);

pub fn spawn(session: &'static Session) -> io::Result<()> {
    // The thread inherits the blocked signals. It has the default stack, since it runs the
    // program's exit handlers if it is the last.
    let _undisturbed = Undisturbed::enter();
    let mut thread = 0;
    let argument = std::ptr::from_ref(session).cast_mut().cast();
    session.module_watcher.set_has_flusher(true);
    // SAFETY: `run` gets the `Session` that it expects, which lives for ever.
    let code = unsafe { libc::pthread_create(&mut thread, null(), run, argument) };
    if code != 0 {
        session.module_watcher.set_has_flusher(false);
        return Err(io::Error::from_raw_os_error(code));
    }
    Ok(())
}

extern "C" fn run(session: *mut c_void) -> *mut c_void {
    // SAFETY: nothing else detaches or joins this thread. Done from another, it could race with
    // this one's end.
    unsafe { libc::pthread_detach(libc::pthread_self()) };
    // SAFETY: `spawn` passes a `&'static Session`.
    let session = unsafe { &*session.cast::<Session>() };
    // The thread that started this one may be pinned.
    CpuMask::at_load().map(CpuMask::bind_this_thread);
    // SAFETY: the name is a C string of under 16 bytes.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"gomp-rs-flusher".as_ptr()) };
    let _heap = Scope::enter();
    let mut due = Instant::now() + PERIOD;
    let mut watch = BlockedWatch::new(session.sampling);
    while session.is_recording() {
        let until = watch.as_ref().map_or(due, |it| due.min(it.due()));
        let is_woken =
            (session.flusher_wake_up).wait(until.saturating_duration_since(Instant::now()));
        if let Some(watch) = watch.as_mut().filter(|it| it.due() <= Instant::now()) {
            watch.look(&session.common.collector);
        }
        let own_time = clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID);
        session.flusher_nanoseconds.store(own_time, Relaxed);
        if session.is_finish_wanted.load(Relaxed) {
            session.finish_without_look();
            break;
        }
        if session.block.is_some_and(|block| block.has_ended()) {
            session.module_watcher.look();
            session.finish_without_look();
            break;
        }
        if session.exec.is_wanted() {
            session.allow_exec();
        }
        let is_due = Instant::now() >= due;
        if is_due || session.module_watcher.has_request() {
            session.module_watcher.look();
        }
        if !is_due {
            if is_woken {
                session.drain();
            }
            continue;
        }
        due = Instant::now() + PERIOD;
        session.flush_without_look();
        if is_last_thread() {
            break;
        }
    }
    session.module_watcher.set_has_flusher(false);
    session.module_watcher.forget();
    null_mut()
}

/// After `pthread_exit` in `main`, the process ends with its last thread. This opens no
/// descriptor, since the program may be counting on which number it gets next.
fn is_last_thread() -> bool {
    // The links are `.`, `..`, this thread and the main one, which stays listed once it has
    // ended, but has no executable then.
    std::fs::metadata("/proc/self/task").is_ok_and(|tasks| tasks.nlink() == 4)
        && std::fs::read_link("/proc/self/exe").is_err()
        && std::fs::read_link("/proc/thread-self/exe").is_ok()
}
