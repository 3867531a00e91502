//! The run-time cut-off. It is libgomp's: a task runs at its creation only while the team has over
//! 64 unfinished tasks for each thread.

use super::publish::with_slots;
use crate::settings::Scheduler;
use crate::thread::Thread;
use std::sync::atomic::Ordering::Relaxed;

/// With the queues full, a recursion over a long list would stay on one stack until it overflowed.
/// So the limit is granted anew to tasks that are nested this deep in ones that were cut off.
const NESTED_PER_LIMIT: u32 = 256;

/// How many more tasks the thread must defer. `steal` goes by a lower bound on the unfinished ones,
/// which costs no shared write for each.
#[inline]
pub fn room(thread: &Thread) -> u32 {
    let (team, member) = (thread.context().team(), thread.context().member());
    let grants = 1 + thread.stack().cut_off.get() / NESTED_PER_LIMIT;
    let allowed = team.task_limit.saturating_mul(grants).saturating_add(1);
    let unfinished = match team.scheduler {
        Scheduler::Global => team.outstanding.load(Relaxed),
        Scheduler::Steal => {
            // This comes first, since it may move tasks to the queue.
            let private = with_slots(thread, |slots| slots.len());
            private + member.queue.len().max(team.backlog.get())
        }
    };
    allowed.saturating_sub(unfinished.saturating_sub(team.queued_pieces.load(Relaxed)))
}
