//! Finds a long untaken descendant, for a task that may be polling for it with `taskyield`.
//!
//! libgomp would never run it there, and would hang if the task does depend on it. But the
//! descendant may just as well want a lock that the task holds. Time is all that tells them apart.

use crate::state::scheduler::{Helping, Policy};
use crate::state::task::{Ready, Task};
use crate::thread::Thread;
use instr::clock;
use std::collections::VecDeque;

/// Looks are counted, and not time, so that a thread that has been off its core is no less patient.
const LOOKS: u8 = 50;
const MICROSECONDS_BETWEEN_LOOKS: u64 = 1000;

/// Looks at the current task's descendants, if it is time for that.
#[inline]
pub fn take_overdue(thread: &Thread) -> Option<Ready> {
    let (team, counts) = (thread.context().team(), thread.context().counts());
    if team.scheduler().helping() != Helping::AwaitedDescendants || thread.holds_lock() {
        return None;
    }
    let (now, hints) = (clock::now(), counts.hints());
    let is_due = now >= hints.looked_at + thread.wait_policy.ticks(MICROSECONDS_BETWEEN_LOOKS);
    if !is_due && !hints.has_found_overdue {
        return None;
    }
    let found = look(thread, is_due);
    counts.change_hints(|hints| {
        hints.looked_at = if is_due { now } else { hints.looked_at };
        hints.has_found_overdue = found.is_some();
    });
    found
}

#[inline(never)]
fn look(thread: &Thread, is_counted: bool) -> Option<Ready> {
    let current = thread.current_task();
    let (stamp, children) = (
        current.stamp(),
        current.children().map(|it| it.count().id()),
    );
    let descends = |task: &Task| Some(task.siblings_id()) == children || task.descends_from(stamp);
    let pick = |tasks: &mut VecDeque<Ready>| {
        let mut oldest = None;
        for (index, task) in tasks.iter_mut().enumerate().filter(|(_, it)| descends(it)) {
            let is_overdue = task.pass_over(is_counted.into()) > LOOKS;
            oldest = oldest.or(is_overdue.then_some(index));
        }
        tasks.remove(oldest?)
    };
    let queues = thread.context().team().queues();
    queues
        .filter(|queue| !queue.is_empty())
        .find_map(|queue| queue.take(pick))
}
