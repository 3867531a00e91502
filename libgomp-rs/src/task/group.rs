//! The start of a taskgroup, and the reductions that it carries.

use crate::state::reduction::Reductions;
use crate::state::taskgroup::{OpenGroup, Origin, Taskgroup};
use crate::thread::{Thread, announce};

pub fn open_group(thread: &Thread, origin: Origin) -> OpenGroup<'_> {
    let group = thread.current_task().open_group(origin);
    announce!(thread, taskgroup_begin());
    group
}

/// Those of the groups around the current task, innermost first.
pub fn enclosing_reductions(thread: &Thread) -> impl Iterator<Item = Reductions> {
    (thread.environment().group().outwards()).filter_map(Taskgroup::reductions)
}
