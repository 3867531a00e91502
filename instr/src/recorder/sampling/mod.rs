//! Records call stacks: a sample for every few milliseconds of a thread's CPU time, and the
//! callers of its regions, locks and MPI calls. `docs/sampling.md` gives the reasons.
//!
//! A thread walks its own stack, and puts the frames in a ring beside that of its records. The
//! [`Collector`] makes one tree of all threads' stacks.

mod blocked;
mod collector;
mod early;
mod frames;
mod messages;
mod signal;
mod signal_stack;
mod support;
mod thread;
mod timer;
mod tree;

pub(super) use blocked::BlockedWatch;
pub(super) use collector::{Collector, Sample, Source};
pub(super) use messages::StackRing;
pub(super) use thread::ThreadStacks;
pub use timer::notice_alternate_stack;

use crate::event::Sampling;

/// Samples the calling thread from now on, for a trace that may start later. Call it from a
/// constructor. `wish` is as
/// [`Options::samples`](super::Options::samples).
pub fn start_early(wish: Option<bool>) {
    if support::decide(wish) == Sampling::On {
        signal::have_glibc_install_its_handler();
        if signal::install() {
            early::start();
        }
    }
}

/// Does the same in a forked child, if its parent did. It allocates nothing.
pub fn restart_early_after_fork() {
    early::restart();
}

/// Settles whether a trace that starts now has samples.
pub(super) fn decide(wish: Option<bool>) -> Sampling {
    let sampling = support::decide(wish);
    if sampling != Sampling::On {
        early::cancel();
    }
    sampling
}
