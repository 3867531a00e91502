//! Finds a long untaken descendant, for a task that may be polling for it with `taskyield`.
//!
//! libgomp would never run it there, and would hang if the task does depend on it. But the
//! descendant may just as well want a lock that the task holds. Time is all that tells them apart.

use super::in_place::own_environment;
use crate::settings::Scheduler;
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
    let (team, counts) = (thread.context().team(), &thread.context().member().counts);
    if team.scheduler == Scheduler::Global || thread.holds_lock() {
        return None;
    }
    let (now, (looked_at, has_found)) = (clock::now(), counts.last_look.get());
    let is_due = now >= looked_at + thread.patience.ticks(MICROSECONDS_BETWEEN_LOOKS);
    if !is_due && !has_found {
        return None;
    }
    let found = look(thread, is_due);
    (counts.last_look).set((if is_due { now } else { looked_at }, found.is_some()));
    found
}

#[inline(never)]
fn look(thread: &Thread, is_counted: bool) -> Option<Ready> {
    let stamp = own_environment(thread).stamp.get();
    let family = thread.frame().family.get();
    let descends =
        |task: &Task| task.parent == family || task.parent().lineage.descends_from(stamp);
    let pick = |tasks: &mut VecDeque<Ready>| {
        let mut oldest = None;
        for (index, task) in tasks.iter_mut().enumerate().filter(|(_, it)| descends(it)) {
            task.passed_over = task.passed_over.saturating_add(is_counted.into());
            oldest = oldest.or((task.passed_over > LOOKS).then_some(index));
        }
        tasks.remove(oldest?)
    };
    let team = thread.context().team();
    let queues = [&team.global_queue]
        .into_iter()
        .chain(team.members.iter().map(|it| &it.queue));
    queues
        .filter(|queue| !queue.is_empty())
        .find_map(|queue| queue.take(pick))
}
