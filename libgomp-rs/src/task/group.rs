//! Taskgroups, and the reductions that they carry.

use super::taskwait::wait_for_join;
use crate::diagnostic;
use crate::state::reduction::{Descriptor, Mapping};
use crate::state::taskgroup::{Origin, Taskgroup};
use crate::thread::Thread;
use std::ptr::NonNull;

pub fn open_group(thread: &Thread, origin: Origin) -> &Taskgroup {
    let frame = thread.own_frame();
    let thread_num = thread.context().thread_num;
    let group = Taskgroup::new(origin, frame.group.get(), thread_num, thread.parker);
    frame.group.set(thread.blocks.create(group).as_ptr());
    thread.tracer().inspect(|tracer| tracer.open_taskgroup());
    frame.group()
}

/// Waits for the innermost group that the current task has opened, and ends it.
pub fn close_group(thread: &Thread) {
    let frame = thread.frame();
    if thread.is_frameless.get() || !frame.has_open_group() {
        diagnostic::fatal("a taskgroup ends that has not begun");
    }
    let group = frame.group();
    wait_for_join(thread, &group.unfinished, Some(group));
    let ended = frame.group.replace(group.outer);
    // SAFETY: `open_group` created it, and all of its tasks are complete.
    unsafe {
        thread
            .blocks
            .destroy(NonNull::new_unchecked(ended.cast_mut()))
    };
}

/// Gives the group that has just been opened its reductions, with copies for the whole team.
pub fn register_reductions(thread: &Thread, reductions: Descriptor) {
    reductions.allocate_copies(thread.context().team_size);
    thread.frame().group().reductions.set(Some(reductions));
}

/// Finds this thread's copy of the variable of an `in_reduction` clause.
pub fn map_reduction(thread: &Thread, address: usize) -> Mapping {
    let thread_num = thread.context().thread_num;
    let mut groups = thread.frame().group().outwards();
    let mapping = groups.find_map(|group| group.reductions.get()?.map(address, thread_num));
    mapping.unwrap_or_else(|| {
        diagnostic::fatal(format_args!(
            "the in_reduction variable at {address:#x} is in no enclosing task_reduction or \
             reduction(task, ...) clause"
        ))
    })
}
