//! The start of a taskgroup, and the reductions that it carries.

use super::in_place::own_environment;
use crate::state::reduction::{Descriptor, Mapping};
use crate::state::taskgroup::{Origin, Taskgroup};
use crate::state::waiting::Wait;
use crate::thread::Thread;
use host_process::diagnostic;

pub fn open_group(thread: &Thread, origin: Origin) -> &Taskgroup {
    let environment = own_environment(thread);
    let wait = Wait::new(thread.context().thread_num, environment.awaited);
    let group = Taskgroup::new(origin, environment.group.get(), wait, thread.parker);
    let family = thread.frame().family();
    (group.had_dependences).set(family.is_some_and(|family| family.table.borrow().is_some()));
    environment.group.set(thread.blocks.create(group).as_ptr());
    thread.tracer().inspect(|tracer| tracer.open_taskgroup());
    environment.group()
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
