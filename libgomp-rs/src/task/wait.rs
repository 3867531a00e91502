//! The one loop in which a thread runs queued tasks until something has happened.

use super::children::run_orphans;
use super::completion::end_family;
use super::enqueue::enqueue;
use super::idle::idle;
use super::publish::publish_all;
use super::reach::Reach;
use super::run::Started;
use super::search::Search;
use crate::state::task::Ready;
use crate::thread::Thread;
use instr::clock;
use instr::event::Kind;

/// Runs any task of the team until `is_over`. Whoever makes that true unparks this thread.
#[inline]
pub fn wait_at_barrier(thread: &Thread, is_over: impl Fn() -> bool) {
    thread.context().member().counts.restraint.forget();
    run_tasks::<true>(thread, &Reach::Any, Kind::TaskExecution, &is_over);
}

/// Waits, inside a barrier, for all that descends from the current implicit task.
#[inline]
pub fn wait_for_descendants(thread: &Thread, is_abandoned: impl Fn() -> bool) {
    publish_all(thread);
    let frame = thread.frame();
    // Children come first: one that ends may leave its own children to a group.
    let children = frame.family().map(|family| &family.unfinished);
    let groups = (thread.environment().group().outwards()).map(|group| &group.unfinished);
    for join in children.into_iter().chain(groups) {
        if join.unfinished() != 0 {
            join.publish();
            wait_at_barrier(thread, || join.unfinished() == 0 || is_abandoned());
        }
    }
    end_family(thread, frame);
}

/// Runs tasks in `reach` until `is_over`. Whoever makes that true unparks this thread. In the child
/// of a `fork` it also ends when it waits only for threads that are gone.
#[inline(always)]
pub fn run_until(thread: &Thread, reach: Reach, is_over: impl Fn() -> bool) {
    run_tasks::<true>(thread, &reach, Kind::TaskInTaskwait, &is_over);
}

/// Runs tasks in `reach` while any is ready, or until `is_over`.
#[inline(always)]
pub fn run_ready(thread: &Thread, reach: Reach, kind: Kind, is_over: impl Fn() -> bool) {
    run_tasks::<false>(thread, &reach, kind, &is_over);
}

/// A recursion pays for this frame at each level, so all else is in [`advance`].
#[inline(always)]
fn run_tasks<const WAITS: bool>(
    thread: &Thread,
    reach: &Reach,
    kind: Kind,
    is_over: &impl Fn() -> bool,
) {
    let mut last = None;
    while let Some(task) = advance::<WAITS>(thread, last, reach, kind, is_over) {
        // SAFETY: it has just been started.
        unsafe { task.call() };
        if let Reach::Own { .. } = reach {
            run_awaited_orphans(thread, &task, reach);
        }
        last = Some(task);
    }
}

/// Spares a taskgroup's end from queueing a tree of tasks that wait for nothing.
#[inline(never)]
fn run_awaited_orphans(thread: &Thread, task: &Started, reach: &Reach) {
    if let Reach::Own { group, .. } = *reach
        && task.is_awaited_only_by(thread, group)
    {
        run_orphans(thread);
    }
}

/// Finishes the `last` task and starts the next, for preference one that it has made ready.
#[inline(never)]
fn advance<const WAITS: bool>(
    thread: &Thread,
    last: Option<Started>,
    reach: &Reach,
    kind: Kind,
    is_over: &impl Fn() -> bool,
) -> Option<Started> {
    match last.map(|last| last.finish(thread)) {
        None => publish_all(thread),
        Some(Some(successor)) if reach.prefers(&successor) && !is_over() => {
            return Some(Started::new(thread, successor, kind));
        }
        Some(Some(successor)) => enqueue(thread, successor),
        Some(None) => {}
    }
    if is_over() {
        return None;
    }
    let mut search = Search::new(thread, *reach);
    let preferred = |reach| find(thread, &mut Search::new(thread, reach), is_over);
    let found = reach.preferences().find_map(preferred);
    let found = found.or_else(|| find(thread, &mut search, is_over));
    let task = found.or_else(|| WAITS.then(|| idle(thread, &mut search, is_over))?)?;
    Some(Started::new(thread, task, kind))
}

/// One search, with the time that it takes on the record.
#[inline]
fn find(thread: &Thread, search: &mut Search, is_over: &impl Fn() -> bool) -> Option<Ready> {
    let since = thread.tracer().map(|tracer| (tracer, clock::now()));
    let found = search.find(is_over)?;
    if let Some((tracer, ticks)) = since.filter(|_| found.was_shared) {
        tracer.queue_access(ticks);
    }
    Some(found.task)
}
