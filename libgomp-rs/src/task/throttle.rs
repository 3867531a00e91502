//! Holds back a task that defers children faster than the team can run them.
//!
//! libgomp lets blocked tasks pile up without end, and a producer may hold a lock that its tasks
//! want. So this waits until memory is at stake.

use super::reach::{Reach, Which};
use super::taskwait::announce_wait;
use super::wait::run_ready;
use crate::state::child_set::Children;
use crate::state::team::Team;
use crate::thread::{Thread, announce};
use crate::tool::Awaited;
use host_process::uncancellable::Uncancellable;
use instr::clock;
use std::time::Duration;

/// Reading the count of unfinished children costs a cache miss.
const DEFERRALS_PER_CHECK: u32 = 16;
/// A task with this many unfinished children is one of its team's large producers.
const LARGE: u64 = 1024;
/// They share this many, which take up to 30 MB.
const TEAM_LIMIT: u64 = 32768;
/// If none finishes in this time, they may be waiting for the producer, which goes on for a while.
const LONGEST_PAUSE_MICROSECONDS: u64 = 20_000;

/// Keeps a producer of tasks that cannot run in place from filling the memory.
#[inline]
pub fn throttle(thread: &Thread) {
    let Some(children) = thread.current_task().children() else {
        return;
    };
    if children
        .count_deferral()
        .is_multiple_of(DEFERRALS_PER_CHECK)
        && let Some(limit) = limit_passed(thread.context().team(), children)
        && !thread.holds_lock()
    {
        announce_wait(thread, Awaited::Throttle, || {
            catch_up(thread, children, limit)
        });
    }
}

#[inline]
fn limit_passed(team: &Team, children: Children) -> Option<u64> {
    let unfinished = children.count().unfinished();
    if unfinished <= LARGE / 2 {
        children.set_large(team, false);
        children.set_unthrottled(0);
    }
    if unfinished <= LARGE {
        return None;
    }
    children.set_large(team, true);
    let share = LARGE.max(TEAM_LIMIT / u64::from(team.large_producers().max(1)));
    (unfinished > share.max(children.unthrottled())).then_some(share)
}

/// Runs what the blocked children wait for, but only once other threads show that this is safe, or
/// if they may be too busy producing.
#[cold]
fn catch_up(thread: &Thread, children: Children, limit: u64) {
    let (team, unfinished) = (thread.context().team(), || children.count().unfinished());
    let is_over = || unfinished() <= limit - limit / 8;
    let reach = Reach::children(thread, Which::Unbounded);
    let mut may_run = team.size() == 1 || team.large_producers() > 1;
    loop {
        if may_run {
            run_ready(thread, reach, is_over);
        }
        if is_over() {
            return children.set_unthrottled(0);
        }
        may_run = team.size() > 1 && pause_for_progress(thread, children);
        if !may_run {
            return children.set_unthrottled(unfinished() + unfinished() / 8);
        }
    }
}

/// Returns whether a child finished in time.
fn pause_for_progress(thread: &Thread, children: Children) -> bool {
    const NAP: Duration = Duration::from_micros(50);
    let before = children.count().unfinished();
    let has_progressed = || children.count().unfinished() < before;
    let deadline = clock::now() + thread.wait_policy.ticks(LONGEST_PAUSE_MICROSECONDS);
    announce!(thread, idle_begin());
    let _uncancellable = Uncancellable::new();
    while !has_progressed() && clock::now() < deadline {
        std::thread::sleep(NAP);
    }
    announce!(thread, idle_end(false));
    has_progressed()
}
