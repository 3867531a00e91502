//! The end of a task: what it frees, and whom it tells.

use crate::settings::Scheduler;
use crate::state::frame::Frame;
use crate::state::task::{Family, Ready, Waiter};
use crate::state::taskgroup::Taskgroup;
use crate::state::team::Team;
use crate::sync::join::{Join, Remains};
use crate::thread::Thread;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

/// Frees a task that has finished, and tells those who wait for it. Each successor that becomes
/// ready goes to `release`. The task's team may end as soon as this returns.
#[inline]
pub fn complete(thread: &Thread, team: &Team, mut task: Ready, mut release: impl FnMut(Ready)) {
    if let Some(node) = task.node.take() {
        node.finish(|waiter| match *waiter {
            // SAFETY: a node that has become ready gives up its task.
            Waiter::Task(successor) => release(unsafe { Ready::new(successor) }),
            Waiter::Thread(parker) => parker.unpark(),
        });
    }
    if team.scheduler == Scheduler::Global {
        team.outstanding.fetch_sub(1, Relaxed);
    }
    let (family, layout) = (task.parent, task.layout());
    let group = task.counted_in_group.then_some(task.group);
    // SAFETY: the handle is the block's only user, and the task held both units.
    unsafe {
        thread.blocks.free(task.into_raw().cast(), layout);
        if Join::finish(&raw const (*family).unfinished, thread.parker) == Remains::Nothing {
            end_orphaned_family(thread, NonNull::new_unchecked(family.cast_mut()));
        }
        if let Some(group) = group {
            finish_group_unit(thread, group);
        }
    }
}

/// Lets go of the published children of a task that has no private ones, and waits no more.
#[inline]
pub fn end_family(thread: &Thread, frame: &Frame) {
    if let Some(family) = NonNull::new(frame.family.take().cast_mut()) {
        // SAFETY: the frame was the family's owner, and has just let go of it.
        unsafe { leave_family(thread, family) }
    }
}

/// # Safety
/// The caller is the parent, and never uses `family` again.
unsafe fn leave_family(thread: &Thread, family: NonNull<Family>) {
    // SAFETY: the family lives until it is orphaned, and its group until the unit is finished.
    unsafe {
        let own = family.as_ref();
        thread.context().team().count_family(own, false);
        if own.unfinished.unfinished() == 0 {
            return thread.blocks.destroy(family);
        }
        // No further child can depend on these.
        drop(own.table.take());
        (*own.group).unfinished.share();
        if Join::orphan(&raw const (*family.as_ptr()).unfinished) == Remains::Nothing {
            end_orphaned_family(thread, family);
        }
    }
}

/// # Safety
/// The family's count has told the caller to free it.
unsafe fn end_orphaned_family(thread: &Thread, family: NonNull<Family>) {
    // SAFETY: the caller's contract; an orphaned family holds a unit of its group.
    unsafe {
        let group = family.as_ref().group;
        thread.blocks.destroy(family);
        finish_group_unit(thread, group);
    }
}

/// # Safety
/// The caller holds a unit of `group`, and never uses the group again.
#[inline]
unsafe fn finish_group_unit(thread: &Thread, group: *const Taskgroup) {
    // SAFETY: the caller's contract. A group is never orphaned, so its opener frees it.
    let _ = unsafe { Join::finish(&raw const (*group).unfinished, thread.parker) };
}
