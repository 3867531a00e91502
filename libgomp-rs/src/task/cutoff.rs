//! The run-time cut-off. It is libgomp's: a task runs at its creation only while the team has over
//! 64 unfinished tasks for each thread.

use crate::state::scheduler::Policy;
use crate::thread::Thread;

/// With the queues full, a recursion over a long list would stay on one stack until it overflowed.
/// So the limit is granted anew to tasks that are nested this deep in ones that were cut off.
const NESTED_PER_LIMIT: u32 = 256;

/// How many more tasks the thread must defer.
#[inline]
pub fn room(thread: &Thread) -> u32 {
    let (team, stack) = (thread.context().team(), thread.stack());
    let grants = 1 + stack.nested_cut_offs() / NESTED_PER_LIMIT;
    let allowed = team.task_limit().saturating_mul(grants).saturating_add(1);
    let unfinished = team.scheduler().unfinished(|| {
        // This comes first, since it may move tasks to the deque.
        let private = stack.private_tasks(&thread.blocks);
        private + thread.context().member().deque().len().max(team.backlog())
    });
    // libgomp runs a large taskloop in place, so its pieces must not bring on the cut-off.
    allowed.saturating_sub(unfinished.saturating_sub(team.queued_pieces()))
}
