//! What the runtime does when the process forks or exits.

use super::Thread;
use crate::sync::spin::Share;
use crate::{ompt, trace};
use ctor::ctor;
use dtor::dtor;
use host_process::fork;
use std::mem;

/// Forgets the threads that the child lacks, and whatever they may have been changing.
unsafe extern "C" fn after_fork_in_child() {
    instr::recorder::restart_early_after_fork();
    Share::forget_others(Thread::existing().map(|thread| &thread.share));
    let Some(thread) = Thread::existing() else {
        return;
    };
    mem::forget((thread.pools.take(), thread.spare_workers.take()));
    thread.leave_place();
    if let Some(opened) = thread.opened_recorder.take().and_then(|it| it.recorder()) {
        opened.disable_after_fork();
    }
    thread.set_recording(false);
    // SAFETY: this is the child's only thread.
    unsafe { thread.context().abandon_teams() };
}

/// A `fork` that has begun ignores handlers that come later, so these cannot wait for first use.
#[ctor(unsafe)]
fn register_fork_handlers() {
    // SAFETY: the handlers are this library's, which is never unloaded. The runtime itself never
    // forks, so a child's thread is not in the midst of changing its records.
    unsafe {
        fork::register_handlers();
        libc::pthread_atfork(None, None, Some(after_fork_in_child));
    }
}

/// A destructor of the library runs after the program's exit handlers, which may open regions.
#[dtor(unsafe, method = linker)]
fn finish_tools() {
    ompt::finalize_now();
    let opened = Thread::existing().and_then(|thread| thread.opened_recorder.get());
    trace::finish(opened.and_then(|opened| opened.recorder()));
}
