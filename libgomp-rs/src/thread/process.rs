//! What the runtime does when the process forks or exits.

use super::Thread;
use crate::settings;
use crate::trace;
use ctor::ctor;
use dtor::dtor;
use host_process::fork;
use std::mem;

/// Forgets the threads that the child lacks, and whatever they may have been changing.
unsafe extern "C" fn after_fork_in_child() {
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
fn finish_trace() {
    trace::finish(Thread::existing().and_then(|thread| thread.tracer.get()));
}
