//! Holds back a task that defers children faster than the team can run them.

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
/// Past this many unfinished children, a producer runs those that the others wait for.
const SOFT_LIMIT: u64 = 1024;
const SOFT_LIMIT_PER_THREAD: u64 = 256;
/// Past this many, it also gives other threads time to run them.
const HARD_LIMIT: u64 = 16384;
/// While no child finishes, they may all want a lock that the producer holds, or something that it
/// has yet to do. The team's producers then run none until they have this many between them.
const STALLED_LIMIT: u64 = 65536;
/// If none finishes in this time, they may be waiting for the producer, which goes on.
const LONGEST_PAUSE_MICROSECONDS: u64 = 20_000;

/// Keeps a producer of tasks that cannot run in place from filling the memory. It has no private
/// children.
#[inline]
pub fn throttle(thread: &Thread) {
    let Some(family) = thread.frame().family() else {
        return;
    };
    family.deferred.update(|deferred| deferred.wrapping_add(1));
    if family.deferred.get().is_multiple_of(DEFERRALS_PER_CHECK) {
        let soft_limit = soft_limit(thread.context().team(), family);
        if family.unfinished.unfinished() <= soft_limit {
            family.throttle_doublings.set(0);
        } else if !thread.holds_lock() && !is_stalled(thread.context().team(), family) {
            let wait = || catch_up(thread, family, soft_limit);
            record_wait(thread, Awaited::Throttle, 0, Some(wait));
        }
    }
}

/// One producer may run far ahead of a large team, but many must share that lead.
#[inline]
fn soft_limit(team: &Team, family: &Family) -> u64 {
    let unfinished = family.unfinished.unfinished();
    if unfinished <= SOFT_LIMIT / 2 {
        team.count_family(family, false);
        family.finished_earlier.set(None);
        return SOFT_LIMIT;
    }
    if unfinished > SOFT_LIMIT {
        team.count_family(family, true);
    }
    let producers = team.large_families().max(1);
    SOFT_LIMIT.max(SOFT_LIMIT_PER_THREAD * u64::from(team.size() / producers))
}

fn is_stalled(team: &Team, family: &Family) -> bool {
    let unfinished = family.unfinished.unfinished();
    let finished = family.deferred.get().wrapping_sub(unfinished as u32);
    let earlier = family.finished_earlier.get().unwrap_or(finished);
    family.finished_earlier.set(Some(earlier));
    finished == earlier && unfinished <= STALLED_LIMIT / u64::from(team.large_families().max(1))
}

#[cold]
fn catch_up(thread: &Thread, family: &Family, soft_limit: u64) {
    let hard_limit = HARD_LIMIT.max(4 * soft_limit) << family.throttle_doublings.get();
    let unfinished = || family.unfinished.unfinished();
    let is_over = || unfinished() <= soft_limit - soft_limit / 8;
    let may_pause = unfinished() > hard_limit && thread.context().team_size > 1;
    let reach = Reach::children(thread, Children::HoldingUp);
    loop {
        run_ready(thread, reach, Kind::TaskExecution, is_over);
        if is_over() || !may_pause || unfinished() <= hard_limit - hard_limit / 8 {
            return;
        }
        if !pause_for_progress(thread, family) {
            return family.throttle_doublings.update(|doublings| doublings + 1);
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
