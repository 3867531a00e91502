//! Everything that the library says, all of it on standard error.

use crate::signals;
use crate::uncancellable::Uncancellable;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// Bounded, since an exit handler may wait for the thread that is waiting here.
const WAIT_FOR_EXIT_HANDLERS: Duration = Duration::from_secs(10);

/// Writes `text` as it is. Failure is ignored: there is nowhere left to report it.
pub fn print(text: &[u8]) {
    // `std::io::stderr` has a lock, which a forked child could inherit taken.
    // SAFETY: the descriptor is only borrowed, since `ManuallyDrop` never closes it.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    let _ = signals::quietly(|| stderr.write_all(text));
}

/// Prints one line with one write, so that the lines of several threads do not mix.
#[cold]
pub fn warn(message: impl Display) {
    print(format!("gomp-rs: {message}\n").as_bytes());
}

/// Prints one line and ends the program with status 1, running its exit handlers.
#[cold]
pub fn fatal(message: impl Display) -> ! {
    warn(message);
    exit_with_failure()
}

pub fn out_of_memory(bytes: usize) -> ! {
    fatal(format_args!("out of memory allocating {bytes} bytes"))
}

/// Gives another thread the time to end the program.
pub fn wait_for_exit() {
    let _uncancellable = Uncancellable::new();
    std::thread::sleep(WAIT_FOR_EXIT_HANDLERS);
}

/// Ends the program as [`fatal`] does, for a caller that has printed its own message.
pub fn exit_with_failure() -> ! {
    // A second `exit` would end the process in the midst of the first one's handlers, which write
    // out the program's buffered files.
    static EXITING_THREAD: AtomicUsize = AtomicUsize::new(0);
    let this = crate::this_thread();
    let first = EXITING_THREAD.compare_exchange(0, this, Relaxed, Relaxed);
    if first.is_err_and(|first| first != this) {
        wait_for_exit();
    }
    // SAFETY: `exit` has no preconditions.
    unsafe { libc::exit(libc::EXIT_FAILURE) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_to_a_closed_pipe_leaves_no_signal_and_no_errno() {
        // SAFETY: the child makes only system calls, and never returns.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let mut pipe = [0; 2];
                libc::pipe(pipe.as_mut_ptr());
                libc::dup2(pipe[1], libc::STDERR_FILENO);
                libc::close(pipe[0]);
                libc::signal(libc::SIGPIPE, libc::SIG_DFL);
                *libc::__errno_location() = libc::EDOM;
                super::print(b"unheard");
                libc::_exit(*libc::__errno_location() - libc::EDOM);
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
    }
}
