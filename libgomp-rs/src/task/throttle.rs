//! Holds back a task that defers children faster than the team can run them.
//!
//! libgomp lets blocked tasks pile up without end, and a producer may hold a lock that its tasks
//! want. So this waits until memory is at stake.

use super::reach::{Children, Reach};
use super::taskwait::record_wait;
use super::wait::run_ready;
use crate::state::task::Family;
use crate::state::team::Team;
use crate::thread::Thread;
use host_process::uncancellable::Uncancellable;
use instr::clock;
use instr::event::{Awaited, Kind};
use std::time::Duration;

/// Reading the count of unfinished children costs a cache miss.
const DEFERRALS_PER_CHECK: u32 = 16;
/// A task with this many unfinished children is one of its team's large producers.
const LARGE: u64 = 1024;
/// They share this many, which take up to 30 MB.
const TEAM_LIMIT: u64 = 32768;
/// If none finishes in this time, they may be waiting for the producer, which goes on for a while.
const LONGEST_PAUSE_MICROSECONDS: u64 = 20_000;

/// Keeps a producer of tasks that cannot run in place from filling the memory. It has no private
/// children.
#[inline]
pub fn throttle(thread: &Thread) {
    let Some(family) = thread.frame().family() else {
        return;
    };
    family.deferred.update(|deferred| deferred.wrapping_add(1));
    if family.deferred.get().is_multiple_of(DEFERRALS_PER_CHECK)
        && let Some(limit) = limit_passed(thread.context().team(), family)
        && !thread.holds_lock()
    {
        record_wait(
            thread,
            Awaited::Throttle,
            0,
            Some(|| catch_up(thread, family, limit)),
        );
    }
}

#[inline]
fn limit_passed(team: &Team, family: &Family) -> Option<u64> {
    let unfinished = family.unfinished.unfinished();
    if unfinished <= LARGE / 2 {
        team.count_family(family, false);
        family.unthrottled.set(0);
    }
    if unfinished <= LARGE {
        return None;
    }
    team.count_family(family, true);
    let share = LARGE.max(TEAM_LIMIT / u64::from(team.large_families().max(1)));
    (unfinished > share.max(family.unthrottled.get())).then_some(share)
}

/// Runs what the blocked children wait for, but only once other threads show that this is safe, or
/// if they may be too busy producing.
#[cold]
fn catch_up(thread: &Thread, family: &Family, limit: u64) {
    let (team, unfinished) = (thread.context().team(), || family.unfinished.unfinished());
    let is_over = || unfinished() <= limit - limit / 8;
    let reach = Reach::children(thread, Children::Unbounded);
    let mut may_run = team.size() == 1 || team.large_families() > 1;
    loop {
        if may_run {
            run_ready(thread, reach, Kind::TaskExecution, is_over);
        }
        if is_over() {
            return family.unthrottled.set(0);
        }
        may_run = team.size() > 1 && pause_for_progress(thread, family);
        if !may_run {
            return family.unthrottled.set(unfinished() + unfinished() / 8);
        }
    }
}

/// Returns whether a child finished in time.
fn pause_for_progress(thread: &Thread, family: &Family) -> bool {
    const NAP: Duration = Duration::from_micros(50);
    let before = family.unfinished.unfinished();
    let has_progressed = || family.unfinished.unfinished() < before;
    let deadline = clock::now() + thread.patience.ticks(LONGEST_PAUSE_MICROSECONDS);
    let tracer = thread.tracer();
    tracer.inspect(|tracer| tracer.begin_idle(Kind::TaskwaitPending));
    let _uncancellable = Uncancellable::new();
    while !has_progressed() && clock::now() < deadline {
        std::thread::sleep(NAP);
    }
    tracer.inspect(|tracer| tracer.end_idle(Kind::TaskwaitPending, clock::now()));
    has_progressed()
}
