//! Statics that a `fork` never catches half changed.
//!
//! A child has only the thread that forked, so a lock that another thread held would stay held for
//! ever. What a child can do without is [`PerProcess`], what it can make again is [`Lazy`], and
//! what is set in one step is [`Inherited`]. The rest changes under a [`NoFork`], which makes a
//! `fork` wait, and waits for one in turn. That can stall both for a while, so threads, regions and
//! tasks take none.

mod gate;
mod inherited;
mod lazy;
mod no_fork;
mod process;

pub use gate::LONGEST_WAIT;
pub use inherited::Inherited;
pub use lazy::Lazy;
pub use no_fork::{Guard, Mutex, NoFork};
pub use process::{PerProcess, Process};

/// Makes this module work, from the next `fork` on. In a child, it is ready for the handlers that
/// are registered later.
///
/// # Safety
/// It is called once, from a program or a library that is never unloaded.
pub unsafe fn register_handlers() {
    extern "C" fn before() {
        no_fork::begin_fork();
        process::begin_fork();
    }
    extern "C" fn in_parent() {
        process::end_fork(false);
        no_fork::end_fork(false);
    }
    extern "C" fn in_child() {
        process::end_fork(true);
        no_fork::end_fork(true);
    }
    // SAFETY: the caller's contract.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc;
    use std::time::Duration;

    #[test]
    fn a_child_gets_a_whole_change_and_none_of_its_parents_own_values() {
        static STEPS: Mutex<u32> = Mutex::new(0);
        static OWN: PerProcess<u32> = PerProcess::new();
        OWN.get();
        let (begin, begun) = mpsc::channel();
        let changer = std::thread::spawn(move || {
            let mut steps = STEPS.lock();
            *steps += 1;
            begin.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(20));
            *steps += 1;
        });
        begun.recv().unwrap();
        // SAFETY: no other test registers the handlers, and the child never returns.
        unsafe {
            register_handlers();
            let child = libc::fork();
            if child == 0 {
                libc::alarm(30);
                libc::_exit((*STEPS.lock() != 2 || OWN.existing().is_some()).into());
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        assert!(OWN.existing().is_some());
        changer.join().unwrap();
    }
}
