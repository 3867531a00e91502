//! The places where a task stops for its children: taskwait, taskyield and the throttle.

use super::enqueue::enqueue;
use super::run::run;
use super::search::{Children, Reach, Search};
use super::wait::{find, run_until, run_with_successors};
use crate::state::dependences::Dependences;
use crate::state::task::{Family, Waiter};
use crate::state::taskgroup::Taskgroup;
use crate::sync::join::Join;
use crate::sync::node::Node;
use crate::thread::{self, Thread};
use instr::clock;
use instr::event::{Awaited, Kind};
use std::time::Duration;

/// Records `wait` as the current task's, unless there is nothing to wait for.
#[inline]
pub fn record_wait(thread: &Thread, awaited: Awaited, id: u64, wait: Option<impl FnOnce()>) {
    let tracer = thread.tracer();
    let Some(wait) = wait else {
        tracer.inspect(|tracer| tracer.skip_wait(thread::caller(), awaited, id));
        return;
    };
    tracer.inspect(|tracer| tracer.begin_wait(thread::caller(), awaited, id));
    wait();
    tracer.inspect(|tracer| tracer.end(Kind::Taskwait, []));
}

/// Waits for a count of the current task's: its children's, or else that of `group`.
#[inline]
pub fn wait_for_join(thread: &Thread, join: &Join, group: Option<&Taskgroup>) {
    let awaited = group.map_or(Awaited::Children, |_| Awaited::Taskgroup);
    let is_over = || join.unfinished() == 0;
    let wait = || {
        join.publish();
        run_until(thread, Reach::own(thread, group), is_over);
    };
    record_wait(thread, awaited, 0, (!is_over()).then_some(wait));
}

/// The current task's deferred children, if it has had any.
#[inline]
pub fn children(thread: &Thread) -> Option<&Family> {
    thread
        .frame()
        .family()
        .filter(|_| !thread.is_frameless.get())
}

#[inline]
pub fn taskwait(thread: &Thread) {
    let Some(family) = children(thread) else {
        let tracer = thread.tracer();
        tracer.inspect(|tracer| tracer.skip_wait(thread::caller(), Awaited::Children, 0));
        return;
    };
    wait_for_children(thread, family);
}

#[inline(never)]
fn wait_for_children(thread: &Thread, family: &Family) {
    wait_for_join(thread, &family.unfinished, None);
    drop(family.table.take());
}

/// Waits for the children that a new one with `dependences` would have to follow.
pub fn wait_for_dependences(thread: &Thread, dependences: &Dependences) {
    if dependences.is_empty() {
        return;
    }
    let id = (thread.tracer()).map_or(0, |tracer| tracer.dependences(dependences));
    let node = children(thread).and_then(|family| {
        let table = family.table.borrow();
        let table = table.as_ref().filter(|table| !table.are_met(dependences))?;
        table.mark_awaited(dependences);
        let node = Node::new(Waiter::Thread(thread.parker));
        node.seal(table.follow(dependences, &node));
        Some(node)
    });
    let wait = node.map(|node| {
        move || {
            let (reach, is_over) = (Reach::only(thread, Children::Awaited), || node.is_ready());
            let mut search = Search::new(thread, reach);
            while !is_over()
                && let Some(task) = find(thread, &mut search, &is_over)
            {
                run_with_successors(thread, task, reach, Kind::TaskInTaskwait, &is_over);
            }
            run_until(
                thread,
                Reach::only(thread, Children::WithDependences),
                is_over,
            );
        }
    });
    record_wait(thread, Awaited::Dependences, id, wait);
}

/// Runs one descendant, if any is ready, so that a task that polls for it gets its answer.
pub fn taskyield(thread: &Thread) {
    // No task has to run here, so none does that might want a lock which this thread holds.
    if thread.is_frameless.get() || thread.locks_held.get() != 0 {
        return;
    }
    let Some(found) = Search::new(thread, Reach::own(thread, None)).find(&|| false) else {
        return;
    };
    let tracer = thread.tracer();
    tracer.inspect(|tracer| tracer.begin_wait(thread::caller(), Awaited::Yield, 0));
    if let Some(successor) = run(thread, found.task, Kind::TaskExecution) {
        enqueue(thread, successor);
    }
    tracer.inspect(|tracer| tracer.end(Kind::Taskwait, []));
}

/// Reading the count of unfinished children costs a cache miss.
const DEFERRALS_PER_CHECK: u32 = 16;
/// Past this many unfinished children, a producer runs those that are ready.
const SOFT_LIMIT: u64 = 1024;
const SOFT_LIMIT_PER_THREAD: u64 = 256;
/// Past this many, it also gives other threads time to run them.
const HARD_LIMIT: u64 = 16384;
/// If none finishes in this time, they may be waiting for the producer, which goes on.
const LONGEST_PAUSE_MICROSECONDS: u64 = 20_000;

/// Keeps a producer of tasks that cannot run in place from filling the memory.
#[inline]
pub fn throttle(thread: &Thread) {
    let Some(family) = children(thread) else {
        return;
    };
    family.deferred.update(|deferred| deferred.wrapping_add(1));
    if family.deferred.get().is_multiple_of(DEFERRALS_PER_CHECK) {
        let threads = u64::from(thread.context().team_size);
        let soft_limit = SOFT_LIMIT.max(SOFT_LIMIT_PER_THREAD * threads);
        if family.unfinished.unfinished() <= soft_limit {
            family.throttle_doublings.set(0);
        } else if thread.locks_held.get() == 0 {
            catch_up(thread, family, soft_limit);
        }
    }
}

#[cold]
fn catch_up(thread: &Thread, family: &Family, soft_limit: u64) {
    let hard_limit = HARD_LIMIT.max(4 * soft_limit) << family.throttle_doublings.get();
    let unfinished = || family.unfinished.unfinished();
    let is_over = || unfinished() <= soft_limit - soft_limit / 8;
    let may_pause = unfinished() > hard_limit && thread.context().team_size > 1;
    let tracer = thread.tracer();
    tracer.inspect(|tracer| tracer.begin_wait(thread::caller(), Awaited::Throttle, 0));
    let reach = Reach::own(thread, None);
    let mut search = Search::new(thread, reach);
    while !is_over() {
        if let Some(task) = find(thread, &mut search, &is_over) {
            run_with_successors(thread, task, reach, Kind::TaskExecution, &is_over);
        } else if !may_pause || unfinished() <= hard_limit - hard_limit / 8 {
            break;
        } else if !pause_for_progress(thread, family) {
            family.throttle_doublings.update(|doublings| doublings + 1);
            break;
        }
    }
    tracer.inspect(|tracer| tracer.end(Kind::Taskwait, []));
}

/// Returns whether a child finished in time.
fn pause_for_progress(thread: &Thread, family: &Family) -> bool {
    const NAP: Duration = Duration::from_micros(50);
    let before = family.unfinished.unfinished();
    let has_progressed = || family.unfinished.unfinished() < before;
    let deadline = clock::now() + thread.patience.ticks(LONGEST_PAUSE_MICROSECONDS);
    let tracer = thread.tracer();
    tracer.inspect(|tracer| tracer.begin_idle(Kind::TaskwaitPending));
    while !has_progressed() && clock::now() < deadline {
        std::thread::sleep(NAP);
    }
    tracer.inspect(|tracer| tracer.end_idle(Kind::TaskwaitPending, clock::now()));
    has_progressed()
}
