//! Taskgroups, and the reductions that they carry.

use super::in_place::own_environment;
use super::taskwait::wait_for_group;
use crate::diagnostic;
use crate::state::environment::Environment;
use crate::state::reduction::{Descriptor, Mapping};
use crate::state::taskgroup::{Origin, Taskgroup};
use crate::state::waiting::Wait;
use crate::thread::Thread;
use std::ptr::NonNull;

pub fn open_group(thread: &Thread, origin: Origin) -> &Taskgroup {
    let environment = own_environment(thread);
    let wait = Wait::new(thread.context().thread_num, environment.awaited);
    let group = Taskgroup::new(origin, environment.group.get(), wait, thread.parker);
    environment.group.set(thread.blocks.create(group).as_ptr());
    thread.tracer().inspect(|tracer| tracer.open_taskgroup());
    environment.group()
}

/// Waits for the innermost group that the current task has opened, and ends it.
pub fn close_group(thread: &Thread) {
    let Some(group) = thread
        .frame()
        .own_environment()
        .and_then(Environment::open_group)
    else {
        diagnostic::fatal("a taskgroup ends that has not begun");
    };
    wait_for_group(thread, group);
    let ended = thread.environment().group.replace(group.outer);
    // SAFETY: `open_group` created it, and none of its tasks will run any more.
    unsafe {
        thread
            .blocks
            .destroy(NonNull::new_unchecked(ended.cast_mut()))
    };
}

/// Gives the group that has just been opened its reductions, with copies for the whole team.
pub fn register_reductions(thread: &Thread, reductions: Descriptor) {
    reductions.allocate_copies(thread.context().team_size);
    thread
        .environment()
        .group()
        .reductions
        .set(Some(reductions));
}

/// Finds this thread's copy of the variable of an `in_reduction` clause.
pub fn map_reduction(thread: &Thread, address: usize) -> Mapping {
    let thread_num = thread.context().thread_num;
    let mut groups = thread.environment().group().outwards();
    let mapping = groups.find_map(|group| group.reductions.get()?.map(address, thread_num));
    mapping.unwrap_or_else(|| {
        diagnostic::fatal(format_args!(
            "the in_reduction variable at {address:#x} is in no enclosing task_reduction or \
             reduction(task, ...) clause"
        ))
    })
}
