//! A fence in two halves, of which the light one costs nothing: Linux's `membarrier`.

use ctor::ctor;
use host_process::errno::SavedErrno;
use host_process::uncancellable::Uncancellable;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence, fence};
use std::time::Duration;

static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

/// Acts as a `SeqCst` fence towards a thread that calls [`heavy_fence`].
#[inline(always)]
pub fn light_fence() {
    compiler_fence(SeqCst);
}

/// Makes every running thread of the process pass a fence. It takes about 10 µs.
pub fn heavy_fence() {
    /// A thread that has run for this long, or has been taken off its core, has no store pending.
    const SEVERAL_TIMER_TICKS: Duration = Duration::from_millis(20);
    if !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
        // The program has forbidden the call since it started. Only the light fences of this
        // moment count on it.
        IS_AVAILABLE.store(false, Relaxed);
        let _uncancellable = Uncancellable::new();
        fence(SeqCst);
        std::thread::sleep(SEVERAL_TIMER_TICKS);
    }
}

#[inline]
pub fn is_available() -> bool {
    IS_AVAILABLE.load(Relaxed)
}

fn membarrier(command: libc::c_int) -> bool {
    let _errno = SavedErrno::new();
    // SAFETY: the call touches no memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Registering takes microseconds while a process has one thread, and milliseconds later. It
/// lasts through a `fork`.
#[ctor(unsafe)]
fn register() {
    let is_registered = membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    IS_AVAILABLE.store(is_registered, Relaxed);
}
