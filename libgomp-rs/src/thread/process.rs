//! What the runtime does when the process forks or exits.

use super::Thread;
use crate::fork;
use crate::settings;
use crate::trace;
use std::mem;

extern "C" fn before_fork() {
    fork::before_fork();
    trace::before_fork();
}

unsafe extern "C" fn after_fork_in_parent() {
    trace::after_fork_in_parent();
    // SAFETY: glibc ran `before_fork` on this thread.
    unsafe { fork::after_fork_in_parent() };
}

/// Forgets the threads that the child lacks, and whatever they may have been changing.
unsafe extern "C" fn after_fork_in_child() {
    // SAFETY: this is the child's only thread, and the runtime itself never forks.
    unsafe { fork::after_fork_in_child() };
    trace::after_fork_in_child();
    let Some(thread) = Thread::existing() else {
        return;
    };
    mem::forget((thread.crews.take(), thread.pool.take()));
    if let Some(place) = thread.bound_place.take() {
        settings::unbind_this_thread(place);
    }
    thread.set_recording(false);
    if let Some(tracer) = thread.tracer.take() {
        tracer.forsake();
    }
    for context in thread.context().outwards() {
        if context.team_size > 1 {
            // SAFETY: this is the child's only thread.
            unsafe { context.team().abandon(context.thread_num) };
        }
    }
}

/// A `fork` that has begun ignores handlers that come later, so these cannot wait for first use.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        // SAFETY: the handlers are this library's, which is never unloaded.
        unsafe {
            libc::pthread_atfork(
                Some(before_fork),
                Some(after_fork_in_parent),
                Some(after_fork_in_child),
            )
        };
    }
    at_load
};

/// A destructor of the library runs after the program's exit handlers, which may open regions.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        trace::finish(Thread::existing().and_then(|thread| thread.tracer.get()));
    }
    at_exit
};
